"""The measurements that have a target. Each function of FIGURES is selected by its name."""

import json
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import workloads
from lab import FLOOR, FUSE_OVERLAYFS, LIGHT, OVERLAYFS, REPOSITORY, STAGE, Contender, Lab, Stopwatch, stage_contender
from rows import Row, compare, geometric_mean

READ_ALL = "grep -rc x . | wc -l"
# Starting a process is noisy, so short commands are repeated this often in each round.
REPEATS = 10


@dataclass
class Figure:
    what: str
    value: float
    target: float
    detail: str = ""
    higher_is_better: bool = False

    @property
    def is_met(self) -> bool:
        return self.value >= self.target if self.higher_is_better else self.value <= self.target


def ratio(what: str, watch: Stopwatch, base: Stopwatch, target: float) -> Figure:
    detail = f"{watch.median * 1000:,.1f} ms against {base.median * 1000:,.1f} ms"
    return Figure(what, watch.median / base.median, target, detail)


def of_rows(rows: dict[str, Row], yardstick: list[str]) -> Iterator[Figure]:
    if set(yardstick) <= rows.keys():
        mean = geometric_mean([rows[name] for name in yardstick], FUSE_OVERLAYFS.name, STAGE.name)
        yield Figure("speed against fuse-overlayfs, geometric mean", mean, 2.6, higher_is_better=True)
        least, name = min((rows[name].ratio(FUSE_OVERLAYFS.name, STAGE.name), name) for name in yardstick)
        yield Figure("speed against fuse-overlayfs, worst row", least, 1.0, name, higher_is_better=True)
    if "remove" in rows and OVERLAYFS.name in rows["remove"].seconds:
        yield Figure("remove, against kernel overlayfs", rows["remove"].ratio(STAGE.name, OVERLAYFS.name), 1.0)
    if "build" in rows:
        yield Figure("the Linux build, against native", rows["build"].ratio(STAGE.name), 1.15)
        yield Figure("the Linux build, light, against native", rows["build"].ratio(LIGHT.name), 1.05)
    for name in "walk", "status", "grep":
        if name in rows:
            yield Figure(f"{name}, against the floor", rows[name].ratio(STAGE.name, FLOOR.name), 1.25)
    slow = {name: row for name, row in rows.items() if name != "build" and row.ratio(FUSE_OVERLAYFS.name) > 2}
    if slow:
        least, name = min((row.ratio(FUSE_OVERLAYFS.name, STAGE.name), name) for name, row in slow.items())
        what = "speed against fuse-overlayfs, worst row on which that takes twice native"
        yield Figure(what, least, 1.3, name, higher_is_better=True)
    reading = yardstick[: yardstick.index("headers") + 1]
    if all(name in rows and OVERLAYFS.name in rows[name].seconds for name in reading):
        mean = geometric_mean([rows[name] for name in reading], LIGHT.name, OVERLAYFS.name)
        yield Figure("light, from walk to headers, against kernel overlayfs", mean, 1.4)


def chatty_rows(lab: Lab, contenders: list[Contender], rounds: int) -> list[Row]:
    """Those with the most requests for their time, where a cost for each request shows most."""
    groups = [group for group in workloads.yardstick(lab) if group.rows.keys() & {"walk", "grep", "untar"}]
    return [row for group in groups for row in compare(lab, group, contenders, rounds).values()]


def observation(lab: Lab) -> Iterator[Figure]:
    lab.run(["ninja", "-C", str(REPOSITORY / "build-unobserved"), "stage"])
    shapes = ["**/secret-{}", "*.ext{}", "/vendor/package-{}/**", "docs-{}/*.md", "gen{}_[a-z]*.c"]
    patterns = [shapes[n % len(shapes)].format(n) for n in range(10_000 - 100)]  # the defaults count towards the limit
    policy = {name: patterns[at::3] for at, name in enumerate(["deny", "warn", "readonly"])}
    (lab.root / "rules.json").write_text(json.dumps(policy))
    bare = stage_contender("unobserved", binary=str(REPOSITORY / "build-unobserved/stage"))
    ruled = stage_contender("rules", '--policy "$DIR/rules.json"')
    usual = stage_contender("usual")
    rows = chatty_rows(lab, [usual, bare, ruled], lab.rounds + 2)
    yield Figure("counting and policy, against a build without", geometric_mean(rows, usual.name, bare.name), 1.03)
    yield Figure("9,900 more rules, against the defaults", geometric_mean(rows, ruled.name, usual.name), 1.05)


