"""`apply --rebase` puts a stage's commits on top of the user's, with their files."""

import os
import signal

import pytest

from support import need_program
from support.landing import NINE_LINES, Agent, add_submodule, both_kinds, checkout, work_tree
from support.repositories import FORMATS, assert_sound, commit, make_repository, run_advice, subjects

pytestmark = pytest.mark.unprivileged

both_ref_formats = pytest.mark.parametrize("form", ["files", "reftable"])


def status(stage):
    return stage.git("status", "-s").splitlines()


def lines(stage, path):
    return " ".join((stage.workspace / path).read_text().split())


@both_kinds
@pytest.mark.parametrize("form", FORMATS)
def test_commits_go_on_top_of_the_users_around_uncommitted_work_and_back(stage, kind, form):
    make_repository(stage, form, {"a": NINE_LINES, "b": "b\n", "c": "c\n"})
    agent = Agent(stage, kind)
    agent.sh(f"sed -i s/1/agent/ a; git commit -qam one; {commit('two')}; echo later > later")
    stage.sh("sed -i s/9/user/ a; git commit -qam user; sed -i s/5/unsaved/ a; echo >> b; git add b; echo > new")
    before, uncommitted, in_view = checkout(stage), status(stage), agent.status()
    newest = max(entry.mtime or 0 for entry in work_tree(stage, times=True).values())
    assert agent("apply", "--rebase", "-n").out.split() == ["modified", "a", "added", "two"]
    assert checkout(stage) == before

    assert "applied 2 commits; your checkout is now on branch main at" in agent("apply", "--rebase").err
    assert (subjects(stage, "main"), status(stage)) == (["two", "one", "user", "first"], uncommitted)
    assert lines(stage, "a") == "agent 2 3 4 unsaved 6 7 8 user"
    assert min((stage.workspace / name).stat().st_mtime_ns for name in ("a", "two")) > newest
    assert stage.git("reflog", "-1", "--format=%gs") == "stage apply --rebase: from stage fix"
    assert (agent.subjects(), stage.changes(name="fix").keys() - git_paths(stage)) == (
        subjects(stage, "main"),
        {"later"},
    )
    assert_sound(stage)

    assert "undid the apply of 2 commits" in agent("undo").err
    assert (checkout(stage), status(stage)) == (before, uncommitted)
    assert (agent.subjects(), agent.status()) == (["two", "one", "first"], in_view)
    assert_sound(stage)
    agent("apply", "--rebase")
    agent("apply")
    assert (stage.workspace / "later").exists()
    stage("rm", "fix")


def git_paths(stage):
    return {path for path in stage.changes(name="fix") if path.startswith(".git/")}


@both_kinds
def test_three_agents_all_arrive_as_commits(stage, kind):
    make_repository(stage, "files", {"a": NINE_LINES})
    agents = [Agent(stage, kind, name) for name in ("one", "two", "three")]
    for line, agent in zip((1, 5, 9), agents, strict=True):
        agent.sh(f"sed -i s/{line}/{agent.name}/ a; git commit -qam {agent.name}")
    for agent in agents:
        agent("apply", "--rebase")
    assert (subjects(stage, "main"), status(stage)) == (["three", "two", "one", "first"], [])
    assert lines(stage, "a") == "one 2 3 4 two 6 7 8 three"
    for agent in agents:
        assert "no commits" in agent("apply", "--rebase").err
        stage("rm", agent.name)


@both_kinds
def test_each_kind_of_change_reaches_the_work_tree(stage, kind):
    files = {"gone/deep/f": "f\n", "kept/f": "k\n", "dir/f": "d\n", "file": "x\n", "run": "r\n", "old/m": "m\n"}
    make_repository(stage, "files", files | {".gitattributes": "*.txt eol=crlf\n"})
    agent = Agent(stage, kind)
    agent.sh(
        """rm -r gone kept dir file; echo > dir; mkdir file; echo > file/f; chmod +x run; ln -s run link; mv old new
        printf 'l\\r\\n' > 'odd "\n.txt'; git add -A; git commit -qm all"""
    )
    stage.sh(f"{commit('user')}; echo > kept/untracked; echo unsaved >> run")
    before = checkout(stage)
    agent("apply", "--rebase")
    assert status(stage) == [" M run", "?? kept/"]
    assert sorted(os.listdir(stage.workspace)) == [
        *(".git", ".gitattributes", "dir", "file", "kept", "link", "new", 'odd "\n.txt', "run", "user")
    ]
    assert (stage.workspace / 'odd "\n.txt').read_bytes() == b"l\r\n"
    assert os.access(stage.workspace / "run", os.X_OK)
    assert stage.changes(name="fix").keys() - git_paths(stage) <= {"kept", "kept/untracked"}
    agent("undo")
    assert checkout(stage) == before
    assert agent.sh("ls file new; readlink link").split() == ["file:", "f", "new:", "m", "run"]


