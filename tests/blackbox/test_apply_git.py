"""`.git` as a unit, while both sides use git."""

import os

import pytest

from support import assert_same_tree, snapshot
from support.repositories import assert_same_but_for_more_objects, assert_sound, run_advice, subjects

COMMIT = "echo {0} > {0}; git add {0}; git commit -qm {0}"
REFRESH = "touch -d @1500000000 a; git status -s"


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
    assert_same_but_for_more_objects(before, stage.workspace)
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
    after = snapshot(stage.workspace, skip=(".git/index", ".git/worktrees/linked/index"))
    assert_same_but_for_more_objects(before, after)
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


def test_a_new_repository_waits_whole_for_its_guarded_files(stage):
    stage.change("git init -q n; mkdir -p n/.git/info; touch n/.git/info/exclude")
    assert "n/.git: new repository" in stage("status").out
    stage("apply", code=4)
    assert not (stage.workspace / "n").exists()
    assert "n/.git: new repository" in stage("status").out


def test_a_repack_in_the_stage_deletes_no_object_and_brings_no_cache(stage):
    stage.sh("git gc -q; echo dangling | git hash-object -w --stdin")
    objects = set(snapshot(stage.workspace / ".git/objects"))
    stage.change(f"{COMMIT.format('agent')}; git gc -q --prune=now; git multi-pack-index write")
    for verb in "apply", "undo":
        stage(verb)
        assert objects < set(snapshot(stage.workspace / ".git/objects"))
        stage.sh("git commit-graph verify; git multi-pack-index verify")
        assert_sound(stage)


@pytest.mark.parametrize("script", [COMMIT.format("agent"), "echo agent > agent; git add agent"])
def test_nothing_arrives_if_an_object_is_missing(stage, script):
    stage.change(f"{script}; rm -f .git/objects/$(git rev-parse :agent | sed 's,..,&/,')")
    before = snapshot(stage.workspace)
    assert "would leave .git damaged" in stage("apply", code=3).err
    assert_same_tree(before, stage.workspace)
    stage("discard", ".git")
    stage("apply")
    assert stage.git("status", "-s") == "?? agent"


def test_undo_brings_back_no_branch_whose_commits_have_been_pruned(stage):
    stage.sh("git branch side $(git commit-tree -m side HEAD^{tree})")
    stage.change("git branch -qD side")
    stage("apply")
    stage.git("prune", "--expire=now")
    # It may succeed, if the stage has kept the commit.
    assert (stage("undo", code=None).code == 0) == ("side" in stage.git("branch"))
    assert_sound(stage)


def test_undo_refuses_a_branch_that_git_has_packed_since(stage):
    stage.git("gc", "-q")
    stage.change(COMMIT.format("agent"))
    stage("apply")
    stage.sh("sleep 0.02; git pack-refs --all")
    stage("undo", code=3)
    assert (subjects(stage, "main"), stage.git("status", "-s")) == (["agent", "first"], "")


def test_commits_bring_the_files_that_they_change_and_no_others(stage):
    stage.change(f"git rm -q a; {COMMIT.format('agent')}; echo other > other")
    stage("apply", ".git/index")
    assert (subjects(stage, "main"), stage.git("status", "-s")) == (["agent", "first"], "")
    assert stage.changes() == {"other": "added"}


@pytest.mark.parametrize(("answer", "history"), [("y", ["agent", "first"]), ("n", ["first"])])
def test_commits_stay_staged_if_one_of_their_files_is_declined(stage, answer, history):
    stage.change(f"echo more >> a; git add a; {COMMIT.format('agent')}")
    stage("apply", "-p", ".", ".git", input=f"y\n{answer}\n")
    assert subjects(stage, "main") == history
    stage("apply")
    assert (subjects(stage, "main"), stage.git("status", "-s")) == (["agent", "first"], "")


@pytest.mark.parametrize("how", ["echo user > a; stage apply --on-conflict workspace", "stage discard a; stage apply"])
def test_a_committed_file_that_stays_behind_is_warned_of(stage, how):
    stage.change("echo agent > a; git commit -qam agent")
    assert "git commit -a would take that back" in stage.sh(how).err


