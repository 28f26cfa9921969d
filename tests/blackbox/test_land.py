"""`land` makes a branch of a stage's commits, and touches nothing else."""

import signal

import pytest

from support import need_program, snapshot
from support.landing import NINE_LINES, Agent, add_submodule, both_kinds, branches, checkout
from support.repositories import FORMATS, assert_sound, commit, make_repository, run_advice, subjects

pytestmark = pytest.mark.unprivileged

both_ref_formats = pytest.mark.parametrize("form", ["files", "reftable"])
WORKFLOW = "mkdir -p .github/workflows; echo run > .github/workflows/ci.yml"


@both_kinds
@pytest.mark.parametrize("form", FORMATS)
def test_commits_become_a_branch_beside_the_users_work_and_go_back(stage, kind, form):
    make_repository(stage, form)
    agent = Agent(stage, kind)
    agent.sh(f"{commit('one')}; {commit('two')}")
    stage.sh(f"{commit('user')}; echo unsaved >> a; echo added >> b; git add b")
    before = checkout(stage, times=True)
    assert "would land 2 commits; new branch fix would be at" in agent("land", "-n").err
    assert branches(stage) == ["main"]
    assert "landed 2 commits; new branch fix is now at" in agent("land").err
    assert (subjects(stage, "fix"), checkout(stage, times=True)) == (["two", "one", "first"], before)
    assert stage.git("reflog", "--format=%gs", "fix") == "stage land: from stage fix"
    assert "has the stage's commits already" in agent("land").err
    assert "have landed on branch fix" in agent("status").out
    assert_sound(stage)

    stage.sh("git commit -qam more; git gc -q --prune=now")
    assert "branch fix is now deleted" in agent("undo").err
    stage.sh("git gc -q --prune=now")
    assert "have landed" not in agent("status").out
    assert (branches(stage), agent.subjects()) == (["main"], ["two", "one", "first"])
    assert agent("land", "--json").json()["commit"] == stage.git("rev-parse", "fix")
    assert_sound(stage)


@both_ref_formats
@pytest.mark.parametrize("switch", ["git switch -qc topic", "git switch -q --detach"])
def test_a_mounted_live_stage_keeps_its_branch_through_a_land_and_its_undo(stage, form, switch):
    make_repository(stage, form)
    view = stage.mount(name="fix")
    stage.sh(f"{switch}; {commit('one')}", cwd=view)
    stage("-s", "fix", "land")
    assert subjects(stage, "topic" if "topic" in switch else "fix") == subjects(stage, "HEAD", cwd=view)
    stage("-s", "fix", "undo")
    assert (branches(stage), subjects(stage, "HEAD", cwd=view)) == (["main"], ["one", "first"])


@both_kinds
@both_ref_formats
def test_a_message_commits_what_the_stage_changed_and_the_agent_goes_on_from_there(stage, kind, form):
    make_repository(stage, form, {"a": "a\n", "b": "b\n", "gone": "g\n", "mine": "m\n", "d/f": "f\n"})
    agent = Agent(stage, kind)
    agent.sh("echo new >> a; chmod +x b; rm gone; mv d e; ln -s a link; echo out > .gitignore; mkdir out; echo > out/o")
    stage.sh("echo unsaved >> mine; echo > untracked")
    assert "7 uncommitted files stay" in agent("land").err
    uncommitted = agent.status()
    agent("land", "-m", "rest")
    changed = stage.git("diff", "--name-status", "main", "fix").split()
    assert " ".join(changed) == "A .gitignore M a M b R100 d/f e/f D gone A link"
    assert agent.status() == ([] if kind == "pinned" else [" M mine", "?? untracked"])
    agent("undo")
    assert (agent.status(), agent.subjects()) == (uncommitted, ["first"])

    agent("land", "-m", "rest")
    stage.sh("git add -A; git commit -qm user; git switch -qc other; git gc -q --prune=now")
    agent.sh("echo newer >> a; git commit -qm next a")
    assert "landed 1 commit; branch fix is now at" in agent("land").err
    assert subjects(stage, "fix") == ["next", "rest", "first"]
    assert stage.git("show", "--format=", "--name-only", "fix") == "a"
    assert_sound(stage)


