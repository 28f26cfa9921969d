"""How long the layer's lock is held for each kind of request, over the rows of the yardstick."""

import collections
import struct

import workloads
from lab import STAGE, Contender, Lab

KINDS, MUTEXES = 64, 61  # as in lock_times.cpp
WORDS = KINDS + MUTEXES + MUTEXES * KINDS * 3
OPCODES = {1: "lookup", 3: "getattr", 4: "setattr", 9: "mkdir", 10: "unlink", 11: "rmdir", 14: "open", 15: "read"}
OPCODES |= {16: "write", 18: "release", 27: "opendir", 29: "releasedir", 35: "create", 44: "readdir"}


def measure(lab: Lab) -> list[list[str]]:
    """The lines of a table."""
    library, sums = lab.program("lock_times", "-shared -fPIC"), lab.root / "lock-times"
    timed = Contender("timed", f'LOCK_TIMES="{sums}" LD_PRELOAD="{library}" {STAGE.mount}', STAGE.unmount)
    totals: dict[int, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for group in workloads.yardstick(lab):
        lab.reset(group.tree())
        sums.write_bytes(bytes(8 * WORDS))
        with lab.mounted(timed) as view:
            for command in group.rows.values():
                lab.shell(command, view)
        words = struct.unpack(f"{WORDS}Q", sums.read_bytes())
        tables = [words[start : start + KINDS * 3] for start in range(KINDS + MUTEXES, WORDS, KINDS * 3)]
        _, layer = max((sum(table[1::3]), table) for table in tables)  # no other is held for as long
        for kind in range(KINDS):
            holds, nanoseconds, long_holds = layer[3 * kind : 3 * kind + 3]
            totals[kind].update(requests=words[kind], holds=holds, nanoseconds=nanoseconds, long_holds=long_holds)
    sums.unlink()

    lines = [["the layer's lock", "requests", "holds a request", "µs a request", "holds over 0.5 ms, left out"]]
    for kind, name in OPCODES.items():
        total = totals[kind]
        if count := total["requests"]:
            holds, held = total["holds"] / count, total["nanoseconds"] / count / 1000
            lines.append([name, f"{count:,}", f"{holds:.1f}", f"{held:.1f}", f"{total['long_holds']:,}"])
    return lines