@both_kinds
def test_edits_after_the_last_commit_stay_staged_on_top_of_both_sides(stage, kind):
    make_repository(stage, "files", {"a": NINE_LINES})
    agent = Agent(stage, kind)
    agent.sh(f"sed -i s/1/agent/ a; git add a; {commit('one')}; sed -i s/agent/later/ a; rm one")
    stage.sh("sed -i s/9/user/ a; git commit -qam user")
    assert "2 uncommitted files stay" in agent("apply", "--rebase").err
    assert agent.status() == [" M a", " D one"]
    assert " ".join(agent.sh("cat a").split()) == "later 2 3 4 5 6 7 8 user"
    agent("undo")
    assert " ".join(agent.sh("cat a").split()) == "later 2 3 4 5 6 7 8 9"
    agent("apply", "--rebase")
    agent("apply")
    assert (lines(stage, "a"), status(stage)) == ("later 2 3 4 5 6 7 8 user", [" M a", " D one"])


def test_an_uncommitted_edit_that_the_agent_went_on_from_is_no_conflict(stage):
    make_repository(stage, "files")
    stage.sh("echo draft >> a")
    stage.change("sed -i s/draft/done/ a; git commit -qam done")
    stage("apply", "--rebase")
    assert (lines(stage, "a"), status(stage), stage.changes()) == ("a done", [], {})


@both_kinds
@pytest.mark.parametrize(
    "clash",
    [
        "echo user > a; git commit -qam user",
        "echo user > a",
        "echo user > a; git add a; echo a > a",
        "rm a",
        "echo user >> b",
        "mkdir d; echo user > d/new",
        "echo user > d",
        "mkdir -p d/new; echo user > d/new/f",
        "git switch -qc side; git commit --allow-empty -m c; git switch -q -; git merge --no-ff --no-commit side",
    ],
)
def test_a_conflict_changes_nothing(stage, kind, clash):
    make_repository(stage, "files")
    agent = Agent(stage, kind)
    agent.sh("echo agent > a; rm b; mkdir d; echo agent > d/new; git add -A; git commit -qm one")
    stage.sh(clash)
    before = checkout(stage, times=True)
    assert "nothing was applied" in agent("apply", "--rebase", code=3).err
    assert (checkout(stage, times=True), agent.subjects()) == (before, ["one", "first"])


@both_kinds
def test_a_side_can_win_and_markers_stay_out_of_commits(stage, kind):
    make_repository(stage, "files")
    agent = Agent(stage, kind)
    agent.sh("echo agent > a; git commit -qam one")
    stage.sh("echo user > a")
    agent("apply", "--rebase", "--on-conflict", "markers", code=5)
    assert (lines(stage, "a"), stage.git("show", "HEAD:a")) == (
        "<<<<<<< workspace user ======= agent >>>>>>> stage",
        "agent",
    )
    agent("undo")
    stage.sh("git commit -qam user")
    agent("apply", "--rebase", "--on-conflict", "markers", code=3)
    assert "stage's side has won" in agent("apply", "--rebase", "--on-conflict", "stage").err
    assert (lines(stage, "a"), agent.subjects()) == ("agent", ["one", "user", "first"])


