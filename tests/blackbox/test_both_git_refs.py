"""No ref vanishes, goes back or returns in the view because one side has packed refs."""

import pytest

from support.both_sides import BothSides

pytestmark = pytest.mark.parametrize("stays_mounted", [False, True], ids=["unmounted", "mounted"])
REFS = "git for-each-ref --format='%(refname) %(objectname) %(*objectname)'"
NEW_COMMIT = "$(git commit-tree -p HEAD -m {} HEAD^{{tree}})"


def test_the_users_refs_show_after_the_agent_has_packed(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.user("git branch one; git branch team/two; git tag -a -m v1 v1")
    both.agent("git pack-refs --all")
    both.user_commits()
    both.user("git branch -f one; git branch team/three; git tag -a -m v2 v2")
    both.expect(REFS, both.user(REFS))
    both.user("git branch -qD team/two; git pack-refs --all")
    both.expect(REFS, both.user(REFS))


def test_no_ref_is_missing_right_after_the_agent_has_packed(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.user("git branch topic")
    both.agent("git commit -q --allow-empty -m agent")
    both.user_commits()
    assert both.agent("git pack-refs --all; git for-each-ref --format='%(refname:short)'").split() == ["main", "topic"]


def test_the_first_git_after_a_commit_of_the_users_sees_it_in_a_packed_branch(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.agent("git pack-refs --all")
    both.user_commits()
    assert both.agent(REFS) == both.user(REFS)


@pytest.mark.parametrize("branch", ["main", "topic"])
def test_a_packed_branch_that_the_agent_moves_back_stays_back(stage, stays_mounted, branch):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.user("git branch topic")
    before = both.user(REFS)
    ref = f"refs/heads/{branch}"
    both.agent(f"git update-ref {ref} {NEW_COMMIT.format('given-up')}; git pack-refs --all")
    both.agent(f"git update-ref {ref} {ref}~")
    stage("checkpoint")
    assert both.agent(REFS) == before
    stage("apply")
    assert (both.user(REFS), both.agent(REFS)) == (before, before)


def test_a_ref_that_the_user_packs_is_there_at_once_beside_a_staged_deletion(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.user("git branch gone; git branch moved; git pack-refs --all")
    both.user_commits()
    both.user("git branch -f moved; git branch loose")
    both.agent("git branch -qD gone")
    both.user("git pack-refs --all")
    assert both.agent(REFS) == both.user(f"{REFS} | grep -v gone")


def test_a_deleted_loose_ref_stays_deleted_when_the_user_packs_it(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.user("git branch gone")
    both.agent("git branch -qD gone")
    both.user("git pack-refs --all")
    assert both.agent("git branch --format='%(refname:short)'") == "main"


def test_a_ref_that_the_agent_moved_and_packed_stays_its_own(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.user("git branch fix; git pack-refs --all")
    agents = both.agent(f"git branch -f fix {NEW_COMMIT.format('agent')}; git pack-refs --all; git rev-parse fix")
    users = both.user(f"git branch -f fix {NEW_COMMIT.format('user')}; git branch other; git rev-parse fix")
    assert both.agent("git rev-parse fix") == agents
    both.user("git pack-refs --all")
    assert both.agent("git rev-parse fix other").split() == [agents, both.user("git rev-parse other")]
    stage("apply")
    assert both.user("git rev-parse fix refs/stage/default/fix").split() == [users, agents]


def test_a_held_branch_that_the_agent_packs_stays_held(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    first = both.agent("echo agent >> a; git add a; git pack-refs --all; git rev-parse HEAD")
    both.user_commits()
    assert both.agent("git rev-parse HEAD") == first
    both.user("git branch other; git pack-refs --all")
    assert both.agent("git rev-parse HEAD other").split() == [first, both.user("git rev-parse other")]
    assert both.agent_commits() == ["a"]
