"""A program that watches the view hears of the changes that did not come through it."""

import contextlib
import ctypes
import os
import signal
import struct
import sys

import pytest

from support import assert_same_tree, is_alive, need_program, snapshot, wait_for

PATIENCE = 10
KINDS = {0x2: "modify", 0x4: "attrib", 0x8: "close_write", 0x100: "create", 0x200: "delete", 0x400: "delete_self"}
LIBC = ctypes.CDLL(None, use_errno=True)


class Watcher:
    """Collects inotify events as "kind path"."""

    def __init__(self):
        self.fd = LIBC.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        assert self.fd >= 0
        self.paths = {}
        self.heard = []

    def watch(self, view, *paths):
        for path in paths:
            number = LIBC.inotify_add_watch(self.fd, os.fsencode(view / path), sum(KINDS))
            assert number >= 0, os.strerror(ctypes.get_errno())
            self.paths[number] = path

    def read(self):
        try:
            data = os.read(self.fd, 1 << 20)
        except BlockingIOError:
            data = b""
        while data:
            number, mask, _, size = struct.unpack_from("iIII", data)
            path = os.path.normpath(os.path.join(self.paths[number], os.fsdecode(data[16 : 16 + size].rstrip(b"\0"))))
            self.heard += [f"{kind} {path}" for bit, kind in KINDS.items() if mask & bit]
            data = data[16 + size :]
        return self.heard

    def expect(self, *events):
        __tracebackhide__ = True
        try:
            wait_for(lambda: set(events) <= set(self.read()), seconds=PATIENCE)
        except AssertionError:
            raise AssertionError(f"wanted {events}, heard {self.heard}") from None
        return self.take()

    def take(self):
        heard, self.heard = self.read(), []
        return heard


@pytest.fixture
def watcher(stage):
    made = Watcher()
    yield made
    os.close(made.fd)


