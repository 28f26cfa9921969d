"""What a small change to a large file costs."""

import time
from collections.abc import Iterator

from figures import Figure, ratio
from lab import STAGE, Lab, Stopwatch

MIB = 1 << 20
HOOK = 'echo {} | "$STAGE" -C "$TREE" hook'
POKE = "printf x | dd of={} bs=1 seek={} conv=notrunc status=none"


def stored_mebibytes(lab: Lab) -> float:
    """A hard link to a workspace file takes no room, and du counts it under the tree."""
    return int(lab.shell('du -sk "$TREE" "$STAGE_HOME" | tail -n 1').split()[0]) / 1024


def wait_for_checksums(lab: Lab, mebibytes: int) -> None:
    """Those of a linked workspace file come in the background: 8 bytes for each 64 KiB."""
    for _ in range(600):
        if all(path.stat().st_size >= mebibytes * 128 for path in lab.scratch.glob("state/*/origins/*/*.sums")):
            return
        time.sleep(0.1)


def growing_log(lab: Lab) -> Iterator[Figure]:
    lab.reset(lab.tree("nothing", "true"))
    hooks = lab.scaled(500)
    with lab.mounted(STAGE) as view:
        lab.shell(f"for _ in $(seq {hooks}); do head -c 10000 /dev/urandom >> log; {HOOK}; done", view)
    stored = stored_mebibytes(lab)
    what = f"the state of a log that grows between {hooks} hooks, against the log"
    yield Figure(what, stored * MIB / (hooks * 10000), 3, f"{stored:.1f} MiB")


def changed_rows(lab: Lab) -> Iterator[Figure]:
    size = lab.scaled(200)
    lab.reset(lab.tree("database", f"head -c {size}M /dev/urandom > db"))
    marks = []
    with lab.mounted(STAGE) as view:
        for row in range(10):
            lab.shell(f"{POKE.format('db', row * size * MIB // 10)}; {HOOK}", view)
            marks.append(stored_mebibytes(lab))
    what = f"MiB for a row of a {size} MiB file of the workspace changed between 10 hooks"
    yield Figure(what, marks[-1], 20, f"{marks[-1] - marks[0]:.1f} MiB after the first")


def changed_byte(lab: Lab) -> Iterator[Figure]:
    """The second change is to a file that the stage has, and has frozen."""
    sizes = {"small": 2, "large": lab.scaled(2048)}
    tree = lab.tree("two-sizes", "; ".join(f"head -c {size}M /dev/zero > {name}" for name, size in sizes.items()))
    watches = {(name, owner): Stopwatch() for name in sizes for owner in ("workspace", "stage")}
    growth = {}
    for _ in range(lab.rounds):
        lab.reset(tree)
        lab.stage("checkpoint")
        for (name, owner), watch in watches.items():
            with lab.mounted(STAGE) as view:
                before = stored_mebibytes(lab)
                with watch:
                    lab.shell(POKE.format(name, MIB), view)
                wait_for_checksums(lab, sizes[name])
                growth[name, owner] = stored_mebibytes(lab) - before
    for owner in "workspace", "stage":
        what = f"one byte changed in a {sizes['large']} MiB file of the {owner}"
        yield Figure(f"MiB for {what}", growth["large", owner], 1)
        yield ratio(f"{what}, against one of 2 MiB", watches["large", owner], watches["small", owner], 3)


def applied_rename(lab: Lab) -> Iterator[Figure]:
    files = lab.scaled(1024)
    tree = lab.tree("gibibyte", f"mkdir old; for n in $(seq {files}); do head -c 1M /dev/urandom > old/$n; done")
    lab.reset(tree)
    lab.tidy_later(tree, "[ ! -d new ] || mv new old")
    lab.stage("run", "--", "mv", "old", "new")
    lab.stage("apply")
    stored = stored_mebibytes(lab)
    lab.reset(tree)
    yield Figure(f"MiB of state after applying the rename of a {files} MiB directory", stored, 5)


FIGURES = {
    "growing-log": growing_log,
    "changed-rows": changed_rows,
    "changed-byte": changed_byte,
    "applied-rename": applied_rename,
}
