"""`stage complete`, and the three shells that call it."""

import pytest

from support import REPOSITORY, need_program

SCRIPTS = REPOSITORY / "packaging/completions"


@pytest.fixture
def staged(stage):
    stage.write({"src/edited.c": "old", "src/untouched.c": "old", "gone": "old"})
    stage.change("echo new > src/edited.c; rm gone; touch 'two words' $'escape\\e[2J'; stage checkpoint tidy")
    stage.change("touch elsewhere", name="second")
    return stage


def candidates(stage, line, **options):
    return [found.split("\t")[0] for found in stage("complete", "--", *line.split(" "), **options).out.splitlines()]


def test_verbs_flags_and_choices_are_completed(stage):
    assert candidates(stage, "un") == ["undo", "unmount", "unpack"]
    assert candidates(stage, "-s diff pol") == ["policy"]
    assert candidates(stage, "policy ") == ["check", "show", "suggest"]
    assert candidates(stage, "apply --include") == ["--include-guarded", "--include-ignored"]
    assert candidates(stage, "report --format ") == ["csv", "html", "json", "otlp", "table"]
    assert candidates(stage, "run --isolation ") == ["landlock", "namespace", "none"]
    assert candidates(stage, "race --net h") == ["host"]
    assert candidates(stage, "mount ") == candidates(stage, "run --limit ") == []


def test_stages_checkpoints_and_changed_paths_are_completed(staged):
    assert candidates(staged, "-s ") == candidates(staged, "rm ") == ["default", "second"]
    assert candidates(staged, "restore ") == candidates(staged, "diff --from ") == ["tidy"]
    assert candidates(staged, "apply ") == ["gone", "src/", "two words"]
    assert candidates(staged, "diff gone src/") == ["src/edited.c"]
    assert candidates(staged, "diff ../g", cwd=staged.workspace / "src") == ["../gone"]
    assert candidates(staged, f"-C {staged.workspace} diff -s second ", cwd="/") == ["elsewhere"]


SHELLS = {
    "bash": (["--norc"], f". {SCRIPTS}/stage.bash"),
    "zsh": (["-f"], f"cp {SCRIPTS}/stage.zsh ~/_stage; fpath=(~ $fpath); autoload compinit; compinit -uD"),
    "fish": (["--no-config"], f"source {SCRIPTS}/stage.fish"),
}
TYPED = {
    "stage unm\t": "stage|unmount",
    "stage diff --name-s\t": "stage|diff|--name-status",
    "stage -s sec\tdiff el\t": "stage|-s|second|diff|elsewhere",
    "stage apply sr\t\t": "stage|apply|src/edited.c",
    "stage apply tw\t": "stage|apply|two words",
    "stage report --format=js\t": "stage|report|--format=json",
    "stage mount --policy src/unt\t": "stage|mount|--policy|src/untouched.c",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes(staged, shell):
    need_program(shell)
    flags, setup = SHELLS[shell]
    # Each line is completed, and then run with this before it.
    recorder, record = staged.scratch / "bin/record", staged.scratch / "recorded"
    recorder.write_text(f'#!/bin/sh\nIFS="|"; echo "$*" >> {record}; echo "recorded $(wc -l < {record})."\n')
    recorder.chmod(0o755)
    terminal = staged.terminal(*flags, program=shell, columns=200)
    for number, keys in enumerate([setup + "; record", *(f"{keys}\x01record " for keys in TYPED)], 1):
        terminal.send(keys + "\n")
        terminal.expect(rf"recorded {number}\.")
    terminal.send("exit\n")
    terminal.finish()
    assert record.read_text().splitlines()[1:] == list(TYPED.values())