@both_kinds
def test_a_message_commits_the_reversal_of_a_commit_and_converts_as_git_add_does(stage, kind):
    make_repository(stage, "files", {"a": "a\n", ".gitattributes": "*.txt text\n*.up filter=up\n"})
    stage.git("config", "filter.up.clean", "tr a-z A-Z")
    agent = Agent(stage, kind)
    agent.sh("echo x >> a; git commit -qam one; echo a > a; printf 'l\\r\\n' > ':n.txt'; echo low > 'q\"\n.up'")
    agent("land", "-m", "rest")
    assert stage.execute("git", "show", "fix:a", "fix::n.txt", 'fix:q"\n.up').stdout == b"a\nl\nLOW\n"


@pytest.mark.parametrize(
    "use",
    [
        "git switch -qc fix",
        "git worktree add -q ../other -b fix",
        f"git switch -qc fix; {commit('x')}; GIT_SEQUENCE_EDITOR='sed -i s/pick/edit/' git rebase -qi --root",
    ],
)
def test_a_branch_that_is_checked_out_anywhere_is_refused(stage, use):
    make_repository(stage, "files")
    agent = Agent(stage, "pinned")
    agent.sh(commit("one"))
    stage.sh(use)
    before = stage.git("rev-parse", "fix")
    assert "branch fix is checked out in" in agent("land", "--force", code=3).err
    assert stage.git("rev-parse", "fix") == before


def test_the_default_stage_has_no_name_to_lend_and_remembers_where_it_landed(stage):
    make_repository(stage, "files")
    stage.change(commit("one"))
    assert "apply --rebase" in stage("land", code=3).err
    stage("land", "team/topic")
    stage.change(commit("two"))
    stage("land")
    assert subjects(stage, "team/topic") == ["two", "one", "first"]
    assert stage("complete", "--", "land", "te").out == "team/topic\n"
    for name in "a..b", "-x", "HEAD", "", "a b", "x.lock":
        assert "does not allow" in stage("land", "--", name, code=2).err
    for name in "team", "main/x":
        assert "there can be no branch" in stage("land", name, code=3).err
    assert "cannot be empty" in stage("land", "-m", " ", code=2).err


def test_outside_a_repository_and_in_the_middle_of_a_merge_nothing_lands(stage):
    stage.change("echo > a")
    assert "not the top of a git work tree" in stage("land", code=1).err
    make_repository(stage, "files")
    agent = Agent(stage, "pinned")
    assert "no commits" in agent("land").err
    agent.sh(f"git switch -qc side; {commit('side')}; git switch -q fix; git merge -q --no-ff --no-commit side")
    assert "a merge is under way in the stage" in agent("land", "-m", "x", code=3).err
    assert branches(stage) == ["main"]


@both_kinds
def test_a_branch_loses_only_commits_of_which_the_stage_has_newer_versions(stage, kind):
    make_repository(stage, "files")
    agent = Agent(stage, kind)
    agent.sh(f"{commit('one')}; {commit('two')}")
    agent("land")
    agent.sh("echo better > two; git commit -qa --amend --no-edit")
    assert "these replace the 1 commit" in agent("land").err
    assert stage.git("show", "fix:two") == "better"

    agent.sh(f"git reset -q --hard HEAD~; {commit('three')}")
    refusal = agent("land", code=3)
    assert " two\n" in refusal.err
    run_advice(stage, refusal, "give them up")
    assert subjects(stage, "fix") == ["three", "one", "first"]

    stage.sh("git branch -f fix $(git commit-tree -p fix -m users fix^{tree})")
    agent.sh(commit("four"))
    assert agent("land", "--json", code=3).json()["lost"] == [stage.git("rev-parse", "fix")]
    assert "has been moved to" in agent("undo", code=3).err
    assert subjects(stage, "fix") == ["users", "three", "one", "first"]


