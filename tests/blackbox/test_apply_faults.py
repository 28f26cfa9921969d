"""Whatever stops an apply or an undo, the workspace ends wholly before or wholly after."""

import os
import re
import signal
from pathlib import Path

import pytest

from support import assert_same_tree, need_program, snapshot, wait_for

SETUP = """
mkdir -p dir gone sealed .git/refs; for f in a b c dir/d gone/e sealed/f mode .git/refs/r; do echo $f > $f; done
ln c twin; chmod 555 sealed
"""
WORK = """
echo new >> a; mv b dir/moved; rm twin; rm -r gone; echo file > gone; mkdir made; ln -s a made/link; chmod 600 mode
setfattr -n user.k -v v dir; echo new >> sealed/f; echo new > .git/refs/r
"""
BACK = [
    "file-prepared",
    "prepared",
    "intent-recorded",
    "locked",
    *(f"file-moved@{n}" for n in (1, 3, 6, 9)),
    "all-moved",
]
FORWARD = ["committed", "settled", "tidied"]
# All that could change a workspace, or make a change durable.
CALLS = "renameat2,renameat,rename,unlinkat,mkdirat,linkat,symlinkat,chmod,fchownat,"
CALLS += "setxattr,removexattr,utimensat,syncfs,fsync,fdatasync,write"


class Scene:
    """A stage with changes of each kind, which can be brought to either side of its apply."""

    def __init__(self, stage):
        self.stage = stage
        stage.sh(SETUP)
        self.before = snapshot(stage.workspace)
        self.last = snapshot(stage.workspace, times=True)
        with stage.mounted() as view:
            stage.sh(WORK, cwd=view)
            self.after = snapshot(view)
        self.changes = stage.changes()

    def is_applied(self):
        """Runs the next command, and fails unless the workspace and the stage are wholly on one side."""
        status = self.stage("status", "--json")
        self.said = status.err
        tree = snapshot(self.stage.workspace, times=True)
        applied = "made" in tree
        assert_same_tree(self.after if applied else self.before, snapshot(self.stage.workspace))
        self.check_times(tree)
        assert {c["path"]: c["kind"] for c in status.json()["changes"]} == ({} if applied else self.changes)
        assert not list(self.stage.state.glob("*/applying")) + list(self.stage.state.glob("*/rescued"))
        return applied

    def check_times(self, tree):
        """Each file keeps its time, or else has other bytes and is newer than all that was there."""
        newest = max(entry.mtime or 0 for entry in self.last.values())
        for path, entry in tree.items():
            old = self.last.get(path) or self.last.get(entry.first_name)  # a new hard link has its file's time
            if old and (old.mode[0], old.content) == (entry.mode[0], entry.content):
                assert entry.mtime == old.mtime, path
            elif entry.mode[0] == "-" and not path.startswith(".git"):
                assert entry.mtime > newest, path
        self.last = tree

    def prepare_for(self, verb, applied):
        if applied == (verb == "apply"):
            self.stage("undo" if applied else "apply")
            self.check_times(snapshot(self.stage.workspace, times=True))


@pytest.fixture(params=["one file system", pytest.param("two file systems", marks=pytest.mark.root)])
def scene(stage, request):
    if request.param == "two file systems":
        stage.tmpfs(stage.state, "64m")
    return Scene(stage)


@pytest.mark.parametrize("verb", ["apply", "undo"])
def test_after_a_kill_at_each_fault_point_the_next_command_picks_a_side_and_says_which(stage, scene, verb):
    applied = False
    for point in BACK + FORWARD:
        scene.prepare_for(verb, applied)
        stage(verb, env={"STAGE_FAULT": point}, code=-signal.SIGKILL)
        applied = scene.is_applied()
        assert applied == ((point in FORWARD) == (verb == "apply")), point
        assert f"as {'after' if point in FORWARD else 'before'} the {verb}" in scene.said