FILES = {"page": "one\n", "still": "still\n", "dir/file": "file\n", "dir/sub/deep": "deep\n"}
# What the agent does, the events when that is taken back, and those when it is brought back.
EDITS = {
    "edit": ("echo two > page", ["modify page", "close_write page"], ["modify page", "close_write page"]),
    "save": ("echo two > tmp; mv tmp dir/file", ["modify dir/file"], ["modify dir/file"]),
    "add": ("echo new > dir/new", ["delete dir/new"], ["create dir/new", "close_write dir/new"]),
    "delete": ("rm dir/file", ["create dir/file", "modify dir/file"], ["delete dir/file"]),
    "chmod": ("chmod 700 page dir", ["attrib page", "attrib dir"], ["attrib page", "attrib dir"]),
    "symlink": ("ln -s page link", ["delete link"], ["create link"]),
    "mkdir": ("mkdir -p new/deep; echo x > new/deep/x", ["delete new"], ["create new"]),
    "delete-tree": ("rm -r dir/sub", ["create dir/sub"], ["delete dir/sub"]),
    "move": ("mv page dir/moved", ["create page", "delete dir/moved"], ["delete page", "create dir/moved"]),
    "move-tree": ("mv dir/sub moved", ["create dir/sub", "delete moved"], ["delete dir/sub", "create moved"]),
    "type": ("rm page; mkdir page", ["delete page", "create page"], ["delete page", "create page"]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_watcher_hears_a_discard_and_a_restore(stage, watcher, edit):
    script, taken_back, brought_back = EDITS[edit]
    stage.write(FILES)
    view = stage.mount()
    stage.sh(script, cwd=view)
    stage("checkpoint", "work")
    staged, changes = snapshot(view), stage.changes()
    watcher.watch(view, ".", "dir")

    stage("discard")
    heard = watcher.expect(*taken_back)
    assert_same_tree(stage.workspace, view)
    assert stage.changes() == {}

    stage("restore", "work")
    heard += watcher.expect(*brought_back)
    assert_same_tree(staged, view)
    assert stage.changes() == changes
    assert not [event for event in heard if event.endswith("still")]


def test_a_watcher_of_the_file_itself_hears_each_change_and_its_end(stage, watcher):
    view = stage.mount()
    stage.sh("echo one > new; stage checkpoint one; echo two > new; stage checkpoint two", cwd=view)
    watcher.watch(view, "new")
    for name in "one", "two":
        stage("restore", name)
        watcher.expect("modify new")
        assert (view / "new").read_text() == f"{name}\n"
    stage("discard")
    watcher.expect("delete_self new")


def test_a_watcher_inside_a_deleted_directory_hears_its_files_go(stage, watcher):
    view = stage.mount()
    stage.sh("mkdir -p new/deep; echo x > new/deep/x", cwd=view)
    watcher.watch(view, "new/deep")
    stage("discard")
    watcher.expect("delete new/deep/x", "delete_self new/deep")


def test_a_directory_that_was_announced_as_deleted_can_be_used_again(stage, watcher):
    stage.write(FILES)
    view = stage.mount()
    stage.sh("rm -r dir; stage checkpoint gone; stage discard", cwd=view)
    watcher.watch(view, ".", "dir", "dir/sub")
    stage("restore", "gone")
    watcher.expect("delete dir/sub/deep", "delete dir/sub", "delete dir")
    stage("discard")
    watcher.expect("create dir")
    stage.sh("echo new > dir/sub/new", cwd=view)
    assert stage.changes() == {"dir/sub/new": "added"}


def test_a_watcher_hears_a_merging_apply_and_its_undo(stage, watcher):
    stage.write({"dir/file": "".join(f"{n}\n" for n in range(20))})
    stage.change("sed -i s/^1$/agent/ dir/file")
    stage.sh("sed -i s/^18$/user/ dir/file")
    view = stage.mount()
    watcher.watch(view, "dir")
    stage("apply")
    watcher.expect("modify dir/file")
    assert "user" in (view / "dir/file").read_text()
    stage("undo")
    watcher.expect("modify dir/file")
    assert "user" not in (view / "dir/file").read_text()


@pytest.mark.parametrize(
    ("script", "events"),
    [
        ("echo more >> dir/file", ["modify dir/file", "close_write dir/file"]),
        ("echo saved > ../tmp; mv ../tmp dir/file", ["modify dir/file"]),
        ("echo new > dir/new", ["create dir/new"]),
        ("mkdir new", ["create new"]),
        ("chmod 700 page", ["attrib page"]),
        ("rm -r dir", ["delete dir/file", "delete dir"]),
        ("mv dir moved", ["delete dir", "create moved"]),
    ],
)
def test_a_watcher_hears_the_users_edits(stage, watcher, script, events):
    stage.write(FILES)
    view = stage.mount()
    snapshot(view)
    watcher.watch(view, ".", "dir")
    stage.sh(script)
    watcher.expect(*events)
    assert_same_tree(stage.workspace, view)
    assert stage.changes() == {}


def test_a_watcher_hears_nothing_of_what_the_view_does_not_show(stage, watcher):
    stage.write(FILES)
    view = stage.mount("--deny", "secret*")
    stage.sh("echo agent > page; rm still; ls", cwd=view)
    watcher.watch(view, ".")
    stage.sh("echo user > page; echo user > still; echo key > secret; echo last > last")
    assert {event.split()[1] for event in watcher.expect("close_write last")} == {"last"}
    stage.sh("! cat secret", cwd=view)


def test_announcing_is_not_counted_and_meets_no_rule(stage, watcher):
    stage.write(FILES)
    stage.change("echo two > page; echo new > new; rm still")
    before = stage("report", "--format", "json").json()["paths"]
    with stage.mounted("--observe", "exact", "--ask", "page", "--warn", "new", "--readonly", "still") as view:
        watcher.watch(view, ".")
        stage("discard")
        watcher.expect("close_write page", "delete new", "create still")
    after = stage("report", "--format", "json").json()["paths"]
    # The root's are those of setting the watch.
    assert after | {"": None} == before | {"": None}


def test_a_watcher_in_a_sandbox_hears_a_restore(stage):
    need_program("inotifywait")
    need_program("bwrap")
    stage.change("echo one > page; stage checkpoint good; echo two > page")
    run = stage.spawn("run", "-q", "--", "sh", "-c", "inotifywait -t 30 -e close_write . 2>&1 && cat page")
    while b"established" not in (line := run.stdout.readline()):
        assert line
    stage("restore", "good")
    assert run.communicate()[0].split() == [b"./", b"CLOSE_WRITE,CLOSE", b"page", b"one"]


def test_a_symlink_in_the_view_never_leads_an_announcement_outside(stage, watcher):
    outside = stage.scratch / "outside"
    stage.sh(f"mkdir {outside}; echo keep > {outside}/file; ln -s {outside} dir")
    before = snapshot(outside, times=True)
    view = stage.mount()
    stage.sh("rm dir; mkdir dir; echo x > dir/file", cwd=view)
    watcher.watch(view, ".", "dir")
    stage("discard")
    watcher.expect("delete dir/file", "create dir")
    assert_same_tree(before, snapshot(outside, times=True))


CHURN = """
import itertools, os
for turn in itertools.count():
    for n in range(200):
        os.unlink(f"dir/{n}") if turn % 2 else open(f"dir/{n}", "w").close()
"""


@pytest.mark.parametrize("ending", ["unmount", "kill"])
def test_a_server_that_is_announcing_can_be_paused_and_ended(stage, watcher, ending):
    stage.write(FILES)
    view, server = stage.mount(), stage.server_pid()
    snapshot(view)
    watcher.watch(view, "dir")
    user = stage.spawn("-c", CHURN, program=sys.executable)
    try:
        wait_for(lambda: any(event.startswith("create") for event in watcher.read()), "an announcement")
        stage.sh("echo two > page; stage checkpoint; stage discard", cwd=view)
        if ending == "kill":
            os.kill(server, signal.SIGKILL)
            wait_for(lambda: not is_alive(server), "the server to end")
            assert stage.changes() == {}
        else:
            stage.unmount()
        wait_for(lambda: len(os.listdir(f"/proc/{server}/task")) == 1, "the server's last thread to end")
    finally:
        user.kill()
        user.wait()


def test_a_watcher_made_with_node_hears_a_discard(stage):
    need_program("node")
    stage.write(FILES)
    view = stage.mount()
    stage.sh("echo two > page; echo new > new", cwd=view)
    script = "require('fs').watch(process.argv[1], (kind, name) => console.log(kind, name)); console.log('ready')"
    node = stage.spawn("-e", script, view, program="node")
    try:
        assert node.stdout.readline() == b"ready\n"
        stage("discard")
        wanted = {b"change page\n", b"rename new\n"}
        while wanted:
            wanted.discard(line := node.stdout.readline())
            assert line
    finally:
        node.kill()
        node.wait()


RESHAPE = """
import contextlib, os, random, shutil, time
dice = random.Random(1)
path = lambda: "/".join(["tree", *dice.choices("abc", k=dice.randint(1, 3))])
for _ in range(1500):
    with contextlib.suppress(OSError):
        dice.choice([
            lambda: os.makedirs(path()),
            lambda: open(path(), "a").write("x"),
            lambda: os.rename(path(), path()),
            lambda: os.link(path(), path(), follow_symlinks=False),
            lambda: os.unlink(path()),
            lambda: shutil.rmtree(path()),
        ])()
    time.sleep(0.001)
"""


def test_announcements_leave_the_view_right_and_usable_while_both_sides_work(stage):
    stage.write({"tree/": ""})
    view = stage.mount()
    user = stage.spawn("-c", RESHAPE, program=sys.executable)
    while user.poll() is None:
        stage.sh("find tree > /dev/null 2>&1 || true; mkdir -p own/deep; cd own; echo x > deep/x; pwd -P", cwd=view)
        stage("discard")
    assert user.returncode == 0

    def has_followed():
        with contextlib.suppress(OSError):
            return snapshot(view) == snapshot(stage.workspace)

    wait_for(has_followed, "the view to follow", PATIENCE)
    stage.sh("find . -type d -exec touch {}/mark ';'", cwd=view)
