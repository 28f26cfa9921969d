"""A plain `rm` keeps a stage whose undo history holds the only copy of something, and removes every other."""

import re
import shlex
from pathlib import Path

import pytest

from support import new_git

LINES = "".join(f"{number}\n" for number in range(1, 21))
FILES = {"a": LINES, "b": "b\n"}


def refusal(stage):
    error = stage("rm", "default", code=1).err
    assert "only copy" in error
    assert "stage -s default undo" in error
    assert "stage rm --force default" in error
    return error


def play(stage, before, agent, after):
    stage.repository(FILES)
    stage.sh(before)
    stage.change(agent)
    stage.sh(after)
    assert stage("status", "--json").json()["state"] == "clean"


def test_an_overruled_edit_keeps_the_stage_and_can_be_had_in_both_ways(stage):
    stage.write({"a": "base\n"})
    stage.change("echo agent > a")
    stage.write({"a": "only copy\n"})
    stage("apply", "--on-conflict", "stage")
    kept = re.search("a: your version from before an apply, kept as (.*)", refusal(stage))
    assert kept
    assert Path(shlex.split(kept[1])[0]).read_text() == "only copy\n"
    stage("undo")
    assert (stage.workspace / "a").read_text() == "only copy\n"


# What the user does first, what the agent does, what the user does then; and what is named.
LOSSES = {
    "one hunk is overruled and another merges": (
        "true",
        "sed -i '1s/^/agent /' a",
        "sed -i '1s/^/user /;20s/^/user /' a; stage apply --on-conflict stage",
        "a: your version",
    ),
    "an uncommitted edit is overwritten": ("echo mine >> a", "git show HEAD:a > a", "stage apply", "a: your version"),
    "an untracked file is deleted": ("mkdir d; echo mine > d/new", "rm -r d", "stage apply", "d/new: your version"),
    "an untracked symlink is deleted": ("ln -s somewhere link", "rm link", "stage apply", "link: your version"),
    "a hook is overwritten": (
        "mkdir .git/hooks; echo mine > .git/hooks/update",
        "echo agent > .git/hooks/update",
        "stage apply --include-guarded",
        ".git/hooks/update: your version",
    ),
    "a branch is deleted": (
        "git branch mine $(git commit-tree -m mine HEAD^{tree})",
        "git branch -D mine",
        "stage apply",
        ".git: commits that an apply took away",
    ),
    "work is discarded": ("true", "echo work > new", "stage discard", "new: discarded work"),
    "work gives way": ("true", "echo x > b", "echo y > b; stage apply --on-conflict workspace", "b: discarded work"),
    "work is restored away": (
        "true",
        "stage checkpoint empty; echo work > new",
        "stage restore empty",
        "new: discarded work",
    ),
    "a commit is discarded": ("true", "git commit -qm x --allow-empty", "stage discard", ".git: discarded commits"),
    "a packed commit is discarded": (
        "true",
        "git commit -qm x --allow-empty; git gc -q",
        "stage discard",
        ".git: discarded commits",
    ),
}


@pytest.mark.parametrize("case", LOSSES)
def test_rm_names_what_only_the_undo_history_has(stage, case):
    *steps, named = LOSSES[case]
    play(stage, *steps)
    assert f"\n  {named}" in refusal(stage)
    stage("rm", "--force", "default")
    assert list(stage.state.iterdir()) == []


NO_LOSSES = {
    "committed files are replaced": ("true", "echo agent > a; rm b; echo new > c", "stage apply"),
    "commits are applied": ("true", "echo x > a; git commit -qam x; git gc -q", "stage apply"),
    "a commit is amended": ("true", "git commit -q --amend -m better", "stage apply"),
    "the user's version is in the index": ("echo mine > a; git add a", "echo agent > a", "stage apply"),
    "edits merge": ("true", "sed -i 1d a", "sed -i '20s/^/user /' a; stage apply; echo later > a"),
    "edits merge outside git": ("rm -rf .git", "sed -i 1d a", "sed -i 20d a; stage apply"),
    "edits merge across a rename": ("true", "mv a c; echo agent >> c", "sed -i 1d a; stage apply"),
    "both sides are between markers": ("true", "echo x > b", "echo y > b; stage apply --on-conflict markers || true"),
    "the agent builds on an uncommitted edit": ("sed -i 20d a", "sed -i 1d a", "stage apply"),
    "the agent adds to an untracked file": ("echo mine > c", "echo agent >> c", "stage apply"),
    "an untracked file moves": ("echo mine > c; echo too > d", "mv c e; cp d f; rm d", "stage apply"),
    "the agent rewrites its own work": (
        "true",
        "echo 1 > c; stage apply; echo 2 > c; stage apply; rm c",
        "stage apply",
    ),
    "git has it with other line endings": (
        "git config core.autocrlf true; rm a; git checkout -q a",
        "echo agent > a",
        "stage apply",
    ),
    "a committed symlink changes": ("ln -s a c; git add c; git commit -qm c", "ln -sf b c", "stage apply"),
    "a deletion and a repack are discarded": ("true", "rm a; mv b c; git gc -q", "stage discard"),
    "the user has since saved the lost version": (
        "echo mine > a",
        "echo agent > a",
        "stage apply; echo mine > saved; git add saved",
    ),
}


@pytest.mark.parametrize("case", NO_LOSSES)
def test_a_plain_rm_removes_a_stage_whose_history_holds_nothing_of_its_own(stage, case):
    play(stage, *NO_LOSSES[case])
    stage("rm", "default")
    assert list(stage.state.iterdir()) == []


def test_git_is_asked_in_new_formats_and_in_a_repository_inside(stage):
    new_git()
    stage.write({f"inner/{number}": f"{number}\n" for number in range(450)})
    stage.sh("cd inner; git init -q --ref-format=reftable --object-format=sha256; git add .; git commit -qm first")
    stage.write({"inner/mine": "mine\n"})
    stage.change("rm inner/*")
    stage("apply")
    assert re.findall(r"(\S+): your version", refusal(stage)) == ["inner/mine"]


def test_a_long_list_is_cut_and_the_number_of_undos_is_given(stage):
    for script in "for n in $(seq 30); do echo $n > $n; done", "echo > last":
        stage.change(script)
        stage("discard")
    error = refusal(stage)
    assert (error.count("discarded work"), "and more" in error, "with 2 runs" in error) == (20, True, True)


def test_a_history_that_cannot_be_read_keeps_the_stage(stage):
    play(stage, "true", "echo agent > a", "stage apply")
    (stage.directory() / "undo/1/plan").write_text("damaged")
    assert "--force" in stage("rm", "default", code=1).err


def test_rescued_files_outlast_the_last_stage_and_are_named(stage):
    stage.change("true")
    rescued = stage.directory().parent.parent / "rescued"
    (rescued / "1-0").mkdir(parents=True)
    (rescued / "1-0/a").write_text("mine")
    assert f"kept {rescued}" in stage("rm", "default").err
    assert (rescued / "1-0/a").read_text() == "mine"
