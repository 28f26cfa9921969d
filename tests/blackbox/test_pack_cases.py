"""The hardest of tests/cases, taken to a copy of the workspace as a pack."""

import pytest

from support import REPOSITORY, assert_same_tree, snapshot

CASES = REPOSITORY / "tests/cases"
NAMES = [
    "directory-becomes-symlink",
    "flatten-directory",
    "hardlink-existing",
    "odd-names",
    "rename-cycles",
    "rename-into-new-tree",
    "rename-lower-dir",
    "rename-over-directory",
]


@pytest.mark.parametrize("name", NAMES)
def test_an_unpacked_stage_shows_and_applies_the_same_tree(stage, name):
    def call(function, directory):
        script = f'. "$0"/prelude.bash; . "$0/$1.sh"; {function}'
        stage.execute("bash", "-c", script, CASES, name, cwd=directory, env={"LC_ALL": "C"}, code=None)

    def tree(root):
        return snapshot(root, skip=[".git"])

    other = stage.scratch / "other"
    call("setup", stage.workspace)
    stage.repository({})
    stage.execute("cp", "-a", ".", other)
    with stage.mounted() as view:
        call("act", view)
        shown = tree(view)
    stage("pack", "-o", "../case.pack")
    stage("-C", other, "unpack", "--allow-outside-links", "../case.pack")
    stage("-C", other, "apply", "--all")
    assert_same_tree(shown, tree(other))
