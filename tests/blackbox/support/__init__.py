"""What the black-box tests share. DEVELOPERS.md has the tour."""

from support.prerequisites import need_program, new_git, require
from support.processes import is_alive, mounts_under, wait_for
from support.stage import BINARY, REPOSITORY, Result, Stage
from support.terminal import Terminal
from support.trees import assert_same_tree, snapshot, write_tree

__all__ = [
    "BINARY",
    "REPOSITORY",
    "Result",
    "Stage",
    "Terminal",
    "assert_same_tree",
    "is_alive",
    "mounts_under",
    "need_program",
    "new_git",
    "require",
    "snapshot",
    "wait_for",
    "write_tree",
]
