"""Commits arrive, clash and go back in each of the ways that git can store them."""

import pytest

from support import need_program, snapshot
from support.repositories import (
    FORMATS,
    assert_same_but_for_more_objects,
    assert_sound,
    commit,
    make_repository,
    run_advice,
    subjects,
)

pytestmark = pytest.mark.unprivileged

every_format = pytest.mark.parametrize("form", FORMATS)
both_ref_formats = pytest.mark.parametrize("form", ["files", "reftable"])
REFRESH = "touch -d @1500000000 a; git status -s"


@every_format
def test_a_new_branch_arrives_in_plain_words_and_goes_back(stage, form):
    make_repository(stage, form)
    stage.change(f"git switch -qc fix; {commit('one')}; git commit -q --allow-empty -m two")
    stage.sh(REFRESH)
    before = snapshot(stage.workspace)
    assert "would apply 1 file and 2 commits; your checkout would be on branch fix" in stage("apply", "-n").err
    assert "applied 1 file and 2 commits; your checkout is now on branch fix" in stage("apply").err
    assert (subjects(stage, "HEAD"), stage.git("status", "-sb")) == (["two", "one", "first"], "## fix")
    assert stage.changes() == {}
    assert_sound(stage)
    stage.sh(REFRESH.replace("15", "16"))
    assert "your checkout is now on branch main" in stage("undo").err
    assert_same_but_for_more_objects(before, stage.workspace)
    assert stage.git("status", "-sb") == "## main"
    assert_sound(stage)
    stage("apply")
    assert (subjects(stage, "HEAD"), stage.git("status", "-sb")) == (["two", "one", "first"], "## fix")


@every_format
def test_after_a_clash_the_printed_command_merges_and_keeps_what_is_uncommitted(stage, form):
    make_repository(stage, form, {"a": "1\n2\n3\n4\n5\n6\n", "b": "b\n", "c": "c\n"})
    stage.change(f"sed -i 1s/.*/agent/ a; git rm -q c; git add a; {commit('agent')}; echo later >> agent; git tag t")
    stage.sh("sed -i 6s/.*/user/ a; git commit -qam user; echo unsaved >> b; git gc -q")
    result = stage("apply")
    assert (subjects(stage, "HEAD"), subjects(stage, "t")) == (["user", "first"], ["agent", "first"])
    assert_sound(stage)
    run_advice(stage, result, "merge them")
    assert {"agent", "user"} < set(subjects(stage, "main"))
    assert stage.git("show", "HEAD:a", "HEAD:agent").split() == ["agent", "2", "3", "4", "5", "user", "agent"]
    assert stage.git("status", "-s").splitlines() == [" M agent", " M b"]


@both_ref_formats
@pytest.mark.parametrize("packs", ["true", "git pack-refs --all"])
def test_each_ref_goes_to_the_side_that_changed_it(stage, form, packs):
    make_repository(stage, form)
    stage.sh("for name in ours theirs moved; do git branch $name; done; echo old >> a; git stash -q")
    stage.change(
        f"git branch -qD theirs; git tag -am note v1; git branch clash/sub; {commit('agent')}; git branch -f moved;"
        f"git stash drop -q; for n in 1 2; do echo $n >> b; git stash -qm s$n; done; {packs}"
    )
    stage.sh(f"git branch -qD ours; git branch mine; git branch clash; {packs}")
    stage("apply")
    assert stage.git("for-each-ref", "--format=%(refname:short) %(subject)").splitlines() == [
        "clash first",
        "main agent",
        "mine first",
        "moved agent",
        "stage/default/clash/sub first",
        "stash On main: s2",
        "v1 note",
    ]
    assert stage.git("stash", "list", "--format=%s").splitlines() == ["On main: s2", "On main: s1"]
    assert stage.git("reflog", "-1", "--format=%gs", "main") == "commit: agent"
    assert stage.git("status", "-s") == ""
    stage.sh(f"{commit('next')}; git gc -q")
    assert subjects(stage, "main") == ["next", "agent", "first"]
    assert_sound(stage)


def test_a_merged_reftable_of_many_blocks_is_read_by_git(stage):
    make_repository(stage, "reftable")
    stage.change("seq -f 'create refs/heads/topic/number-%g HEAD' 600 | git update-ref --stdin -m made")
    stage.git("branch", "mine")
    stage("apply")
    for _ in range(2):
        assert len(stage.git("branch").splitlines()) == 602
        for number in 1, 333, 600, 99:
            assert stage.git("reflog", "--format=%gs %s", f"topic/number-{number}") == "made first"
        assert_sound(stage)
        stage.git("pack-refs")


