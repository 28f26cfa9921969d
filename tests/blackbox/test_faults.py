"""A killed server, full disks and damaged journals: nothing that was acknowledged is lost."""

import contextlib
import errno
import os
import resource
import signal
import time

import pytest

from support import assert_same_tree, mounts_under, need_program, snapshot, wait_for


def test_what_had_returned_survives_a_kill_even_in_files_still_open(stage):
    stage.write({"edited": "old\n", "dir/file": "x", "deleted": "x"})
    view = stage.mount()
    stage.sh("mv dir moved; rm deleted; ln -s x link; setfattr -n user.a -v b moved", cwd=view)
    handles = [os.open(view / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND) for name in ("edited", "small", "large")]
    for handle, size in zip(handles, (5, 5, 3_000_000), strict=True):
        os.write(handle, b"x" * size)
        os.write(handle, b"tail")
    shown = snapshot(view)
    stage.kill_server()
    for handle in handles:
        with contextlib.suppress(OSError):
            os.close(handle)
    assert_same_tree(shown, stage.mount())


@pytest.mark.parametrize("verb", ["status", "diff", "list", "report", "unmount", "apply", "discard", "gc"])
def test_the_next_command_clears_a_dead_mount_point(stage, verb):
    (stage.mount() / "new").write_text("x")
    stage.kill_server()
    stage(verb)
    assert mounts_under(stage.scratch) == []


def test_a_command_typed_inside_a_dead_view_still_finds_its_stage(stage):
    view = stage.mount()
    script = f"touch new; kill -9 {stage.server_pid()}; while touch new; do :; done; stage status"
    assert "new" in stage.sh(script, cwd=view).out
    assert mounts_under(stage.scratch) == []


def test_the_report_says_that_a_run_ended_abruptly_and_keeps_its_earlier_counts(stage):
    (stage.mount() / "new").write_text("12345")
    time.sleep(3)  # Asking would make the server save, which it has to do unasked within a second.
    stage.kill_server()
    assert "abrupt" in stage("report").out
    assert stage("report", "--format", "json").json()["paths"]["new"]["write"]["bytes_written"] == 5


@pytest.mark.parametrize("is_busy", [False, True], ids=["idle", "busy"])
def test_sigterm_unmounts_cleanly(stage, is_busy):
    view = stage.mount()
    (view / "new").write_text("x")
    holder = stage.spawn(program="cat", cwd=view if is_busy else "/")
    stage.kill_server(how=signal.SIGTERM)
    assert mounts_under(stage.scratch) == []
    holder.communicate()
    assert stage.changes() == {"new": "added"}
    assert "abrupt" not in stage("report").out


@pytest.mark.parametrize(
    "garbage", [b"", b"\x01", b"\xff" * 64, bytes(64), b"\x05\0\0\0\x04nope", b"\x05\0\0\0\x04mark"], ids=repr
)
def test_a_broken_or_stalled_client_does_not_stop_the_server(stage, garbage):
    view = stage.mount()
    with stage.connect() as connection:
        connection.sendall(garbage)
        (view / "new").touch()
        stage("checkpoint")
        stage.unmount()
    assert stage.changes() == {"new": "added"}


def fill(path, chunk):
    """Writes until there is no room, and returns how many bytes were taken."""
    written = 0
    with open(path, "wb", buffering=0) as file, pytest.raises(OSError) as refusal:
        while written < 64 << 20:
            written += file.write(b"x" * chunk)
    assert refusal.value.errno == errno.ENOSPC
    return written


def assert_full_stage_is_sound(stage, view, chunk):
    (view / "early").write_text("kept")
    written = fill(view / "filler", chunk)
    assert (view / "filler").read_bytes() == b"x" * written
    with pytest.raises(OSError) as refusal, open(view / "large", "r+b", buffering=0) as file:
        file.write(b"needs a copy")
    assert refusal.value.errno == errno.ENOSPC
    assert (view / "large").read_bytes() == (stage.workspace / "large").read_bytes()
    assert stage.changes() == {"early": "added", "filler": "added"}

    (view / "filler").unlink()
    wait_for(lambda: stage.sh("head -c 1M /dev/zero > later", cwd=view, code=None).code == 0, "room to come back")
    shown = snapshot(view)
    stage.unmount()
    stage("apply")
    assert_same_tree(shown, stage.workspace)


