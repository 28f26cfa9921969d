"""Discard, and undo of each deed."""

import os

import pytest

from support import assert_same_tree, snapshot

SETUP = """
mkdir -p dir/sub sealed; echo a > a; echo b > dir/b; echo c > dir/sub/c; echo s > sealed/s; echo t > twin; ln twin other
ln -s a link; mkfifo pipe; echo m > mode; setfattr -n user.k -v v a dir; chmod 750 dir; chmod 555 sealed
find . -exec touch -h -d @1000000000.5 {} +
"""
WORK = """
echo more >> a; setfattr -x user.k a; mv dir/sub sub; rm -r dir; echo file > dir; echo more >> twin; ln -sf sub link
rm pipe; mkdir -p pipe/deep; echo n > pipe/deep/n; chmod 600 mode; echo more >> sealed/s
"""


def directory_times(root):
    return {path: os.stat(path).st_mtime_ns for path, _, _ in os.walk(root)}


def test_undo_restores_everything_and_stages_the_changes_again_while_the_view_stays_the_same(stage):
    stage.sh(SETUP)
    before, times = snapshot(stage.workspace, times=True), directory_times(stage.workspace)
    with stage.mounted() as view:
        stage.sh(WORK, cwd=view)
        shown, changes = snapshot(view, times=True), stage.changes()
        for _ in range(2):
            stage("apply", "--keep-times")
            assert_same_tree(shown, snapshot(stage.workspace, times=True))
            assert_same_tree(shown, snapshot(view, times=True))
            assert stage.changes() == {}
            stage("undo", "--keep-times")
            assert_same_tree(before, snapshot(stage.workspace, times=True))
            assert_same_tree(shown, snapshot(view, times=True))
            assert (directory_times(stage.workspace), stage.changes()) == (times, changes)


def test_a_discard_of_everything_shows_the_workspace_and_is_undone(stage):
    stage.sh(SETUP)
    with stage.mounted() as view:
        stage.sh(WORK + "touch .envrc", cwd=view)
        shown = snapshot(view)
        stage("discard")
        assert_same_tree(stage.workspace, view)
        assert stage.changes() == {}
        stage("gc")
        stage("undo")
        assert_same_tree(shown, view)


def test_a_discard_of_paths_takes_what_depends_on_them_and_no_more(stage):
    stage.write({"gone/a": "a", "gone/b": "b", "old/f": "f", "linked": "l"})
    with stage.mounted() as view:
        stage.sh("rm -r gone; mv old new; mkdir made; touch made/{x,y}; ln linked second", cwd=view)
        stage("discard", "gone/a", "old", "made/x", "second")
        assert sorted(snapshot(view)) == ["gone", "gone/a", "linked", "made", "made/y", "old", "old/f"]
        assert os.stat(view / "linked").st_nlink == 1
    assert stage.changes() == {"gone/b": "deleted", "made": "added", "made/y": "added"}
    stage("discard", "absent", code=1)


def test_undo_goes_back_through_each_kind_of_deed(stage):
    stage.write({"a": "0\n"})
    stage.change("echo 1 > a; echo 1 > b")
    stage("checkpoint", "first")
    stage.change("echo 2 > a; echo 2 > c")
    for words in ["restore", "first"], ["apply", "a"], ["discard"]:
        stage(*words)
    assert stage.changes() == {}
    assert "discard" in stage("undo").err
    assert "apply" in stage("undo").err
    assert (stage.changes(), (stage.workspace / "a").read_text()) == ({"a": "modified", "b": "added"}, "0\n")
    assert "restore" in stage("undo").err
    assert (stage("show", "a").out, stage("show", "c").out) == ("2\n", "2\n")
    assert "nothing to undo" in stage("undo").err


@pytest.mark.parametrize(
    "edit",
    [
        "echo x >> a",
        "cp -p a ../t; echo NEW > a; touch -r ../t a",
        "rm a",
        "chmod 600 a",
        "echo x > gone",
        "touch d/new",
    ],
)
def test_undo_refuses_to_lose_a_later_edit_in_the_workspace(stage, edit):
    stage.write({"a": "old\n", "gone": "g\n"})
    stage.change("echo new > a; rm gone; mkdir d")
    stage("apply")
    stage.sh(edit)
    edited = snapshot(stage.workspace, times=True)
    stage("undo", code=3)
    assert snapshot(stage.workspace, times=True) == edited


def test_a_later_edit_in_the_stage_outlasts_the_undo_of_an_apply(stage):
    stage.write({"a": "0\n", "b": "0\n"})
    stage.change("echo 1 >> a; echo 1 >> b; mkdir d; touch d/x")
    stage("apply")
    with stage.mounted() as view:
        stage.sh("echo 2 >> a; mv b c; touch d/y", cwd=view)
        shown = snapshot(view)
        stage("undo")
        assert sorted(snapshot(stage.workspace)) == ["a", "b"]
        assert_same_tree(shown, view)
    stage("apply")
    assert_same_tree(shown, stage.workspace)


@pytest.mark.parametrize("deed", [["discard", "a"], ["restore", "empty"]])
def test_undo_refuses_to_lose_a_later_edit_in_the_stage(stage, deed):
    stage.change("true")
    stage("checkpoint", "empty")
    stage.change("echo first > a")
    stage(*deed)
    stage.change("echo second > a")
    stage("undo", code=3)
    assert stage("show", "a").out == "second\n"


def test_the_history_keeps_twenty_entries(stage):
    with stage.mounted() as view:
        for number in range(22):
            (view / "a").write_text(str(number))
            stage("apply")
    for _ in range(20):
        assert "undid" in stage("undo").err
    assert "nothing to undo" in stage("undo").err
    assert ((stage.workspace / "a").read_text(), stage("show", "a").out) == ("1", "21")


@pytest.mark.parametrize(
    ("setup", "applied", "later"),
    [
        ("true", "ln -s nowhere b", "touch -h b"),
        ("mkdir -p a/c", "echo 1 > a/c/f", "mv a/c c"),
        ("mkdir c; touch c/f", "rm c/f", "rmdir c"),
        ("echo 1 > a", "setfattr -n user.a -v 1 a", "mv a c"),
        ("mkdir -p c/d; ln -s nowhere c/d/link", "mv c b", "mv b/d d"),
        ("echo 1 > b; ln b c", "mv c a", "echo 2 >> b"),
    ],
)
def test_what_was_done_in_the_view_since_an_apply_looks_the_same_after_its_undo(stage, setup, applied, later):
    stage.sh(setup)
    with stage.mounted() as view:
        stage.sh(f"{applied}; stage apply; {later}", cwd=view)
        shown = snapshot(view)
        stage("undo")
    with stage.mounted() as view:
        assert_same_tree(shown, view)
    stage("apply")
    assert_same_tree(shown, stage.workspace)


def test_the_edit_of_a_hard_link_is_discarded_while_the_deletion_of_its_other_name_stays(stage):
    stage.sh("echo old > a; ln a b")
    stage.change("echo new > a; rm b")
    stage("discard", "a")
    assert stage.changes() == {"b": "deleted"}
