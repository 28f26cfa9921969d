"""Hard links and borrowed files across several verbs: short forms of what test_model.py has found."""

import os

import pytest

from support import assert_same_tree, snapshot, wait_for


@pytest.mark.parametrize("change", ["echo more >> a", "chmod 600 a"])
def test_discard_brings_back_a_deleted_hard_link_without_what_was_done_to_it(stage, change):
    stage.sh("echo a > a; ln a ../outside")
    with stage.mounted() as view:
        stage.sh(f"{change}; rm a", cwd=view)
        stage("discard")
        assert_same_tree(stage.workspace, view)
        assert os.stat(view / "a").st_nlink == 2


def test_an_edit_of_a_deleted_hard_link_is_gone_once_the_deletion_is_applied(stage):
    stage.sh("echo a > a; ln a ../outside")
    stage.change("echo more >> a; rm a")
    stage("apply")
    stage.sh("ln ../outside a")
    assert (stage.changes(), stage.change("cat a").out) == ({}, "a\n")


def test_a_symlink_that_was_staged_again_outlasts_the_undo_of_its_apply(stage):
    stage.write({"a": "a\n"})
    stage.change("ln -sf target a")
    stage("apply")
    stage.change("ln -P a b")
    stage("undo")
    stage.change("rm b")
    with stage.mounted() as view:
        assert os.readlink(view / "a") == "target"


@pytest.mark.parametrize("change", ["echo more >> a", "chmod 600 a"])
def test_a_change_of_a_hard_link_stays_staged_when_the_deletion_of_its_other_name_is_applied(stage, change):
    stage.sh("echo a > a; ln a b")
    with stage.mounted() as view:
        stage.sh(f"{change}; rm a", cwd=view)
        shown = snapshot(view)
        stage("apply", "a")
        assert_same_tree(shown, view)
        assert stage.changes() == {"b": "modified"}
    stage("apply")
    assert_same_tree(shown, stage.workspace)


def test_an_undone_apply_of_one_name_is_no_edit_of_the_others(stage):
    stage.sh("echo a > a; setfattr -n user.k -v v a; ln a b; ln a c; truncate -s 33M a")
    stage.change("rm a b; echo new > b")
    stage("apply", "a")
    stage("undo")
    stage("apply")
    assert (sorted(os.listdir(stage.workspace)), os.listxattr(stage.workspace / "b")) == (["b", "c"], [])


def test_a_file_whose_addition_was_undone_can_be_made_anew(stage):
    stage.change("echo one > a")
    stage("apply")
    stage.change("echo two >> a")
    stage("undo")
    stage.change("rm a; echo three > a")
    stage("apply")
    assert (stage.workspace / "a").read_text() == "three\n"


def test_a_directory_that_was_made_anew_loses_its_xattr_though_a_file_in_it_is_applied_first(stage):
    stage.sh("mkdir d; setfattr -n user.k -v v d")
    stage.change("rmdir d; mkdir d; echo f > d/f")
    stage("apply", "d/f")
    stage("apply")
    assert os.listxattr(stage.workspace / "d") == []


def test_to_have_read_a_file_before_its_apply_was_undone_is_no_conflict_later(stage):
    stage.change("echo a > a")
    stage("apply")
    stage.change("cat a")
    stage("undo")
    stage("apply")
    stage.change("rm a")
    stage("apply")
    assert os.listdir(stage.workspace) == []


def test_a_name_of_a_hard_link_that_the_user_deletes_leaves_the_view(stage):
    stage.sh("mkdir one two; echo a > one/a; ln one/a two/a")
    with stage.mounted() as view:
        stage.sh("cat one/a two/a", cwd=view)
        stage.sh("rm one/a")
        wait_for(lambda: os.listdir(view / "one") == [] and os.stat(view / "two/a").st_nlink == 1)
        wait_for(lambda: not os.path.lexists(view / "one/a"))


def test_to_read_a_hard_link_again_counts_for_each_of_its_names(stage):
    stage.sh("echo one > a; ln a b")
    stage.change("cat b")
    stage.sh("echo two >> a")
    stage.change("stat b a; cat b; rm b")
    stage("apply")
    assert os.listdir(stage.workspace) == ["a"]


def test_a_name_that_an_undo_staged_again_is_applied_though_the_file_borrows_from_it(stage):
    with stage.mounted() as view:
        stage.sh(f"cd {view}; echo x > a; ln a b; stage apply; ln b c; stage undo")
        assert stage.changes() == {"a": "added", "b": "added", "c": "added"}
        stage("apply")
    assert [(stage.workspace / name).stat().st_nlink for name in "abc"] == [3, 3, 3]


def without_a_trace(stage, view, *verb):
    """The verb must leave the view as it is, link counts included."""

    def seen():
        tree = snapshot(view)
        return tree, {path: os.lstat(view / path).st_nlink for path in tree}

    before = seen()
    stage(*verb)
    assert seen() == before


