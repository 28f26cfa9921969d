"""What the tests of `land` and `apply --rebase` share."""

import signal
from pathlib import Path

import pytest

from .processes import wait_for
from .trees import snapshot

both_kinds = pytest.mark.parametrize("kind", ["live", "pinned"])
NINE_LINES = "".join(f"{line}\n" for line in range(1, 10))


class Agent:
    """Works in a stage: on the user's branch if that is live, else on a branch of the stage's name."""

    def __init__(self, stage, kind, name="fix"):
        self.stage, self.name = stage, name
        stage("-s", name, "run", "--quiet", *(["-b", name] if kind == "pinned" else []), "--", "true")

    def __call__(self, *arguments, **options):
        __tracebackhide__ = True
        return self.stage("-s", self.name, *arguments, **options)

    def sh(self, script, **options):
        __tracebackhide__ = True
        identity = [f"--env=GIT_{role}_{part}" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")]
        return self("run", "--quiet", *identity, "--", "bash", "-eo", "pipefail", "-c", script, **options).out

    def subjects(self):
        return self.sh("git log --format=%s").split()

    def status(self):
        return self.sh("git fsck --no-dangling --no-progress 2>&1; git status -s").splitlines()


def work_tree(stage, times=False):
    return {
        path: entry for path, entry in snapshot(stage.workspace, times=times).items() if path.split("/")[0] != ".git"
    }


def checkout(stage, times=False):
    """All that a land must leave alone."""
    index = stage.git("ls-files", "--stage", "-t")
    return work_tree(stage, times), index, stage.sh("git symbolic-ref -q HEAD || true; git rev-parse HEAD").out


def branches(stage):
    return stage.git("for-each-ref", "--format=%(refname:short)").split()


def add_submodule(stage):
    library = stage.repository({"l": "l\n"}, directory=stage.scratch / "library")
    stage.sh(f"git -c protocol.file.allow=always submodule -q add {library} lib; git commit -qm library")


def interrupted(stage, arguments, meanwhile):
    """Runs a verb, which is stopped between its plan and its moves while `meanwhile` is called. Gives its exit code."""
    process = stage.spawn(*arguments, env={"STAGE_FAULT": "intent-recorded:stop"})
    status = Path(f"/proc/{process.pid}/status")
    wait_for(lambda: "T (stopped)" in status.read_text(), "the verb to stop")
    meanwhile()
    process.send_signal(signal.SIGCONT)
    process.communicate()
    return process.returncode
