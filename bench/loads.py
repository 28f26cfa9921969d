"""The workloads that no standard tool provides: loads.py NAME COUNT, in the current directory."""

import os
import random
import sqlite3
import sys
import zlib
from collections.abc import Iterator

BLOCK = 4096


def paths(count: int) -> Iterator[str]:
    for number in range(count):
        directory = f"{number // 10_000}/{number // 100 % 100}"
        if number % 100 == 0:
            os.makedirs(directory, exist_ok=True)
        yield f"{directory}/file-{number}.c"


def holes(count: int) -> None:
    """One byte each, which takes no block on the disk."""
    for path in paths(count):
        with open(path, "wb") as file:
            file.truncate(1)


def sources(count: int) -> None:
    for path in paths(count):
        with open(path, "w") as file:
            file.write(f"// {path}\n" + "int value;\n" * 40)


def append(count: int) -> None:
    for path in paths(count):
        with open(path, "a") as file:
            file.write("int more;\n")


def flat(count: int) -> None:
    for number in range(count):
        os.close(os.open(f"entry-{number}", os.O_CREAT | os.O_WRONLY, 0o644))


def random_offsets(fd: int, count: int) -> Iterator[int]:
    blocks = range(os.fstat(fd).st_size // BLOCK)
    return (block * BLOCK for block in random.Random(0).choices(blocks, k=count))


def random_read(count: int) -> None:
    fd, checksum = os.open("data", os.O_RDONLY), 0
    for offset in random_offsets(fd, count):
        checksum = zlib.crc32(os.pread(fd, BLOCK, offset)[:16], checksum)
    print(checksum)


def random_write(count: int) -> None:
    fd, block = os.open("data", os.O_RDWR), bytes(BLOCK)
    for offset in random_offsets(fd, count):
        os.pwrite(fd, block, offset)


def commits(count: int) -> None:
    database = sqlite3.connect("out.db", isolation_level=None)
    database.executescript("pragma journal_mode = wal; pragma synchronous = full; create table t (n, text)")
    for number in range(count):
        database.execute("insert into t values (?, ?)", (number, "x" * 100))
    print(database.execute("select sum(n) from t").fetchone())
    database.close()


if __name__ == "__main__":
    loads = {load.__name__: load for load in (holes, sources, append, flat, random_read, random_write, commits)}
    loads[sys.argv[1]](int(sys.argv[2]))
