"""The binary under test, in a scratch directory of its own."""

import contextlib
import json
import os
import shlex
import signal
import socket
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.prerequisites import require
from support.processes import is_alive, mounts_under, wait_for
from support.terminal import Terminal
from support.trees import write_tree

REPOSITORY = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("STAGE_BINARY", REPOSITORY / "build/stage")).resolve()


@dataclass
class Result:
    code: int
    stdout: bytes
    stderr: bytes

    @property
    def out(self):
        return os.fsdecode(self.stdout)

    @property
    def err(self):
        return os.fsdecode(self.stderr)

    def json(self):
        return json.loads(self.stdout)


def _words(arguments):
    return [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in arguments]


class Stage:
    """Calling it runs `stage` in the workspace. Each method that runs a program takes the options of `execute`."""

    def __init__(self, scratch):
        self.scratch = scratch
        self.workspace = scratch / "workspace"
        self.state = scratch / "state"
        self.home = scratch / "home"
        self.own_mounts = []
        self.observe = None  # the mode of each .mount that names none
        self._views = {}
        self._processes = []
        self._terminals = []
        for directory in self.workspace, self.home, scratch / "bin":
            directory.mkdir()
        (scratch / "bin/stage").symlink_to(BINARY)

    def environment(self):
        """All that the programs of a test get."""
        sanitizers = f"log_path={self.scratch}/fault.sanitizer:print_stacktrace=1"
        return {
            "PATH": f"{self.scratch}/bin:/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin",
            "HOME": str(self.home),
            "STAGE_HOME": str(self.state),
            "STAGE_CHECK_INVARIANTS": "1",
            "SHELL": "/bin/sh",
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
            **{f"{tool}_OPTIONS": sanitizers for tool in ("ASAN", "UBSAN", "TSAN")},
        }

    def execute(self, *command, code=0, cwd=None, env=None, input=b"", **popen):
        """Fails the test unless it exits with `code` (None for any). In `env`, None removes a variable."""
        __tracebackhide__ = True
        words = _words(command)
        done = subprocess.run(
            words, input=os.fsencode(input), capture_output=True, check=False, **self._place(cwd, env), **popen
        )
        if code is not None and done.returncode != code:
            printed = (done.stdout[-2000:] + done.stderr[-4000:]).decode(errors="replace")
            raise AssertionError(f"{shlex.join(words)}: exit {done.returncode}, not {code}\n{printed}")
        return Result(done.returncode, done.stdout, done.stderr)

    def __call__(self, *arguments, **options):
        __tracebackhide__ = True
        return self.execute(BINARY, *arguments, **options)

    def sh(self, script, **options):
        """Runs bash, which stops at the first failure. `stage` is on its PATH."""
        __tracebackhide__ = True
        return self.execute("bash", "-eo", "pipefail", "-c", script, **options)

    def git(self, *arguments, **options):
        """Returns the output, less its last newline."""
        __tracebackhide__ = True
        return self.execute("git", *arguments, **options).out.removesuffix("\n")

    def spawn(self, *arguments, program=BINARY, cwd=None, env=None, **popen):
        """Starts it in the background, with pipes, and returns the Popen. The test must see it end."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self._processes.append(
            subprocess.Popen(_words([program, *arguments]), **self._place(cwd, env), **pipes | popen)
        )
        return self._processes[-1]

    def terminal(self, *arguments, program=BINARY, cwd=None, env=None, **size):
        self._terminals.append(Terminal(_words([program, *arguments]), **self._place(cwd, env), **size))
        return self._terminals[-1]

    def write(self, files):
        write_tree(self.workspace, files)

    def repository(self, files, directory=None):
        """Makes the workspace, or `directory`, a git repository with the files committed on main."""
        directory = directory or self.workspace
        directory.mkdir(parents=True, exist_ok=True)
        write_tree(directory, files)
        self.sh("git init -q -b main --template=; git add -A; git commit -qm first --allow-empty", cwd=directory)
        return directory

    def mount(self, *flags, name="default", at=None, **options):
        """Returns the view's path. If it is still mounted when the test ends, it is unmounted, which must succeed."""
        __tracebackhide__ = True
        view = at or self.scratch / ("view" if name == "default" else f"view-{name}")
        with contextlib.suppress(FileExistsError):
            os.mkdir(view)
        if self.observe and "--observe" not in flags:
            flags += "--observe", self.observe
        self("-s", name, "mount", *flags, view, **options)
        self._views[view] = name, options
        return view

    def unmount(self, *flags, name="default", **options):
        __tracebackhide__ = True
        result = self("-s", name, "unmount", *flags, **options)
        self._views = {view: how for view, how in self._views.items() if self.is_mounted(view)}
        return result

    @contextlib.contextmanager
    def mounted(self, *flags, name="default", at=None, **options):
        yield self.mount(*flags, name=name, at=at, **options)
        self.unmount(name=name, **options)

    def change(self, script, name="default"):
        """Stages what a bash script does, and leaves the stage unmounted."""
        __tracebackhide__ = True
        with self.mounted(name=name) as view:
            return self.sh(script, cwd=view)

    def changes(self, name="default", **options):
        """{path: kind}, from `status --json`."""
        return {c["path"]: c["kind"] for c in self("-s", name, "status", "--json", **options).json()["changes"]}

    def is_mounted(self, path):
        return any(mount.path == path for mount in mounts_under(path))

    def directory(self, name="default"):
        """Where the stage keeps its journal and socket."""
        (found,) = self.state.glob(f"*/stages/{name}")
        return found

    def connect(self, name="default"):
        """A connection to the control socket, whose path may be too long for an address."""
        directory = os.open(self.directory(name), os.O_PATH)
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            try:
                connection.connect(f"/proc/self/fd/{directory}/control.sock")
            finally:
                os.close(directory)
            on_failure.pop_all()
        return connection

    def server_pid(self, name="default"):
        with self.connect(name) as connection:
            return struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]

    def kill_server(self, name="default", how=signal.SIGKILL):
        """Returns once it is gone."""
        pid = self.server_pid(name)
        os.kill(pid, how)
        wait_for(lambda: not is_alive(pid), "the server to end")

    def tmpfs(self, directory, size="16m"):
        """Mounts a small file system until the test ends. For tests marked `root`."""
        directory.mkdir(parents=True, exist_ok=True)
        done = self.execute("mount", "-t", "tmpfs", "-o", f"size={size},mode=755", "tmpfs", directory, code=None)
        require(done.code == 0, "the right to mount a tmpfs")
        self.own_mounts.append(directory)
        return directory

    def close(self):
        """Returns what went wrong."""
        for terminal in self._terminals:
            terminal.close()
        for process in self._processes:
            for pipe in filter(None, [process.stdin, process.stdout, process.stderr]):
                with contextlib.suppress(BrokenPipeError):
                    pipe.close()
        faults = []
        for view, (name, options) in reversed(self._views.items()):
            if self.is_mounted(view) and (done := self("-s", name, "unmount", **options | {"code": None})).code:
                faults.append(f"{view} did not unmount: {done.err}")
        return faults

    def _place(self, cwd, env):
        merged = {**os.environ, **(env or {})}
        return {"cwd": cwd or self.workspace, "env": {k: str(v) for k, v in merged.items() if v is not None}}
