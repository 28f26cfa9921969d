"""What the counters and events mean, and that they are complete."""

import collections
import contextlib
import os
import re
import shutil
import sqlite3
import sys
import threading

import pytest

from support import need_program, wait_for

COUNTS = ["hits", "allowed", "denied", "succeeded", "failed", "effects", "uncertain_effects"]
NONE = dict.fromkeys([*COUNTS, "bytes_read", "bytes_written"], 0)
MODES = ["fast", "exact"]


def report(stage, *flags):
    return stage("report", "--format", "json", *flags).json()


def events(stage, *flags):
    return report(stage, "--events", *flags)["events"]


def changed(times, written=0):
    return NONE | {"hits": times, "allowed": times, "succeeded": times, "effects": times, "bytes_written": written}


@pytest.mark.parametrize("mode", MODES)
def test_writing_a_new_file_gives_a_failed_lookup_a_create_and_a_write(stage, mode):
    with stage.mounted("--observe", mode) as view:
        stage.execute("sh", "-c", 'printf "candidate\\n" > failed.txt', cwd=view)
    found = report(stage)
    counters = found["paths"]["failed.txt"]
    assert counters["lookup"] == NONE | {"hits": 1, "allowed": 1, "failed": 1}
    assert counters["create"] == changed(1)
    assert counters["write"] == changed(1, written=10)
    assert found["rules"] == {"fs.stage": changed(2, written=10)}
    assert (found["overflow_hits"], found["observe"]) == (0, mode)
    (change,) = stage("status", "--json").json()["changes"]
    assert (change["kind"], change["mode"], change["size_bytes"]) == ("added", 420, 10)


def test_each_operation_is_counted_under_its_name(stage):
    need_program("getfattr")
    stage.write({"file": "12345", "directory/inner": ""})
    with stage.mounted("--observe", "exact") as view:
        stage.sh(
            """cat file; ls directory; stat file; chmod 600 file; echo x > new; mkfifo fifo; mkdir made; rmdir made
            ln -s file soft; readlink soft; ln new hard; mv hard moved; rm moved; fallocate -l 8192 new
            setfattr -n user.a -v 1 new; getfattr -d new; setfattr -x user.a new""",
            cwd=view,
        )
    paths = report(stage)["paths"]
    wanted = {
        "file": "lookup getattr setattr open read",
        "directory": "opendir readdir",
        "new": "create write fallocate setxattr getxattr listxattr removexattr",
        "fifo": "mknod",
        "made": "mkdir rmdir",
        "soft": "symlink readlink",
        "hard": "link rename_from",
        "moved": "rename_to unlink",
    }
    for path, ops in wanted.items():
        assert set(ops.split()) <= set(paths[path]), path
    assert paths["file"]["read"]["bytes_read"] == 5


def test_effects_are_changes_that_succeeded_and_uncertain_ones_failed(stage):
    stage.write({"file": "old", "full/inner": "", "source": "12345"})
    with stage.mounted() as view:
        stage.sh(": > file; ! rmdir full", cwd=view)
        with open(view / "source", "rb") as source, open(view / "copy", "wb") as copy:
            os.copy_file_range(source.fileno(), copy.fileno(), 5)
    paths = report(stage)["paths"]
    assert paths["file"]["open"] == changed(1)
    assert paths["full"]["rmdir"] == NONE | {"hits": 1, "allowed": 1, "failed": 1, "uncertain_effects": 1}
    assert paths["copy"]["write"]["bytes_written"] == 5
    assert paths["source"]["read"]["bytes_read"] >= 5


def test_a_hit_is_credited_to_every_rule_of_the_winning_class(stage):
    stage.write({"secrets/a.key": "", "b.key": ""})
    with stage.mounted("--deny", "*.key", "--deny", "b.*") as view:
        for _ in range(3):
            assert not os.path.exists(view / "b.key")
    found = report(stage)
    denied = NONE | {"hits": 3, "denied": 3}
    assert found["rules"] == {"fs.deny.8": denied, "fs.deny.9": denied}
    assert found["paths"]["b.key"] == {"lookup": denied}


