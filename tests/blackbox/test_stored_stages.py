"""A stage that any release stored must open whole. tests/fixtures holds one for each format, and none is ever changed.

For a new format of the journal or the catalogue, or else of the undo history, add one with:
STAGE_NEW_FIXTURE=$PWD/tests/fixtures/format-N.tar.gz tests/blackbox/run test_stored_stages.py -k "now and opens"
STAGE_NEW_FIXTURE=$PWD/tests/fixtures/undo-N.tar.gz tests/blackbox/run test_stored_stages.py -k "now and undone"
STAGE_NEW_FIXTURE=$PWD/tests/fixtures/pinned-N.tar.gz tests/blackbox/run test_stored_stages.py -k "now and base"
"""

import os
import shutil
import tarfile

import pytest

from support import REPOSITORY, assert_same_tree, snapshot

FIXTURES = sorted((REPOSITORY / "tests/fixtures").glob("format-*.tar.gz"))
UNDO_FIXTURES = sorted((REPOSITORY / "tests/fixtures").glob("undo-*.tar.gz"))
PINNED_FIXTURES = sorted((REPOSITORY / "tests/fixtures").glob("pinned-*.tar.gz"))
NEW_FIXTURE = os.environ.get("STAGE_NEW_FIXTURE")
WORKSPACE = {"edited": "one\ntwo\nthree\n", "deleted": "gone\n", "old/inner": "moved\n", "script": "#!/bin/sh\n"}
FIRST_STEP = "echo four >> edited; rm deleted; mv old new; chmod +x script"
SECOND_STEP = """
    echo small > small; ln small twin; setfattr -n user.tag -v kept small
    seq 30000 > large; ln -s edited link; mkdir empty
"""
# Undo knows a file that was only moved by its time.
UNDO_SETUP = """
    seq 20 > hunks; ln -s edited link; setfattr -n user.tag -v old script; ln deleted twin; touch -d @1 old/inner
"""
APPLIED_STEP = f"{FIRST_STEP}; ln -sf script link; setfattr -n user.tag -v new script"
BOTH_HUNKS = "sed -i '1s/^/first /;20s/^/last /' hunks"


def archive_state(stage, path):
    def anonymous(member):
        member.uname = member.gname = ""
        return None if member.name in ("./workspace", "./stages/default/server.log") else member

    with tarfile.open(path, "w:gz") as archive:
        archive.add(stage.directory().parent.parent, ".", filter=anonymous)


def store_fixture(stage, path):
    stage.write(WORKSPACE)
    with stage.mounted("--guard", "script") as view:
        stage.sh(f"cd {view}; {FIRST_STEP}; stage checkpoint first; {SECOND_STEP}")
    archive_state(stage, path)


def store_undo_fixture(stage, path):
    """Its history is an apply, an apply of one hunk, a discard and a restore."""
    stage.write(WORKSPACE)
    stage.sh(UNDO_SETUP)
    stage.change(f"{APPLIED_STEP}; stage apply; {BOTH_HUNKS}; echo dropped > dropped")
    stage("apply", "-p", "hunks", input="y\nn\n")
    stage("discard", "dropped")
    stage("checkpoint", "back")
    stage.change("echo late > late")
    stage("restore", "back")
    archive_state(stage, path)


def start_afresh(stage):
    stage("rm", "--force", "default")
    shutil.rmtree(stage.workspace)
    stage.workspace.mkdir()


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


def check_is_undone_whole(stage):
    stage.sh(UNDO_SETUP)
    before = snapshot(stage.workspace)
    stage.sh(f"{APPLIED_STEP}; sed -i '1s/^/first /' hunks")
    for action in "restore", "discard", "apply of 1 change", "apply":
        assert f"undid the {action}" in stage("undo").err
    assert "nothing to undo" in stage("undo").err
    assert_same_tree(before, stage.workspace)
    staged = [stage("show", name).out for name in ("late", "dropped", "edited", "link")]
    assert staged == ["late\n", "dropped\n", WORKSPACE["edited"] + "four\n", "script"]
    assert stage("show", "hunks").out.endswith("last 20\n")


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_stage_stored_by_a_release_opens_whole(stage, fixture):
    install_fixture(stage, fixture)
    check_opens_whole(stage)


def test_a_stage_stored_now_opens_whole_in_another_place(stage):
    path = NEW_FIXTURE or stage.scratch / "fixture.tar.gz"
    store_fixture(stage, path)
    start_afresh(stage)
    install_fixture(stage, path)
    check_opens_whole(stage)


@pytest.mark.parametrize("fixture", UNDO_FIXTURES, ids=lambda path: path.name)
def test_a_history_stored_by_a_release_is_undone_whole(stage, fixture):
    install_fixture(stage, fixture)
    check_is_undone_whole(stage)


def test_a_history_stored_now_is_undone_whole_in_another_place(stage):
    path = NEW_FIXTURE or stage.scratch / "fixture.tar.gz"
    store_undo_fixture(stage, path)
    start_afresh(stage)
    install_fixture(stage, path)
    check_is_undone_whole(stage)


def check_shows_its_base(stage):
    native = stage.scratch / "native"
    shutil.copytree(stage.workspace, native)
    stage.sh(f"cd {native}; {FIRST_STEP}")
    stage.sh("echo later > script; echo later > old/inner; echo later > added")
    assert stage("status", "--json").json()["base"]["kind"] == "snapshot"
    assert "is sound" in stage("verify").out
    with stage.mounted() as view:
        assert_same_tree(native, view, "the stored stage")


@pytest.mark.parametrize("fixture", PINNED_FIXTURES, ids=lambda path: path.name)
def test_a_pinned_stage_stored_by_a_release_shows_its_base(stage, fixture):
    install_fixture(stage, fixture)
    check_shows_its_base(stage)


def test_a_pinned_stage_stored_now_shows_its_base_in_another_place(stage):
    path = NEW_FIXTURE or stage.scratch / "fixture.tar.gz"
    stage.write(WORKSPACE)
    with stage.mounted("--base", "now") as view:
        stage.sh(FIRST_STEP, cwd=view)
    archive_state(stage, path)
    start_afresh(stage)
    install_fixture(stage, path)
    check_shows_its_base(stage)