def status_scale(lab: Lab) -> Iterator[Figure]:
    small, large = Stopwatch(), Stopwatch()
    for count, watch in (1000, small), (lab.scaled(1_000_000), large):
        lab.reset(lab.files(count))
        with lab.mounted() as view:
            lab.shell("$LOADS append 10", view)
        for _ in range(REPEATS * lab.rounds):
            with watch:
                lab.stage("status")
    yield ratio("status with 10 changes, in 1,000,000 files against 1,000", large, small, 1.5)


def mount_time(lab: Lab) -> Iterator[Figure]:
    count = lab.scaled(100_000)
    tree = lab.files(count)
    lab.reset(tree)
    with lab.mounted() as view:
        lab.shell(f"$LOADS append {count}", view)
    mount, find = Stopwatch(), Stopwatch()
    for _ in range(lab.rounds + 2):
        with mount:
            lab.stage("mount", str(lab.view))
        lab.stage("unmount")
        with find:
            lab.shell(workloads.WALK, tree)
    yield ratio("mounting 100,000 changes, against a native find with sizes", mount, find, 1.0)


def memory(lab: Lab) -> Iterator[Figure]:
    count = lab.scaled(1_000_000)
    lab.reset(lab.files(count))
    with lab.mounted() as view:
        before = lab.server_bytes("VmRSS")
        lab.shell(READ_ALL, view)
        time.sleep(2)  # for the counters to be saved
        after = lab.server_bytes("VmRSS")
    detail = f"from {before >> 20} MiB to {after >> 20} MiB"
    yield Figure(f"server bytes for each of {count:,} files read", (after - before) / count, 450, detail)


def idle(lab: Lab) -> Iterator[Figure]:
    def nanoseconds() -> int:
        return sum(int(task.read_text().split()[0]) for task in server.glob("task/*/schedstat"))

    lab.reset(lab.files(1000))
    with lab.mounted() as view:
        server = lab.server()
        lab.shell(f"{READ_ALL}; $LOADS append 10; sleep 3", view)
        before = nanoseconds()
        time.sleep(5)
        used = max(0, nanoseconds() - before)
    yield Figure("an idle mount, in percent of a core", used / 5e7, 0.01, f"{used / 1e3:.0f} us in 5 s")


def tenfold(lab: Lab) -> Iterator[Figure]:
    def measure(command: str, count: int, rounds: int) -> tuple[Stopwatch, int]:
        watch = Stopwatch()
        for _ in range(rounds):
            lab.reset(lab.files(count))
            with lab.mounted() as view:
                with watch:
                    lab.shell(command.replace("COUNT", str(count)), view)
                peak = lab.server_bytes("VmHWM")
        return watch, peak

    for name, command in {
        "walk": workloads.WALK,
        "read": READ_ALL,
        "edit": "$LOADS append COUNT",
        "create": "mkdir out; cd out; $LOADS sources COUNT",
        "create in one directory": "$LOADS flat COUNT",
        "remove": "rm -r ./*",
    }.items():
        small, small_peak = measure(command, lab.scaled(10_000), lab.rounds)
        large, large_peak = measure(command, lab.scaled(100_000), 1)
        yield ratio(f"{name}: time at ten times the size", large, small, 12)
        detail = f"{large_peak >> 20} MiB against {small_peak >> 20} MiB"
        yield Figure(f"{name}: memory at ten times the size", large_peak / small_peak, 12, detail)


def run_true(lab: Lab) -> Iterator[Figure]:
    sandbox = 'bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --bind "$VIEW" "$TREE" true'
    for count in 1000, lab.scaled(100_000):
        lab.reset(lab.files(count))
        ours, theirs = Stopwatch(), Stopwatch()
        for _ in range(REPEATS * lab.rounds):
            with ours:
                lab.shell('cd "$TREE"; "$STAGE" run -- true; :')  # The last word keeps bash from an exec.
            with theirs:
                lab.shell(f"{FUSE_OVERLAYFS.mount}; {sandbox}; {FUSE_OVERLAYFS.unmount}; :")
        yield ratio(f"run -- true in {count:,} files, against fuse-overlayfs and bwrap", ours, theirs, 1.5)


def call(connection: socket.socket, *fields: bytes) -> None:
    """A request as in fusefs/protocol.h, with fields of less than 128 bytes."""
    body = b"".join(bytes([len(field)]) + field for field in fields)
    connection.sendall(struct.pack("I", len(body)) + body)
    (size,) = struct.unpack("I", connection.recv(4, socket.MSG_WAITALL))
    if not (answer := connection.recv(size, socket.MSG_WAITALL)).startswith(b"\x02ok"):
        sys.exit(f"the server answered {answer!r}")