def test_eight_threads_of_writes_add_up_exactly(stage):
    def write(path):
        with open(path, "ab", buffering=0) as file:
            for _ in range(12_500):
                file.write(b"abc")

    with stage.mounted() as view:
        threads = [threading.Thread(target=write, args=[view / f"f{number % 4}"]) for number in range(8)]
        for number in range(4):
            (view / f"f{number}").touch()
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            for counters in report(stage)["rules"].values():
                assert counters["hits"] == counters["succeeded"] + counters["failed"] + counters["denied"]
            threads[0].join(0.5)
    found = report(stage)
    for number in range(4):
        assert found["paths"][f"f{number}"]["write"]["bytes_written"] == 75_000
    assert found["rules"]["fs.stage"]["bytes_written"] == 300_000
    assert found["rules"]["fs.stage"]["effects"] == sum(
        counters["effects"] for ops in found["paths"].values() for counters in ops.values()
    )


def traced_calls(log, view):
    """Yields the name, the path in the view, the arguments and the result of each call in `strace -y` logs."""
    call = re.compile(r'(\w+)\((?:(?:AT_FDCWD|\d+)<([^>]*)>, )?"([^"]*)"(.*)\) += (-?\d+)')
    for file in log.parent.glob(f"{log.name}.*"):
        for match in filter(None, map(call.match, file.read_text().splitlines())):
            name, directory, path, rest, result = match.groups()
            whole = os.path.normpath(os.path.join(directory or view, path))
            if path and whole.startswith(f"{view}/"):
                yield name, os.path.relpath(whole, view), rest, int(result)


@pytest.mark.parametrize("mode", MODES)
def test_the_report_holds_all_that_strace_saw_real_tools_do(stage, mode):
    for program in "strace", "gcc":
        need_program(program)
    stage.repository(
        {
            "src/main.c": '#include "a.h"\n#include "b.h"\nint main(void) { return A + B; }\n',
            "include/a.h": "#define A 0\n",
            "include/b.h": '#include "a.h"\n#define B 0\n',
            **{f"docs/{number}.txt": f"text {number}\n" for number in range(30)},
        }
    )
    log = stage.scratch / "trace"
    work = """git status; grep -r text .; grep -r text docs; gcc -Iinclude -c src/main.c -o main.o
              echo more >> docs/1.txt; mv docs/2.txt docs/two.txt; rm docs/3.txt; git add docs; git commit -m second"""
    with stage.mounted("--observe", mode) as view:
        stage.execute("strace", "-ff", "-y", "-e", "trace=%file", "-o", log, "sh", "-ec", work, cwd=view)
        directories = {os.path.relpath(root, view) for root, _, _ in os.walk(view)}
    paths = report(stage)["paths"]

    opens = collections.Counter()
    for name, path, rest, result in traced_calls(log, view):
        if name == "openat" and result >= 0 and path not in directories:
            opens[path] += 1
        if name in ("unlink", "unlinkat", "rename", "renameat", "renameat2", "mkdir") and result == 0:
            assert any(counters["effects"] for counters in paths[path].values()), (name, path, rest)
        # The kernel stops at the first name that is missing.
        if mode == "exact" and (
            result >= 0 or os.path.dirname(path) in paths.keys() & directories and ".git/" not in path
        ):
            assert path in paths, (name, path)
    assert len(opens) > 50
    counted = {path: sum(ops.get(op, NONE)["succeeded"] for op in ("open", "create")) for path, ops in paths.items()}
    assert {path: count for path, count in counted.items() if count} == opens


def test_only_exact_mode_counts_every_lookup_and_read(stage):
    stage.write({"file": "12345", ".env": "x"})
    for mode in MODES:
        with stage.mounted("--observe", mode, name=mode) as view:
            for _ in range(5):
                (view / "file").read_bytes()
                (view / ".env").stat()
    fast, exact = (report(stage, "-s", mode) for mode in MODES)
    assert fast["paths"]["file"]["open"]["hits"] == exact["paths"]["file"]["open"]["hits"] == 5
    assert fast["paths"][".env"]["lookup"]["hits"] == exact["paths"][".env"]["lookup"]["hits"] == 5
    assert (exact["paths"]["file"]["lookup"]["hits"], exact["paths"]["file"]["read"]["bytes_read"]) == (5, 25)
    assert "cache" in " ".join(fast["not_observed"])
    assert "cache" not in " ".join(exact["not_observed"])


