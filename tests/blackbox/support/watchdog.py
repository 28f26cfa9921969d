"""Gets a test out of a hung view.

A system call that a FUSE server has taken ignores every signal, and a page fault in a mapping holds Python's global
lock, so neither pytest-timeout's alarm nor a thread is enough: another process has to end the server.
"""

import contextlib
import multiprocessing
import os
import signal

from support.processes import abort_views_under, kill_descendants


def _watch(orders, other_end, tests_pid):
    other_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    seconds = scratch = None
    while True:
        if orders.poll(seconds):
            try:
                seconds, scratch = orders.recv()
            except EOFError:
                return
        else:
            with contextlib.suppress(OSError):
                (scratch / "fault.overdue").write_text("the test overran its time limit")
            abort_views_under(scratch)
            kill_descendants(tests_pid, but={os.getpid()})


class Watchdog:
    def __init__(self):
        context = multiprocessing.get_context("fork")
        theirs, self._orders = context.Pipe(duplex=False)
        self._process = context.Process(target=_watch, args=(theirs, self._orders, os.getpid()), daemon=True)
        self._process.start()
        theirs.close()
        self.pid = self._process.pid

    def arm(self, seconds, scratch):
        self._orders.send((seconds, scratch))

    def disarm(self):
        self._orders.send((None, None))
