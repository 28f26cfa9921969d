"""Hard links and borrowed files across several verbs: short forms of what test_model.py has found."""

import os

import pytest

from support import assert_same_tree


@pytest.mark.parametrize("change", ["echo more >> a", "chmod 600 a"])
def test_discard_brings_back_a_deleted_hard_link_without_what_was_done_to_it(stage, change):
    stage.sh("echo a > a; ln a ../outside")
    with stage.mounted() as view:
        stage.sh(f"{change}; rm a", cwd=view)
        stage("discard")
        assert_same_tree(stage.workspace, view)
        assert os.stat(view / "a").st_nlink == 2


def test_an_edit_of_a_deleted_hard_link_is_gone_once_the_deletion_is_applied(stage):
    stage.sh("echo a > a; ln a ../outside")
    stage.change("echo more >> a; rm a")
    stage("apply")
    stage.sh("ln ../outside a")
    assert (stage.changes(), stage.change("cat a").out) == ({}, "a\n")


def test_a_symlink_that_was_staged_again_outlasts_the_undo_of_its_apply(stage):
    stage.write({"a": "a\n"})
    stage.change("ln -sf target a")
    stage("apply")
    stage.change("ln -P a b")
    stage("undo")
    stage.change("rm b")
    with stage.mounted() as view:
        assert os.readlink(view / "a") == "target"
