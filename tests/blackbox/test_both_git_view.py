"""HEAD, its branch and the index go together in the view, while the user goes on using git in the workspace."""

import pytest

from support import need_program, new_git
from support.both_sides import FORMATS, BothSides

either_way = pytest.mark.parametrize("stays_mounted", [False, True], ids=["unmounted", "mounted"])
# Every format while unmounted, and those with files of their own while mounted.
each_format = pytest.mark.parametrize(
    ("kind", "stays_mounted"),
    [(kind, False) for kind in FORMATS] + [(kind, True) for kind in ("plain", "packed", "split-index", "reftable")],
)
CHECKOUT = "git rev-parse --symbolic-full-name HEAD; git rev-parse HEAD; git ls-files --stage"
REFRESH = "touch -d '1 hour ago' a; git status -s"


@each_format
def test_a_changed_index_keeps_head_and_branch_whatever_the_user_does(stage, kind, stays_mounted):
    both = BothSides(stage, kind, stays_mounted=stays_mounted)
    first = both.user("git rev-parse HEAD")
    before = both.agent(f"echo agent >> a; git add a; {CHECKOUT}")
    both.user_commits()
    both.user("git gc -q --prune=now; git switch -qc elsewhere; git rm -q --cached b; git commit -qm more")
    assert both.agent(CHECKOUT) == before
    assert both.agent_commits() == ["a"]
    assert both.agent("git fsck --no-dangling; git rev-parse HEAD~") == first


@each_format
def test_a_refreshed_index_keeps_nothing(stage, kind, stays_mounted):
    both = BothSides(stage, kind, stays_mounted=stays_mounted)
    both.agent(f"{REFRESH}; echo try >> b; git checkout -q b")
    both.user_commits()
    # No wait: a git that read the old index with the new HEAD would commit the deletion of the user's file.
    assert both.agent("git ls-files mine") == "mine"
    both.expect_view_follows_user()
    assert not list(stage.state.glob("*/objects"))


@each_format
def test_a_checkout_that_has_gone_back_follows_the_user_again(stage, kind, stays_mounted):
    both = BothSides(stage, kind, stays_mounted=stays_mounted)
    both.agent("echo agent >> a; git add a")
    both.user_commits()
    both.agent("git reset -q")
    both.expect_view_follows_user()
    both.user_commits("more")
    both.expect_view_follows_user()


@pytest.mark.parametrize("kind", ["plain", "packed", "reftable"])
@pytest.mark.parametrize("change", ["git switch -qc fix", "git commit -q --allow-empty -m empty", "git checkout -q -d"])
def test_a_moved_head_or_branch_keeps_the_index(stage, kind, change):
    both = BothSides(stage, kind)
    before = both.agent(f"{change}; {CHECKOUT}")
    both.user_commits()
    assert both.agent(CHECKOUT) == before
    both.agent("echo agent >> a; git add a")
    assert both.agent_commits() == ["a"]


@either_way
@pytest.mark.parametrize("packs", ["", "git pack-refs --all"], ids=["loose", "packed"])
def test_an_unborn_branch_stays_unborn(stage, stays_mounted, packs):
    stage.write({"a": "a\n"})
    stage.sh("git init -q -b main --template=")
    view = stage.mount()
    stage.sh("git add a", cwd=view)
    if not stays_mounted:
        stage.unmount()
    stage.sh(f"echo mine > mine; git add mine; git commit -qm mine; {packs}")
    if not stays_mounted:
        stage.mount()
    assert stage.sh("git commit -qm agent; git log --format=%s --name-only", cwd=view).out.split() == ["agent", "a"]


@either_way
@pytest.mark.parametrize("packs", ["", "git pack-refs --all"], ids=["loose", "packed"])
def test_the_branch_that_the_agent_switches_to_is_held_and_the_one_it_left_is_not(stage, stays_mounted, packs):
    both = BothSides(stage, stays_mounted=stays_mounted)
    first = both.user(f"git branch team/fix; git rev-parse HEAD; {packs}")
    both.agent("echo agent >> a; git add a; git switch -q team/fix")
    both.user_commits()
    both.user(f"git branch -f team/fix; {packs}")
    both.expect("git rev-parse main", both.user("git rev-parse main"))
    assert both.agent("git rev-parse HEAD") == first
    assert both.agent_commits() == ["a"]


