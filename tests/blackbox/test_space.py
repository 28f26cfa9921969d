"""What holds a stage's space, how it is freed, and the limit on it."""

import errno
import os
import re

import pytest

MIB = 1 << 20
REWRITE = "head -c 3M /dev/urandom > big"


def held(stage, *flags):
    (only,) = stage("gc", "--json", *flags).json()["held"]
    return {key.removesuffix("_bytes"): value // MIB for key, value in only.items() if key.endswith("_bytes")}


def follow_remedy(stage, holder):
    stage.sh(re.search(rf"{holder} +(stage .*)", stage("gc").out)[1])


def fill_disk(stage):
    with open(stage.state / "others", "ab", buffering=0) as file, pytest.raises(OSError) as refusal:
        while True:
            file.write(b"x" * 4096)
    assert refusal.value.errno == errno.ENOSPC


def test_gc_says_what_holds_the_rest_and_each_remedy_frees_it(stage):
    stage.sh("head -c 2M /dev/urandom > old")
    stage("run", "--", "sh", "-c", "echo new > old; head -c 4M /dev/urandom > ~/cached")
    stage("apply")
    for _ in range(3):
        stage("run", "--", "sh", "-c", REWRITE)
    before = held(stage)
    assert (before["changes"], before["undo"], before["checkpoints"], before["home"]) == (3, 2, 6, 4)
    wanted = stage("show", "big").stdout

    follow_remedy(stage, "checkpoints")
    follow_remedy(stage, "the home layer")
    assert "only copy" in stage("gc", "--undo", code=1).err
    assert held(stage)["undo"] == 2
    assert held(stage, "--undo", "--force") == dict.fromkeys(before, 0) | {"changes": 3}
    assert int(stage.execute("du", "-sm", stage.state).out.split()[0]) <= 4
    assert stage("show", "big").stdout == wanted
    stage("run", "--", "sh", "-c", "test ! -e ~/cached")


def test_the_bases_of_a_pinned_stage_count_for_what_holds_them(stage):
    stage.sh(REWRITE)
    stage("run", "--base", "now", "--max-size", "2M", "--", "sh", "-c", "echo new > a")
    assert stage("list", "--json").json()[0]["size_bytes"] // MIB == held(stage)["base"] == 3
    stage.sh("rm big")
    stage("sync", "--onto", "now")
    after = held(stage)
    assert after["base"] + after["undo"] + after["checkpoints"] == 3
    assert stage("list", "--json").json()[0]["size_bytes"] // MIB == 3
    assert sum(held(stage, "--undo", "--force", "--older-than", "0s").values()) == 0
    assert stage("list", "--json").json()[0]["size_bytes"] < MIB


def test_the_home_layer_of_a_stage_in_use_stays(stage):
    stage("run", "--", "sh", "-c", "echo kept > ~/note")
    with stage.mounted():
        assert "in use" in stage("gc", "--home", code=1).err
    assert stage("run", "--", "sh", "-c", "cat ~/note").out == "kept\n"


def test_older_than_removes_the_records_of_old_runs_only(stage):
    stage.write({"a": "", "b": ""})
    stage("run", "--", "cat", "a")
    assert stage("gc", "--older-than", "1h", "--json").json()["removed_runs"] == 0
    view = stage.mount()
    (view / "b").read_text()
    assert stage("gc", "--older-than", "0s", "--json").json()["removed_runs"] == 1
    assert [entry["run"]["state"] for entry in stage("log", "--json").json()] == ["running"]
    paths = stage("report", "--format", "json").json()["paths"]
    assert "b" in paths
    assert "a" not in paths


def test_the_summary_says_when_a_stage_has_grown_large(stage):
    assert "grown large" not in stage("run", "--", "sh", "-c", "head -c 101M /dev/zero > big").err
    assert "stage gc" in stage("run", "--", "sh", "-c", "head -c 1M /dev/zero > big").err
    stage("gc", "--older-than", "0s")
    assert "grown large" not in stage("run", "--", "true").err


def test_max_size_counts_the_checkpoints_of_earlier_runs(stage):
    codes = [stage("run", "--max-size", "8M", "--", "sh", "-c", REWRITE, code=None).code for _ in range(3)]
    assert codes == [0, 0, 1]
    view = stage.mount("--max-size", "8M")
    assert "No space left" in stage.sh(REWRITE, cwd=view, code=1).err
    stage("gc", "--older-than", "0s")
    stage.sh(REWRITE, cwd=view)


def test_max_size_is_one_limit_for_the_workspace_and_the_home_layer(stage):
    script = "head -c 3M /dev/urandom > ~/cached && " + REWRITE
    assert "No space left" in stage("run", "--max-size", "5M", "--", "sh", "-c", script, code=1).err


@pytest.mark.root
@pytest.mark.parametrize("is_mounted", [False, True])
def test_on_a_full_disk_the_printed_remedy_works(stage, is_mounted):
    stage.tmpfs(stage.state, "16m")
    for _ in range(3):
        stage("run", "--", "sh", "-c", REWRITE)
    wanted = stage("show", "big").stdout
    if is_mounted:
        stage.mount()
    fill_disk(stage)
    stage.sh(re.search("stage gc$", stage("fork", "other", code=1).err, re.MULTILINE)[0])
    follow_remedy(stage, "checkpoints")
    disk = os.statvfs(stage.state)
    assert disk.f_bavail * disk.f_frsize >= 5 * MIB
    stage("fork", "other")
    assert stage("-s", "other", "show", "big").stdout == wanted
