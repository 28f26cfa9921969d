"""No verb waits for ever for a server, or another verb, that is stopped."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from support import BINARY, is_alive, wait_for

READING = ["status", "diff", "show a", "log", "list", "list --all", "report", "bundle", "policy show"]


def wait_until_stopped(pid):
    wait_for(lambda: Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] == "T", "the stop")


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until_stopped(pid)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


@pytest.fixture
def view(stage):
    stage.write({"a": "old\n", "b": "old\n"})
    view = stage.mount()
    for name in "ab":
        (view / name).write_text("new\n")
    return view


@pytest.fixture
def stopped_apply(stage, view):
    apply = stage.spawn("-c", 'STAGE_FAULT=file-moved:stop exec "$0" apply', str(BINARY), program="sh")
    wait_until_stopped(apply.pid)
    yield apply
    apply.kill()
    apply.communicate()


def test_reading_verbs_do_without_a_stopped_server(stage, view):
    with stopped(stage.server_pid()):
        for verb in READING:
            stage(*verb.split())
        status = stage("status", "--json").json()
        assert [change["path"] for change in status["changes"]] == ["a", "b"]
        assert status["mount_point"] == str(view)
        assert "is stopped" in status["warnings"][0]
        (listed,) = stage("list", "--json").json()
        assert (listed["state"], listed["mounted"], listed["changed_files"]) == ("staged", True, 2)


@pytest.mark.parametrize("verb", ["apply", "checkpoint", "unmount", "gc", "rm --force default", "run --join true"])
def test_a_verb_that_needs_a_stopped_server_names_it_and_changes_nothing(stage, view, verb):
    server = stage.server_pid()
    with stopped(server):
        refusal = stage(*verb.split(), code=125 if verb.startswith("run") else 1).err
    assert f"kill -CONT {server}" in refusal
    assert "unmount --force" in refusal
    assert (stage.workspace / "a").read_text() == "old\n"
    assert (view / "a").read_text() == "new\n"
    stage("apply")


def test_a_forced_unmount_ends_a_stopped_server_and_keeps_the_work(stage, view):
    server = stage.server_pid()
    with stopped(server):
        stage("unmount", "--force")
    assert not stage.is_mounted(view)
    assert not is_alive(server)
    assert stage.changes() == {"a": "modified", "b": "modified"}


def test_a_timeout_ends_a_run_whose_server_is_stopped(stage):
    script = "exec 3>held; echo kept >&3; echo ready; while :; do echo more >> log; done"
    run = stage.spawn("run", "--timeout", "2s", "--", "sh", "-c", script)
    assert run.stdout.readline() == b"ready\n"
    server = stage.server_pid()
    with stopped(server):
        _, complaint = run.communicate()
    assert run.returncode == 124
    assert b"is stopped" in complaint
    wait_for(lambda: not is_alive(server), "the server's end")
    assert stage("show", "held").out == "kept\n"


def test_a_stopped_apply_is_named_and_can_go_on(stage, view, stopped_apply):
    for verb in READING:
        stage(*verb.split())
    for verb in ["discard a", "checkpoint", "unmount --force", "run --join --timeout 1s true"]:
        assert f"kill -CONT {stopped_apply.pid}" in stage(*verb.split(), code=125 if "run" in verb else 1).err
    stopped_apply.send_signal(signal.SIGCONT)
    assert stopped_apply.wait() == 0
    assert [(stage.workspace / name).read_text() for name in "ab"] == ["new\n"] * 2
    assert (view / "a").read_text() == "new\n"
