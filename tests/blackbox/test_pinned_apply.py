"""A plain `apply` of a pinned stage merges its files into the workspace, from the base."""

import signal

import pytest

from support import assert_same_tree, snapshot
from support.branches import IGNORED, LINES, branch_stage, changed_files, subjects

WORK = "sed -i 1s/1/own/ a; rm b; mv d e; mkdir n; echo n > n/n; ln n/n n/twin; ln -s a link"


def apply(stage, *flags, **options):
    return stage("-s", "fix", "apply", *flags, **options)


def test_files_are_merged_and_the_users_branch_and_index_stay(stage):
    view = branch_stage(stage)
    stage.sh(f"{WORK}; git add -A; git commit -qm own", cwd=view)
    stage.sh("git switch -qc other; sed -i 20s/20/user/ a d/x; git commit -qam user; cp b copy; mv copy b")
    git, before, shown = (
        snapshot(stage.workspace / ".git", skip=()),
        snapshot(stage.workspace),
        snapshot(view, skip=IGNORED, times=True),
    )
    listed = changed_files(stage)
    assert "land" in apply(stage).err
    stage.sh(
        "test \"$(head -1 a) $(tail -1 a) $(tail -1 e/x)\" = 'own user user'; test ! -e b -a ! -e d -a n/n -ef n/twin"
    )
    assert_same_tree(git, snapshot(stage.workspace / ".git", skip=()))
    assert_same_tree(shown, snapshot(view, skip=IGNORED, times=True))
    assert (changed_files(stage), subjects(stage, view)) == ({}, ["own", "first"])
    assert stage.git("status", "--short", cwd=view) == ""
    stage("gc")
    stage("-s", "fix", "undo")
    assert_same_tree(before, stage.workspace)
    assert_same_tree(shown, snapshot(view, skip=IGNORED, times=True))
    assert changed_files(stage).keys() >= listed.keys()
    apply(stage)
    assert (stage.workspace / "e/y").exists()


def test_a_second_apply_merges_from_the_first(stage):
    view = branch_stage(stage)
    for word in "one", "two":
        stage.sh(f"sed -i 1c{word} a", cwd=view)
        apply(stage)
        stage.sh(f"echo after-{word} >> a")
    assert stage.sh("head -1 a; tail -2 a").out.split() == ["two", "after-one", "after-two"]
    assert "after" not in (view / "a").read_text()
    stage.sh("sed -i 1cthree a", cwd=view)
    stage("-s", "fix", "discard")
    assert (view / "a").read_text().startswith("two\n")


@pytest.mark.parametrize("agent", ["sed -i 1s/1/own/ a", "rm a", "echo own > untracked"])
def test_a_clash_with_the_workspace_is_listed_and_stops_the_apply(stage, agent):
    view = branch_stage(stage)
    stage.sh(agent, cwd=view)
    stage.sh("sed -i 1s/1/user/ a; echo user > untracked")
    before = snapshot(stage.workspace)
    assert [change.get("conflict") for change in stage("-s", "fix", "status", "--json").json()["changes"]] == [True]
    apply(stage, code=3)
    assert_same_tree(before, stage.workspace)


def test_the_users_uncommitted_edit_from_before_the_pin_survives(stage):
    stage.repository({"a": LINES, "d/x": "x\n"})
    stage.sh("sed -i 20s/20/dirty/ a; echo u > d/untracked")
    view = branch_stage(stage)
    stage.sh("sed -i 1s/1/own/ a; rm -r d", cwd=view)
    assert "d/untracked" in apply(stage, code=3).err
    apply(stage, "a")
    assert (stage.workspace / "a").read_text().split()[::19] == ["own", "dirty"]
    assert changed_files(stage) == {"d": "deleted", "d/x": "deleted"}


