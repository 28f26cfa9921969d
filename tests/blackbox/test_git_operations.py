"""A git operation arrives whole or not at all, and a guard holds back a commit."""

import pytest

from support import assert_same_tree, snapshot
from support.repositories import (
    assert_same_but_for_more_objects,
    assert_sound,
    commit,
    make_repository,
    subjects,
)

pytestmark = pytest.mark.unprivileged

both_ref_formats = pytest.mark.parametrize("form", ["files", "reftable"])
WORKFLOW = ".github/workflows/ci.yml"
ADD_SUBMODULE = "git -c protocol.file.allow=always submodule -q add"


def agent(stage, script, **options):
    """In a sandbox, where the view has the workspace's own path."""
    stage("run", "-q", "--inherit-env", "--", "bash", "-ec", script, **options)


def assert_waits_whole(stage):
    before = snapshot(stage.workspace)
    assert "stays staged" in stage("apply", code=4).err
    assert_same_but_for_more_objects(before, stage.workspace)
    assert stage.git("status", "-s") == ""


@both_ref_formats
@pytest.mark.parametrize("mounted", [False, True])
def test_a_new_worktree_waits_whole_then_arrives_and_goes_back(stage, form, mounted):
    make_repository(stage, form)
    before = snapshot(stage.workspace)
    script = f"git worktree add -qb side wt; cd wt; {commit('agent')}"
    stage.change(script) if mounted else agent(stage, script)
    assert_waits_whole(stage)
    stage("apply", "--include-guarded", "wt")
    assert stage.git("status", "-sb", cwd=stage.workspace / "wt") == "## side"
    assert subjects(stage, "side") == ["agent", "first"]
    assert stage.git("worktree", "prune", "-nv") == ""
    assert_sound(stage)
    stage("undo")
    assert_same_but_for_more_objects(before, stage.workspace)


def test_a_commit_does_not_wait_for_a_worktree_on_another_branch(stage):
    make_repository(stage, "files")
    agent(stage, f"git worktree add -qb side wt; {commit('agent')}")
    stage("apply", code=4)
    assert (subjects(stage, "main"), stage.git("status", "-s")) == (["agent", "first"], "")
    assert stage.git("branch", "--format=%(refname:short)") == "main"
    agent(stage, "git fsck; cd wt; test -z $(git status -s)")


@both_ref_formats
def test_a_removed_worktree_waits_whole_with_its_branch(stage, form):
    make_repository(stage, form, {"a": "a\n", ".gitignore": "/wt\n"})
    stage.git("worktree", "add", "-qb", "side", "wt")
    agent(stage, "git worktree remove wt; git branch -qD side")
    assert_waits_whole(stage)
    stage("apply", "--include-guarded")
    assert (len(stage.git("worktree", "list").splitlines()), stage.git("branch")) == (1, "* main")
    assert not (stage.workspace / "wt").exists()
    stage("undo")
    assert stage.git("status", "-sb", cwd=stage.workspace / "wt") == "## side"


@both_ref_formats
@pytest.mark.scratch_in("/tmp")
@pytest.mark.parametrize("then", ["git branch -qD side", "git branch -f side HEAD", "git switch -q side"])
def test_a_worktree_that_the_sandbox_could_not_see_survives_with_its_branch(stage, form, then):
    make_repository(stage, form)
    other = stage.scratch / "other"
    stage.git("worktree", "add", "-qb", "side", other)
    agent(stage, f"git worktree prune; test ! -e .git/worktrees/other; {commit('agent')}; {then}")
    assert "for gone; it stays" in stage("apply", "--include-guarded").err
    assert (stage.git("status", "-sb", cwd=other), subjects(stage, "side")) == ("## side", ["first"])
    assert stage.git("branch", "--show-current") == "main"
    assert "agent" in subjects(stage, "--all")
    assert stage.changes() == {}
    assert_sound(stage, cwd=other)


def test_a_worktree_that_is_really_gone_is_pruned(stage):
    make_repository(stage, "files")
    stage.sh("git worktree add -q ../gone; rm -r ../gone")
    agent(stage, "git worktree prune")
    assert_waits_whole(stage)
    stage("apply", "--include-guarded")
    assert not (stage.workspace / ".git/worktrees").exists()


def test_a_worktree_in_the_sandboxes_tmp_is_left_out_but_for_its_commits(stage):
    make_repository(stage, "files")
    agent(stage, f"place=$(mktemp -d); git worktree add -q --detach $place/wt; cd $place/wt; {commit('agent')}")
    assert "its files are gone" in stage("apply").err
    assert len(stage.git("worktree", "list").splitlines()) == 1
    assert subjects(stage, "refs/stage/default/worktrees/wt/HEAD") == ["agent", "first"]


