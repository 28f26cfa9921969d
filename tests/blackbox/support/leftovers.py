"""Finds, and clears away, what a test left behind."""

import contextlib
import gc
import os
import signal
import subprocess

from support.processes import descendants, kill_descendants, mounts_under, wait_for

CRASHES = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE}


def open_descriptors():
    found = set()
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(FileNotFoundError):
            found.add((int(number), os.readlink(f"/proc/self/fd/{number}")))
    return found


def leaked_descriptors(before):
    if open_descriptors() - before:
        gc.collect()
    return [f"descriptor {number} is still open: {target}" for number, target in open_descriptors() - before]


def clear_processes(but, patience):
    """The tests' process is a subreaper, so its descendants include every server, however it detached."""

    def living():
        return [process for process in descendants(os.getpid(), but) if process.is_alive]

    faults = []
    try:
        wait_for(lambda: not living(), seconds=patience)
    except AssertionError:
        faults += [f"process {process.pid} ({process.name}) is still running" for process in living()]
        wait_for(lambda: kill_descendants(os.getpid(), but) or not living(), "killed processes to end")
    for process in descendants(os.getpid(), but):
        with contextlib.suppress(ChildProcessError):
            status = os.waitpid(process.pid, 0)[1]
            if process.name == "stage" and os.WIFSIGNALED(status) and os.WTERMSIG(status) in CRASHES:
                faults.append(f"a stage process crashed with {signal.Signals(os.WTERMSIG(status)).name}")
    return faults


def clear_mounts(scratch, expected):
    faults = []
    for mount in reversed(mounts_under(scratch)):
        command = ["fusermount3", "-uz"] if mount.type.startswith("fuse") else ["umount", "--lazy"]
        subprocess.run([*command, mount.path], capture_output=True, check=False)
        if mount.path not in expected:
            faults.append(f"{mount.path} is still mounted")
    return faults


def remove_tree(directory):
    """Whatever its modes and depth."""
    if subprocess.run(["rm", "-rf", "--one-file-system", directory], capture_output=True, check=False).returncode:
        subprocess.run(["chmod", "-R", "u+rwX", directory], check=True)
        subprocess.run(["rm", "-rf", "--one-file-system", directory], check=True)