def test_checkpoints_are_applied_one_after_another_and_hunks_in_part(stage):
    view = branch_stage(stage)
    for word in "one", "two":
        stage.sh(f"sed -i 1c{word} a", cwd=view)
        stage("-s", "fix", "checkpoint", word)
    stage.sh("sed -i '1cthree' a; sed -i 20cend a", cwd=view)
    for word in "one", "two":
        apply(stage, "--at", word)
        assert (stage.workspace / "a").read_text().split()[0] == word
    apply(stage, "-p", input="y\nn\n")
    assert (stage.workspace / "a").read_text().split()[::19] == ["three", "20"]
    assert [line for line in stage("-s", "fix", "diff").out.splitlines() if line[0] in "+-"][2:] == ["-20", "+end"]


def test_guards_hold_and_ignored_files_wait(stage):
    view = branch_stage(stage)
    stage.sh("mkdir -p .git/hooks; echo x > .git/hooks/pre-commit; echo x > .envrc; echo o > a.o; echo n > n", cwd=view)
    apply(stage, code=4)
    stage.sh("test -f n -a ! -e .envrc -a ! -e a.o -a ! -e .git/hooks/pre-commit")
    apply(stage, "--all")
    stage.sh("test -f .envrc -a -f a.o -a -f .git/hooks/pre-commit")
    assert stage.changes("fix") == {}
    stage("-s", "fix", "undo")
    assert {".envrc", "a.o", ".git/hooks/pre-commit"} <= stage.changes("fix").keys()


@pytest.mark.parametrize("point", ["prepared", "file-moved", "all-moved", "committed", "settled"])
def test_a_killed_apply_is_whole_or_not_at_all(stage, point):
    view = branch_stage(stage)
    stage.sh(WORK, cwd=view)
    before, shown = snapshot(stage.workspace, skip=IGNORED), snapshot(view, skip=IGNORED)
    apply(stage, env={"STAGE_FAULT": point}, code=-signal.SIGKILL)
    stage("gc")
    is_done = point in ("committed", "settled")
    assert_same_tree(shown if is_done else before, snapshot(stage.workspace, skip=IGNORED))
    assert_same_tree(shown, snapshot(view, skip=IGNORED))
    assert (changed_files(stage) == {}) == is_done


def test_undo_reaches_an_apply_behind_a_sync(stage):
    view = branch_stage(stage)
    stage.sh("echo own >> a", cwd=view)
    apply(stage)
    stage.sh("echo user >> b; git commit -qm user b")
    stage("-s", "fix", "sync")
    for _ in "sync", "apply":
        stage("-s", "fix", "undo")
    assert ((stage.workspace / "a").read_text(), (view / "b").read_text()) == (LINES, LINES)
    assert changed_files(stage) == {"a": "modified"}


def test_naming_git_says_how_commits_arrive(stage):
    stage.sh("echo own >> a; git commit -qam own", cwd=branch_stage(stage))
    assert "apply --rebase" in apply(stage, ".git", code=1).err


@pytest.mark.parametrize(
    ("user", "verb", "is_lost"),
    [
        ("sed -i 20s/20/user/ a", "apply", False),
        ("sed -i 1s/1/user/ a", "apply --on-conflict stage", True),
        ("sed -i 1s/1/user/ a", "apply --on-conflict workspace", True),
        ("sed -i 1s/1/user/ a; git commit -qam user", "sync --on-conflict workspace", True),
    ],
)
def test_rm_refuses_while_the_history_has_the_only_copy_of_a_side(stage, user, verb, is_lost):
    stage.sh("sed -i 1s/1/own/ a", cwd=branch_stage(stage))
    stage.unmount(name="fix")
    stage.sh(f"{user}; stage -s fix {verb}")
    assert stage.changes("fix") == {}
    stage("rm", "fix", code=int(is_lost))


def test_a_file_whose_old_name_is_in_use_again_arrives_with_the_bytes_that_were_shown(stage):
    stage.sh("mv d/x d/backup; cp d/backup d/x", cwd=branch_stage(stage))
    stage.sh("echo user >> d/x")
    apply(stage)
    assert [(stage.workspace / name).read_text() for name in ("d/backup", "d/x")] == [LINES, LINES + "user\n"]
