"""A stage that any release stored must open whole. tests/fixtures holds one for each format, and none is ever changed.

For a new format, add one with:
STAGE_NEW_FIXTURE=$PWD/tests/fixtures/format-N.tar.gz tests/blackbox/run test_stored_stages.py
"""

import os
import shutil
import tarfile

import pytest

from support import REPOSITORY, assert_same_tree, snapshot

FIXTURES = sorted((REPOSITORY / "tests/fixtures").glob("format-*.tar.gz"))
NEW_FIXTURE = os.environ.get("STAGE_NEW_FIXTURE")
WORKSPACE = {"edited": "one\ntwo\nthree\n", "deleted": "gone\n", "old/inner": "moved\n", "script": "#!/bin/sh\n"}
FIRST_STEP = "echo four >> edited; rm deleted; mv old new; chmod +x script"
SECOND_STEP = """
    echo small > small; ln small twin; setfattr -n user.tag -v kept small
    seq 30000 > large; ln -s edited link; mkdir empty
"""


def store_fixture(stage, path):
    stage.write(WORKSPACE)
    with stage.mounted("--guard", "script") as view:
        stage.sh(f"cd {view}; {FIRST_STEP}; stage checkpoint first; {SECOND_STEP}")

    def anonymous(member):
        member.uname = member.gname = ""
        return None if member.name in ("./workspace", "./stages/default/server.log") else member

    with tarfile.open(path, "w:gz") as archive:
        archive.add(stage.directory().parent.parent, ".", filter=anonymous)


def install_fixture(stage, path):
    stage.write(WORKSPACE)
    stage.change("true")
    shared = stage.directory().parent.parent
    shutil.rmtree(shared / "stages")
    stage.execute("tar", "--no-same-owner", "-xf", path, "-C", shared)


def check_opens_whole(stage):
    native = stage.scratch / "native"
    shutil.copytree(stage.workspace, native)
    stage.sh(f"cd {native}; {FIRST_STEP}")
    at_first = snapshot(native)
    stage.sh(f"cd {native}; {SECOND_STEP}")

    changes = {change["path"]: change for change in stage("status", "--json").json()["changes"]}
    assert changes["new/inner"]["old_path"] == "old/inner"
    assert changes["script"]["guarded"]
    assert not [path for path, change in changes.items() if change.get("conflict")]
    assert stage("report", "--format", "json").json()["paths"]["small"]["write"]["bytes_written"] == len("small\n")
    with stage.mounted() as view:
        assert_same_tree(native, view, "the stored stage")
        stage("restore", "first")
        assert_same_tree(at_first, view, "its checkpoint")


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_stage_stored_by_a_release_opens_whole(stage, fixture):
    install_fixture(stage, fixture)
    check_opens_whole(stage)


def test_a_stage_stored_now_opens_whole_in_another_place(stage):
    path = NEW_FIXTURE or stage.scratch / "fixture.tar.gz"
    store_fixture(stage, path)
    stage("rm", "--force", "default")
    shutil.rmtree(stage.workspace)
    stage.workspace.mkdir()
    install_fixture(stage, path)
    check_opens_whole(stage)
