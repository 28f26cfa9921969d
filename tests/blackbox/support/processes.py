"""Waiting, and what the kernel says of processes and mounts. Nothing here touches a view, which may be hung."""

import contextlib
import os
import re
import signal
import time
from pathlib import Path
from typing import NamedTuple


def wait_for(condition, what="the condition", seconds=20):
    """Returns the first true value of condition()."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    pause = 0.001
    while True:
        is_late = time.monotonic() > deadline
        if value := condition():
            return value
        assert not is_late, f"waited {seconds} s for {what}"
        time.sleep(pause)
        pause = min(pause * 2, 0.05)


class Process(NamedTuple):
    pid: int
    name: str
    parent: int
    is_alive: bool


def _process(pid):
    try:
        head, _, tail = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")
    except (FileNotFoundError, ProcessLookupError):
        return None
    fields = tail.split()
    state, parent, threads = fields[0], int(fields[1]), int(fields[17])
    # A zombie's other threads may still hold its descriptors and locks.
    return Process(pid, head.partition("(")[2], parent, state not in "ZX" or threads > 1)


def is_alive(pid):
    process = _process(pid)
    return process is not None and process.is_alive


def descendants(ancestor, but=()):
    everyone = [p for name in os.listdir("/proc") if name.isdigit() and (p := _process(int(name)))]
    found, parents = [], {ancestor}
    while generation := [p for p in everyone if p.parent in parents and p.pid not in but]:
        found += generation
        parents = {p.pid for p in generation}
    return found


def kill_descendants(ancestor, but=()):
    for process in descendants(ancestor, but):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, signal.SIGKILL)


class Mount(NamedTuple):
    path: Path
    type: str
    minor: int


def mounts_under(directory):
    """In the order of mounting."""
    mounts = []
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        fields = line.split(b" ")
        path = Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), fields[4])))
        if path.is_relative_to(directory):
            mounts.append(Mount(path, fields[fields.index(b"-") + 1].decode(), int(fields[2].split(b":")[1])))
    return mounts


def abort_views_under(directory):
    """Fails their pending requests. That frees even a server that waits for itself, which no signal does."""
    for mount in mounts_under(directory):
        if mount.type.startswith("fuse"):
            with contextlib.suppress(OSError):
                Path(f"/sys/fs/fuse/connections/{mount.minor}/abort").write_text("1")
