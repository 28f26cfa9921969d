"""A missing prerequisite is a named skip; conftest.py makes each skip a failure in CI."""

import functools
import os
import shutil
import subprocess
import tempfile

import pytest

# Read now, since a test's os.environ holds nothing of the caller's.
NEW_GIT_DIRECTORY = os.environ.get("STAGE_NEW_GIT")


def require(condition, what):
    if not condition:
        pytest.skip(f"needs {what}")


def need_program(*names):
    for name in names:
        require(shutil.which(name), f"the program {name}")


@functools.cache
def _knows_reftable(git):
    with tempfile.TemporaryDirectory() as directory:
        command = [git, "init", "--ref-format=reftable", "--template=", directory]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0


def new_git():
    """Puts a git that knows reftable first on the PATH of this test, which must have the `stage` fixture."""
    git = NEW_GIT_DIRECTORY and shutil.which("git", path=NEW_GIT_DIRECTORY)
    if git and _knows_reftable(git):
        os.environ["PATH"] = f"{NEW_GIT_DIRECTORY}:{os.environ['PATH']}"
    else:
        require(_knows_reftable(shutil.which("git")), "git 2.45 or later: run ./dev new-git, or set STAGE_NEW_GIT")