@both_ref_formats
def test_from_a_linked_worktree_the_branch_of_the_main_one_is_not_moved(stage, form):
    make_repository(stage, form)
    linked = stage.scratch / "linked"
    stage.git("worktree", "add", "-qb", "topic", linked)
    agent(stage, f"{commit('agent')}; git update-ref refs/heads/main HEAD", cwd=linked)
    assert "your checkout is now on branch topic" in stage("apply", ".git", cwd=linked).err
    assert (subjects(stage, "main"), stage.git("status", "-s")) == (["first"], "")
    assert (subjects(stage, "topic"), stage.git("status", "-s", cwd=linked)) == (["agent", "first"], "")
    assert_sound(stage, cwd=linked)


@pytest.mark.parametrize("index", ["--no-sparse-index", "--sparse-index"])
def test_a_sparse_cone_waits_whole_and_never_looks_like_a_deletion(stage, index):
    make_repository(stage, "files", {"in/a": "a\n", "out/deep/b": "b\n"})
    stage.change(f"git sparse-checkout set {index} in")
    assert_waits_whole(stage)
    stage("apply", "out", code=4)
    stage("apply", "--include-guarded")
    assert (stage.git("status", "-s"), (stage.workspace / "out").exists()) == ("", False)
    stage("undo")
    stage.sh(commit("user"))
    assert "sparse checkout is left out" in stage("apply", "--include-guarded").err
    assert (stage.git("status", "-s"), (stage.workspace / "out/deep/b").exists()) == ("", True)


def test_a_commit_in_a_sparse_checkout_arrives(stage):
    make_repository(stage, "files", {"in/a": "a\n", "out/b": "b\n"})
    stage.git("sparse-checkout", "set", "--sparse-index", "in")
    stage.change("echo more >> in/a; git commit -qam agent")
    stage("apply", ".git")
    assert (subjects(stage, "main"), stage.git("status", "-s")) == (["agent", "first"], "")
    assert_sound(stage)


def test_a_submodule_is_added_and_removed_whole(stage):
    make_repository(stage, "files")
    library = stage.repository({"l": "l\n"}, stage.scratch / "library")
    for script, count in (
        (f"{ADD_SUBMODULE} {library} lib; git commit -qm add", 1),
        ("git rm -q lib; git commit -qm rm", 0),
    ):
        stage.change(script)
        assert_waits_whole(stage)
        stage("apply", "--include-guarded")
        assert [line[0] for line in stage.git("submodule", "status").splitlines()] == [" "] * count
        assert (stage.git("status", "-s"), stage.changes()) == ("", {})
        assert_sound(stage)


def test_a_clone_waits_whole_but_the_files_around_a_git_init_do_not(stage):
    library = stage.repository({"l": "l\n"}, stage.scratch / "library")
    stage.change(f"git clone -q --no-local {library} copy; git init -q; {commit('own')}")
    stage("apply", code=4)
    assert sorted(snapshot(stage.workspace)) == ["own"]
    stage("apply", "--include-guarded")
    assert (stage.git("status", "-s", cwd=stage.workspace / "copy"), subjects(stage, "HEAD")) == ("", ["own"])
    stage("undo")
    assert sorted(snapshot(stage.workspace)) == ["own"]


@both_ref_formats
def test_a_rebase_under_way_arrives_whole_or_stops_the_apply(stage, form):
    make_repository(stage, form)
    stage.sh("git branch topic; echo main > a; git commit -qam main; git switch -q topic")
    stage.change("echo topic > a; git commit -qam topic; ! git rebase main")
    stage("apply", "a")
    assert stage.git("status", "-s") == "UU a"
    assert_sound(stage)
    stage("undo")
    stage.sh(commit("user"))
    before = snapshot(stage.workspace)
    assert "under way" in stage("apply", code=3).err
    assert_same_tree(before, stage.workspace)
    stage("apply", "--on-conflict", "workspace")
    assert stage.git("status", "-sb") == "## topic"
    assert subjects(stage, "refs/stage/default/topic") == ["topic", "first"]


@pytest.mark.parametrize("release", [["--include-guarded"], [WORKFLOW], [".", WORKFLOW]])
@pytest.mark.parametrize(
    "script",
    [
        "git commit -qam agent",
        "git commit -qam agent; git revert --no-edit HEAD",
        f"git add {WORKFLOW}; echo ci > {WORKFLOW}",
        "git switch -qc side; git commit -qam agent; git switch -q main",
    ],
    ids=["committed", "changed-back", "index-only", "other-branch"],
)
def test_a_guard_holds_back_a_commit_until_it_is_released(stage, script, release):
    make_repository(stage, "files", {WORKFLOW: "ci\n"})
    stage.change(f"echo agent >> {WORKFLOW}; {script}; echo new > new")
    state = "git for-each-ref; git ls-files -s"
    before, staged = stage.sh(state).out, stage.change(state).out
    result = stage("apply", "--json", code=4).json()
    assert [change["path"] for change in result["guarded"]] == [WORKFLOW]
    assert (stage.sh(state).out, stage.git("status", "-s")) == (before, "?? new")
    stage("apply", *release)
    assert (stage.sh(state).out, stage.changes()) == (staged, {})
    assert_sound(stage)