def sources(lab: Lab, count: int) -> Path:
    return lab.tree(f"sources-{count}", f"$LOADS sources {count}")


def checkpoint(lab: Lab) -> Iterator[Figure]:
    count = lab.scaled(10_000)
    tree = sources(lab, count)
    mark, fork, copy = Stopwatch(), Stopwatch(), Stopwatch()
    for _ in range(lab.rounds):
        lab.reset(tree)
        with lab.mounted() as view:
            lab.shell(f"$LOADS append {count}", view)
            with lab.control_socket() as connection, mark:
                call(connection, b"mark", b"0", b"timed")
            with fork:
                lab.stage("fork", "timed")
        with copy:
            lab.run(["cp", "-a", str(tree), str(lab.scratch / "copy")])
    yield Figure("ms in the server for a checkpoint of 10,000 changes", mark.median * 1000, 10)
    yield ratio("a fork of 10,000 changes, against cp -a", fork, copy, 0.1)


def many_checkpoints(lab: Lab) -> Iterator[Figure]:
    count, steps = lab.scaled(10_000), lab.scaled(1000)
    lab.reset(sources(lab, count))
    watches = {"one": Stopwatch(), "many": Stopwatch()}
    for name in watches:
        with lab.mounted(stage_contender(name, f"-s {name}")) as view:
            files = sorted(view.glob("*/*/*"))
            for step in range(steps):
                for path in files[step::steps]:
                    path.write_text("changed\n" * 50)
                if name == "many" or step == steps - 1:
                    lab.stage("-s", name, "checkpoint")
    for _ in range(lab.rounds + 2):
        for name, watch in watches.items():
            with lab.mounted(stage_contender(name, f"-s {name}")) as view, watch:
                lab.shell(f"{workloads.WALK}; {READ_ALL}", view)
    yield ratio("walking and reading after 1,000 checkpoints, against one", watches["many"], watches["one"], 1.1)


def many_forks(lab: Lab) -> Iterator[Figure]:
    names = [f"fork-{n}" for n in range(32)]
    tree = sources(lab, 1000)
    lab.reset(tree)
    with lab.mounted() as view:
        lab.shell("$LOADS append 1000", view)
    for name in names:
        lab.stage("fork", name)
    # Each waits for its input to end, which is after all of them have answered.
    script = 'echo "$0" >> 0/0/file-0.c; grep -rh fork- .; cat'
    watch = Stopwatch()
    with watch:
        commands = [[str(lab.binary), "-s", name, "run", "--quiet", "--", "sh", "-c", script, name] for name in names]
        runs = [subprocess.Popen(words, cwd=tree, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for words in commands]
        first_lines = [run.stdout.readline() if run.stdout else b"" for run in runs]
        outputs = [line + run.communicate()[0] for line, run in zip(first_lines, runs, strict=True)]
    apart = sum(output == f"{name}\n".encode() for output, name in zip(outputs, names, strict=True))
    yield Figure("forks running at once, each with its own files", apart, 32, f"{watch.median:.1f} s", True)


def apply(lab: Lab) -> Iterator[Figure]:
    def prepare(count: int) -> Path:
        tree = sources(lab, count)
        lab.reset(tree)
        lab.tidy_later(tree, f"$LOADS sources {count}")
        with lab.mounted() as view:
            lab.shell(f"$LOADS append {count}", view)
        return tree

    def time_apply(count: int, watch: Stopwatch) -> None:
        prepare(count)
        lab.shell("sync")
        with watch:
            lab.stage("apply")

    small, large, git = Stopwatch(), Stopwatch(), Stopwatch()
    for _ in range(lab.rounds):
        time_apply(lab.scaled(10_000), small)
        tree = prepare(lab.scaled(10_000))
        lab.shell('"$STAGE" diff > "$SCRATCH/patch"; sync', tree)
        with git:
            lab.shell('GIT_CEILING_DIRECTORIES=$DIR git apply "$SCRATCH/patch"; sync -f .', tree)
    time_apply(lab.scaled(100_000), large)
    yield ratio("applying 10,000 files, against git apply and sync -f", small, git, 1.0)
    yield ratio("applying 100,000 files, against 10,000", large, small, 12)


FIGURES: dict[str, Callable[[Lab], Iterator[Figure]]] = {
    function.__name__.replace("_", "-"): function
    for function in (
        observation,
        status_scale,
        mount_time,
        memory,
        idle,
        tenfold,
        run_true,
        checkpoint,
        many_checkpoints,
        many_forks,
        apply,
    )
}