def test_a_kill_of_the_recovery_is_recovered_from(stage, scene):
    for point in "file-moved-back@2", "file-moved-back@7", "rolled-back":
        stage("apply", env={"STAGE_FAULT": "all-moved"}, code=-signal.SIGKILL)
        stage("list", env={"STAGE_FAULT": point}, code=None)
        stage("status", env={"STAGE_FAULT": point}, code=None)
        assert not scene.is_applied()


@pytest.mark.timeout(300)
@pytest.mark.parametrize("verb", ["apply", "undo"])
def test_a_failure_of_each_system_call_leaves_one_side(stage, scene, verb):
    need_program("strace")
    trace = stage.scratch / "trace"
    strace = ["strace", "-qq", "-o", trace, "-E", "ASAN_OPTIONS=detect_leaks=0"]
    scene.prepare_for(verb, False)
    stage.execute(*strace, "-y", "-e", f"trace={CALLS}", "stage", verb)
    calls = re.findall(r"^(\w+)\((\d+<pipe:)?", trace.read_text(), re.MULTILINE)
    made = [call for call, _ in calls]
    assert "renameat2" in made
    applied = scene.is_applied()
    for index, (call, to_pipe) in enumerate(calls):
        if to_pipe:  # a message, or a sanitizer's probe of memory
            continue
        scene.prepare_for(verb, applied)
        error = ["EIO", "ENOSPC", "EACCES"][index % 3]
        inject = f"inject={call}:error={error}:when={made[: index + 1].count(call)}"
        done = stage.execute(*strace, "-e", f"trace={call}", "-e", inject, "stage", verb, code=None)
        applied = scene.is_applied()
        has_happened = applied == (verb == "apply")
        assert (done.code, has_happened) in [(0, True), (1, "finishes it" in done.err)], f"{inject}: {done.err}"


def test_a_file_system_without_rename_flags_will_do(stage, scene):
    need_program("strace")
    strace = [
        "strace",
        "-qq",
        "-o",
        "/dev/null",
        "-E",
        "ASAN_OPTIONS=detect_leaks=0",
        "-e",
        "inject=renameat2:error=EINVAL",
    ]
    stage.execute(*strace, "stage", "apply")
    assert scene.is_applied()
    stage.execute(*strace, "stage", "undo", env={"STAGE_FAULT": "all-moved"}, code=-signal.SIGKILL)
    assert scene.is_applied()


@pytest.mark.root
def test_a_full_disk_changes_nothing(stage):
    stage.tmpfs(stage.workspace, "1m")
    stage.write({"a": "old\n"})
    stage.change("echo new > a; head -c 2M /dev/urandom > big")
    assert "No space" in stage("apply", code=1).err
    assert (os.listdir(stage.workspace), len(stage.changes())) == (["a"], 2)


def held_at(stage, point, *words):
    process = stage.spawn(*words, env={"STAGE_FAULT": point + ":stop"})
    wait_for(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text(), f"{words[0]} to stop at {point}")
    return process


def resume(process):
    process.send_signal(signal.SIGCONT)
    process.communicate()
    return process.returncode


@pytest.mark.parametrize("point", ["prepared", "locked", "file-moved"])
@pytest.mark.parametrize("save", ["echo user > z", "echo user > t; mv t z", "echo user > zz"])
def test_a_save_that_lands_during_the_apply_is_not_lost(stage, point, save):
    stage.write({"a": "old\n", "z": "old\n"})
    stage.change("echo new > a; echo new > z; echo new > zz")
    process = held_at(stage, point, "apply")
    stage.sh(save)
    assert "interrupted" not in stage("status").err
    assert resume(process) == 3
    assert [(stage.workspace / name).read_text() for name in ("a", save.split()[-1])] == ["old\n", "user\n"]


def test_an_interrupt_waits_until_the_moves_are_done(stage):
    stage.change("touch a b")
    process = held_at(stage, "file-moved", "apply")
    process.send_signal(signal.SIGTERM)
    assert resume(process) == -signal.SIGTERM
    assert sorted(os.listdir(stage.workspace)) == ["a", "b"]
    assert "interrupted" not in stage("status").err


