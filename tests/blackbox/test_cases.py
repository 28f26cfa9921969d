"""Runs each of tests/cases natively and in a view, and compares.

A case defines setup(), which builds a workspace, and act(), which works in it and prints what it sees.
"""

import difflib
import os

import pytest

from support import REPOSITORY, assert_same_tree, need_program, snapshot
from support.repositories import assert_same_but_for_more_objects

CASES = REPOSITORY / "tests/cases"


def call(stage, case, function, directory):
    script = f'. "$0"/prelude.bash; . "$1"; {function}'
    done = stage.execute("bash", "-c", script, CASES, case, cwd=directory, env={"LC_ALL": "C"}, code=None)
    return [*done.out.splitlines(), *(f"stderr: {line}" for line in done.err.splitlines()), f"exit {done.code}"]


def inode_numbers(root, names):
    return {name: os.lstat(f"{root}/{name}").st_ino for name in names}


def check(stage, case, *flags):
    need_program("setfattr", "setfacl", "sqlite3", "rsync", "make", "gcc")
    native = stage.scratch / "native"
    native.mkdir()
    for directory in native, stage.workspace:
        assert call(stage, case, "setup", directory) == ["exit 0"]
    before = snapshot(stage.workspace, times=True)
    printed = call(stage, case, "act", native)
    assert not [line for line in printed if line.startswith("stderr: ")], "the case itself is broken"

    with stage.mounted(*flags) as view:
        difference = list(
            difflib.unified_diff(printed, call(stage, case, "act", view), "native", "view", n=0, lineterm="")
        )
        if difference:
            pytest.fail("\n".join(difference), pytrace=False)
        assert_same_tree(native, view, "the view")
        shown = snapshot(view, times=True)
        numbers = inode_numbers(view, shown)
    assert_same_tree(before, snapshot(stage.workspace, times=True), "the workspace before apply")

    with stage.mounted(*flags) as view:
        assert_same_tree(shown, snapshot(view, times=True), "the view after a remount")
        assert inode_numbers(view, shown) == numbers

    is_changed = snapshot(native) != snapshot(stage.workspace)
    stage("apply", "--all")
    assert_same_but_for_more_objects(native, stage.workspace, "the workspace after apply")
    assert stage.changes() == {}
    if is_changed:
        stage("undo", "--keep-times")
        assert_same_but_for_more_objects(before, snapshot(stage.workspace, times=True), "the workspace after undo")
        with stage.mounted(*flags) as view:
            assert_same_but_for_more_objects(native, view, "the view after undo")


@pytest.mark.parametrize("case", sorted(CASES.glob("*.sh")), ids=lambda case: case.stem)
def test_the_view_behaves_like_a_native_directory(stage, case):
    check(stage, case)


@pytest.mark.root
@pytest.mark.parametrize("case", sorted(CASES.glob("root/*.sh")), ids=lambda case: case.stem)
def test_a_shared_view_behaves_like_a_native_directory(stage, case):
    check(stage, case, "--allow-other")


@pytest.mark.parametrize(
    "name", ["mapping-follows-write", "mapping-writes", "open-unlinked", "rename-dir-with-handles", "sqlite-wal"]
)
def test_exact_observation_changes_no_behaviour(stage, name):
    check(stage, CASES / f"{name}.sh", "--observe", "exact")