# Each: the workspace; then what is done in the view, with the verbs that must leave it as it is.
HISTORIES = {
    "other-name-replaced": ("echo a > a; ln a c; echo d > d", ["mv c b; ln d c", ("apply", "c")]),
    "linked-again-then-undone": ("echo c > c", ["ln c b", ("apply",), "ln c a", ("undo",)]),
    "written-then-undone": ("echo c > c", ["ln c b", ("apply",), "echo more >> b", ("undo",)]),
    "touched-fifo": ("mkfifo c; ln c a", ["touch -d @5 a; ln a b; rm a"]),
    "rewritten-alike": ("echo a > a; ln a b", ["mv a c; echo a > b"]),
    "deleted-then-undone": ("echo 1 > a", ["echo 2 > a; ln a b", ("apply",), "rm a", ("undo",), "cat b; echo 3 > a"]),
    "first-name-reused": (
        "seq 9 > a; ln a b; ln a c",
        ["rm a; echo new > a; echo more >> b; ln b d", ("apply", "a"), "echo newer >> a"],
    ),
    "symlink-over-xattr": (
        "echo b > b; setfattr -n user.a -v v b",
        ["ln -sf target b", ("apply",), "mkdir c; mv b c", ("undo",)],
    ),
    "file-over-directory": (
        "mkdir a; echo x > a/x",
        ["rm -r a; echo file > a", ("apply",), "mv a moved", ("undo",), ("apply", "a/x")],
    ),
    "remade-directories": (
        "mkdir -p d/a/gone",
        ["rmdir d/a/gone", ("apply",), "mv d old; mkdir -p d/a", ("undo",), "mv d moved; mkdir d"],
    ),
}


@pytest.mark.parametrize("name", HISTORIES)
def test_apply_and_undo_leave_the_view_as_it_is(stage, name):
    setup, steps = HISTORIES[name]
    stage.sh(setup)
    with stage.mounted() as view:
        for step in steps:
            if isinstance(step, str):
                stage.sh(step, cwd=view)
            else:
                without_a_trace(stage, view, *step)
        without_a_trace(stage, view, "apply")
        assert_same_tree(view, stage.workspace)


def test_a_touch_outlasts_the_undo_of_the_apply_before_it(stage):
    stage.change("echo a > a")
    stage("apply")
    stage.change("touch -d @5 a")
    stage("undo")
    assert stage.change("stat -c %Y a").out == "5\n"


def test_a_link_that_was_no_change_hides_no_later_deletion(stage):
    stage.sh("echo a > a; ln a b")
    with stage.mounted() as view:
        stage.sh("rm b; chmod 600 a; chmod 644 a", cwd=view)
        stage("apply")
        stage.sh("rm a")
        wait_for(lambda: os.listdir(view) == [])


def test_a_kill_after_an_apply_makes_no_conflict_of_what_was_read_before(stage):
    stage.sh("echo one > a; ln a b")
    stage.change("cat a b; echo two >> a")
    stage.mount()
    stage("apply")
    stage.kill_server()
    stage.change("rm a b")
    stage("apply")
    assert os.listdir(stage.workspace) == []


def test_a_hard_link_is_reached_by_the_name_that_the_user_has_left(stage):
    stage.sh("mkdir one two; ln -s target one/a; ln -P one/a two/a")
    with stage.mounted() as view:
        stage.sh("stat one/a two/a", cwd=view)
        stage.sh("mv two ../away")
        wait_for(lambda: os.listdir(view) == ["one"])
        assert os.readlink(view / "one/a") == "target"


def test_an_open_file_is_followed_through_the_undo_of_exchanged_directories(stage):
    stage.sh("mkdir -p e/b b/d d; echo x > e/c; ln e/c b/d/c")
    with stage.mounted() as view:
        stage.sh("mv e b/e; mv b/e/b d/d; echo y >> b/e/c", cwd=view)
        with open(view / "b/d/c", "ab", buffering=0) as file:
            stage.sh("mv d/d swap; mv b d/d; mv swap b", cwd=view)
            stage("apply")
            stage("undo")
            file.write(b"z\n")
        assert (view / "d/d/e/c").read_text() == "x\ny\nz\n"


def test_the_loss_of_a_name_between_read_and_write_is_no_save(stage):
    stage.sh("seq 100000 > a; ln a b")
    stage.change("cat a")
    stage.sh("rm b")
    stage.change("rm a")
    stage("apply")
    assert os.listdir(stage.workspace) == []


@pytest.mark.parametrize(
    ("change", "name"), [("ln a b; stage apply; chmod 600 b; rm b", "a"), ("mv a b; echo > a", "b")]
)
def test_an_open_file_is_followed_to_its_applied_copy_though_its_origin_stays(stage, change, name):
    stage.write({"a": "x\n"})
    with stage.mounted() as view, open(view / "a", "ab", buffering=0) as file:
        stage.sh(change, cwd=view)
        stage("apply", name)
        file.write(b"y\n")
    assert stage.change(f"cat {name}").out == "x\ny\n"


def test_an_applied_file_gives_up_its_old_number_when_a_discard_brings_back_the_owner(stage):
    stage.write({"a/": "", "z/file": "old\n"})
    with stage.mounted() as view:
        stage.sh("mv z/file a; echo more >> a/file; echo new > z/file", cwd=view)
        stage("apply", "a")
        os.unlink(view / "z/file")
        stage("discard")
        assert_same_tree(stage.workspace, view)