@both_kinds
def test_rebase_replays_only_the_stages_commits_and_later_adds_to_them(stage, kind):
    make_repository(stage, "files", {"a": NINE_LINES})
    stage.sh(commit("dropped"))
    agent = Agent(stage, kind)
    agent.sh("git switch -qC fix; sed -i s/1/agent/ a; git commit -qm one a")
    stage.sh("git reset -q --hard HEAD~; sed -i s/9/user/ a; git commit -qam user")
    stage.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    agent("land", "--rebase")
    first = stage.git("rev-parse", "fix")
    assert subjects(stage, "fix") == ["one", "user", "first"]
    agent.sh(commit("two"))
    agent("land")
    assert stage.git("rev-parse", "fix~") == first

    stage.sh(commit("later"))
    agent("land", "--rebase")
    assert subjects(stage, "fix") == ["two", "one", "later", "user", "first"]
    stage.sh("sed -i s/1/user/ a; git commit -qam clash")
    assert agent("land", "--rebase", "--json", code=3).json()["conflicts"] == ["a"]
    assert_sound(stage)


@both_kinds
def test_a_guarded_path_holds_back_the_commits_even_if_a_later_one_takes_it_back(stage, kind):
    make_repository(stage, "files")
    agent = Agent(stage, kind)
    agent.sh(WORKFLOW)
    assert ".github/workflows/ci.yml" in agent("land", "-m", "ci", code=3).err
    assert agent.subjects() == ["first"]
    agent.sh("git add -A; git commit -qm ci; git revert --no-edit HEAD")
    refusal = agent("land", code=3)
    assert branches(stage) == ["main"]
    run_advice(stage, refusal, "then land them")
    agent.sh(commit("harmless"))
    agent("land")


@both_kinds
@pytest.mark.parametrize("verb", ["land --rebase -m rest", "apply --rebase"])
def test_no_staged_setting_or_hook_runs(stage, kind, verb):
    make_repository(stage, "files", {"a": NINE_LINES})
    agent = Agent(stage, kind)
    program = f"touch {stage.scratch}/ran"
    agent.sh(
        f"""echo '* filter=x merge=x diff=x' > .gitattributes; sed -i s/1/agent/ a; git add -A; git commit -qm one
        echo > rest; mkdir -p .git/hooks
        for hook in pre-commit post-commit reference-transaction post-index-change post-checkout; do
          printf '#!/bin/sh\\n{program}' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
        for key in filter.x.clean filter.x.smudge merge.x.driver core.fsmonitor diff.x.textconv gpg.program; do
          git config $key '{program}'; done"""
    )
    stage.sh("sed -i s/9/user/ a; git commit -qam user")
    agent(*verb.split(), "--include-guarded")
    assert not (stage.scratch / "ran").exists()
    assert "filter" not in (stage.workspace / ".git/config").read_text()


@pytest.mark.parametrize(
    "harm",
    [
        "rm -f one $(path HEAD:one)",
        "rm one; cp -f $(path $(echo other | git hash-object -w --stdin)) $(path HEAD:one)",
        "git reset -q --soft $(git commit-tree -p HEAD -m x $(git ls-tree HEAD | sed s/one/.git/ | git mktree))",
    ],
)
def test_missing_damaged_or_malformed_objects_never_arrive(stage, harm):
    make_repository(stage, "files")
    agent = Agent(stage, "live")
    agent.sh(f"path() {{ git rev-parse $1 | sed 's|..|.git/objects/&/|'; }}; {commit('one')}; {harm}")
    assert "damaged" in agent("land", "--include-guarded", code=1).err
    assert branches(stage) == ["main"]
    assert_sound(stage)


@both_kinds
def test_signing_is_off_in_the_sandbox_and_sign_uses_the_users_key(stage, kind):
    need_program("ssh-keygen")
    make_repository(stage, "files")
    stage.sh(
        f"""ssh-keygen -q -t ed25519 -N '' -f ../key; echo "* $(cat ../key.pub)" > ../signers
        git config gpg.format ssh; git config gpg.ssh.allowedSignersFile {stage.scratch}/signers
        git config user.signingkey {stage.scratch}/key; git config commit.gpgsign true; git config tag.gpgsign true"""
    )
    agent = Agent(stage, kind)
    agent.sh(f"{commit('one')}; git tag light; git commit -q --allow-empty -m two --author 'Agent <a@b>'")
    agent("land")
    agent("land", "--sign")
    signed = stage.git("rev-parse", "fix")
    agent.sh("echo > rest")
    agent("land", "--sign", "-m", "rest")
    assert stage.git("log", "--format=%G?:%an", "fix").split() == ["G:Test", "G:Agent", "G:Test", "N:Test"]
    assert stage.git("rev-parse", "fix~") == signed
    (stage.scratch / "key").unlink()
    assert "cannot sign" in agent("land", "--sign", "other", code=1).err


