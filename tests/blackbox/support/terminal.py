"""A program on a pseudo-terminal of its own."""

import errno
import os
import re
import select
import subprocess
import termios
import time


class Terminal:
    def __init__(self, command, *, cwd, env, rows=24, columns=80):
        self.fd, theirs = os.openpty()
        self.resize(rows, columns)
        try:
            self.process = subprocess.Popen(
                ["setsid", "--ctty", *command], stdin=theirs, stdout=theirs, stderr=theirs, cwd=cwd, env=env
            )
        finally:
            os.close(theirs)
        self._received = b""
        self._matched = 0

    @property
    def output(self):
        """All that has been read so far, with the terminal's line ends made plain."""
        return os.fsdecode(self._received).replace("\r\n", "\n")

    def send(self, keys):
        """As typed: "y\\n", or "\\x03" for Ctrl-C."""
        os.write(self.fd, os.fsencode(keys))

    def resize(self, rows, columns):
        termios.tcsetwinsize(self.fd, (rows, columns))

    def expect(self, pattern, seconds=20):
        """Reads until the regular expression matches after the last match, and returns the match."""
        __tracebackhide__ = True
        deadline = time.monotonic() + seconds
        while not (match := re.compile(pattern).search(self.output, self._matched)):
            assert self._read(deadline), f"the terminal closed without showing {pattern!r}:\n{self.output}"
        self._matched = match.end()
        return match

    def finish(self, seconds=20):
        """Reads to the end, and returns the exit code."""
        __tracebackhide__ = True
        deadline = time.monotonic() + seconds
        while self._read(deadline):
            pass
        return self.process.wait(seconds)

    def close(self):
        if self.fd is not None:
            os.close(self.fd)
            self.fd = None

    def _read(self, deadline):
        __tracebackhide__ = True
        is_ready = select.select([self.fd], [], [], max(0, deadline - time.monotonic()))[0]
        assert is_ready, f"the terminal stays at:\n{self.output}"
        try:
            chunk = os.read(self.fd, 1 << 16)
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            return False
        self._received += chunk
        return bool(chunk)
