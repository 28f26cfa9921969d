"""`.git` as a unit, while both sides use git."""

import os

import pytest

from support import assert_same_tree, snapshot

COMMIT = "echo {0} > {0}; git add {0}; git commit -qm {0}"
REFRESH = "touch -d @1500000000 a; git status -s"


def subjects(stage, ref, **options):
    return stage.git("log", "--format=%s", ref, **options).split()


def assert_sound(stage, **options):
    assert stage.git("fsck", "--no-dangling", "--strict", **options) == ""
    assert [name for name in snapshot(stage.workspace) if name.endswith(".lock")] == []


@pytest.fixture(autouse=True)
def repository(stage):
    stage.repository({"a": "a\n"})


def test_commits_arrive_though_the_users_editor_refreshes_the_index_and_undo_takes_them_back(stage):
    before = snapshot(stage.workspace)
    stage.change(f"{COMMIT.format('one')}; {COMMIT.format('two')}")
    stage.sh(REFRESH)
    assert "2 commits on main" in stage("status").out
    stage("apply")
    assert (subjects(stage, "main"), stage.git("status", "-s"), stage.changes()) == (["two", "one", "first"], "", {})
    assert_sound(stage)
    stage("undo")
    assert_same_tree(before, stage.workspace)
    assert stage.git("status", "-s") == ""


def test_an_index_that_the_stage_only_refreshed_is_no_change(stage):
    stage.change(REFRESH)
    stage.sh(COMMIT.format("user"))
    assert stage.changes() == {}
    assert "nothing to apply" in stage("apply").err
    assert stage.git("status", "-s") == ""


@pytest.mark.parametrize("at_first", ["true", "git gc -q"])
@pytest.mark.parametrize(
    ("in_stage", "in_workspace"),
    [
        ("true", "true"),
        ("git gc -q --prune=now", "true"),
        ("true", "git gc -q --prune=now"),
        ("git gc -q", "git gc -q"),
    ],
)
def test_if_both_moved_a_branch_the_users_stays_and_no_commit_is_lost(stage, at_first, in_stage, in_workspace):
    stage.sh(at_first)
    stage.change(f"{COMMIT.format('agent')}; git branch topic; echo x >> a; git stash -q; {in_stage}")
    stage.sh(f"{COMMIT.format('user')}; git tag v1; {in_workspace}")
    warning = stage("status").err
    assert "HEAD has moved" in warning and f"(now main at {stage.git('rev-parse', 'HEAD')[:7]})" in warning
    assert "refs/stage/default/main" in stage("apply").err
    assert subjects(stage, "HEAD") == subjects(stage, "v1") == ["user", "first"]
    assert subjects(stage, "refs/stage/default/main") == subjects(stage, "topic") == ["agent", "first"]
    assert stage.git("status", "-s") == "?? agent"
    assert len(stage.git("stash", "list").splitlines()) == 1
    assert stage.changes() == {}
    assert_sound(stage)


def test_a_ref_that_the_user_only_packed_has_not_moved(stage):
    stage.git("branch", "doomed")
    stage.change(f"{COMMIT.format('agent')}; git branch -qD doomed")
    stage.git("gc", "-q")
    stage("apply")
    assert stage.git("for-each-ref", "--format=%(refname) %(subject)") == "refs/heads/main agent"
    assert_sound(stage)


def test_the_users_head_stays_when_the_stage_switched_branches_and_the_user_committed(stage):
    stage.change(f"git switch -qc topic; {COMMIT.format('agent')}; git branch clash/sub")
    stage.sh(f"{COMMIT.format('user')}; git branch clash")
    assert "new branch topic, 1 commit" in stage("status").out
    stage("apply")
    assert stage.git("branch", "--show-current") == "main"
    assert subjects(stage, "topic") == subjects(stage, "refs/stage/default/clash/sub") == ["agent", "first"]
    assert_sound(stage)


def test_a_second_clash_keeps_the_commits_of_the_first(stage):
    for number in "12":
        stage.change(COMMIT.format("agent" + number))
        stage.sh(COMMIT.format("user" + number))
        stage("apply")
    assert {"agent1", "agent2"} <= set(subjects(stage, "--all"))


def test_objects_that_the_stage_pruned_stay_if_the_user_has_built_on_them(stage):
    stage.sh(f"git switch -qc side; {COMMIT.format('side')}; git switch -q main")
    stage.change("git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now")
    stage.git("branch", "kept", "side")
    stage("apply")
    assert subjects(stage, "kept") == ["side", "first"]
    assert_sound(stage)


def test_undo_leaves_the_objects_that_the_user_has_built_on(stage):
    stage.change(COMMIT.format("agent"))
    stage("apply")
    stage.git("branch", "kept")
    stage("undo")
    assert (subjects(stage, "main"), subjects(stage, "kept")) == (["first"], ["agent", "first"])
    assert_sound(stage)


