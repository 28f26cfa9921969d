"""The user keeps working in the workspace while the view is mounted."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from support import BINARY, assert_same_tree, require, snapshot, wait_for

# The promise is one second. A stale cache lasts far longer than this, which leaves room for a loaded machine.
PATIENCE = 4
FILES = {name: f"{name}\n" for name in ["file", "other", "dir/file", "dir/sub/file", "spare/file"]}
EDITS = {
    "append": "echo more >> dir/file",
    "same-size-and-time": "cp -p file ../old; printf X | dd of=file conv=notrunc status=none; touch -r ../old file",
    "truncate": ": > dir/sub/file",
    "editor-save": "echo saved > dir/.tmp; mv dir/.tmp dir/file",
    "delete-and-recreate": "rm file; echo FILE > file",
    "new-file": "echo new > dir/sub/absent",
    "new-tree": "mkdir -p dir/absent/deep; echo new > dir/absent/deep/file",
    "delete": "rm dir/file",
    "delete-tree": "rm -r dir",
    "chmod": "chmod 700 file dir",
    "xattr": "setfattr -n user.a -v b file dir",
    "swap-files": "mv file tmp; mv other file; mv tmp other",
    "move-directory": "mv dir/sub spare/moved",
    "swap-directories": "mv dir tmp; mv spare dir; mv tmp spare",
    "replace-directory": "mv dir ../gone; mkdir -p dir/sub; echo second > dir/sub/file",
    "type-changes": "rm -r file dir; mkdir file; ln -s spare dir",
    "hard-link-from-afar": "ln dir/sub/file spare/twin; echo more >> spare/twin",
    "hard-link": "ln file dir/twin; echo more >> dir/twin",
}


def warm(view):
    """Fills the kernel's caches, those of absent names too."""
    snapshot(view)
    for directory, _, _ in os.walk(view):
        assert not os.path.lexists(f"{directory}/absent")


def assert_view_follows(workspace, view, skip=()):
    __tracebackhide__ = True
    wanted = snapshot(workspace, skip=skip, times=True)

    def has_followed():
        with contextlib.suppress(OSError, AssertionError):
            return snapshot(view, skip=skip, times=True) == wanted

    with contextlib.suppress(AssertionError):
        wait_for(has_followed, seconds=PATIENCE)
    assert_same_tree(wanted, snapshot(view, skip=skip, times=True), "the view is stale")


def wait_for_text(path, text):
    """Asks for this path alone, with no listing to refresh it on the way."""
    __tracebackhide__ = True

    def read():
        with contextlib.suppress(FileNotFoundError):
            return path.read_text()

    wait_for(lambda: read() == text, f"{path} to hold {text!r}", PATIENCE)


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_in_the_workspace_shows_in_the_view(stage, edit):
    stage.write(FILES)
    view = stage.mount()
    warm(view)
    stage.sh(EDITS[edit])
    assert_view_follows(stage.workspace, view)
    stage.sh("find . -type f -exec sh -c 'echo again >> $0' {} ';'")
    assert_view_follows(stage.workspace, view)
    assert stage.changes() == {}


def test_a_path_follows_without_any_listing(stage):
    path = "dir/sub/absent"
    stage.write(FILES)
    view = stage.mount()
    wait_for_text(view / path, None)
    for edit, text in [
        (f"echo 1 > {path}", "1\n"),
        (f"echo 2 > {path}", "2\n"),
        (f"echo 3 > tmp; mv tmp {path}", "3\n"),
        ("rm -r dir", None),
        (f"mkdir -p dir/sub; echo 4 > {path}", "4\n"),
        (f"echo 5 > {path}", "5\n"),
    ]:
        stage.sh(edit)
        wait_for_text(view / path, text)


def test_git_checkout_shows_in_the_view(stage):
    stage.repository({f"d{n % 9}/f{n}": f"main {n}\n" for n in range(100)})
    stage.sh("git switch -qc topic; git rm -rq d0; git mv d1 moved; sed -i s/main/side/ d[2-5]/*; git commit -qam x")
    view = stage.mount()
    for branch in "main", "topic", "main":
        stage.git("checkout", "-q", branch)
        assert_view_follows(stage.workspace, view)
        assert stage.git("--no-optional-locks", "status", "-sb", cwd=view) == f"## {branch}"


def test_staged_changes_stay_while_their_neighbours_follow(stage):
    stage.write(FILES)
    view = stage.mount()
    stage.sh("echo staged > dir/file; rm other; echo staged > dir/both", cwd=view)
    warm(view)
    stage.sh("echo user > dir/file; echo user > other; echo user > dir/both; echo user > dir/new; rm dir/sub/file")
    assert_view_follows(stage.workspace, view, skip=["dir/file", "other", "dir/both"])
    assert (view / "dir/file").read_text() == (view / "dir/both").read_text() == "staged\n"
    assert not (view / "other").exists()


