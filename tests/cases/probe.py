"""Runs the Python statements on standard input, and prints the value or the errno of each.

The names of `os` need no prefix, and those below are added. A case calls this as `probe`.
"""

import ast
import builtins
import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import stat
import sys
import time

libc = ctypes.CDLL(None, use_errno=True)
AT_FDCWD, RENAME_EXCHANGE = -100, 2


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def get(path: str) -> bytes:
    with builtins.open(path, "rb") as file:
        return file.read()


def put(path: str, data: bytes = b"", mode: str = "wb") -> None:
    with builtins.open(path, mode) as file:
        file.write(data)


def ls(directory: str | int = ".") -> list[str]:
    return sorted(os.listdir(directory))


def mode(path: str | int) -> str:
    return stat.filemode((os.fstat(path) if isinstance(path, int) else os.lstat(path)).st_mode)


def exchange(one: str, other: str) -> None:
    checked(libc.renameat2(AT_FDCWD, os.fsencode(one), AT_FDCWD, os.fsencode(other), RENAME_EXCHANGE))


def fallocate(fd: int, flags: int, offset: int, length: int) -> None:
    checked(libc.fallocate(fd, flags, ctypes.c_int64(offset), ctypes.c_int64(length)))


def getdents(fd: int, size: int = 4096) -> list[tuple[str, int, int, int]]:
    """The next entries: name, inode, the offset after it, and type."""
    buffer = ctypes.create_string_buffer(size)
    rest, entries = buffer[: checked(libc.getdents64(fd, buffer, size))], []
    while rest:
        inode, offset, length = (int.from_bytes(rest[a:b], sys.byteorder) for a, b in [(0, 8), (8, 16), (16, 18)])
        entries.append((os.fsdecode(rest[19:length].split(b"\0")[0]), inode, offset, rest[18]))
        rest = rest[length:]
    return entries


def forget(fd: int) -> None:
    """Drops the file's cached pages, so that the next read reaches the file system."""
    os.fsync(fd)
    os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)


def tick() -> None:
    """Lets the kernel's coarse clock move on."""
    time.sleep(0.025)


@contextlib.contextmanager
def user(uid: int, gid: int, groups: tuple[int, ...] = ()):
    os.setgroups(groups)
    os.setegid(gid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


def run(statements: list[ast.stmt], names: dict) -> None:
    for statement in statements:
        text = ast.unparse(statement).splitlines()[0]
        try:
            if isinstance(statement, ast.With) and text.startswith("with user("):
                with eval(ast.unparse(statement.items[0]), names):
                    run(statement.body, names)
            elif isinstance(statement, ast.Expr):
                print(text, "->", ascii(eval(ast.unparse(statement), names)))
            else:
                exec(ast.unparse(statement), names)
        except OSError as error:
            print(text, "->", errno.errorcode[error.errno])


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    ours = {name: value for name, value in globals().items() if name != "stat"}
    run(
        ast.parse(sys.stdin.read()).body,
        {**{name: getattr(os, name) for name in os.__all__}, **ours, "fcntl": fcntl, "mmap": mmap},
    )
