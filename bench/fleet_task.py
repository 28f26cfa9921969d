"""What one task of a fleet costs in time, memory and bytes, on top of its own work. It prints a Markdown table.

    python3 bench/fleet_task.py [BINARY]

The task is that of packaging/fleet/job.yaml, on a clone of this repository: it reads every file, edits ten and commits.
"""

import http.server
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
ROUNDS = 7
TASK = """git ls-files -z | xargs -0 cat > /dev/null
for file in $(git ls-files '*.cpp' | head -10); do echo '// edited' >> "$file"; done
git -c user.name=agent -c user.email=agent@stage.invalid commit -qam edit"""


class Collector(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    received = 0

    def do_POST(self) -> None:
        Collector.received += len(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


class Lab:
    def __init__(self, binary: Path, scratch: Path) -> None:
        self.binary = binary
        self.place = scratch / "task"
        self.project = self.place / "project"
        self.state = self.place / "state"
        self.pack = self.place / "task.pack"
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(self.place / "home"), "STAGE_HOME": str(self.state)}

    def reset(self) -> None:
        shutil.rmtree(self.place, ignore_errors=True)
        (self.place / "home").mkdir(parents=True)
        subprocess.run(["git", "clone", "-q", "--depth=1", REPOSITORY.as_uri(), self.project], check=True)

    def run_command(self, flags: list[str], script: str = TASK) -> list[str]:
        return [str(self.binary), "run", "-q", "-b", "task", *flags, "--", "sh", "-ec", script]

    def pack_command(self) -> list[str]:
        return [str(self.binary), "-s", "task", "pack", "-o", str(self.pack)]

    def milliseconds(self, command: list[str]) -> float:
        start = time.perf_counter()
        subprocess.run(command, cwd=self.project, env=self.variables, check=True, capture_output=True)
        return (time.perf_counter() - start) * 1000

    def memory_of_run(self, flags: list[str]) -> int:
        """The proportional set size of stage's own processes, once the task's work is done."""
        self.reset()
        command = self.run_command(flags, f"{TASK}\nsleep 2; echo done; read -r line")
        with subprocess.Popen(
            command, cwd=self.project, env=self.variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as run:
            assert run.stdout is not None
            run.stdout.readline()
            total = sum(memory_of(pid) for pid in self.processes_of(run.pid))
            run.communicate(b"\n")
        return total

    def processes_of(self, run: int) -> set[int]:
        """The run, the server that has its command line, bubblewrap and the keeper."""
        table = subprocess.check_output(["ps", "-eo", "pid=,ppid=,comm="], text=True)
        rows = [line.split(maxsplit=2) for line in table.splitlines()]
        parents = {int(pid): int(parent) for pid, parent, name in rows if name in (self.binary.name, "stage", "bwrap")}
        found = {pid for pid in parents if f"STAGE_HOME={self.state}".encode() in environment_of(pid)} | {run}
        while more := {pid for pid, parent in parents.items() if parent in found} - found:
            found |= more
        return found

    def peak_of_pack(self) -> int:
        command = ["/usr/bin/time", "-f", "%M", *self.pack_command()]
        done = subprocess.run(command, cwd=self.project, env=self.variables, check=True, capture_output=True)
        return int(done.stderr.split()[-1]) * 1024


def environment_of(pid: int) -> list[bytes]:
    try:
        return Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    except OSError:
        return []


def memory_of(pid: int) -> int:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))


def size_text(size: float) -> str:
    return f"{size / 2**20:.1f} MiB" if size >= 2**20 else f"{size / 2**10:.0f} KiB"


def measure(lab: Lab, url: str) -> None:
    levels: dict[str, list[str]] = {"`stage run -b`": [], "with `--isolation landlock`": ["--isolation", "landlock"]}
    levels["with `--otlp`"] = ["--otlp", url]
    times: dict[str, list[float]] = {name: [] for name in ("alone", "pack", *levels)}
    for _ in range(ROUNDS):
        lab.reset()
        times["alone"].append(lab.milliseconds(["sh", "-ec", TASK]))
        for name, flags in levels.items():
            lab.reset()
            times[name].append(lab.milliseconds(lab.run_command(flags)))
        times["pack"].append(lab.milliseconds(lab.pack_command()))
    median = {name: f"{statistics.median(values):.0f} ms" for name, values in times.items()}
    files = len(subprocess.check_output(["git", "ls-files"], cwd=lab.project).splitlines())
    state = int(subprocess.check_output(["du", "-sB1", lab.state]).split()[0])
    sizes = [f"{size_text(state)} of state", "", f"{size_text(Collector.received / ROUNDS)} sent"]
    packing = f"{median['pack']} | {size_text(lab.peak_of_pack())} at its peak | {size_text(lab.pack.stat().st_size)}"

    print("| | time | memory | bytes |\n|---|---|---|---|")
    print(f"| the task without stage, on {files:,} files | {median['alone']} | | |")
    for (name, flags), size in zip(levels.items(), sizes, strict=True):
        print(f"| {name} | {median[name]} | {size_text(lab.memory_of_run(flags))} | {size} |")
    print(f"| `stage pack` | {packing} |")


def main() -> None:
    binary = Path(sys.argv[1] if len(sys.argv) > 1 else REPOSITORY / "build/stage").resolve()
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Collector)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="stage-task-", dir="/var/tmp") as scratch:
        measure(Lab(binary, Path(scratch)), f"http://127.0.0.1:{server.server_port}")


if __name__ == "__main__":
    main()