@both_ref_formats
@pytest.mark.parametrize("meanwhile", ["true", "git branch mine"])
def test_one_checkpoint_after_another_moves_the_branch_forward(stage, form, meanwhile):
    make_repository(stage, form)
    for name in "one", "two", "three":
        stage.change(commit(name))
        stage("checkpoint", name)
    stage.sh(meanwhile)
    history = ["first"]
    for name, flags in ("one", ["--at", "one"]), ("two", ["--at", "two"]), ("three", []):
        stage("apply", *flags)
        history.insert(0, name)
        assert (subjects(stage, "main"), stage.git("status", "-s")) == (history, "")
        assert stage.change("git fsck --no-dangling; git log --format=%s").out.split()[0] == "three"
    assert stage.git("for-each-ref", "refs/stage") == ""
    assert ("mine" in stage.git("branch")) == ("mine" in meanwhile)
    assert_sound(stage)


@both_ref_formats
@pytest.mark.parametrize("work", [commit("agent"), "echo agent > agent"])
def test_work_made_on_another_branch_is_warned_of_and_can_be_put_there(stage, form, work):
    make_repository(stage, form)
    stage.change(work)
    stage.sh("sleep 0.02; git switch -qc other")
    result = stage("apply")
    assert "made on branch main, but your checkout is now on branch other" in result.err
    assert stage.git("status", "-sb").splitlines() == ["## other", "?? agent"]
    run_advice(stage, result, "put it on main")
    assert stage.git("status", "-sb").splitlines() == ["## main"] + (["?? agent"] if "git" not in work else [])
    assert_sound(stage)


@both_ref_formats
def test_undo_refuses_once_the_user_has_committed_what_the_stage_added(stage, form):
    make_repository(stage, form)
    stage.change("echo agent >> a; git add a; git checkout -q HEAD -- b")
    stage("apply")
    stage.sh("sleep 0.02; git commit -qm user")
    assert "your checkout is now on branch main" in stage("undo", code=3).err
    assert stage.git("status", "-s") == ""


def test_lfs_objects_arrive_and_are_never_deleted(stage):
    need_program("git-lfs")
    stage.repository({"a": "a\n"})
    stage.sh("git lfs install --local; git lfs track '*.bin'; echo old > x.bin; git add -A; git commit -qm old")
    stage.change("echo new > x.bin; rm -r .git/lfs/objects; git commit -qam new")
    stage("apply")
    stage("undo")
    kept = [path.read_text() for path in (stage.workspace / ".git/lfs/objects").rglob("*") if path.is_file()]
    assert sorted(kept) == ["new\n", "old\n"]
    stage("apply")
    assert (subjects(stage, "main")[0], stage.git("status", "-s")) == ("new", "")
    stage.git("lfs", "fsck")


@both_ref_formats
def test_apply_and_undo_name_each_branch_that_they_move(stage, form):
    make_repository(stage, form)
    stage.sh("git branch old; git branch side")
    stage.change("git branch -qD old; git branch new; git branch -f side $(git commit-tree -m x -p HEAD HEAD^{tree})")
    said = stage("apply").err
    assert all(part in said for part in ("new branch new is now at", "branch old is now deleted", "side is now at"))
    said = stage("undo").err
    assert all(part in said for part in ("branch new is now deleted", "branch old is now at", "side is now at"))


@both_ref_formats
def test_work_on_a_new_branch_can_be_merged_if_the_user_has_committed_meanwhile(stage, form):
    make_repository(stage, form)
    stage.change(f"git switch -qc topic; {commit('agent')}")
    stage.sh(commit("user"))
    result = stage("apply")
    assert "made on branch topic" in result.err and "your checkout stays on branch main" in result.err
    run_advice(stage, result, "merge them")
    assert {"agent", "user"} < set(subjects(stage, "main"))
    assert stage.git("status", "-sb") == "## main"


@pytest.mark.parametrize(
    ("form", "damage"),
    [
        ("reftable", "truncate -s -1 .git/reftable/$(tail -1 .git/reftable/tables.list)"),
        ("files", "truncate -s 40 .git/index"),
        ("split", "echo new > new; git add new; git update-index --split-index; rm .git/sharedindex.*"),
    ],
)
def test_a_damaged_file_of_gits_is_never_applied(stage, form, damage):
    make_repository(stage, form)
    stage.change(f"{commit('agent')}; {damage}")
    before = snapshot(stage.workspace, skip=())
    stage("apply", code=3)
    assert snapshot(stage.workspace, skip=()) == before
    stage("discard", ".git")
    stage("apply")
    assert "?? agent" in stage.git("status", "-s")
