"""A release's stages on the disk that it made them on, so that the workspace still has the inodes that they name.

Each image in tests/fixtures holds a workspace, a home, the state directory, and under `seen` what that release showed.
None is ever changed. Add one for a new release with:
STAGE_NEW_DISK=$PWD/tests/fixtures/disk-N.img.xz tests/blackbox/run --as root test_stored_disks.py -k now
"""

import lzma
import os
from pathlib import Path

import pytest

from support import REPOSITORY, assert_same_tree, require, snapshot

pytestmark = pytest.mark.root

DISKS = sorted((REPOSITORY / "tests/fixtures").glob("disk-*.img.xz"))
NEW_DISK = os.environ.get("STAGE_NEW_DISK")
FILES = {"text": "".join(f"{line}\n" for line in range(20)), "old/a": "a\n", "old/deep/b": "b\n", "one": "linked\n"}
FILES |= {"lib/c": "c\n", "lib/d": "d\n", "pair": "pair\n", "gone": "gone\n"}
# Each step is the agent's work and then a verb of the user's, which `undo` can take back.
HISTORY = [
    ("mv lib vendor; echo more >> pair; rm gone; git add -A; git commit -qm applied", "stage apply"),
    ("sed -i '1s/^/first /;20s/^/last /' text; stage checkpoint hunks", "printf 'y\\nn\\n' | stage apply -p text"),
    ("echo dropped > dropped; ln dropped also; echo x >> vendor/c", "stage discard dropped vendor"),
    ("mv old new; echo edit >> one; stage checkpoint moved; echo late > late", "stage restore moved"),
    ("echo early > early; stage checkpoint early; echo later >> early", "stage apply --at early early"),
]
LAST_WORK = "git switch -qc work; git add -A; git commit -qm staged; echo note > ~/note; echo more >> ~/.settings"
FORK_WORK = "rm two; mv new/deep deeper; git add -A; git commit -qm forked"


def mount_disk(stage, image):
    disk = stage.scratch / "disk"
    disk.mkdir(exist_ok=True)
    require(
        stage.execute("mount", "-o", "loop", image, disk, code=None, cwd=disk).code == 0,
        "the right to mount an ext4 image",
    )
    stage.own_mounts.append(disk)
    stage.workspace, stage.state, stage.home = disk / "workspace", disk / "state", disk / "home"
    os.environ.update(stage.environment())
    return disk


def work(stage, script, name="default"):
    stage("-s", name, "run", "-q", "--", "bash", "-ec", script)


def store_disk(stage, path):
    image = stage.scratch / "new.img"
    stage.execute("mkfs.ext4", "-q", "-b", "4096", "-O", "^has_journal", image, "24M")
    disk = mount_disk(stage, image)
    stage.sh("mkdir workspace home seen; echo real > home/.settings", cwd=disk)
    stage.sh("git config --global user.name Test; git config --global user.email test@example.invalid")
    stage.repository(FILES)
    stage.sh("ln one two; ln one old/three; ln pair twin; git add -A; git commit -qm links")
    for number, (script, verb) in enumerate(HISTORY):
        work(stage, script)
        stage.sh(f"cp -a . ../seen/workspace-{number}; {verb}")
    stage("fork", "other", "--from", "moved")
    work(stage, FORK_WORK, "other")
    work(stage, LAST_WORK)
    for name in "default", "other":
        stage.change(f"cp -a . {disk}/seen/{name}", name)
    stage.sh("rm -f ../state/*/stages/*/server.log; fstrim ..")
    stage.execute("umount", stage.own_mounts.pop(), cwd=stage.scratch)
    with lzma.open(path, "wb") as packed:
        packed.write(image.read_bytes())


def open_disk(stage, path):
    """The state directory is named after the workspace's path, so the stages are moved to this one's."""
    image = stage.scratch / "stored.img"
    image.write_bytes(lzma.decompress(path.read_bytes()))
    disk = mount_disk(stage, image)
    stage.state.rename(disk / "stored")
    stage.change("true")
    shared = stage.directory().parent.parent
    stage.sh(f"rm -r {shared}; mv {disk}/stored/*/ {shared}; printf %s {stage.workspace} > {shared}/workspace")
    for root in shared.glob("stages/*/home.root"):
        root.write_text(str(stage.home))
    return disk / "seen"


def files_of(root):
    return snapshot(root, skip=[".git"])


def check_opens_whole(stage, seen):
    for name, subject in ("default", "staged"), ("other", "forked"):
        with stage.mounted(name=name) as view:
            assert_same_tree(files_of(seen / name), files_of(view), name)
            assert stage.git("log", "-1", "--format=%s", cwd=view) == subject
            assert stage.git("status", "--short", cwd=view) == ""
            stage.git("fsck", "--no-dangling", cwd=view)
    assert stage("run", "-q", "--", "sh", "-c", "cat ~/note ~/.settings").out == "note\nreal\nmore\n"
    assert stage("show", "early", "--at", "early").out == "early\n"
    assert stage("show", "new/three", "--at", "moved").out == "linked\nedit\n"


def check_applies_whole(stage, seen):
    stage("apply")
    assert_same_tree(files_of(seen / "default"), files_of(stage.workspace))
    assert stage.git("log", "--format=%s", "work").split() == ["staged", "applied", "links", "first"]
    stage.git("fsck", "--no-dangling")
    stage("undo")
    with stage.mounted() as view:
        assert_same_tree(files_of(seen / "default"), files_of(view))


def check_history_is_undone(stage, seen):
    assert "undid the apply" in stage("undo").err
    assert_same_tree(files_of(seen / "workspace-4"), files_of(stage.workspace))
    assert stage("show", "early").out == "early\nlater\n"
    stage("undo", code=3)
    stage("restore", "moved")
    stage.sh(
        f"mv {stage.directory()}/undo/5 {stage.scratch}"
    )  # Leaves the stored entries, with the stage as after them.
    for number, verb in reversed(list(enumerate(["apply", "apply of 1 change", "discard", "restore"]))):
        assert f"undid the {verb}" in stage("undo").err
        assert_same_tree(files_of(seen / f"workspace-{number}"), files_of(stage.workspace), verb)
    assert stage.git("log", "--format=%s").split() == ["links", "first"]
    stage.git("fsck", "--no-dangling")
    with stage.mounted() as view:
        assert stage.sh("cat late also vendor/c twin", cwd=view).out == "late\ndropped\nc\nx\npair\nmore\n"
        assert stage.git("log", "-1", "--format=%s", cwd=view) == "applied"


@pytest.mark.parametrize("disk", DISKS, ids=lambda path: path.name)
@pytest.mark.parametrize("check", [check_opens_whole, check_applies_whole, check_history_is_undone])
def test_a_disk_stored_by_a_release(stage, disk, check):
    check(stage, open_disk(stage, disk))


def test_a_disk_stored_now_opens_whole(stage):
    path = NEW_DISK or stage.scratch / "disk.img.xz"
    store_disk(stage, path)
    check_opens_whole(stage, open_disk(stage, Path(path)))
