"""The user and the agent go on using git while commits are on their way."""

import pytest

from support.landing import Agent, both_kinds, interrupted
from support.repositories import assert_sound, commit, make_repository, subjects

pytestmark = pytest.mark.unprivileged

both_ref_formats = pytest.mark.parametrize("form", ["files", "reftable"])


@both_ref_formats
@pytest.mark.parametrize(
    ("meanwhile", "code", "outcome"),
    [
        ("git branch -f fix $(git commit-tree -p fix -m users fix^{tree}); git pack-refs --all", 3, "users"),
        ("git switch -q fix", 3, "one"),
        ("git worktree add -q ../other fix", 3, "one"),
        ("git gc -q --prune=now", 0, "two"),
    ],
)
def test_land_sees_what_the_user_does_to_the_branch_meanwhile(stage, form, meanwhile, code, outcome):
    make_repository(stage, form)
    agent = Agent(stage, "pinned")
    agent.sh(commit("one"))
    agent("land")
    stage.git("pack-refs", "--all")
    agent.sh(commit("two"))
    assert interrupted(stage, ["-s", "fix", "land"], lambda: stage.sh(meanwhile)) == code
    assert subjects(stage, "fix")[0] == outcome
    assert_sound(stage)


@both_ref_formats
def test_land_brings_again_what_the_user_prunes_meanwhile(stage, form):
    make_repository(stage, form)
    stage.sh(f"{commit('base')}; git branch keeps")
    agent = Agent(stage, "pinned")
    agent.sh(commit("one"))
    stage.sh("git reset -q --hard HEAD~")
    prune = "git branch -qD keeps; git reflog expire --expire=now --all; git -c gc.packRefs=false gc -q --prune=now"
    assert interrupted(stage, ["-s", "fix", "land"], lambda: stage.sh(prune)) == 0
    assert subjects(stage, "fix") == ["one", "base", "first"]
    assert_sound(stage)


@both_ref_formats
@pytest.mark.parametrize(
    ("meanwhile", "newest", "status"),
    [
        ("git commit -q --allow-empty -m later", "later", "## main"),
        ("git switch -qc other", "user", "## other"),
        ("echo added >> b; git add b", "user", "## main\nM  b"),
        ("sed -i 1iunsaved a", "user", "## main\n M a"),
    ],
)
def test_apply_rebase_goes_on_top_of_what_the_user_does_meanwhile(stage, form, meanwhile, newest, status):
    make_repository(stage, form, {"a": "1\n2\n3\n", "b": "b\n"})
    agent = Agent(stage, "pinned")
    agent.sh("echo agent >> a; git commit -qam one")
    stage.sh(commit("user"))
    assert interrupted(stage, ["-s", "fix", "apply", "--rebase"], lambda: stage.sh(meanwhile)) == 0
    assert (subjects(stage, "HEAD")[:2], stage.git("status", "-sb")) == (["one", newest], status)
    assert_sound(stage)


@both_kinds
@both_ref_formats
def test_a_commit_that_the_agent_makes_meanwhile_stays_for_the_next_time(stage, kind, form):
    make_repository(stage, form)
    view = stage.mount(*(["-b", "fix"] if kind == "pinned" else []), name="fix")
    stage.sh(commit("one"), cwd=view)
    stage.sh(commit("user"))
    verb = ["-s", "fix", "apply", "--rebase"]
    assert interrupted(stage, verb, lambda: stage.sh(commit("two"), cwd=view)) == 0
    stage.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    assert subjects(stage, "HEAD", cwd=view)[:2] == ["two", "one"]
    assert stage.git("diff", "--cached", "--name-only", cwd=view) == ""
    assert_sound(stage, cwd=view)
    stage(*verb)
    assert (subjects(stage, "HEAD"), stage.git("status", "-s")) == (["two", "one", "user", "first"], "")