@both_kinds
def test_guarded_commits_wait_and_parts_cannot_be_chosen(stage, kind):
    make_repository(stage, "files")
    agent = Agent(stage, kind)
    agent.sh("mkdir -p .github/workflows; echo > .github/workflows/ci.yml; git add -A; git commit -qm ci")
    agent("land", "--include-guarded")
    refusal = agent("apply", "--rebase", "--json", code=4)
    assert ".github/workflows/ci.yml" in [change["path"] for change in refusal.json()["guarded"]]
    assert subjects(stage, "HEAD") == ["first"]
    for flags in ["a"], ["-p"], ["--at", "c1"]:
        agent("apply", "--rebase", *flags, code=2)
    run_advice(stage, refusal, "then apply them")
    assert stage.git("rev-parse", "main") == stage.git("rev-parse", "fix")


@both_kinds
@pytest.mark.parametrize("how", ["--cone in", "--cone --sparse-index in", "--no-cone /in/"])
def test_what_a_sparse_checkout_leaves_out_stays_out(stage, kind, how):
    make_repository(stage, "files", {"in/a": "a\n", "out/b": "b\n", "out/c": "c\n"})
    stage.sh(f"git sparse-checkout set {how}")
    agent = Agent(stage, kind)
    agent.sh(
        """mkdir out far; for f in in/new out/b far/new; do echo agent > $f; done
        git add --sparse in out/b far; git commit -qm one; git sparse-checkout reapply"""
    )
    stage.sh(commit("in/user"))
    before = checkout(stage)
    agent("apply", "--rebase")
    assert (sorted(work_tree(stage).keys() - {".", ""}), status(stage)) == (["in", "in/a", "in/new", "in/user"], [])
    assert stage.git("show", "HEAD:out/b", "HEAD:far/new", "HEAD:out/c").split() == ["agent", "agent", "c"]
    assert agent.status() == []
    assert_sound(stage)
    agent("undo")
    assert checkout(stage) == before


@both_kinds
def test_lfs_files_arrive_with_their_bytes_and_a_submodule_with_its_commits(stage, kind):
    need_program("git-lfs")
    make_repository(stage, "files")
    add_submodule(stage)
    stage.sh("git lfs install --local; git lfs track '*.bin'; echo old > x.bin; git add -A; git commit -qm lfs")
    agent = Agent(stage, kind)
    agent.sh(f"(cd lib; {commit('inner')}); echo new > x.bin; git lfs track '*.dat'; echo d > y.dat")
    agent.sh("git add -A; git commit -qm one")
    stage.sh(commit("user"))
    assert "git submodule update" in agent("apply", "--rebase", "--include-guarded").err
    stage.sh("git submodule -q update --no-fetch; git lfs fsck")
    assert (stage.sh("cat x.bin y.dat lib/inner").out.split(), status(stage)) == (["new", "d", "inner"], [])


@both_kinds
@both_ref_formats
@pytest.mark.parametrize("head", ["-b side", "--detach"])
def test_in_a_linked_worktree_only_its_own_head_moves(stage, kind, form, head):
    make_repository(stage, form)
    stage.sh(f"git worktree add -q ../linked {head}")
    main, stage.workspace = stage.workspace, stage.scratch / "linked"
    agent = Agent(stage, kind)
    agent.sh(commit("one"))
    stage.sh(commit("user"))
    agent("apply", "--rebase")
    assert (subjects(stage, "HEAD"), status(stage)) == (["one", "user", "first"], [])
    assert (subjects(stage, "HEAD", cwd=main), agent.subjects(), agent.status()) == (
        ["first"],
        ["one", "user", "first"],
        [],
    )
    agent("undo")
    assert (subjects(stage, "HEAD"), agent.subjects()) == (["user", "first"], ["one", "first"])
    assert_sound(stage, cwd=main)


@both_ref_formats
def test_a_live_stages_other_refs_are_never_dropped(stage, form):
    make_repository(stage, form)
    view = stage.mount()
    stage.sh(f"git switch -qc fix; {commit('one')}; echo stashed >> a; git stash -q", cwd=view)
    stage.sh(commit("user"))
    stage("apply", "--rebase", code=3 if form == "reftable" else 0)
    stage.sh("git stash pop -q", cwd=view)
    assert (view / "a").read_text() == "a\nstashed\n"
    stage("apply", "--rebase")
    assert (subjects(stage, "HEAD", cwd=view), stage.git("status", "-sb", cwd=view)) == (
        ["one", "user", "first"],
        "## main\n M a",
    )
    assert_sound(stage, cwd=view)


