"""`stage doctor`."""

import os

from support import BINARY


def checks(result):
    return {check["name"]: check for check in result.json()["checks"]}


def test_a_machine_that_runs_the_tests_has_all_that_is_required(stage):
    done = stage("doctor", "--json")
    assert all(check["found"] for check in checks(done).values() if check["required"])
    text = stage("doctor").out
    assert done.json()["levers"]
    for name in *checks(done), *(lever["name"] for lever in done.json()["levers"]):
        assert name in text
    assert not stage.state.exists()


def test_levers_are_judged_by_a_trial_mount_and_not_by_the_kernels_version(stage):
    (stage.scratch / "tmp").mkdir()
    levers = stage("doctor", "--json", env={"TMPDIR": stage.scratch / "tmp"}).json()["levers"]
    assert levers[0]["on"]
    assert not os.listdir(stage.scratch / "tmp")
    assert stage.execute("setarch", "--uname-2.6", BINARY, "doctor", "--json").json()["levers"] == levers


def test_what_is_missing_comes_with_its_remedy(stage):
    (stage.scratch / "file").touch()
    broken = {"PATH": stage.scratch / "bin", "STAGE_HOME": stage.scratch / "file/state"}
    found = checks(stage("doctor", "--json", env=broken, code=1))
    assert {name for name, check in found.items() if not check["found"]} >= {"bubblewrap", "namespaces", "state"}
    assert "STAGE_HOME" in found["state"]["remedy"]
    assert "apt install bubblewrap" in stage("doctor", env=broken, code=1).out


def test_a_missing_mtab_is_named_with_its_remedy(stage):
    bare = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/etc"]
    done = stage.execute(*bare, BINARY, "doctor", "--json", code=None)
    mtab = checks(done)["mtab"]
    assert (mtab["found"], mtab["required"]) == (False, os.geteuid() != 0)
    assert "ln -sf ../proc/self/mounts /etc/mtab" in mtab["remedy"]
