"""The directory that the benchmark works in, and the ways to run and time things there."""

import collections
import contextlib
import json
import os
import socket
import statistics
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Contender:
    """Shell commands, which find the workspace in $TREE and the mount point in $VIEW."""

    name: str
    mount: str = ""
    unmount: str = ""


def stage_contender(name: str, flags: str = "", binary: str = "$STAGE") -> Contender:
    return Contender(name, f'"{binary}" -C "$TREE" mount {flags} "$VIEW"', f'"{binary}" -C "$VIEW" unmount')


LAYERS = '-o "lowerdir=$TREE,upperdir=$SCRATCH/upper,workdir=$SCRATCH/work" "$VIEW"'
NATIVE = Contender("native")
OVERLAYFS = Contender("overlayfs", f"mount -t overlay overlay {LAYERS}", 'umount "$VIEW"')
FUSE_OVERLAYFS = Contender("fuse-overlayfs", f"fuse-overlayfs {LAYERS}", 'fusermount3 -u "$VIEW"')
STAGE = stage_contender("stage")
LIGHT = stage_contender("light", "--observe light")
FLOOR = Contender("floor", '"$DIR/floor" "$TREE" "$VIEW"', 'fusermount3 -u "$VIEW"')
LIGHT_FLOOR = Contender("light floor", f"{FLOOR.mount} --no-opens", FLOOR.unmount)


def progress(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


class Lab:
    def __init__(self, root: Path, binary: Path, scale: float, rounds: int) -> None:
        self.root, self.binary, self.scale, self.rounds = root, binary, scale, rounds
        self.scratch = root / "scratch"
        self.view = root / "view"
        self.view.mkdir(parents=True, exist_ok=True)
        os.environ.pop("STAGE_NAME", None)
        os.environ.update(
            DIR=str(root),
            SCRATCH=str(self.scratch),
            VIEW=str(self.view),
            STAGE=str(binary),
            STAGE_HOME=str(self.scratch / "state"),
            XDG_CONFIG_HOME=str(self.scratch / "config"),
            LOADS=f"{sys.executable} -IS {REPOSITORY}/bench/loads.py",
            GIT_CONFIG_GLOBAL="/dev/null",
            LC_ALL="C",
        )

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def shell(self, command: str, cwd: Path | None = None) -> bytes:
        return self.run(["bash", "-ec", command], cwd)

    def run(self, command: list[str], cwd: Path | None = None) -> bytes:
        done = subprocess.run(command, cwd=cwd or self.root, capture_output=True, stdin=subprocess.DEVNULL, check=False)
        if done.returncode:
            sys.exit(f"failed in {cwd or self.root}: {' '.join(command)}\n{done.stderr.decode(errors='replace')}")
        return done.stdout

    def stage(self, *arguments: str) -> bytes:
        return self.run([str(self.binary), "-C", os.environ["TREE"], *arguments])

    def tree(self, name: str, recipe: str) -> Path:
        """A directory that the recipe has filled, in this run or an earlier one."""
        path, stamp = self.root / name, self.root / f"{name}.recipe"
        if not stamp.exists() or stamp.read_text() != recipe:
            progress(f"making {name}")
            self.shell(f"rm -rf {name} {stamp.name} {name}.tidy; mkdir {name}")
            self.shell(recipe, path)
            stamp.write_text(recipe)
        return path

    def program(self, name: str, flags: str) -> Path:
        """Compiles bench/NAME.cpp, unless an earlier run has."""
        source, path = REPOSITORY / f"bench/{name}.cpp", self.root / name
        if not path.exists() or path.stat().st_mtime < source.stat().st_mtime:
            progress(f"compiling {name}")
            self.shell(f'c++ -std=c++20 -O2 -o {name} "{source}" {flags}')
        return path

    def files(self, count: int) -> Path:
        """A tree of one-byte files, a hundred to a directory."""
        return self.tree(f"files-{count}", f"$LOADS holes {count}")

    def reset(self, tree: Path) -> None:
        """No stage, no upper layer, nothing left to write back, and the tree as its recipe left it."""
        os.environ["TREE"] = str(tree)
        if (tidy := tree.with_name(f"{tree.name}.tidy")).exists():
            self.shell(tidy.read_text(), tree)
            tidy.unlink()
        self.shell('rm -rf "$SCRATCH"; mkdir -p "$SCRATCH"/{upper,work}; sync')

    def tidy_later(self, tree: Path, command: str) -> None:
        """Call it before changing a tree. It is kept in a file, for the run after an interrupted one."""
        tree.with_name(f"{tree.name}.tidy").write_text(command)

    @contextlib.contextmanager
    def mounted(self, contender: Contender = STAGE) -> Iterator[Path]:
        self.shell(contender.mount)
        try:
            yield self.view if contender.mount else Path(os.environ["TREE"])
        finally:
            self.shell(contender.unmount)

    def requests(self) -> collections.Counter[str]:
        """By operation, since the stage was made."""
        total: collections.Counter[str] = collections.Counter()
        for operations in json.loads(self.stage("report", "--format", "json"))["paths"].values():
            total.update({name: counters["hits"] for name, counters in operations.items()})
        return total

    @contextlib.contextmanager
    def control_socket(self) -> Iterator[socket.socket]:
        (directory,) = self.scratch.glob("state/*/stages/default")
        with contextlib.chdir(directory), socket.socket(socket.AF_UNIX) as connection:
            connection.connect("control.sock")
            yield connection

    def server(self) -> Path:
        """Its directory under /proc."""
        with self.control_socket() as connection:
            pid, _, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        return Path(f"/proc/{pid}")

    def server_bytes(self, field: str) -> int:
        fields = dict(line.split(":", 1) for line in (self.server() / "status").read_text().splitlines())
        return int(fields[field].split()[0]) * 1024


class Stopwatch:
    """Each `with` adds a lap."""

    def __init__(self) -> None:
        self.laps: list[float] = []

    def __enter__(self) -> None:
        self._start = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.laps.append(time.perf_counter() - self._start)

    @property
    def median(self) -> float:
        return statistics.median(self.laps)
