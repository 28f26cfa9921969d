"""A change to a large file costs what it writes, and every checkpoint keeps its own version."""

import os
import random

import pytest

MIB = 1 << 20


def data_bytes(stage):
    return sum(path.stat().st_blocks * 512 for path in stage.state.glob("*/data/*/*"))


def patch(path, at, data):
    with open(path, "r+b", buffering=0) as file:
        file.seek(at)
        file.write(data)


def test_a_log_that_grows_between_checkpoints_is_stored_about_once(stage):
    with stage.mounted() as view:
        for count in range(60):
            with open(view / "log", "ab") as log:
                log.write(b"%09d\n" % count * 5000)
            stage("checkpoint")
    assert data_bytes(stage) < 1.5 * 60 * 50_000
    assert stage("show", "log", "--at", "@30").stdout == b"".join(b"%09d\n" % count * 5000 for count in range(30))


@pytest.mark.timeout(180)
def test_a_row_changed_in_each_of_many_mounts_costs_a_row(stage):
    dice = random.Random(1)
    wanted = bytearray(dice.randbytes(4 * MIB))
    with stage.mounted() as view:
        (view / "db").write_bytes(wanted)
    versions = {}
    for mount in range(2, 40):
        at, row = dice.randrange(len(wanted) - 5000), dice.randbytes(4096)
        wanted[at : at + len(row)] = row
        with stage.mounted() as view:
            patch(view / "db", at, row)
        versions[mount] = bytes(wanted)
    assert data_bytes(stage) < 5 * MIB
    for mount in (2, 32, 33, 39):
        assert stage("show", "db", "--at", f"@{mount}").stdout == versions[mount]
    stage("gc", "--older-than", "0s")
    assert stage("show", "db").stdout == wanted and "is sound" in stage("verify").out


def test_a_file_that_is_overwritten_again_and_again_does_not_pile_up(stage):
    with stage.mounted() as view:
        (view / "db").write_bytes(bytes(MIB))
        for count in range(80):
            patch(view / "db", 0, bytes([count]) * MIB)
    assert data_bytes(stage) < 12 * MIB
    assert stage("show", "db").stdout == bytes([79]) * MIB


def test_forks_and_restores_go_on_from_one_version_without_meeting(stage):
    start = os.urandom(MIB)
    with stage.mounted() as view:
        (view / "file").write_bytes(start)
        stage("checkpoint", "start")
        stage("fork", "other")
        stage.sh("printf first >> file; stage checkpoint first; stage restore start; printf second >> file", cwd=view)
        stage.change("printf fork >> file", name="other")
        assert (view / "file").read_bytes() == start + b"second"
    assert stage("show", "file", "--at", "first").stdout == start + b"first"
    stage("rm", "--force", "default")
    stage("gc")
    assert stage("-s", "other", "show", "file").stdout == start + b"fork"