@either_way
def test_a_user_who_switches_to_a_branch_that_the_stage_has_moved_does_not_mix_the_two(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.user("git branch fix")
    moved = both.agent(
        "git switch -q fix; echo x > x; git add x; git commit -qm x; git rev-parse HEAD; git switch -q -"
    )
    both.user_commits()
    both.expect_view_follows_user()
    both.user("git switch -q fix")
    both.agent("echo agent >> a; git add a")
    assert both.agent_commits() == ["a"]
    assert both.agent("git rev-parse fix") == moved


CLASH = "git switch -qc side; echo side > b; git commit -qam side; git switch -q main; echo main > b; git commit -qam b"


@either_way
@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_an_operation_that_the_user_starts_later_stays_out_of_a_held_checkout(stage, stays_mounted, operation):
    both = BothSides(stage, stays_mounted=stays_mounted)
    parent = both.user(f"{CLASH}; git rev-parse HEAD")
    both.agent("echo new > new; git add new; git status")
    both.user(f"! git {operation} side; touch .git/index.lock")
    assert both.agent("ls .git | grep -E 'MERGE|rebase|CHERRY|lock' || true") == ""
    assert both.agent_commits() == ["new"]
    assert both.agent("git log -1 --format=%P") == parent
    assert not [path for path in stage.changes() if "MERGE" in path or "rebase" in path]


@either_way
def test_a_rebase_under_way_is_held_with_the_checkout(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.user(f"{CLASH}; ! git rebase side")
    both.agent("echo settled > b; git add b")
    both.user("git rebase --abort")
    both.user_commits()
    both.agent("GIT_EDITOR=true git rebase --continue")
    assert both.agent("git branch --show-current; git log --format=%s").split() == ["main", "b", "side", "first"]


@either_way
def test_a_rebase_that_the_agent_starts_again_after_both_have_finished_it_stays(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.user_commits()
    stop = "git -c sequence.editor='sed -i 1s/pick/edit/' rebase -qi HEAD~"
    both.user(stop)
    both.agent("git rebase --continue")
    both.user("git rebase --continue")
    both.agent(stop)
    if stays_mounted:
        stage.unmount()
        both.view = None
    assert both.agent("git branch --show-current; cat .git/rebase-merge/head-name") == "refs/heads/main"

    # It arrives whole or not at all.
    stage("apply", code=None)
    is_detached = both.user("git branch --show-current") == ""
    assert (stage.workspace / ".git/rebase-merge").exists() == is_detached


@pytest.mark.parametrize("kind", ["plain", "packed", "split-index", "reftable"])
def test_a_commit_by_the_user_between_reading_and_writing_the_index_is_not_reverted(stage, kind):
    both = BothSides(stage, kind, stays_mounted=True)
    # A clean filter runs after git has read the index.
    meanwhile = f"cd {stage.workspace}; unset GIT_CONFIG_PARAMETERS; echo m > mine; git add mine; git commit -qm mine"
    stage.write({".gitattributes": "new filter=slow\n"})
    both.agent(f"echo new > new; git -c filter.slow.clean='({meanwhile}) </dev/null >&2; cat' add new")
    assert both.user("git log -1 --format=%s") == "mine"
    assert both.agent_commits() == ["new"]


@pytest.mark.parametrize("kind", ["plain", "many-files"])
def test_a_refresh_that_the_user_overtakes_is_no_change(stage, kind):
    both = BothSides(stage, kind, stays_mounted=True)
    once = stage.scratch / "once"
    meanwhile = (
        f"mkdir {once} && cd {stage.workspace} && unset GIT_CONFIG_PARAMETERS && git rm -q b && git commit -qm b"
    )
    stage.write({".gitattributes": "a filter=slow\n"})
    both.agent(f"touch -d '1 hour ago' a; git -c filter.slow.clean='({meanwhile}) </dev/null >&2; cat' status -s")
    assert both.user("git log -1 --format=%s") == "b"
    both.expect_view_follows_user()


def test_held_copies_are_no_changes(stage):
    both = BothSides(stage, "packed")
    both.agent("git rm -q --cached a")
    assert set(stage.changes()) == {".git/index"}
    both.user_commits()
    assert set(stage.changes()) == {".git/index"}


@either_way
def test_discarding_git_lets_go(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.agent("echo agent >> a; git add a")
    both.user(f"{CLASH}; ! git merge side")
    stage("discard", ".git")
    both.expect_view_follows_user()
    assert both.agent("git rev-parse MERGE_HEAD") == both.user("git rev-parse side")


def test_a_checkpoint_and_a_fork_hold_what_the_stage_held(stage):
    both = BothSides(stage)
    before = both.agent(f"echo agent >> a; git add a; {CHECKOUT}")
    stage("checkpoint", "held")
    stage("fork", "copy")
    both.agent("git reset -q")
    both.user_commits()
    stage("restore", "held")
    assert both.agent(CHECKOUT) == before
    assert stage.change(CHECKOUT, name="copy").out.strip() == before


def test_a_held_repository_can_be_removed(stage):
    both = BothSides(stage, "packed", stays_mounted=True)
    both.agent("echo agent >> a; git add a")
    both.user_commits()
    both.agent("rm -rf .git; test ! -e .git; git init -q -b new; git add a")
    assert both.agent_commits() == ["a"]
    assert both.agent("git for-each-ref --format='%(refname)'") == "refs/heads/new"


@pytest.mark.parametrize(
    "making",
    [
        "git init -q inner; git -C inner commit -q --allow-empty -m one",
        "git worktree add -q inner; printf 'gitdir: ../.git/worktrees/inner\n' > inner/.git",
        "git clone -q . ../origin; git -c protocol.file.allow=always submodule -q add --name a/b ../origin inner",
    ],
    ids=["nested", "worktree", "submodule"],
)
def test_each_checkout_is_held_by_itself(stage, making):
    both = BothSides(stage)
    both.user(making)
    before = both.agent(f"cd inner; echo new > new; git add new; {CHECKOUT}")
    both.user("echo mine > mine; git add mine; git commit -qm mine; cd inner; echo m > m; git add m; git commit -qm m")
    both.expect_view_follows_user()
    assert both.agent(f"cd inner; {CHECKOUT}") == before
    assert both.agent("cd inner; git commit -qm agent; git show --format= --name-only") == "new"


@pytest.mark.parametrize("flags", ["", "--ref-format=reftable"], ids=["files", "reftable"])
def test_a_workspace_that_is_a_linked_worktree_is_held_in_the_git_volume(stage, flags):
    need_program("bwrap")
    if flags:
        new_git()
    main = stage.scratch / "main"
    stage.sh(f"git init -q -b main {flags} {main}; cd {main}; echo a > a; git add a; git commit -qm first")
    stage.git("-C", main, "worktree", "add", "-q", "-b", "work", stage.workspace)
    stage("run", "-q", "--", "sh", "-c", "echo agent >> a; git add a")
    stage.sh("echo mine > mine; git add mine; git commit -qm mine; git gc -q")
    commit = "git -c user.name=a -c user.email=a@example.com commit -qm agent; git show --format= --name-only"
    assert stage("run", "-q", "--", "sh", "-c", commit).out.split() == ["a"]


@pytest.mark.parametrize("first", ["", "git pack-refs --all", "git switch -qc elsewhere"])
def test_an_index_that_was_staged_alone_gets_the_head_that_it_went_with(stage, first):
    """The first release held nothing. Nor does this one while the workspace's repository has no HEAD."""
    both = BothSides(stage)
    index = stage.scratch / "index"
    parent = both.user(f"cp .git/index {index}; GIT_INDEX_FILE={index} git rm -q --cached b; git rev-parse HEAD")
    both.user("mv .git/HEAD ../HEAD")
    both.agent(f"cp {index} .git/index.lock; mv .git/index.lock .git/index")
    both.user(f"mv ../HEAD .git/HEAD; {first}")
    both.user_commits()
    both.user_commits("more")
    assert both.agent_commits() == ["b"]
    assert both.agent("git branch --show-current; git rev-parse HEAD~").split() == ["main", parent]


@either_way
@pytest.mark.parametrize("kind", ["plain", "split-index", "reftable"])
def test_an_index_that_the_user_has_committed_keeps_nothing(stage, kind, stays_mounted):
    both = BothSides(stage, kind, stays_mounted=stays_mounted)
    both.user("echo edit >> a")
    both.agent("git add a")
    both.user("git add a")
    both.agent("git status")
    both.user("git reset -q")
    assert both.agent("git diff --cached --name-only") == "a"
    both.user("git commit -qam user")
    both.expect_view_follows_user()


@pytest.mark.parametrize(
    ("users", "agents", "later"),
    [("git switch -qc topic", "true", "true"), ("true", "git switch -qc topic", "git switch -qd; git switch -q topic")],
    ids=["index-stays", "head-stays"],
)
def test_a_restored_checkpoint_is_on_its_commit_after_that_was_applied(stage, users, agents, later):
    both = BothSides(stage)
    both.user(users)
    before = both.agent(f"{agents}; echo x > a; git commit -qam agent; {CHECKOUT}")
    stage("checkpoint", "made")
    both.agent(f"git checkout -q -- b; {later}")
    both.user("git switch -q main; echo mine > mine; git add mine")
    stage("apply")
    stage("restore", "made")
    assert both.agent(CHECKOUT) == before


def test_dropping_an_older_stash_is_a_change_to_a_reftable(stage):
    both = BothSides(stage, "reftable")
    both.user("for n in 1 2; do echo $n >> a; git stash -q; done")
    both.agent("git stash drop -q 'stash@{1}'")
    assert both.agent("git stash list | wc -l") == "1"
