"""`apply -p` and `discard -p`."""

import fcntl
import os
import shutil
from pathlib import Path

import pytest

from support import wait_for

LINES = [f"line {number}\n" for number in range(1, 41)]


def text(*changed, by="new"):
    return "".join(f"{by} {number}\n" if number in changed else line for number, line in enumerate(LINES, 1))


@pytest.fixture
def edited(stage):
    """Three hunks, of which the first can be split."""
    stage.write({"file": text()})
    with stage.mounted() as view:
        (view / "file").write_text(text(2, 5, 20, 38))
    return stage.workspace / "file"


def test_hunks_are_chosen_on_a_terminal_and_the_rest_applies_later(stage, edited):
    terminal = stage.terminal("apply", "-p")
    for shown, key in (
        (r"\(1/3\)", "?"),
        ("split this hunk", "s"),
        (r"\(1/4\)", "n"),
        (r"\(2/4\)", "y"),
        (r"\(3/4\)", "q"),
    ):
        terminal.expect(shown)
        terminal.send(key + "\n")
    assert terminal.finish() == 0
    assert edited.read_text() == text(5)
    assert stage("show", "file").out == text(2, 5, 20, 38)
    stage("apply")
    assert edited.read_text() == text(2, 5, 20, 38)
    stage("undo")
    stage("undo")
    assert edited.read_text() == text()
    stage("apply")
    assert edited.read_text() == text(2, 5, 20, 38)


@pytest.mark.parametrize(
    ("keys", "applied"),
    [
        ("n a", (20, 38)),
        ("y d", (2, 5)),
        ("j y n n", (20,)),
        ("n n K y n", (20,)),
        ("g3 y q", (38,)),
        ("/new.20 y", (20,)),
        ("", ()),
    ],
)
def test_the_keys_are_gits(stage, edited, keys, applied):
    stage("apply", "-p", input="".join(key + "\n" for key in keys.split()))
    assert edited.read_text() == text(*applied)


def test_discarded_hunks_leave_the_stage_and_undo_brings_them_back(stage, edited):
    terminal = stage.terminal("discard", "-p")
    for key in "nyn":
        terminal.expect("Discard this hunk")
        terminal.send(key + "\n")
    assert terminal.finish() == 0
    assert (stage("show", "file").out, edited.read_text()) == (text(2, 5, 38), text())
    stage("undo")
    assert stage("show", "file").out == text(2, 5, 20, 38)


@pytest.mark.parametrize(("verb", "result"), [("apply", (2, 5, 12, 20, 38)), ("discard", (12, 20, 38))])
def test_hunks_of_a_file_that_the_user_has_edited_too_lose_neither_side(stage, edited, verb, result):
    edited.write_text(text(12))
    stage(verb, "-p", input="y\nd\n")
    stage("apply")
    assert edited.read_text() == text(*result)


def test_other_changes_are_asked_about_whole_and_directories_follow_their_files(stage):
    stage.write({"gone/a": "a\n", "gone/b": "b\n", "old": "o\n"})
    stage.change("rm -r gone; mkdir no yes; printf '\\e[2J' > no/f; touch yes/f; mv old renamed")
    shown = stage("apply", "-p", input="y\nn\nn\ny\ny\n").out
    assert "\x1b" not in shown and "renamed: old -> renamed" in shown
    assert sorted(os.listdir(stage.workspace)) == ["gone", "renamed", "yes"]
    assert set(stage.changes()) == {"gone", "gone/b", "no", "no/f"}
    stage("apply", "-p", "--json", code=2)


def has_open(pid, path):
    return any(os.path.realpath(link) == path for link in Path(f"/proc/{pid}/fd").iterdir())


def test_an_apply_that_waits_for_the_stage_takes_no_place_in_the_history_that_is_filled_meanwhile(stage, edited):
    stage("checkpoint", "same")
    stage("restore", "same")
    history = stage.directory() / "undo"
    terminal = stage.terminal("apply", "-p")
    terminal.expect("Apply this hunk")
    with open(stage.directory() / "turn") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        terminal.send("a\n")
        wait_for(lambda: has_open(terminal.process.pid, turn.name), "the apply to wait for its turn")
        shutil.copytree(history / "1", history / "2")  # as by a restore that has the turn
    assert terminal.finish() == 0
    assert "undid the apply" in stage("undo").err


@pytest.mark.parametrize(("keys", "taken"), [("e y y", (20, 38)), ("e n y", (38,))])
def test_an_edit_of_a_hunk_is_not_taken_back_by_the_next_apply(stage, edited, keys, taken):
    editor = "sed -i -e 's/^+new 2$/+mine/' -e '/^+new 5$/d' -e 's/^-line 5$/ line 5/'"
    stage("apply", "-p", input="".join(key + "\n" for key in keys.split()), env={"EDITOR": editor})
    assert edited.read_text() == text(*taken).replace("line 2\n", "mine\n")
    stage("apply")
    assert edited.read_text() == stage.change("cat file").out == text(20, 38).replace("line 2\n", "mine\n")
    while "nothing to undo" not in stage("undo").err:
        pass
    assert (edited.read_text(), stage("show", "file").out) == (text(), text(2, 5, 20, 38))


@pytest.mark.parametrize(
    "editor", ["false", "truncate -s0", "sed -i '/^ line 3$/d'", "sed -i 's/^ line 3$/ other/'", "sed -i 's/^+/?/'"]
)
def test_an_edit_that_fails_or_does_not_apply_is_asked_about_again(stage, edited, editor):
    stage("apply", "-p", input="e\nn\ny\nn\n", env={"VISUAL": editor, "EDITOR": "true"})
    assert edited.read_text() == text(20)


def test_a_hunk_with_empty_lines_and_no_last_newline_can_be_edited(stage):
    stage.write({"file": "a\r\n\nb"})
    stage.change(r"printf 'a\r\n\nc' > file")
    stage("apply", "-p", input="e\n", env={"EDITOR": "sed -i -e 's/^ $//' -e 's/^+c/+d/'"})
    assert (stage.workspace / "file").read_bytes() == b"a\r\n\nd"