@pytest.mark.parametrize("chunk", [1000, 1 << 20])
def test_max_size_gives_the_writer_enospc_and_leaves_a_sound_stage(stage, chunk):
    stage.write({"large": os.urandom(3 << 20)})
    assert_full_stage_is_sound(stage, stage.mount("--max-size", "4M"), chunk)


def test_max_size_counts_what_earlier_mounts_left(stage):
    with stage.mounted("--max-size", "4M") as view:
        assert os.statvfs(view).f_bavail * os.statvfs(view).f_frsize <= 4 << 20
        (view / "first").write_bytes(b"x" * (3 << 20))
    assert fill(stage.mount("--max-size", "4M") / "second", 4096) <= 1 << 20


@pytest.mark.parametrize(
    "command",
    [
        "fallocate -l 8M big",
        "cp --reflink=auto large big",
        "for n in {1..2000}; do printf '%3000s' > small$n; done",
    ],
    ids=["fallocate", "copy_file_range", "small-files"],
)
def test_max_size_holds_by_every_route(stage, command):
    stage.write({"large": os.urandom(8 << 20)})
    assert "No space left" in stage.sh(command, cwd=stage.mount("--max-size", "2M"), code=1).err


@pytest.mark.root
@pytest.mark.parametrize("chunk", [1000, 1 << 20])
def test_a_full_disk_gives_the_writer_enospc_and_leaves_a_sound_stage(stage, chunk):
    stage.write({"large": os.urandom(3 << 20)})
    stage.tmpfs(stage.state, "8m")
    assert_full_stage_is_sound(stage, stage.mount(), chunk)


@pytest.mark.root
@pytest.mark.parametrize("ending", ["unmount", "kill"])
def test_on_a_disk_that_others_filled_each_change_is_made_whole_or_refused(stage, ending):
    stage.write({f"old{n}": "old" for n in range(300)})
    stage.tmpfs(stage.state, "8m")
    view = stage.mount()
    (view / "early").write_text("kept")
    fill(stage.state / "others", 4096)
    names = set(os.listdir(view))
    for n in range(300):
        try:
            (view / f"old{n}").rename(view / f"{n:0200}")
            names ^= {f"old{n}", f"{n:0200}"}
        except OSError as error:
            assert error.errno == errno.ENOSPC
    assert set(os.listdir(view)) == names
    stage.kill_server() if ending == "kill" else stage.unmount(code=None)
    (stage.state / "others").unlink()
    assert set(os.listdir(stage.mount())) == names
    assert (view / "early").read_text() == "kept"


def test_a_file_size_limit_on_the_server_is_an_error_for_the_writer_alone(stage):
    view = stage.mount()
    resource.prlimit(stage.server_pid(), resource.RLIMIT_FSIZE, (16 << 20, 16 << 20))
    assert stage.sh("head -c 20M /dev/zero > big", cwd=view, code=1).err
    (view / "small").write_text("x")


def journal_with_directories(stage, count, ending):
    """One transaction for each. Returns the journal."""
    view = stage.mount()
    for n in range(count):
        (view / f"directory-{n:03}").mkdir()
    ending()
    return stage.directory() / "journal"


@pytest.mark.parametrize("tear", ["cut", "zeros", "noise"])
def test_a_torn_journal_tail_is_dropped(stage, tear):
    journal = journal_with_directories(stage, 20, stage.kill_server)
    data = journal.read_bytes()
    sound = data[: data.index(b"directory-019")]
    journal.write_bytes(sound + {"cut": b"", "zeros": bytes(5000), "noise": bytes(range(256)) * 9}[tear])
    kept = [f"directory-{n:03}" for n in range(19)]
    assert list(stage.changes()) == kept
    stage.change("mkdir later")
    assert sorted(os.listdir(stage.mount())) == [*kept, "later"]


