"""What lies in and around a workspace that a case cannot set up: other mounts, outside links, git's index."""

import os

import pytest

from support import assert_same_tree, snapshot


def status_of(path):
    info = os.lstat(path)
    return info.st_ino, info.st_mode, info.st_uid, info.st_gid, info.st_size, info.st_mtime_ns, info.st_ctime_ns


def test_untouched_entries_show_the_workspaces_own_status(stage):
    stage.write({"dir/file": "x", "dir/neighbour": "x", "dir/sub/": ""})
    (stage.workspace / "dir/link").symlink_to("file")
    view = stage.mount()
    (view / "dir/neighbour").write_text("changed")
    for path in "dir/file", "dir/link", "dir/sub":
        assert status_of(view / path) == status_of(stage.workspace / path)


def test_git_finds_its_index_fresh_in_the_view(stage):
    stage.repository({f"dir/{n}": "x" for n in range(10)})
    assert stage.git("diff-files", "--name-only", cwd=stage.mount()) == ""


def test_work_in_the_view_leaves_even_the_workspaces_times_alone(stage):
    stage.write({"dir/read": "x", "dir/edited": "x", "dir/moved": "x", "dir/deleted": "x", "linked": "x"})
    paths = [stage.workspace, *stage.workspace.rglob("*")]
    before = list(map(status_of, paths))
    stage.change("cd dir; cat read; echo y >> edited; mv moved ..; rm deleted; ln ../linked twin; chmod 700 . twin")
    assert list(map(status_of, paths)) == before


@pytest.mark.parametrize("change", ["echo more >> a", ": > a", "chmod 600 a", "setfattr -n user.x -v y a"])
def test_apply_never_writes_through_to_a_link_outside_the_workspace(stage, change):
    store = stage.scratch / "store"
    stage.sh("mkdir ../store dir; echo shared > ../store/package; ln ../store/package a; ln a dir/b")
    before = snapshot(store, times=True)
    with stage.mounted() as view:
        stage.sh(change, cwd=view)
        shown = snapshot(view)
    stage("apply")
    assert_same_tree(shown, stage.workspace)
    assert os.path.samefile(stage.workspace / "a", stage.workspace / "dir/b")
    assert_same_tree(before, snapshot(store, times=True))


def test_no_set_id_file_appears_in_the_state(stage):
    stage.change("cp /bin/true program; chmod 6755 program; head -c 1M /dev/zero > large; chmod 4777 large")
    assert stage.execute("find", stage.state, "-type", "f", "-perm", "/6022").out == ""


@pytest.mark.root
def test_submounts_keep_their_files_apart_and_take_changes(stage):
    for name in "one", "two":
        stage.tmpfs(stage.workspace / name)
        stage.write({f"{name}/{path}": f"{name}\n" for path in ("a", "b", "dir/c")})
    assert os.stat(stage.workspace / "one/a").st_ino == os.stat(stage.workspace / "two/a").st_ino
    with stage.mounted() as view:
        assert_same_tree(stage.workspace, view)
        stage.sh("echo more >> one/a; rm two/b; mv one/dir two/moved; mv two/a top; echo new > two/new", cwd=view)
        assert (view / "top").read_text() == "two\n"
        shown = snapshot(view)
    with stage.mounted() as view:
        assert_same_tree(shown, view)
    stage("apply")
    assert_same_tree(shown, stage.workspace)


@pytest.mark.root
def test_a_view_that_is_bound_inside_its_workspace_does_not_hang(stage):
    stage.write({"loop/": "", "file": "x"})
    view = stage.mount()
    stage.execute("mount", "--bind", view, "loop")
    try:
        stage.execute("find", view, "-maxdepth", "4", code=None)
        assert (view / "file").read_text() == "x"
    finally:
        stage.execute("umount", "--lazy", "loop")


@pytest.mark.root
def test_a_workspace_on_a_read_only_file_system_takes_changes_in_the_view(stage):
    stage.tmpfs(stage.workspace)
    stage.write({"file": "old\n"})
    stage.execute("mount", "-o", "remount,ro", stage.workspace)
    assert stage.change("echo more >> file; cat file").out == "old\nmore\n"
