"""Power cuts on a real ext4: the disk is an image, and a cut is a copy of it. tests/unit/layer has the random ones."""

import contextlib
import os

import pytest

from support import need_program, wait_for

pytestmark = pytest.mark.root


class Disk:
    """Holds the state directory."""

    def __init__(self, stage):
        self.stage, self.image = stage, stage.scratch / "disk"
        stage.state.mkdir(exist_ok=True)
        stage.sh(f"truncate -s 64M {self.image}; mkfs.ext4 -q -b 4096 {self.image}")
        self.mount()

    def mount(self):
        self.stage.execute("mount", "-o", "loop", self.image, self.stage.state)

    def unmount(self):
        wait_for(
            lambda: self.stage.execute("umount", "-R", self.stage.state, code=None).code == 0, "the disk to be free"
        )

    def cut(self, first_saves=(), is_served=True):
        """The small sync stands for the commit that ext4 makes every 5 seconds."""
        self.stage.sh(f"echo > {self.stage.state}/tick")
        self.stage.execute("sync", self.stage.state / "tick", *first_saves)
        self.stage.execute("cp", "--sparse=always", self.image, self.stage.scratch / "cut")
        if is_served:
            self.stage.kill_server()
        self.unmount()
        (self.stage.scratch / "cut").rename(self.image)
        self.mount()


@pytest.fixture
def disk(stage):
    need_program("mkfs.ext4")
    made = Disk(stage)
    yield made
    stage("unmount", code=None)
    made.unmount()


@pytest.mark.parametrize("lines", [5000, 100_000], ids=["packed", "large"])
@pytest.mark.parametrize("later", ["echo more >> a", "echo new > a", "printf X | dd of=a conv=notrunc"])
def test_a_journal_that_is_ahead_of_its_data_falls_back_to_the_synced_version(stage, disk, lines, later):
    view = stage.mount()
    stage.sh(f"seq {lines} > a; sync a", cwd=view)
    synced = (view / "a").read_bytes()
    stage.sh(later, cwd=view)
    versions = {synced, (view / "a").read_bytes(), *([b""] if "new" in later else [])}
    disk.cut(first_saves=[stage.directory() / "journal"])
    assert "is sound" in stage("verify").out
    stage("apply")
    assert (stage.workspace / "a").read_bytes() in versions


def test_a_checkpoint_that_has_returned_survives(stage, disk):
    stage.sh("echo small > small; seq 100000 > large; stage checkpoint good", cwd=stage.mount())
    disk.cut()
    assert stage("show", "small", "--at", "good").out == "small\n"
    assert stage("show", "large", "--at", "good").out.endswith("100000\n")


def test_the_checkpoint_of_a_hook_becomes_durable_by_itself(stage, disk):
    stage.sh("echo new > a; echo {} | stage hook", cwd=stage.mount())
    wait_for((stage.directory() / "journal.synced").exists, "the sync")
    disk.cut()
    assert stage("show", "a", "--at", "@1").out == "new\n"


@pytest.mark.parametrize("is_mounted", [False, True], ids=["own-server", "joined"])
def test_the_end_of_a_run_saves_the_workspace_and_the_home_layer(stage, disk, is_mounted):
    if is_mounted:
        stage.mount()
    stage("run", "-q", *(["--join"] if is_mounted else []), "--", "sh", "-c", "echo work > a; echo home > ~/note")
    disk.cut(is_served=is_mounted)
    assert stage("run", "-q", "--", "sh", "-c", "cat a ~/note").out == "work\nhome\n"


@pytest.mark.parametrize("verb", ["checkpoint", "fork other"])
def test_what_a_killed_server_left_is_saved_by_the_next_checkpoint(stage, disk, verb):
    view = stage.mount()
    handle = os.open(view / "open", os.O_WRONLY | os.O_CREAT)
    os.write(handle, b"x" * 300_000)
    (view / "small").write_text("small")
    stage.kill_server()
    with contextlib.suppress(OSError):
        os.close(handle)
    stage(*verb.split())
    disk.cut(is_served=False)
    assert stage("show", "open").out == "x" * 300_000 and stage("show", "small").out == "small"