def test_a_write_through_a_descriptor_opened_before_the_move_is_merged(stage):
    stage.write({"a": "1\n2\n3\n"})
    stage.change("sed -i 1s/1/stage/ a")
    with open(stage.workspace / "a", "a") as file:
        process = held_at(stage, "all-moved", "apply")
        file.write("user\n")
    assert resume(process) == 0
    assert (stage.workspace / "a").read_text() == "stage\n2\n3\nuser\n"


def test_a_save_over_a_half_applied_file_stays_and_the_old_version_is_rescued(stage):
    stage.write({"a": "old\n", "b": "old\n"})
    stage.change("echo new > a; echo new > b")
    stage("apply", env={"STAGE_FAULT": "all-moved"}, code=-signal.SIGKILL)
    stage.write({"a": "the user's\n"})
    rescued = re.search(r"version is in (\S+)", stage("status").err)[1]
    assert [Path(stage.workspace, name).read_text() for name in ("a", "b", rescued)] == [
        "the user's\n",
        "old\n",
        "old\n",
    ]


def test_what_is_written_in_the_view_during_an_apply_stays_staged_on_the_new_base(stage):
    stage.write({"a": "0\n", "b": "0\n", "merged": "1\n2\n3\n4\n5\n"})
    with stage.mounted() as view:
        stage.sh("echo 1 > a; rm b; mkdir d; echo 1 > d/c; echo 1 > e; sed -i 1s/1/one/ merged", cwd=view)
        stage.sh("sed -i 5s/5/user/ merged")
        process = held_at(stage, "prepared", "apply")
        stage.sh("echo 2 > a; echo 2 > b; mv d moved; rm e; sed -i 1s/one/two/ merged", cwd=view)
        shown = snapshot(view, skip=["merged"])
        assert resume(process) == 0
        assert sorted(snapshot(stage.workspace)) == ["a", "d", "d/c", "e", "merged"]
        assert_same_tree(shown, snapshot(view, skip=["merged"]))
        stage("apply")
    assert_same_tree(shown, snapshot(stage.workspace, skip=["merged"]))
    assert (stage.workspace / "merged").read_text() == "two\n2\n3\n4\nuser\n"


def test_a_mounted_view_goes_on_after_a_kill_within_its_pause(stage):
    scene = Scene(stage)
    with stage.mounted() as view:
        for point in "file-moved@4", "committed":
            stage("apply", env={"STAGE_FAULT": point}, code=-signal.SIGKILL)
            assert scene.is_applied() == (point == "committed")
            assert_same_tree(scene.after, view)


def test_a_kill_of_a_discard_or_its_undo_loses_nothing(stage):
    stage.change("echo new > a")
    stage("discard", env={"STAGE_FAULT": "discard-recorded"}, code=-signal.SIGKILL)
    stage("discard")
    stage("undo", env={"STAGE_FAULT": "restaged"}, code=-signal.SIGKILL)
    for _ in range(2):
        stage("undo")
        assert stage("show", "a").out == "new\n"


@pytest.mark.root
def test_the_files_that_a_killed_apply_has_displaced_outlast_an_apply_from_another_state_directory(stage):
    stage.tmpfs(stage.workspace)
    stage.write({"a": "only copy\n"})
    stage.change("echo new > a")
    stage("apply", env={"STAGE_FAULT": "all-moved"}, code=-signal.SIGKILL)
    other = {"STAGE_HOME": stage.scratch / "other"}
    with stage.mounted(env=other) as view:
        (view / "b").write_text("")
    refused = stage("apply", env=other, code=1).err
    assert "rolled back" in stage("status").err
    assert (stage.workspace / "a").read_text() == "only copy\n"
    assert "another state directory" in refused
    stage("apply", env=other)
