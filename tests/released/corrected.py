"""A pytest plugin with which the black-box tests of release 0.1.0 run against today's binary: see `./dev released`.

The tests that corrected.txt lists must fail, and all others must pass. Over a hundred of them compare the times of
applied files, which are now new on purpose. So each `apply` and `undo` gets --keep-times, and they check the rest.
"""

import importlib
from pathlib import Path

import pytest


def _reasons():
    """{test: reason}. The reason is the comment above a group of tests. A name without [...] means all its cases."""
    reasons, reason = {}, ""
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line.startswith("#"):
            reason = line.lstrip("# ")
        elif line:
            reasons[line] = reason
    return reasons


def _with_old_times(words):
    program = next((at for at, word in enumerate(words) if Path(word).name == "stage"), len(words))
    verb = next((at for at in range(program, len(words)) if words[at] in ("apply", "undo")), None)
    is_verb = verb is not None and (verb == program + 1 or words[verb - 2] in ("-s", "-C"))
    return [*words[: verb + 1], "--keep-times", *words[verb + 1 :]] if is_verb else words


def pytest_collection_modifyitems(items):
    fixture = importlib.import_module("support.stage")
    words_of = fixture._words
    fixture._words = lambda command: _with_old_times(words_of(command))
    reasons = _reasons()
    for item in items:
        names = (f"{item.path.name}::{name}" for name in (item.name, item.originalname))
        if reason := next(filter(None, map(reasons.get, names)), None):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