@both_kinds
def test_lfs_objects_come_along(stage, kind):
    need_program("git-lfs")
    make_repository(stage, "files")
    stage.sh("git lfs install --local; git lfs track '*.bin'; git add -A; git commit -qm lfs")
    agent = Agent(stage, kind)
    agent.sh(f"{commit('x.bin')}; echo uncommitted > y.bin")
    agent("land", "-m", "rest")
    assert agent.status() == []
    assert "oid sha256" in stage.git("show", "fix:y.bin")
    stage("rm", "fix")
    assert stage.sh("git switch -q fix; cat x.bin y.bin").out == "x.bin\nuncommitted\n"


@both_kinds
def test_a_submodules_commits_come_along_and_outlast_its_gc(stage, kind):
    make_repository(stage, "files")
    add_submodule(stage)
    agent = Agent(stage, kind)
    agent.sh(f"cd lib; {commit('inner')}")
    assert "1 commit of the submodule lib came along" in agent("land", "-m", "bump").err
    assert subjects(stage, "HEAD", cwd=stage.workspace / "lib") == ["first"]
    stage("rm", "fix")
    stage.sh("git -C lib gc -q --prune=now; git switch -q fix; git submodule -q update --no-fetch")
    assert (stage.workspace / "lib/inner").exists()


@both_kinds
@both_ref_formats
def test_a_workspace_that_is_a_linked_worktree_lands_in_the_shared_repository(stage, kind, form):
    make_repository(stage, form)
    stage.sh("git worktree add -q ../linked -b side")
    main, stage.workspace = stage.workspace, stage.scratch / "linked"
    agent = Agent(stage, kind)
    agent.sh(f"{commit('one')}; echo > rest")
    agent("land", "-m", "rest")
    assert (subjects(stage, "fix", cwd=main), agent.status()) == (["rest", "one", "first"], [])
    assert "is checked out in" in agent("land", "main", code=3).err
    agent("undo")
    assert branches(stage) == ["main", "side"]
    assert_sound(stage, cwd=main)


@both_kinds
@both_ref_formats
def test_after_a_kill_the_branch_is_there_whole_or_not_at_all(stage, kind, form):
    make_repository(stage, form)
    agent = Agent(stage, kind)
    agent.sh(f"{commit('one')}; echo > rest")
    back = ["committed-in-stage", "prepared", "intent-recorded", "locked", "file-moved@2", "all-moved"]
    for point in [*back, "committed", "settled", "tidied"]:
        agent("land", "-m", "rest", env={"STAGE_FAULT": point}, code=-signal.SIGKILL)
        stage.git("fsck", "--connectivity-only")
        agent("status")
        assert branches(stage) == (["main"] if point in back else ["fix", "main"]), point
        assert_sound(stage)
        if point not in back:
            agent("undo", env={"STAGE_FAULT": "all-moved"}, code=-signal.SIGKILL)
            agent("status")
            assert subjects(stage, "fix") == ["rest", "one", "first"]
            agent("undo", env={"STAGE_FAULT": point}, code=-signal.SIGKILL)
            assert "nothing to undo" in agent("undo").err
            assert branches(stage) == ["main"]
    assert (agent.subjects(), agent.status()) == (["rest", "one", "first"], [])


@both_kinds
def test_rm_needs_no_force_once_all_has_landed(stage, kind):
    make_repository(stage, "files", {"a": "a\n", ".gitignore": "out\n"})
    agent = Agent(stage, kind)
    agent.sh(f"{commit('one')}; mkdir out; echo > out/o")
    stage("rm", "fix", code=1)
    stage.sh(commit("user"))
    agent("land", "--rebase")
    for work, back in [
        ("echo more >> a", "git checkout -q a"),
        ("echo more >> a; git add a; echo a > a", "git reset -q"),
        ("echo more >> a; git stash -q -- a", "git stash drop -q"),
        (f"git switch -qc side; {commit('side')}; git switch -q -", "git branch -qD side"),
        ("git tag v1", "git tag -d v1"),
        ("git init -q inner", "rm -rf inner"),
    ]:
        agent.sh(work)
        stage("rm", "fix", code=1)
        agent.sh(back)
    stage.sh("git merge -q --squash fix; git branch -qD fix")
    stage("rm", "fix", code=1)
    stage.sh("git commit -qm squashed")
    assert stage("rm", "fix").err.endswith("went with it:\n  out\n")


