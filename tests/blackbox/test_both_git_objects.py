"""The repository in the view stays sound whichever side collects garbage."""

import pytest

from support import assert_same_tree, need_program, snapshot
from support.both_sides import BothSides

either_way = pytest.mark.parametrize("stays_mounted", [False, True], ids=["unmounted", "mounted"])
FSCK = "git fsck --no-dangling --no-progress 2>&1"
FORGET = "git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now"


def kept_files(stage):
    return list(stage.state.glob("*/objects/*/objects/*/*"))


def commit_on_what_the_user_forgets(both, packs=""):
    both.user_commits("doomed")
    doomed = both.user(f"git rev-parse HEAD; {packs}")
    both.agent("echo agent >> a; git commit -qam agent")
    both.user(f"{FORGET}; ! git cat-file -e {doomed}")


@either_way
@pytest.mark.parametrize("packs", ["", "git gc -q"], ids=["loose", "packed"])
@pytest.mark.parametrize("kind", ["plain", "reftable-sha256"])
def test_a_staged_commit_keeps_the_history_that_the_user_prunes(stage, kind, packs, stays_mounted):
    both = BothSides(stage, kind, stays_mounted=stays_mounted)
    commit_on_what_the_user_forgets(both, packs)
    assert both.agent(FSCK) == ""
    assert both.agent("git show HEAD:doomed") == "doomed"


def test_a_staged_index_keeps_an_old_blob_that_it_reuses(stage):
    both = BothSides(stage)
    both.agent("echo agent >> a; git add a")
    both.user("echo text > old; git add old; git rm -qf old")
    both.agent("echo text > new; git add new")
    listed = stage.changes()
    both.user("git gc -q --prune=now")
    assert both.agent(f"{FSCK}; git show :new") == "text"
    assert stage.changes() == listed


def test_checkpoints_and_forks_keep_their_objects_through_stage_gc(stage):
    both = BothSides(stage)
    commit_on_what_the_user_forgets(both)
    stage("checkpoint", "done")
    stage("fork", "copy")
    assert stage.change(FSCK, name="copy").out == ""
    stage("rm", "--force", "copy")
    stage("gc")
    stage("restore", "done")
    assert both.agent(f"{FSCK}; git show HEAD:doomed") == "doomed"


def test_the_agent_can_repack_kept_objects(stage):
    both = BothSides(stage, stays_mounted=True)
    commit_on_what_the_user_forgets(both)
    assert both.agent(f"git gc -q --prune=now; {FSCK}; git show HEAD:doomed") == "doomed"


def test_kept_objects_go_with_the_last_stage_that_needs_them(stage):
    both = BothSides(stage)
    stage.change("echo other >> b; touch a; git status -s", name="other")
    assert not kept_files(stage)
    both.agent("echo agent >> a; git add a")
    stage("gc")
    assert kept_files(stage)
    stage("rm", "--force", "default")
    assert not kept_files(stage)
    assert stage.changes(name="other")["b"] == "modified"


def test_keeping_changes_neither_the_users_files_nor_how_the_view_shows_them(stage):
    both = BothSides(stage)
    before = snapshot(stage.workspace)
    times = "find .git/objects -type f -printf '%p %T@\n' | sort"
    earlier = both.user(times)
    both.agent("echo agent >> a; git commit -qam agent")
    assert_same_tree(before, stage.workspace)
    assert both.user(times) == earlier
    assert both.agent("find .git/objects -type f -links +1") == ""


@pytest.mark.root
def test_objects_are_copied_to_another_file_system(stage):
    stage.tmpfs(stage.state, "64m")
    both = BothSides(stage)
    commit_on_what_the_user_forgets(both)
    assert both.agent(f"{FSCK}; git show HEAD:doomed") == "doomed"


@either_way
@pytest.mark.parametrize("collect", ["git gc -q --prune=now", "git repack -qad; git prune"])
def test_the_agents_gc_hides_nothing_that_the_user_needs_later(stage, collect, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    garbage = both.user("echo g > g; git add g; git commit -qm g; git rev-parse HEAD; git reset -q --hard HEAD~")
    both.user("rm .git/ORIG_HEAD; git reflog expire --expire=now --all")
    both.agent(collect)
    both.user(f"git branch back {garbage}")
    both.user("for n in $(seq 40); do echo $n > file$n; done; git add -A; git commit -qm many")
    both.expect(f"{FSCK}; git show back:g HEAD:file40", "g\n40")


@either_way
def test_what_the_agent_pruned_behind_a_held_branch_is_back_when_it_lets_go(stage, stays_mounted):
    both = BothSides(stage, stays_mounted=stays_mounted)
    both.agent("echo agent >> a; git add a")
    both.user_commits()
    both.agent("git gc -q --prune=now")
    both.agent("git reset -q")
    both.expect(f"git show HEAD:mine; {FSCK}", "mine")


def test_kept_objects_show_in_directories_that_both_sides_made(stage):
    both = BothSides(stage)
    both.agent("for n in $(seq 100); do echo agent $n > agent$n; done; git add -A")
    both.user("git switch -qc side; for n in $(seq 40); do echo $n > file$n; done; git add -A; git commit -qm many")
    both.agent("git tag wanted side; git cat-file --batch-all-objects --batch-check >/dev/null")
    both.user("git switch -q main; git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now")
    stage("checkpoint")
    assert both.agent(f"{FSCK}; git show wanted:file40") == "40"


def test_an_lfs_object_that_the_user_prunes_stays_in_the_view_and_arrives(stage):
    need_program("git-lfs")
    both = BothSides(stage)
    both.user("git lfs install --skip-repo; git lfs track '*.bin'; git add -A; git commit -qm lfs")
    both.user("for n in new unused; do echo $n > $n.bin; git add $n.bin; git reset -q; rm $n.bin; done")
    both.agent("git switch -qc fix; echo new > new.bin; git add new.bin; git commit -qm one; git switch -q main")
    both.user("git lfs prune; test -z $(find .git/lfs/objects -type f)")
    assert both.agent("git cat-file --filters fix:new.bin") == "new"
    stage("apply")
    assert both.user("git cat-file --filters fix:new.bin; find .git/lfs/objects -type f | wc -l").split() == [
        "new",
        "1",
    ]


@pytest.mark.parametrize("looks", ["never", "later", "throughout"])
def test_a_commit_in_a_shallow_clone_keeps_the_end_of_its_history(stage, looks):
    origin = stage.repository({"a": "a\n"}, directory=stage.scratch / "origin")
    more = f"for n in 1 2; do git -C {origin} commit -q --allow-empty -m more; done"
    stage.sh(f"{more}; git clone -q --template= --depth 1 file://{origin} .")
    view = stage.mount()
    stage.sh("git commit -q --allow-empty -m agent", cwd=view)
    if looks != "throughout":
        stage.unmount()
    stage.sh(f"{more}; git fetch -q --depth 1; git reset -q --hard origin/main")
    stage.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    if looks == "later":
        stage.mount()
    if looks != "never":
        assert stage.sh(f"{FSCK}; git log --format=%s", cwd=view).out.split() == ["agent", "more"]
        assert ".git/shallow" not in stage.changes()
    stage("apply")
    assert stage.sh(f"{FSCK}; git log --format=%s refs/stage/default/main").out.split() == ["agent", "more"]
