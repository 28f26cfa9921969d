"""Apply beside a user who edits too."""

import os

import pytest

from support import assert_same_tree, snapshot

TEXT = "".join(f"line {number}\n" for number in range(1, 21))
FILES = {"text": TEXT, "binary": b"\0old", "dir/file": "x\n", "bystander": "old\n"}
SWAP = "mv text t; mv binary text; mv t binary"

# What the stage does, what the user does, and where they meet.
CONFLICTS = {
    "same lines": ("sed -i 5s/line/stage/ text", "sed -i 5s/line/user/ text", "text"),
    "deleted in the stage": ("rm text", "echo more >> text", "text"),
    "deleted in the workspace": ("echo more >> text", "rm text", "text"),
    "two new files": ("echo stage > new", "echo user > new", "new"),
    "added under a deleted directory": ("rm -r dir", "echo user > dir/new", "dir"),
    "binary": ("printf '\\0stage' > binary", "printf '\\0user' > binary", "binary"),
    "same size and mtime": (
        "echo y > dir/file",
        "cp -p dir/file ../t; echo z > dir/file; touch -r ../t dir/file",
        "dir/file",
    ),
    "two modes": ("chmod 600 text", "chmod 755 text", "text"),
    "a lost origin": ("mv text moved", "rm text", "moved"),
    "a file for a directory": ("mkdir new; touch new/a", "touch new", "new"),
}


def read(stage, path):
    return (stage.workspace / path).read_text()


def diverge(stage, in_stage, in_workspace):
    stage.write(FILES)
    stage.change(f"echo new > bystander; {in_stage}")
    stage.sh(in_workspace)


@pytest.mark.parametrize("name", CONFLICTS)
def test_a_conflict_shows_in_status_stops_everything_and_can_go_to_the_workspace(stage, name):
    *scripts, path = CONFLICTS[name]
    diverge(stage, *scripts)
    before = snapshot(stage.workspace, times=True)
    assert [c["path"] for c in stage("status", "--json").json()["changes"] if c.get("conflict")] == [path]
    assert path in stage("apply", code=3).err
    assert snapshot(stage.workspace, times=True) == before
    stage("apply", "--on-conflict", "workspace")
    assert (snapshot(stage.workspace).get(path) or (0, 0))[:2] == (before.get(path) or (0, 0))[:2]
    assert (read(stage, "bystander"), stage.changes()) == ("new\n", {})


def test_all_conflicts_are_listed(stage):
    stage.change("for n in $(seq 30); do echo stage > f$n; done")
    stage.sh("for n in $(seq 30); do echo user > f$n; done")
    assert stage("apply", code=3).err.count("was added in the workspace too") == 30
    assert len(stage("apply", "--json", code=3).json()["conflicts"]) == 30


@pytest.mark.parametrize(("move", "path"), [("true", "text"), ("mv text moved", "moved")])
def test_edits_to_different_lines_merge_and_undo_parts_them_again(stage, move, path):
    diverge(
        stage,
        f"sed -i 2s/line/stage/ text; {move}" if path == "text" else f"echo stage >> text; {move}",
        "sed -i 10s/line/user/ text; chmod +x text",
    )
    before = snapshot(stage.workspace, times=True)
    for _ in range(2):
        stage("apply")
        assert "stage" in read(stage, path) and "user 10" in read(stage, path)
        assert os.access(stage.workspace / path, os.X_OK)
        assert stage.changes() == {}
        stage("undo", "--keep-times")
        assert snapshot(stage.workspace, times=True) == before


def test_a_rename_or_a_chmod_takes_the_users_edit_along(stage):
    diverge(stage, "mv text moved; chmod 600 binary", "echo user > t; mv t text; echo user >> binary")
    stage("apply")
    assert (read(stage, "moved"), read(stage, "binary")) == ("user\n", "\0olduser\n")
    assert os.stat(stage.workspace / "binary").st_mode & 0o777 == 0o600


def test_a_touch_a_save_of_the_same_bytes_or_the_same_change_is_no_conflict(stage):
    diverge(
        stage,
        "echo x >> binary; rm dir/file; echo same > text",
        "touch dir/file; cp binary t; mv t binary; echo same > text",
    )
    stage("apply")
    stage.write({"text": "later\n"})
    with stage.mounted() as view:
        assert_same_tree(stage.workspace, view)


def test_a_save_between_the_stages_read_and_its_write_is_never_merged(stage):
    stage.write(FILES)
    with stage.mounted() as view:
        text = (view / "text").read_text()
        stage.sh("sed -i 19s/line/user/ text")
        (view / "text").write_text(text.replace("line 2\n", "stage 2\n"))
    assert "between" in stage("apply", code=3).err
    stage("apply", "--on-conflict", "markers", code=5)
    assert "stage 2" in read(stage, "text") and "user 19" in read(stage, "text")