def test_the_first_read_and_change_of_a_path_are_events_in_each_run(stage):
    stage.write({"file": "text"})
    for _ in range(2):
        stage.change("cat file; head file; tee -a file <<< 1; echo 2 >> file")
    found = [(event["first"], event["op"], event["program"], event["rule"]) for event in events(stage)]
    assert found == [("read", "open", "cat", None), ("change", "write", "tee", None)] * 2


def test_an_event_names_the_program_before_and_after_an_exec(stage):
    stage.write({f"{kind}{number}": "" for kind in ("before", "after") for number in range(40)})
    stage.change('for n in $(seq 0 39); do (: < "before$n"; exec cat "after$n"); done')
    found = {event["path"]: event for event in events(stage)}
    for number in range(40):
        before, after = found[f"before{number}"], found[f"after{number}"]
        assert (before["program"], after["program"], before["pid"]) == ("bash", "cat", after["pid"])


def test_an_event_names_the_process_of_a_thread_and_a_long_name_in_full(stage):
    stage.write({".env": "x"})
    program = stage.scratch / "a-rather-long-program-name"
    shutil.copy(sys.executable, program)
    script = "import os, threading; threading.Thread(target=lambda: open('.env').close()).start(); print(os.getpid())"
    with stage.mounted() as view:
        pid = int(stage.execute(program, "-I", "-c", script, cwd=view).out)
    assert {(event["program"], event["pid"]) for event in events(stage, ".env")} == {(program.name, pid)}


def test_an_event_names_the_program_inside_the_sandbox(stage):
    stage.write({".env": "x"})
    stage("run", "--", "sh", "-c", "head .env; true")
    assert {event["program"] for event in events(stage, "--rule", "fs.warn.0")} == {"head"}


def test_counters_outlive_a_killed_server_and_the_report_says_so(stage):
    stage.write({"file": "text"})
    view = stage.mount()
    (view / "file").read_text()

    def is_saved():
        with contextlib.closing(sqlite3.connect(stage.directory() / "catalogue.db")) as database:
            return database.execute("SELECT 1 FROM counters WHERE path = 'file' AND op = 'open'").fetchall()

    wait_for(is_saved, "the counters to be saved unasked")
    stage.kill_server()
    assert "ended abruptly" in stage("report").out
    found = report(stage)
    assert found["paths"]["file"]["open"]["hits"] == 1
    assert [run["state"] for run in found["runs"]] == ["abrupt"]


def test_a_damaged_catalogue_is_named_and_keeps_nobody_from_their_files(stage):
    with stage.mounted("--guard", "held") as view:
        stage.sh("echo 1 > free; echo 2 > held", cwd=view)
    for file in stage.directory().glob("catalogue.db*"):
        file.write_bytes(b"damage" * 2000)
    complaint = stage("report", code=1).err
    assert "catalogue.db" in complaint
    stage.change("echo 3 > later")
    assert set(stage.changes()) == {"free", "held", "later"}
    stage("apply", code=4)
    assert sorted(os.listdir(stage.workspace)) == ["free", "later"]
    stage.sh(re.search("rm .*", complaint)[0])
    assert report(stage)["paths"] == {}


def test_a_newer_catalogue_is_refused_by_name_and_left_untouched(stage):
    stage.change("echo 1 > file")
    path = stage.directory() / "catalogue.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    for verb in "report", "mount":
        assert "version 99" in stage(verb, code=1).err
    assert path.read_bytes() == before


@pytest.mark.root
def test_counting_goes_on_while_the_disk_is_full(stage):
    stage.tmpfs(stage.state, "4m")
    stage.write({f"f{number}": "text" for number in range(300)})
    with stage.mounted() as view:
        report(stage)
        stage.sh(f"! cat /dev/zero > {stage.state}/filler")
        assert stage.sh("cat f*", cwd=view).out == "text" * 300
        stage("report")
        (stage.state / "filler").unlink()
    assert sum("open" in ops for ops in report(stage)["paths"].values()) == 300