def test_git_goes_only_with_a_full_apply_or_by_name_and_without_its_guarded_paths(stage):
    stage.change(f"{COMMIT.format('agent')}; git config core.fsmonitor 'touch ../ran'")
    stage("apply", "agent")
    assert subjects(stage, "main") == ["first"]
    stage("apply", ".git/refs")
    assert (subjects(stage, "main"), stage.changes()) == (["agent", "first"], {".git/config": "modified"})
    stage("apply", code=4)
    assert not (stage.scratch / "ran").exists()


def test_a_lock_that_git_holds_stops_the_apply_and_is_left_alone(stage):
    stage.change(COMMIT.format("agent"))
    stage.write({".git/index.lock": ""})
    before = snapshot(stage.workspace)
    assert "index.lock" in stage("apply", code=3).err
    assert_same_tree(before, stage.workspace)


def test_a_repository_whose_configuration_is_held_back_is_not_emptied(stage):
    stage.change("rm -rf .git")
    stage("apply", code=4)
    assert subjects(stage, "main") == ["first"]


def test_a_submodule_is_merged_by_itself(stage):
    library = stage.repository({"l": "l\n"}, stage.scratch / "library")
    stage.sh(f"git -c protocol.file.allow=always submodule -q add {library} lib; git commit -qm lib")
    stage.change(f"{COMMIT.format('outer')}; cd lib; {COMMIT.format('agent')}")
    stage.sh(f"cd lib; {COMMIT.format('user')}")
    stage("apply")
    assert subjects(stage, "main")[0] == "outer"
    assert subjects(stage, "refs/stage/default/main", cwd=stage.workspace / "lib") == ["agent", "first"]
    assert_sound(stage, cwd=stage.workspace / "lib")


@pytest.mark.parametrize("clash", [False, True])
def test_the_outside_git_directory_of_a_linked_worktree_is_applied_and_undone_with_it(stage, clash):
    linked = stage.scratch / "linked"
    stage.git("worktree", "add", "-qb", "topic", linked)
    stage("run", "--inherit-env", "--", "sh", "-ec", COMMIT.format("agent"), cwd=linked)
    stage.sh(COMMIT.format("user"), cwd=linked if clash else stage.workspace)
    before = snapshot(stage.workspace, skip=(".git/index", ".git/worktrees/linked/index"))
    assert "1 commit on topic" in stage("status", cwd=linked).out
    stage("apply", cwd=linked)
    assert subjects(stage, "refs/stage/default/topic" if clash else "topic") == ["agent", "first"]
    assert stage.git("status", "-s", cwd=linked) == ("?? agent" if clash else "")
    assert_sound(stage)
    stage("undo", cwd=linked)
    assert_same_tree(before, snapshot(stage.workspace, skip=(".git/index", ".git/worktrees/linked/index")))
    assert not os.path.exists(linked / "agent")


def test_undo_keeps_an_applied_object_that_only_the_users_index_names(stage):
    stage.change("echo new > new; git hash-object -w new; rm new")
    stage("apply")
    stage.sh("echo new > mine; git add mine")
    stage("undo")
    assert stage.git("show", ":mine") == "new"
    assert_sound(stage)


def test_a_dry_run_folds_git_to_a_line_but_names_what_is_guarded_in_it(stage):
    stage.change(f"{COMMIT.format('agent')}; git config a.b c")
    listed = [line.split()[1] for line in stage("apply", "--dry-run", "--all").out.splitlines()]
    assert listed == [".git/config", "agent", ".git"]


@pytest.mark.parametrize("choice", ["stop", "stage", "workspace"])
def test_a_reftable_that_both_sides_changed_stops_the_apply(stage, choice):
    """The files are laid out by hand, as git before 2.45 has no reftable. The stage compacts; the user appends."""
    stage.write({".git/reftable/tables.list": "1.ref\n", ".git/reftable/1.ref": b"\0first"})
    stage.change("cd .git/reftable; echo both > 1-2.ref; echo 1-2.ref > tables.list; rm 1.ref")
    stage("apply")
    stage("undo")
    stage.sh("cd .git/reftable; echo user > 2.ref; echo 2.ref >> tables.list")
    before = snapshot(stage.workspace)
    assert "git fetch" in stage("apply", "--on-conflict", choice, code=3).err
    assert_same_tree(before, stage.workspace)


def test_what_is_held_back_of_a_new_repository_is_shown_only_as_guarded(stage):
    stage.change("git init -q n; mkdir -p n/.git/info; touch n/.git/info/exclude")
    assert "n/.git: new repository" in stage("status").out
    stage("apply", code=4)
    assert stage("status", "--json").json()["git"] == []
