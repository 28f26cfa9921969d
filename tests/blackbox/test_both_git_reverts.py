"""In a held checkout the user's later commits look uncommitted. What git there does to them is not applied unasked."""

import pytest

from support import assert_same_tree, need_program, snapshot
from support.both_sides import BothSides

HOLD = "echo agent >> a; git add a"
LINES = [str(number) for number in range(1, 10)]
# It edits, adds and deletes, and changes a binary file, a symlink and a mode.
USERS_COMMIT = """sed -i 1cuser lines; mkdir new; echo mine > new/mine; rm b; printf '\\0new' > data; ln -sfn a link
chmod +x kept/c; git add -A -- . ':!a'; git commit -qm user"""
TRACKED = {"lines", "b", "data", "link", "kept/c"}


def held_with_later_commit(stage, kind="plain"):
    both = BothSides(stage, kind)
    both.user("seq 9 > lines; printf '\\0old' > data; ln -s b link; git add -A; git commit -qm second")
    both.agent(HOLD)
    both.user(USERS_COMMIT)
    return both


def reverts(stage):
    changes = stage("status", "--json").json()["changes"]
    return {change["path"] for change in changes if "what you have committed" in change.get("conflict_reason", "")}


@pytest.mark.parametrize(
    ("kind", "command", "paths"),
    [
        ("plain", "git reset -q --hard", TRACKED),
        ("plain", "git clean -qfd", {"new/mine"}),
        ("plain", "git checkout -q -- lines", {"lines"}),
        *((kind, "git stash -qu", TRACKED | {"new/mine"}) for kind in ("plain", "detached", "reftable-sha256")),
    ],
)
def test_what_git_took_out_of_the_users_commit_is_a_conflict(stage, kind, command, paths):
    both = held_with_later_commit(stage, kind)
    both.agent(command)
    assert reverts(stage) == paths
    before = snapshot(stage.workspace)
    assert "would take back what you have committed" in stage("apply", code=3).err
    assert_same_tree(before, stage.workspace)


@pytest.mark.parametrize("side", ["workspace", "markers"])
def test_a_merge_keeps_the_users_commit_and_the_agents_later_edit(stage, side):
    both = held_with_later_commit(stage)
    both.agent("git stash -qu; echo agent >> lines")
    assert "lines" in reverts(stage)
    stage("apply", "--on-conflict", side)
    assert both.user("git status -s") == "M lines"
    assert both.user("cat lines").split() == ["user", *LINES[1:], "agent"]


def test_the_stages_side_can_be_taken(stage):
    both = held_with_later_commit(stage)
    both.agent("git stash -qu")
    stage("apply", "--on-conflict", "stage")
    assert both.user("cat lines b; test ! -e new").split() == [*LINES, "b"]


@pytest.mark.parametrize(
    ("script", "first"),
    [("git stash -qu; git stash pop -q", "user"), (":", "user"), ("sed -i 1cbetter lines", "better")],
    ids=["popped", "kept", "rewritten"],
)
def test_an_edit_on_top_of_the_users_commit_is_no_conflict(stage, script, first):
    both = held_with_later_commit(stage)
    both.agent(f"{script}; echo agent >> lines")
    stage("apply")
    assert both.user("cat lines").split() == [first, *LINES[1:], "agent"]


def test_an_agent_that_has_the_commit_may_take_it_back(stage):
    both = BothSides(stage)
    both.user_commits()
    both.agent(f"{HOLD}; git rm -q mine")
    both.user_commits("more")
    stage("apply")
    assert not (stage.workspace / "mine").exists()


def test_the_checkout_stays_held_until_the_users_files_are_back(stage):
    """Under the user's HEAD, `git commit -a` would revert their commit."""
    both = BothSides(stage, stays_mounted=True)
    both.agent(HOLD)
    both.user("echo user >> b; git commit -qm user b")
    both.expect("cat b", "b\nuser")
    both.agent("git reset -q --hard")
    stage.unmount()
    both.view = stage.mount()
    assert both.agent("git log --format=%s; git status -s") == "first"
    both.agent("echo user >> b")
    both.expect_view_follows_user()


def test_a_workspace_that_is_a_linked_worktree_is_covered_too(stage):
    need_program("bwrap")
    main = stage.scratch / "main"
    stage.sh(f"git init -q -b main {main}; cd {main}; echo a > a; echo b > b; git add a b; git commit -qm first")
    stage.git("-C", main, "worktree", "add", "-q", "-b", "work", stage.workspace)
    stage("run", "-q", "--", "sh", "-c", HOLD)
    stage.sh("echo user >> b; git commit -qam user")
    stage("run", "-q", "--", "git", "reset", "-q", "--hard")
    assert reverts(stage) == {"b"}
    stage("apply", code=3)