@both_kinds
def test_undo_gives_the_view_its_index_back_though_git_has_refreshed_the_new_one(stage, kind):
    make_repository(stage, "files")
    agent = Agent(stage, kind)
    agent.sh(commit("one"))
    stage.sh(commit("user"))
    agent("apply", "--rebase")
    assert agent.status() == []
    agent("undo")
    assert agent.sh("git diff --cached --name-only; git log --format=%s").split() == ["one", "first"]


@both_kinds
def test_undo_refuses_once_the_user_has_gone_on(stage, kind):
    make_repository(stage, "files")
    agent = Agent(stage, kind)
    agent.sh(commit("one"))
    stage.sh(commit("user"))
    agent("apply", "--rebase")
    stage.sh(commit("later"))
    in_view = agent.subjects()
    agent("undo", code=3)
    assert (subjects(stage, "HEAD"), agent.subjects()) == (["later", "one", "user", "first"], in_view)


@both_kinds
@both_ref_formats
def test_after_a_kill_head_index_and_files_are_all_on_one_side(stage, kind, form):
    make_repository(stage, form)
    agent = Agent(stage, kind)
    agent.sh(f"echo agent >> a; git rm -q b; git add a; {commit('one')}")
    stage.sh(commit("user"))
    before = checkout(stage)
    back = ["prepared", "intent-recorded", "locked", *(f"file-moved@{n}" for n in (1, 4, 7)), "all-moved"]
    for point in [*back, "committed", "settled", "tidied"]:
        agent("apply", "--rebase", env={"STAGE_FAULT": point}, code=-signal.SIGKILL)
        agent("status")
        if point not in back:
            assert (subjects(stage, "HEAD"), status(stage)) == (["one", "user", "first"], []), point
            assert_sound(stage)
            agent("undo", env={"STAGE_FAULT": point}, code=-signal.SIGKILL)
            agent("status")
        assert checkout(stage) == before, point
        assert_sound(stage)
    assert agent.subjects() == ["one", "first"]


@pytest.mark.parametrize("point", ["rebase-applied", "sync-planned", "synced"])
def test_after_a_kill_before_the_stage_has_followed_the_same_command_finishes(stage, point):
    make_repository(stage, "files")
    agent = Agent(stage, "pinned")
    agent.sh(f"{commit('one')}; echo > later")
    stage.sh(commit("user"))
    agent("apply", "--rebase", env={"STAGE_FAULT": point}, code=-signal.SIGKILL)
    assert "nothing to apply" in agent("apply", "--rebase").err
    assert (subjects(stage, "HEAD"), agent.subjects(), agent.status()) == (
        *[["one", "user", "first"]] * 2,
        ["?? later"],
    )


def test_a_pinned_stage_whose_edits_cannot_follow_stays_where_it_is(stage):
    make_repository(stage, "files")
    agent = Agent(stage, "pinned")
    agent.sh(f"{commit('one')}; echo agent > a")
    stage.sh("echo user > a; git commit -qam user")
    assert "stays on its old base: a " in agent("apply", "--rebase").err
    assert (subjects(stage, "HEAD"), agent.sh("cat a")) == (["one", "user", "first"], "agent\n")
    agent("sync", "--on-conflict", "stage")
    assert (agent.subjects(), agent.status()) == (["one", "user", "first"], [" M a"])


@pytest.mark.parametrize("reversal", ["git show HEAD~:a > a", "git show HEAD~:old > old"])
def test_a_live_stage_does_not_lose_the_uncommitted_reversal_of_a_commit(stage, reversal):
    stage.repository({"a": NINE_LINES, "old": "old\n"})
    stage.change(f"echo own >> a; rm old; git add -A; git commit -qm own; {reversal}")
    before = checkout(stage)
    assert "taken it back" in stage("apply", "--rebase", code=3).err
    assert checkout(stage) == before
    stage.change("git add -A; git commit -qm reversal")
    stage("apply", "--rebase")
    assert (subjects(stage, "main"), status(stage)) == (["reversal", "own", "first"], [])
