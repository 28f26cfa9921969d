"""What the server lists and reads ahead is no access, and is never stale."""

import contextlib
import ctypes
import os
import struct

import pytest

from support import assert_same_tree, snapshot, wait_for

IN_OPEN = 0x20
FILES = 40


@contextlib.contextmanager
def opens_in(*directories):
    """Gives a function for the names that anyone has opened there so far; "" is a directory itself."""
    libc, names = ctypes.CDLL(None), set()
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        for directory in directories:
            assert libc.inotify_add_watch(events.fileno(), bytes(directory), IN_OPEN) >= 0

        def so_far():
            data = events.read(1 << 20) or b""
            while data:
                end = 16 + struct.unpack_from("iIII", data)[3]
                names.add(data[16:end].rstrip(b"\0").decode())
                data = data[end:]
            return names

        yield so_far


def read_until_the_server_is_ahead(view, names, opened):
    """Gives those that are left. A pause of half a second makes the server start afresh, so there are many."""
    left = list(names)
    while not opened() & set(left):
        (view / left.pop(0)).read_text()
    return left


def test_a_file_that_was_read_ahead_is_counted_only_when_it_is_opened(stage):
    stage.write({f"f{n}": "text" for n in range(10 * FILES)})
    with stage.mounted() as view, opens_in(stage.workspace) as opened:
        left = read_until_the_server_is_ahead(view, os.listdir(view), opened)
        assert (view / left.pop(0)).read_text() == "text"
    report = stage("report", "--json", "--events").json()
    assert not set(left) & {*report["paths"], *(event["path"] for event in report["events"])}
    counted = [counters for path, counters in report["paths"].items() if path]
    assert len(counted) == 10 * FILES - len(left)
    assert {(ops["open"]["hits"], ops["read"]["bytes_read"]) for ops in counted} == {(1, 4)}


def test_a_file_that_was_read_ahead_is_neither_stale_nor_taken_for_seen(stage):
    stage.write({f"f{n}": "old\n" for n in range(10 * FILES)})
    with stage.mounted() as view, opens_in(stage.workspace) as opened:
        first, second, third, *_ = read_until_the_server_is_ahead(view, os.listdir(view), opened)
        for name in first, second:
            (stage.workspace / name).write_text("new\n")
        assert (view / first).read_text() == "new\n"
        (view / second).write_text("agent\n")
        with open(view / third, "a") as file:
            file.write("more\n")
        assert (view / third).read_text() == "old\nmore\n"
    stage("apply")
    assert (stage.workspace / second).read_text() == "agent\n"


@pytest.mark.parametrize("rule", ["--deny", "--ask", "--warn"])
def test_nothing_under_a_rule_is_read_ahead(stage, rule):
    stage.write({f"{kind}{n}": "text" for n in range(10 * FILES) for kind in ("plain", "secret")})
    with stage.mounted(rule, "secret*") as view, opens_in(stage.workspace) as opened:
        names = [name for name in os.listdir(view) if name.startswith("plain")]
        for name in read_until_the_server_is_ahead(view, names, opened):
            (view / name).read_text()
        assert opened() - {""} == set(names)


@pytest.mark.parametrize("mode", ["fast", "light"])
def test_a_directory_that_was_listed_ahead_shows_what_the_user_has_done_since(stage, mode):
    stage.write({f"d{n}/{name}": "old" for n in range(2) for name in ("kept", "edited", "deleted")})
    view = stage.mount("--observe", mode)
    first, second = os.listdir(view)
    with opens_in(stage.workspace / second) as opened:

        def walk():
            for directory in view, view / first:
                (directory / "new").mkdir()  # Or the kernel would answer the listing itself.
                (directory / "new").rmdir()
                os.listdir(directory)
            return opened()

        wait_for(walk, "the second directory to be listed ahead")
    (stage.workspace / second / "edited").write_text("longer")
    (stage.workspace / second / "deleted").rename(stage.workspace / second / "moved")
    assert {entry.name: entry.stat().st_size for entry in os.scandir(view / second)} == {
        "kept": 3,
        "edited": 6,
        "moved": 3,
    }
    assert_same_tree(snapshot(stage.workspace), view)