def test_rm_needs_no_force_for_commits_that_arrived_by_way_of_a_fork(stage):
    make_repository(stage, "files")
    agent = Agent(stage, "pinned")
    agent.sh(commit("one"))
    agent("fork", "copy")
    stage("rm", "fix", code=1)
    stage("-s", "copy", "land")
    stage("rm", "fix")


def test_a_live_stage_with_commits_says_once_that_head_has_moved(stage):
    make_repository(stage, "files")
    stage.change(commit("one"))
    assert "-b NAME" not in stage("status").err
    stage.sh(commit("user"))
    assert "run -b NAME" in stage("run", "--", "true").err
    assert "-b NAME" not in stage("status").err


def test_landing_after_a_sync_replaces_what_landed_before(stage):
    make_repository(stage, "files")
    stage("run", "-b", "team/fix", "--", "true")
    agent = Agent(stage, "made", "team-fix")
    agent.sh(f"{commit('one')}; {commit('two')}")
    assert "stage -s team-fix land or" in agent("run", "--", "true").err
    agent("land")
    stage.sh(f"{commit('user')}; git cherry-pick team/fix~")
    agent("sync")
    agent.sh(commit("three"))
    assert "--force-with-lease" in agent("land").err
    assert subjects(stage, "team/fix") == ["three", "two", "one", "user", "first"]
    agent("undo")
    assert subjects(stage, "team/fix") == ["two", "one", "first"]


def test_a_message_commits_what_a_plain_apply_has_taken_too(stage):
    make_repository(stage, "files")
    agent = Agent(stage, "pinned")
    agent.sh("echo new >> a; echo > c")
    agent("apply")
    agent("land", "-m", "all")
    assert (stage.git("diff", "--name-only", "main", "fix").split(), agent.status()) == (["a", "c"], [])


@both_ref_formats
def test_three_agents_hold_still_and_land_whatever_the_user_does(stage, form):
    make_repository(stage, form, {"a": NINE_LINES, "d/b": NINE_LINES, ".gitignore": "out\n"})
    stage.sh(f"git branch old; {commit('base')}")
    views = {name: stage.mount("-b", name, name=name) for name in ("one", "two", "three")}

    def sight(view):
        files = {path: entry for path, entry in snapshot(view, times=True).items() if path.split("/")[0] != ".git"}
        return files, stage.sh("git for-each-ref; git log --format=%H; git status -s; git fsck", cwd=view).out

    for step, users in enumerate(
        [
            "echo user >> a; printf X | dd of=d/b conv=notrunc status=none; echo > untracked",
            "git stash -qu",
            f"git switch -q old; {commit('other')}",
            "git rebase -q main; git stash pop -q",
            "git clean -qfdx; git checkout -q .; git rm -rq d; git commit -qm gone",
            "git checkout -q --orphan new; git commit -qm new; git branch -qD main old",
            "git reflog expire --expire=now --all; git gc -q --prune=now",
        ]
    ):
        for name, view in views.items():
            stage.sh(f"echo {name}{step} >> a; git commit -qam {name}", cwd=view)
        before = {name: sight(view) for name, view in views.items()}
        stage.sh(users)
        assert {name: sight(view) for name, view in views.items()} == before, users

    mine = checkout(stage, times=True)
    for name in views:
        stage("-s", name, "land")
        assert subjects(stage, name) == [name] * 7 + ["base", "first"]
        assert stage.git("show", f"{name}:a", f"{name}:d/b").split() == [
            *NINE_LINES.split(),
            *(f"{name}{step}" for step in range(7)),
            *NINE_LINES.split(),
        ]
    assert checkout(stage, times=True) == mine
    assert_sound(stage)
