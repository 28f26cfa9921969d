"""How a command line is read, and what is said about a wrong one."""

import pytest


@pytest.mark.parametrize(
    "before",
    [
        ["run"],
        ["run", "--"],
        ["--color", "run", "--timeout", "1m", "--env=A=1"],
        ["run", "-qs", "x", "--color"],
        ["run", "-sx"],
    ],
)
def test_every_word_after_the_name_of_a_command_is_its_own(stage, before):
    words = ["--rm", "-C", "lib", "--color", "--help", "--", "-s"]
    assert stage(*before, "printf", "%s\n", *words).out.splitlines() == words


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["status", "--bogus"], "unknown option --bogus"),
        (["diff", "--bogus"], "unknown option --bogus"),
        (["undo", "a"], "unexpected argument 'a'"),
        (["show", "a", "b"], "unexpected argument 'b'"),
        (["policy"], "stage policy --help"),
        (["--new", "status"], "--new goes with"),
    ],
)
def test_wrong_usage_is_named(stage, words, said):
    assert said in stage(*words, code=2).err


def test_a_path_after_two_dashes_is_no_option(stage):
    stage.change("echo text > ./-x")
    assert stage("show", "--", "-x").out == "text\n"
    assert stage("diff", "--name-status", "--", "-x").out == "A\t-x\n"


def test_a_suggested_command_keeps_to_the_chosen_stage(stage):
    stage.change("touch a", name="other")
    assert "stage -s other status --all" in stage("-s", "other", "apply", "absent", code=1).err
    assert "stage -s other log" in stage("-s", "other", "bundle", "absent", code=1).err


@pytest.mark.parametrize("verb", ["status", "log", "list", "report", "bundle", "policy show", "policy suggest", "gc"])
def test_each_verb_that_lists_takes_json(stage, verb):
    stage("run", "touch", "a")
    assert stage(*verb.split(), "--json").json()
