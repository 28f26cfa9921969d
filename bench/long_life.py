"""What a stage costs once it is old or holds much that is ignored, against a new and empty one.

If STAGE_BENCH_RELEASED names the binary of release 0.1.0, `stall` is measured beside that.
"""

import contextlib
import functools
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import REPEATS, Figure, ratio
from lab import Lab, Stopwatch, stage_contender

PROJECT = """git init -q; echo node_modules > .gitignore; $LOADS sources 200
git add .; git -c user.name=a -c user.email=a@a commit -qm a"""
EDITED = "0/0/file-0.c"


def project(lab: Lab) -> Path:
    tree = lab.tree("long-life", PROJECT)
    lab.reset(tree)
    lab.tidy_later(tree, "git checkout -q .; git clean -qfdx")
    return tree


def change(lab: Lab, name: str, script: str) -> None:
    with lab.mounted(stage_contender(name, f"-s {name}")) as view:
        lab.shell(script, view)


def time_in_turns(lab: Lab, names: list[str], verb: str, before: Callable[[str], object]) -> list[Stopwatch]:
    """The first round fills the caches, and does not count."""
    watches = [Stopwatch() for _ in names]
    for _ in range(REPEATS * lab.rounds + 1):
        for name, watch in zip(names, watches, strict=True):
            before(name)
            with watch:
                if verb == "hook":
                    lab.shell(f'exec "$STAGE" -C "$TREE" -s {name} hook <<< {{}}')
                else:
                    lab.stage("-s", name, *verb.split())
    for watch in watches:
        del watch.laps[0]
    return watches


def time_mounted(lab: Lab, name: str, verb: str) -> Stopwatch:
    """After one small edit each time."""
    with lab.mounted(stage_contender(name, f"-s {name}")) as view:
        return time_in_turns(lab, [name], verb, lambda _: (view / EDITED).write_text(f"{time.time()}\n"))[0]


def catalogue_bytes(lab: Lab, name: str) -> int:
    (path,) = lab.scratch.glob(f"state/*/stages/{name}/catalogue.db")
    with contextlib.closing(sqlite3.connect(path)) as catalogue:
        return int(
            catalogue.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
        )


def large_stage(lab: Lab) -> Iterator[Figure]:
    verbs = ["hook", "status", "list", "log"]
    for what, script in {
        "200,000 ignored files": f"mkdir node_modules; cd node_modules; $LOADS sources {lab.scaled(200_000)}",
        "2 GiB staged": f"head -c {lab.scaled(2048)}M /dev/urandom > data",
    }.items():
        project(lab)
        change(lab, "empty", "true")
        empty = [time_mounted(lab, "empty", verb) for verb in verbs]  # before `list` has another stage to count
        lab.stage("rm", "--force", "empty")
        change(lab, "large", script)
        for verb, base in zip(verbs, empty, strict=True):
            yield ratio(f"{verb} with {what}, against an empty stage", time_mounted(lab, "large", verb), base, 5)
        change(lab, "empty", "true")
        before = catalogue_bytes(lab, "large")
        large, base = time_in_turns(lab, ["large", "empty"], "run -- true", lambda _: None)
        yield ratio(f"run -- true with {what}, against an empty stage", large, base, 3)
        growth = (catalogue_bytes(lab, "large") - before) / (len(large.laps) + 1)
        yield Figure(f"KiB more catalogue for each run with {what}", growth / 1024, 64)


def old_stage(lab: Lab) -> Iterator[Figure]:
    verbs = ["status", "diff", "list", "log", "report", "checkpoint", "run -- true"]
    edit = ("sh", "-c", f"cat 0/*/* >/dev/null; date +%N >> {EDITED}")
    for what, count, applies in ("200 applies", 200, True), ("500 runs", 500, False):
        project(lab)
        timed: list[list[Stopwatch]] = []
        for name, age in ("new", 0), ("old", lab.scaled(count)):
            for _ in range(age):
                lab.stage("-s", name, "run", "--", *edit)
                if applies:
                    lab.stage("-s", name, "apply")
            lab.stage("-s", name, "run", "--", *edit)
            first_report = Stopwatch()
            with first_report:
                lab.stage("-s", name, "report")
            watches = [time_in_turns(lab, [name], verb, lambda _: None)[0] for verb in verbs]
            watches += time_in_turns(lab, [name], "apply", lambda name: lab.stage("-s", name, "run", "--", *edit))
            timed.append([first_report, *watches])
            lab.stage("rm", "--force", name)
        for verb, new, old in zip(["the first report", *verbs, "apply"], *timed, strict=True):
            yield ratio(f"{verb} after {what}, against a new stage", old, new, 1.5)


def longest_stall(probe: Path, work: Callable[[], object]) -> float:
    """The longest that one look for a missing name takes in the view, while the work goes on."""
    longest, done = 0.0, threading.Event()

    def look() -> None:
        nonlocal longest
        while not done.wait(0.001):
            start = time.perf_counter()
            (probe / f"missing-{start}").exists()
            longest = max(longest, time.perf_counter() - start)

    thread = threading.Thread(target=look)
    thread.start()
    try:
        work()
    finally:
        done.set()
        thread.join()
    return longest


def stall(lab: Lab) -> Iterator[Figure]:
    count = lab.scaled(100_000)
    tree = lab.tree(f"movable-{count}", f"mkdir here; cd here; $LOADS holes {count}")

    def measure(binary: str, verb: str) -> float:
        lab.reset(tree)
        lab.tidy_later(tree, "test -d here || mv there here")
        with lab.mounted(stage_contender("stage", binary=binary)) as view:
            (view / "here").rename(view / "there")
            return longest_stall(view, functools.partial(lab.run, [binary, "-C", str(tree), verb])) * 1000

    for verb in "checkpoint", "apply":
        what = f"the view's longest stall in {verb}, after moving 100,000 files"
        now = measure(str(lab.binary), verb)
        if released := os.environ.get("STAGE_BENCH_RELEASED"):
            before = measure(released, verb)
            yield Figure(f"{what}, against release 0.1.0", now / before, 0.1, f"{now:,.0f} ms against {before:,.0f} ms")
        else:
            yield Figure(f"{what}, in ms", now, 170)


def depth(lab: Lab) -> Iterator[Figure]:
    def measure(levels: int) -> dict[str, Stopwatch]:
        watches = {name: Stopwatch() for name in ["mkdir -p", "status", "diff", "hook", "log", "apply", "undo"]}
        path = "d/" * levels
        for _ in range(lab.rounds):
            project(lab)
            with lab.mounted() as view:
                for name, watch in watches.items():
                    script = f"mkdir -p {path}; echo x > {path}f" if name == "mkdir -p" else f'"$STAGE" {name} <<< {{}}'
                    with watch:
                        lab.shell(script, view)
        return watches

    shallow, deep = measure(lab.scaled(100)), measure(lab.scaled(1000))
    for name, watch in deep.items():
        yield ratio(f"{name}: time at ten times the depth", watch, shallow[name], 15)


FIGURES: dict[str, Callable[[Lab], Iterator[Figure]]] = {
    function.__name__.replace("_", "-"): function for function in (large_stage, old_stage, stall, depth)
}
