"""The view shows whatever directory has the workspace's path."""

import contextlib
import os

import pytest

from support import need_program, wait_for

# The promise is one second; this leaves room for a loaded machine.
PATIENCE = 5
REPLACEMENTS = {
    "moved-aside": "mv above/project old; cp -a old above/project",
    "deleted": "cp -a above/project copy; rm -r above/project; cp -a copy above/project",
    "long-gone": "mv above/project old; sleep 0.6; cp -a old above/project",
    "parent-moved": "mv above old; cp -a old above",
    "parent-deleted": "cp -a above copy; rm -r above; mv copy above",
    "grandparent-moved": "cd ..; mv workspace old; cp -a old workspace",
}


def wait_for_files(view, wanted):
    __tracebackhide__ = True

    def read():
        with contextlib.suppress(OSError):
            return {str(path.relative_to(view)): path.read_text() for path in view.rglob("*") if path.is_file()}

    with contextlib.suppress(AssertionError):
        wait_for(lambda: read() == wanted, seconds=PATIENCE)
    assert read() == wanted


@pytest.mark.parametrize("how", REPLACEMENTS)
def test_the_view_follows_a_replaced_workspace(stage, how):
    project = stage.workspace / "above/project"
    stage.write({"above/project/a": "a\n", "above/project/dir/b": "b\n"})
    view = stage.mount(cwd=project)
    stage.sh("echo new > dir/new", cwd=view)
    wanted = {"a": "a\n", "dir/b": "b\n", "dir/new": "new\n"}
    for turn in "first", "second":
        wait_for_files(view, wanted)
        stage.sh(f"rm -rf old copy ../old; {REPLACEMENTS[how]}")
        stage.sh(f"echo {turn} | tee {turn} dir/b", cwd=project)
        wanted |= {turn: f"{turn}\n", "dir/b": f"{turn}\n"}
    wait_for_files(view, wanted)
    stage("apply", cwd=project)
    wait_for_files(project, wanted)
    wait_for_files(view, wanted)


@pytest.mark.parametrize("copy", ["cp -a old project", "mkdir project; sleep 0.6; cp -a old/. project"])
def test_a_program_in_a_subdirectory_carries_on(stage, copy):
    project = stage.workspace / "project"
    stage.write({"project/dir/sub/a": "a\n"})
    view = stage.mount(cwd=project)
    inside = os.open(view / "dir/sub", os.O_RDONLY)
    try:
        assert os.listdir(inside) == ["a"]
        stage.sh(f"mv project old; {copy}; touch project/dir/sub/user")

        def can_work():
            with contextlib.suppress(FileNotFoundError):
                os.close(os.open("agent", os.O_CREAT, dir_fd=inside))
                return sorted(os.listdir(inside)) == ["a", "agent", "user"]

        wait_for(can_work, "the directory to be the new one", PATIENCE)
        wait_for(lambda: os.readlink(f"/proc/self/fd/{inside}") == str(view / "dir/sub"), "its path", PATIENCE)
    finally:
        os.close(inside)
    assert stage.changes(cwd=project) == {"dir/sub/agent": "added"}


def test_a_symlink_in_the_workspaces_place_is_not_followed(stage):
    project = stage.workspace / "project"
    stage.write({"project/a": "a\n"})
    view = stage.mount(cwd=project)
    stage.sh(f"mv project old; ln -s {view} project; sleep 0.6; echo b > old/b")
    wait_for_files(view, {"a": "a\n", "b": "b\n"})
    stage.sh("rm project; mv old project")


def test_the_git_and_home_views_follow_too(stage):
    need_program("bwrap")
    main = stage.repository({"a": "a\n"}, directory=stage.scratch / "main")
    stage.workspace.rmdir()
    stage.git("worktree", "add", "-q", stage.workspace, cwd=main)
    run = stage.spawn("run", "-q", "--", "sh", "-c", "echo ready; read -r line; true")
    assert run.stdout.readline() == b"ready\n"
    views = [stage.directory() / f"{name}.view" for name in ("git", "home")]
    assert not any((view / "fresh").exists() for view in views)
    stage.sh("for d in main/.git home; do mv $d $d.old; cp -a $d.old $d; echo x > $d/fresh; done", cwd=stage.scratch)
    for view in views:
        wait_for(lambda view=view: (view / "fresh").exists(), f"{view} to follow", PATIENCE)
    run.communicate(b"\n")