def test_staged_files_outlive_their_directory_in_the_workspace(stage):
    stage.write(FILES)
    view = stage.mount()
    stage.sh("echo staged > dir/sub/new; echo more >> dir/file", cwd=view)
    warm(view)
    stage.sh("rm -r dir")
    wait_for_text(view / "dir/sub/file", None)
    for _ in range(2):
        assert stage.sh("grep -r . dir | sort", cwd=view).out.split() == [
            "dir/file:dir/file",
            "dir/file:more",
            "dir/sub/new:staged",
        ]
        stage.unmount()
        stage.mount()


def test_a_moved_directory_follows_its_origin(stage):
    stage.write(FILES)
    view = stage.mount()
    (view / "dir").rename(view / "moved")
    warm(view)
    stage.sh("echo more >> dir/sub/file")
    wait_for_text(view / "moved/sub/file", "dir/sub/file\nmore\n")


def test_an_edit_in_the_view_starts_from_the_users_latest_save(stage):
    stage.write(FILES)
    view = stage.mount()
    warm(view)
    stage.sh("echo saved > tmp; mv tmp file")
    wait_for_text(view / "file", "saved\n")
    stage.sh("echo agent >> file", cwd=view)
    stage("apply")
    assert (stage.workspace / "file").read_text() == "saved\nagent\n"


def test_an_open_reader_follows_an_append(stage):
    stage.write({"log": "one\n"})
    with open(stage.mount() / "log", "rb", buffering=0) as reader:
        assert reader.read() == b"one\n"
        stage.sh("echo two >> log")
        assert wait_for(reader.read, "the appended line", PATIENCE) == b"two\n"


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_an_open_reader_keeps_the_file_that_the_user_replaced(stage, size):
    stage.write({"file": b"a" * size})
    view = stage.mount()
    with open(view / "file", "rb", buffering=0) as reader:
        stage.sh("echo new > tmp; mv tmp file")
        wait_for_text(view / "file", "new\n")
        assert reader.read().count(b"a") == size


def test_a_reused_inode_number_brings_nothing_of_the_old_file(stage):
    stage.write({f"old{n}": "old" for n in range(30)})
    view = stage.mount()
    warm(view)
    stage.sh("chmod 600 old1*; echo staged > old2", cwd=view)
    stage.sh("rm old*; for n in {1..30}; do printf new > new$n; done")
    assert_view_follows(stage.workspace, view, skip=[f"old{n}" for n in range(30)])
    assert (view / "old2").read_text() == "staged\n"


def test_the_view_follows_after_the_event_queue_overflowed(stage):
    stage.write(FILES)
    view, server = stage.mount(), stage.server_pid()
    warm(view)
    os.kill(server, signal.SIGSTOP)
    try:
        # In turns, since the kernel merges an event with an equal one before it.
        for turn in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 100):
            os.utime(stage.workspace / ("file", "other")[turn % 2])
        stage.sh("echo more >> dir/file; echo new > dir/sub/absent; rm dir/sub/file; mv spare moved; mkdir spare")
    finally:
        os.kill(server, signal.SIGCONT)
    wait_for_text(view / "dir/sub/absent", "new\n")
    assert_view_follows(stage.workspace, view)
    stage.sh("echo later > spare/file; echo later > moved/file")
    assert_view_follows(stage.workspace, view)


@pytest.mark.parametrize("limit", ["max_inotify_watches=2", "max_inotify_instances=0"])
def test_the_view_follows_when_inotify_runs_out(stage, limit):
    """The limit is lowered in a user namespace of the test's own, so all that uses the view runs in there."""
    namespace = ["unshare", "--user", "--map-root-user", "--mount"]
    require(stage.execute(*namespace, "mount", "-t", "tmpfs", "x", stage.home, code=None).code == 0, "user namespaces")
    stage.write(FILES)
    name, value = limit.split("=")
    script = f"""set -e
        echo {value} > /proc/sys/user/{name}
        view=$("$0" mount)
        trap '"$0" unmount' EXIT
        diff -r . "$view"
        test ! -e "$view/dir/sub/absent"
        echo more >> dir/file; echo DIR/SUB/FILE > dir/sub/file; echo new > dir/sub/absent; rm spare/file
        until diff -r . "$view" > ../difference 2>&1; do
          ((++tries < {PATIENCE * 10})) || {{ cat ../difference; exit 1; }}
          sleep 0.1
        done"""
    stage.execute(*namespace, "bash", "-c", script, BINARY)


@pytest.mark.parametrize(
    "script",
    ["mv b a", "rm linked; echo x > linked", "mv e d/a; echo > e; mkdir d/e; mv e x; mv d e; mv x d", "rm a; ln b a"],
)
def test_after_a_discard_each_file_shows_the_workspaces_inode_number_again(stage, script):
    stage.write({"a": "a\n", "b": "b\n", "c": "c\n", "d/": "", "e/": ""})
    stage.sh("ln c linked")
    numbers = "stat -c '%n %i' a b c linked d e"
    with stage.mounted() as view:
        stage.sh(f"cd {view}; {numbers}; {script}; stage discard")
        assert stage.sh(f"cd {view}; {numbers}").out == stage.sh(numbers).out