@pytest.mark.parametrize(
    ("side", "code", "line"),
    [
        ("stage", 0, "stage 5\n"),
        ("workspace", 0, "user 5\n"),
        ("markers", 5, "<<<<<<< workspace\nuser 5\n=======\nstage 5\n>>>>>>> stage\n"),
    ],
)
def test_on_conflict_settles_only_the_lines_that_both_changed(stage, side, code, line):
    diverge(stage, "sed -i '1s/line/stage/;5s/line/stage/' text", "sed -i '5s/line/user/;20s/line/user/' text")
    stage("apply", "--on-conflict", side, code=code)
    assert read(stage, "text") == TEXT.replace("line 1\n", "stage 1\n").replace("line 5\n", line).replace(
        "line 20", "user 20"
    )
    assert stage.changes() == {}


def test_markers_cannot_settle_a_binary_and_the_stage_cannot_delete_what_it_never_saw(stage):
    diverge(stage, "printf '\\0stage' > binary; rm -r dir", "printf '\\0user' > binary; echo user > dir/new")
    stage("apply", "--on-conflict", "markers", "binary", code=3)
    stage("apply", "--on-conflict", "stage")
    assert (read(stage, "binary"), os.listdir(stage.workspace / "dir")) == ("\0stage", ["new"])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("sed -i 5s/line/one/ text", "sed -i 5s/one/two/ text"),
        ("sed -i 5s/line/one/ text", "sed -i '5s/one/line/;15s/line/two/' text"),
        ("echo one >> text", "rm text"),
        ("echo one >> text", "echo two >> text; mv text moved"),
        ("echo one > new; ln -s one link", "echo two > new; ln -sf two link"),
        ("echo one >> binary; chmod 600 binary", "echo two >> binary; chmod 755 binary"),
        ("echo one > new", "rm new; mkdir new; touch new/inner"),
        ("mv text moved", "echo two >> moved"),
        ("mv text moved", "chmod 600 moved"),
        ("echo one >> text; mv text moved", "echo two >> moved"),
        ("mv dir other", "echo two >> other/file"),
        (SWAP, "echo two > new"),
    ],
)
def test_one_checkpoint_after_another_is_applied_without_a_conflict(stage, first, second):
    stage.write(FILES)
    trees = [snapshot(stage.workspace)]
    with stage.mounted() as view:
        for number, script in enumerate([first, second, "echo last > bystander"]):
            stage.sh(f"{script}; stage checkpoint step{number}", cwd=view)
            trees.append(snapshot(view))
        for number in 0, 1:
            stage("apply", "--at", f"step{number}")
            assert_same_tree(trees[number + 1], stage.workspace)
            assert_same_tree(trees[-1], view)
        assert stage.changes() == {"bystander": "modified"}
        for number in 1, 0:
            stage("undo")
            assert_same_tree(trees[number], stage.workspace)
            assert_same_tree(trees[-1], view)
    stage("apply")
    assert_same_tree(trees[-1], stage.workspace)


@pytest.mark.parametrize("early", [True, False])
@pytest.mark.parametrize("first", ["sed -i 5s/line/one/ text", "mv text moved", "echo one >> text; mv text moved"])
def test_the_users_edits_outlast_one_checkpoint_after_another(stage, first, early):
    stage.write(FILES)
    name = "text" if first.endswith(" text") else "moved"
    stage.change(f"{first}; stage checkpoint one; echo two >> {name}; stage checkpoint two")
    edit = "sed -i 10s/line/user/ {}"
    stage.sh(edit.format("text") if early else "true")
    stage("apply", "--at", "one")
    stage.sh("true" if early else edit.format(name))
    stage("apply", "--at", "two")
    assert "user 10\n" in read(stage, name) and read(stage, name).endswith("two\n")


def test_a_checkpoint_that_never_had_the_users_edit_does_not_take_it_back_after_one_that_had(stage):
    stage.write(FILES)
    stage.change("stage checkpoint empty; sed -i 1s/line/old/ text; stage checkpoint old; stage restore empty")
    stage.sh("sed -i 10s/line/user/ text")
    stage.change("echo one >> text; stage checkpoint one; stage restore old; stage checkpoint two")
    stage("apply", "--at", "one")
    stage("apply", "--at", "two")
    assert "user 10\n" in read(stage, "text") and "old 1\n" in read(stage, "text")


@pytest.mark.parametrize("second", ["mv binary third", "rm text", f"{SWAP}; chmod 600 text"])
def test_a_checkpoint_whose_renames_cross_those_of_an_earlier_apply_goes_on_from_it(stage, second):
    stage.write(FILES)
    with stage.mounted() as view:
        stage.sh(f"{SWAP}; stage checkpoint one; {second}; stage checkpoint two", cwd=view)
        shown = snapshot(view)
    stage("apply", "--at", "one")
    stage("apply", "--at", "two")
    assert stage.changes() == {}
    assert_same_tree(shown, stage.workspace)