def test_a_guarded_commit_in_a_linked_worktree_is_held_too(stage):
    make_repository(stage, "files", {WORKFLOW: "ci\n"})
    linked = stage.scratch / "linked"
    stage.git("worktree", "add", "-qb", "topic", linked)
    agent(stage, f"echo agent >> {WORKFLOW}; git commit -qam agent", cwd=linked)
    stage("apply", cwd=linked, code=4)
    assert subjects(stage, "topic") == ["first"]


def test_a_discard_of_part_of_git_takes_the_unit_and_its_worktrees(stage):
    make_repository(stage, "files")
    agent(stage, f"{commit('agent')}; git worktree add -qb side wt; git config a.b c")
    stage("discard", ".git/objects")
    assert stage.changes() == {"agent": "added", ".git/config": "modified"}
    assert stage.change("git fsck --no-dangling; git status -s; git log --format=%s").out == "?? agent\nfirst\n"


@pytest.mark.parametrize("inside", [False, True], ids=["from-outside", "as-the-workspace"])
def test_a_commit_in_a_submodule_arrives_with_its_files(stage, inside):
    make_repository(stage, "files")
    library = stage.repository({"l": "l\n"}, stage.scratch / "library")
    stage.sh(f"{ADD_SUBMODULE} {library} lib; git commit -qm add")
    module = stage.workspace / "lib"
    place = ["-C", module] if inside else []
    script = commit("agent") if inside else f"(cd lib; {commit('agent')}); git commit -qam outer"
    stage(*place, "run", "-q", "--inherit-env", "--", "bash", "-ec", script)
    said = stage(*place, "apply", ".git/index").err
    assert ("your checkout" if inside else "the checkout in lib") + " is now on branch main" in said
    assert (subjects(stage, "HEAD", cwd=module), stage.git("status", "-s", cwd=module)) == (["agent", "first"], "")
    assert stage.git("status", "-s") == (" M lib" if inside else "")
    assert_sound(stage, cwd=module)


def test_a_rebase_with_a_command_to_run_waits_with_its_files(stage):
    make_repository(stage, "files")
    stage.change(f"{commit('agent')}; ! git rebase -x false -x 'touch ran' HEAD~")
    assert_waits_whole(stage)
    stage("apply", "--include-guarded")
    assert "rebase in progress" in stage.git("status")


@both_ref_formats
def test_a_switch_that_cannot_arrive_leaves_no_revert_in_the_work_tree(stage, form):
    make_repository(stage, form, {"a": "a\n", "b": "b\n", "c": "c\n"})
    stage.sh("git switch -qc old; git rm -q a; mkdir d; echo old | tee b c d/e; git add .; git commit -qm old")
    stage.git("switch", "-q", "main")
    stage.change(f"git switch -q old; {commit('agent')}; echo edited >> c")
    stage.sh(commit("user"))
    assert "made on branch old" in stage("apply").err
    assert stage.git("status", "-sb").splitlines() == ["## main", " M c", "?? agent"]
    assert (subjects(stage, "old"), (stage.workspace / "d").exists()) == (["agent", "old", "first"], False)


def test_a_deleted_clone_waits_whole(stage):
    stage.repository({"l": "l\n"}, stage.workspace / "copy")
    before = snapshot(stage.workspace)
    stage.change("rm -rf copy")
    stage("apply", code=4)
    assert_same_tree(before, stage.workspace)
    stage("apply", "--include-guarded")
    assert snapshot(stage.workspace) == {}


def test_the_branch_that_a_bare_repository_names_is_not_checked_out_there(stage):
    source = stage.repository({"a": "a\n"}, stage.scratch / "source")
    stage.sh(f"git clone -q --bare {source} ../bare.git; git -C ../bare.git worktree add -q $PWD main")
    agent(stage, commit("agent"))
    stage("apply")
    assert (subjects(stage, "main"), stage.git("status", "-s")) == (["agent", "first"], "")
    assert stage("undo").err.count("is now") == 1


def test_hunks_of_a_merge_under_way_are_not_offered(stage):
    make_repository(stage, "files")
    stage.sh("git switch -qc side; echo side > a; git commit -qam side; git switch -q main; echo main > a")
    stage.git("commit", "-qam", "main")
    stage.change("! git merge side; echo new > new")
    assert "under way" in stage("apply", "-p", input="y\n").err
    assert stage.git("status", "-s") == "?? new"


def test_a_discard_of_a_submodules_commits_takes_the_commit_that_records_them(stage):
    make_repository(stage, "files")
    library = stage.repository({"l": "l\n"}, stage.scratch / "library")
    stage.sh(f"{ADD_SUBMODULE} {library} lib; git commit -qm add")
    stage.change(f"(cd lib; {commit('agent')}); git commit -qam bump")
    stage("discard", ".git/modules/lib")
    stage("apply")
    assert subjects(stage, "main") == ["add", "first"]


def test_a_new_bare_repository_waits_whole(stage):
    make_repository(stage, "files")
    stage.change("git clone -q --bare --no-local . fixture.git")
    assert_waits_whole(stage)
    stage("apply", "--include-guarded")
    assert subjects(stage, "main", cwd=stage.workspace / "fixture.git") == ["first"]
