"""Listens in a view as an editor or a dev server does."""

import contextlib
import ctypes
import os
import struct

LIBC = ctypes.CDLL(None, use_errno=True)
# IN_MODIFY, IN_ATTRIB, IN_CLOSE_WRITE, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE and IN_DELETE.
CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200
HEADER = struct.Struct("iIII")


def _checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "inotify")
    return result


class Watcher:
    def __init__(self):
        self._descriptor = _checked(LIBC.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self._directories = {}
        self._heard = set()

    def watch(self, root, directories):
        for directory in directories:
            watch = _checked(LIBC.inotify_add_watch(self._descriptor, os.fsencode(root / directory), CHANGES))
            self._directories[watch] = directory

    def heard(self):
        """The paths of all events so far."""
        with contextlib.suppress(BlockingIOError):
            while events := os.read(self._descriptor, 65536):
                while events:
                    watch, _, _, size = HEADER.unpack_from(events)
                    name = os.fsdecode(events[HEADER.size : HEADER.size + size].rstrip(b"\0"))
                    self._heard.add(os.path.join(self._directories.get(watch, ""), name))
                    events = events[HEADER.size + size :]
        return self._heard

    def close(self):
        os.close(self._descriptor)