@pytest.mark.parametrize("place", [b"stage journal", b"directory-010"], ids=["first-line", "middle"])
def test_other_damage_is_named_and_what_is_readable_stays_so(stage, place):
    journal = journal_with_directories(stage, 20, stage.unmount)
    damaged = journal.read_bytes().replace(place, place.upper())
    journal.write_bytes(damaged)
    for verb in "mount", "apply":
        refusal = stage(verb, code=1).err
        assert "damaged" in refusal and str(journal) in refusal
    stage("gc", code=None)
    status = stage("status", code=None)
    assert "damaged" in status.err and "directory-009" in status.out and "directory-019" in status.out
    stage("fork", "rescued")
    assert set(os.listdir(stage.mount(name="rescued"))) >= {f"directory-{n:03}" for n in range(20) if n != 10}
    assert journal.read_bytes() == damaged
    assert os.listdir(stage.workspace) == []


def test_a_lost_data_file_is_an_error_for_that_file_alone(stage):
    stage.change("echo small > small; head -c 3M /dev/urandom > large")
    (data,) = (path for path in stage.state.rglob("*") if path.stat().st_size == 3 << 20)
    data.unlink()
    with stage.mounted() as view:
        assert (view / "small").read_text() == "small\n"
        with pytest.raises(OSError) as failure:
            (view / "large").read_bytes()
        assert failure.value.errno == errno.EIO
    stage("apply", code=1)
    assert os.listdir(stage.workspace) == []
    stage("apply", "small")


@pytest.mark.parametrize("verb", ["mount", "status", "diff", "apply", "discard", "checkpoint", "gc"])
def test_a_journal_of_a_newer_format_is_refused_by_name_and_left_untouched(stage, verb):
    stage.change("head -c 1M /dev/urandom > new")
    journal = stage.directory() / "journal"
    journal.write_bytes(journal.read_bytes().replace(b"stage journal 2\n", b"stage journal 9\n"))
    stored = [journal, *stage.state.glob("*/data/*/*")]
    before = [path.read_bytes() for path in stored]
    assert "format 9" in stage(verb, code=1).err
    assert [path.read_bytes() for path in stored] == before


def test_replay_follows_the_live_changes_and_not_their_history(stage):
    with stage.mounted() as view:
        for _ in range(10_000):
            (view / ("x" * 200)).mkdir()
            (view / ("x" * 200)).rmdir()
        (view / "kept").touch()
    assert os.listdir(stage.mount()) == ["kept"]
    assert (stage.directory() / "journal").stat().st_size < 2 << 20


@pytest.mark.root  # Under strace, fusermount3 loses its privileges.
@pytest.mark.parametrize("access", [os.O_WRONLY, os.O_RDWR])
@pytest.mark.parametrize("promise", [os.O_SYNC, os.O_DSYNC])
def test_each_synchronous_write_reaches_the_disk(stage, access, promise):
    need_program("strace")
    view, trace = stage.scratch / "view", stage.scratch / "trace"
    view.mkdir()
    strace = ["-fqq", "-o", trace, "-e", "trace=fsync,fdatasync", "-E", "ASAN_OPTIONS=detect_leaks=0"]
    server = stage.spawn(*strace, "stage", "mount", "--foreground", view, program="strace")
    server.stdout.readline()
    handle = os.open(view / "file", os.O_CREAT | access | promise)
    try:
        for _ in range(3):
            before = trace.read_text().count("sync(")
            os.write(handle, b"x")
            assert trace.read_text().count("sync(") > before
    finally:
        os.close(handle)
        stage("unmount")
        server.wait()


def test_old_text_that_a_power_cut_spoilt_is_not_merged_from(stage):
    stage.write({"file": "one\ntwo\nthree\nfour\nfive\n"})
    stage.change("echo six >> file")
    (pack,) = stage.state.glob("*/data/*/0")
    head, old, tail = pack.read_bytes().rpartition(b"one\n")
    pack.write_bytes(head + old.upper() + tail)
    stage.sh("sed -i s/one/ONE/ file")
    stage("apply", code=3)
    assert (stage.workspace / "file").read_text().startswith("ONE\n")
