"""A missing prerequisite is a named skip; conftest.py makes each skip a failure in CI."""

import shutil

import pytest


def require(condition, what):
    if not condition:
        pytest.skip(f"needs {what}")


def need_program(*names):
    for name in names:
        require(shutil.which(name), f"the program {name}")
