"""A pytest plugin for the tests of release 0.1.0: those that corrected.txt lists must fail against today's binary."""

from pathlib import Path

import pytest


def _reasons():
    """{test: reason}. A reason is the comment above a group of tests."""
    reasons, reason = {}, ""
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line.startswith("#"):
            reason = line.lstrip("# ")
        elif line:
            reasons[line] = reason
    return reasons


def pytest_collection_modifyitems(items):
    reasons = _reasons()
    for item in items:
        if reason := reasons.get(f"{item.path.name}::{item.name}"):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