@pytest.mark.parametrize(
    "user", ["echo mine > mine; git add mine", COMMIT.format("user") + "; touch mine; git add mine"]
)
@pytest.mark.parametrize("count", [1, 20])
def test_the_command_after_a_clash_keeps_what_the_user_has_added_and_works_from_anywhere(stage, user, count):
    stage.change(f'for n in $(seq {count}); do echo $n > "it\'s [$n]"; done; git add .; git commit -qm agent')
    stage.sh(user)
    run_advice(stage, stage("-C", stage.workspace, "apply", cwd=stage.scratch), "merge them", cwd=stage.scratch)
    assert "agent" in subjects(stage, "main")
    assert stage.git("status", "-s") == ("" if "user" in user else "A  mine")
    assert len(stage.git("ls-files").splitlines()) == count + (3 if "user" in user else 2)


def test_json_says_what_moved(stage):
    old = stage.git("rev-parse", "HEAD")
    stage.change(f"git switch -qc fix; {COMMIT.format('agent')}")
    (git,) = stage("apply", "--json").json()["git"]
    new = stage.git("rev-parse", "HEAD")
    assert git == {
        "directory": ".git",
        "commits": 1,
        "checkouts": [
            {"path": ".", "before": {"branch": "main", "commit": old}, "after": {"branch": "fix", "commit": new}}
        ],
        "refs": [{"name": "refs/heads/fix", "after": new}],
        "set_aside": [],
        "commands": [],
    }


def test_an_apply_of_files_alone_runs_no_git(stage):
    stage.change(f"{COMMIT.format('agent')}; echo other > other")
    stage("apply", "other", env={"PATH": "/nonexistent"})
    stage("undo", env={"PATH": "/nonexistent"})


def test_an_object_that_the_users_git_has_pruned_comes_back_with_the_commit_that_needs_it(stage):
    stage.sh("echo agent | git hash-object -w --stdin")
    stage.change(COMMIT.format("agent"))
    stage.git("prune", "--expire=now")
    stage("apply")
    assert stage.git("show", "main:agent") == "agent"
    assert_sound(stage)


LINES = "seq 9 > a; git commit -qam lines"


def test_a_commit_of_a_file_that_lacks_what_the_user_committed_is_set_aside(stage):
    stage.sh(LINES)
    stage.change("sed -i 1cagent a")
    stage.sh("sleep 0.02; sed -i 9cuser a; git commit -qam user")
    stage.change("git commit -qam agent")
    result = stage("apply")
    assert "would revert" in result.err and subjects(stage, "main")[0] == "user"
    run_advice(stage, result, "merge them")
    assert (stage.git("show", "HEAD:a").split()[::8], stage.git("status", "-s")) == (["agent", "user"], "")


def test_the_merge_after_a_clash_keeps_the_users_edit_to_a_renamed_file_and_undo_then_warns(stage):
    stage.sh(LINES)
    stage.change("git mv a z; git commit -qm agent")
    stage.sh("sed -i 1cuser a; git commit -qam user")
    run_advice(stage, stage("apply"), "merge them")
    assert (stage.git("show", "HEAD:z").split()[0], stage.git("status", "-s")) == ("user", "")
    assert "would take those commits back" in stage("undo").err


def test_a_clash_names_the_dropped_commits_that_a_merge_would_bring_back(stage):
    stage.sh(COMMIT.format("oops"))
    stage.change(COMMIT.format("agent"))
    stage.git("reset", "--hard", "HEAD~")
    assert "(oops), which a merge brings back" in stage("apply").err


def test_no_command_is_suggested_during_the_users_own_merge(stage):
    stage.sh(f"git switch -qc side; {COMMIT.format('side')}; git switch -q main")
    stage.change(COMMIT.format("agent"))
    stage.git("merge", "--no-ff", "--no-commit", "side")
    (git,) = stage("apply", "--json").json()["git"]
    assert (git["commands"], stage.git("status", "-s")) == ([], "A  side\n?? agent")


def test_a_fork_moves_the_branch_on_from_where_its_parent_left_it(stage):
    stage.change(COMMIT.format("one"))
    stage("fork", "next")
    stage.change(COMMIT.format("two"), name="next")
    stage("apply")
    stage("-s", "next", "apply")
    assert (subjects(stage, "main"), stage.git("status", "-s")) == (["two", "one", "first"], "")
    assert_sound(stage)
