"""Runs each recipe of docs/recipes.md as it is written."""

import re

import pytest

from support import REPOSITORY, assert_same_tree, snapshot

SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", (REPOSITORY / "docs/recipes.md").read_text(), re.M | re.S))
STAND_INS = {
    "claude": "sed -i '1s/.*/by claude/' notes",
    "codex": "sed -i '$s/.*/by codex/' notes",
    **dict.fromkeys(["gemini", "copilot", "qwen", "opencode", "cline"], "true"),
    "code": "sed -i '1s/.*/by the editor/' \"$2/notes\"",
}
# The first and last lines of the file afterwards, and part of the output.
OUTCOMES = {
    "An agent in a terminal": ("by claude", "last", "+by claude"),
    "An agent without a terminal": ("first", "last", "codex exec resume --last"),
    "An editor on a mounted view": ("by the editor", "last", "+by the editor"),
    "Two agents at once": ("by claude", "by codex", "parser"),
    "A CI job or container": ("first", "last", "/dev/fuse"),
    "A Python harness": ("first", "last", r"(0, {'out/sum.txt': b'6\n'})"),
}


@pytest.mark.parametrize("title", SECTIONS)
def test_the_recipe_works_as_written(stage, title):
    first, last, printed = OUTCOMES[title]
    stage.repository({"notes": "first\n2\n3\n4\n5\nlast\n", "tests/check": ""})
    for name, script in STAND_INS.items():
        (stage.scratch / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (stage.scratch / "bin" / name).chmod(0o755)
    others = snapshot(stage.workspace, skip=["notes"])

    ((language, code),) = re.findall(r"^```(sh|python)\n(.*?)^```", SECTIONS[title], re.M | re.S)
    interpreter = ["sh", "-ec"] if language == "sh" else ["python3", "-c"]
    assert printed in stage.execute(*interpreter, code, env={"TMPDIR": stage.scratch}).out
    assert (stage.workspace / "notes").read_text() == f"{first}\n2\n3\n4\n5\n{last}\n"
    assert_same_tree(others, snapshot(stage.workspace, skip=["notes"]))
