"""`sync` moves a pinned stage to another base, under whoever works in it."""

import os
import time

import pytest

from model.actors.watcher import Watcher
from support import assert_same_tree, need_program, new_git, snapshot, wait_for
from support.branches import FORMATS, IGNORED, LINES, PROJECT, base_of, branch_stage, changed_files, subjects


def sync(stage, *flags, code=0):
    return stage("-s", "fix", "sync", *flags, code=code)


def whole_view(stage, view):
    refs = stage.git("for-each-ref", cwd=view), stage.git("status", "--short", "--branch", cwd=view)
    return snapshot(view, skip=IGNORED), refs


@pytest.mark.parametrize("git_format", FORMATS)
def test_commits_are_replayed_and_the_index_the_edits_and_the_stashes_come_along(stage, git_format):
    if git_format == "reftable":
        new_git()
    stage.write(PROJECT)
    stage.sh(f"git init -q -b main {FORMATS[git_format]}; git add -A; git commit -qm first")
    view = branch_stage(stage)
    stage.sh(
        """for n in 1 2; do echo $n > d/y; git stash -qm kept-$n; done
        sed -i 1s/1/committed/ a; git commit -qam own; git tag mine
        sed -i 5s/5/added/ a; git add a; sed -i 10s/10/edited/ a; echo new | tee new > meant; git add -N meant""",
        cwd=view,
    )
    stage.sh("sed -i 20s/20/user/ a; git mv b moved; git commit -qam user; git branch theirs; git gc -q --prune=now")
    before = whole_view(stage, view)
    report = sync(stage, "--json").json()
    assert (report["replayed"], report["merged"], report["base"]["behind"]) == (1, ["a"], 0)
    assert [word for word in (view / "a").read_text().split() if word.isalpha()] == [
        "committed",
        "added",
        "edited",
        "user",
    ]
    assert subjects(stage, view) == ["own", "user", "first"]
    assert stage.git("status", "--short", "--branch", cwd=view) == "## fix\nMM a\n A meant\n?? new"
    assert stage.git("stash", "list", "--format=%s", cwd=view) == "On fix: kept-2\nOn fix: kept-1"
    stage.sh("git rev-parse mine theirs; git fsck --strict; test ! -e b; test -f moved", cwd=view)
    assert changed_files(stage) == {"a": "modified", "meant": "added", "new": "added"}
    stage("-s", "fix", "undo")
    assert whole_view(stage, view) == before


def test_a_clean_stage_is_clean_afterwards(stage):
    view = branch_stage(stage)
    stage.git("status", cwd=view)
    snapshot(view)
    stage.sh("git rm -rq d b; mkdir b; echo n > b/n; echo f > d; chmod +x a; git add -A; git commit -qm user")
    sync(stage)
    assert_same_tree(snapshot(stage.workspace, skip=IGNORED), snapshot(view, skip=IGNORED))
    assert (stage.changes("fix"), stage.git("status", "--short", "--branch", cwd=view)) == ({}, "## fix")


@pytest.mark.parametrize(
    ("agent", "user", "wanted"),
    [
        ("mv a moved", "echo user >> a", "test ! -e a; tail -1 moved | grep user"),
        ("mv d e", "echo user >> d/x", "test ! -e d; tail -1 e/x | grep user"),
        ("mv d e", "echo n > d/n", "test \"$(echo d/* e/*)\" = 'd/n e/x e/y'"),
        ("rm -r d", "echo n > d/n", 'test "$(ls d)" = n'),
        ("echo n > d/n", "rm -r d", 'test "$(ls d)" = n'),
        ("chmod 600 a", "echo user >> a", "test $(stat -c %a a) = 600; grep user a"),
        ("echo own >> a", "chmod +x a", "test -x a; grep own a"),
        ("touch a", "rm a", "test ! -e a"),
        ("rm a", "rm a", "test ! -e a"),
        ("mkdir n; echo 1 > n/1", "mkdir n; echo 2 > n/2", 'test "$(cat n/*)" = "$(seq 2)"'),
        ("ln a twin", "echo user >> a", "grep user a; test -f twin"),
        ("ln -s a link; git add link; git commit -qm own", "echo user >> a", "grep user link"),
        ("git mv a moved; git commit -qm own", "echo user >> a", "test ! -e a; grep user moved"),
        ("echo own >> a; git commit -qam own", "git mv a moved", "test ! -e a; grep own moved"),
        ("echo own > node_modules/m/index.js", "echo user > node_modules/m/index.js", "grep own node_modules/m/*"),
        ("rm -r node_modules; echo o > d/x.o", "echo user >> a", "test ! -e node_modules; test -f d/x.o"),
        ("git switch -qc other; echo own >> b; git commit -qam own", "echo user >> a", "git diff --exit-code HEAD"),
    ],
)
def test_what_both_sides_did_is_there_afterwards(stage, agent, user, wanted):
    view = branch_stage(stage)
    stage.sh(agent, cwd=view)
    stage.sh(f"{user}; git add -A; git commit -q --allow-empty -m user")
    sync(stage)
    stage.sh(wanted, cwd=view)
    seen = whole_view(stage, view)
    sync(stage)
    stage.unmount(name="fix")
    stage("gc")
    assert whole_view(stage, stage.mount(name="fix")) == seen


@pytest.mark.parametrize("commit", ["git commit -qam own", ":"], ids=["committed", "uncommitted"])
def test_a_conflict_changes_nothing_or_leaves_markers(stage, commit):
    view = branch_stage(stage)
    stage.sh(f"sed -i 1s/1/own/ a; {commit}", cwd=view)
    stage.sh("sed -i 1s/1/user/ a b; git commit -qam user")
    before, log = whole_view(stage, view), stage("-s", "fix", "log").out
    assert "--on-conflict markers" in sync(stage, code=3).err
    assert (whole_view(stage, view), stage("-s", "fix", "log").out, base_of(stage)["behind"]) == (before, log, 1)
    for side, word in ("stage", "own"), ("workspace", "user"):
        sync(stage, "--on-conflict", side)
        assert (view / "a").read_text().split()[:2] == [word, "2"]
        stage("-s", "fix", "undo")
    sync(stage, "--on-conflict", "markers", code=5)
    assert (view / "a").read_text().startswith("<<<<<<< workspace\nuser\n=======\nown\n>>>>>>> stage\n2\n")
    assert stage.git("status", "--short", cwd=view) == " M a"
    assert "<<<" not in stage.git("log", "-p", cwd=view)


@pytest.mark.parametrize(
    ("agent", "user"),
    [
        ("rm a", "echo u >> a"),
        ("echo o >> a", "rm a"),
        ("echo o > n", "mkdir n; echo u > n/u"),
        ("echo o > d/n", "rm -r d; echo u > d"),
    ],
)
def test_what_cannot_be_merged_is_a_conflict(stage, agent, user):
    view = branch_stage(stage)
    stage.sh(agent, cwd=view)
    stage.sh(f"{user}; git add -A; git commit -qm user")
    before = whole_view(stage, view)
    sync(stage, code=3)
    assert whole_view(stage, view) == before


def test_a_commit_that_the_user_has_taken_and_built_on_is_dropped(stage):
    view = branch_stage(stage)
    stage.sh("sed -i 1s/1/own/ a; git commit -qam own", cwd=view)
    stage("-s", "fix", "apply")
    stage.sh("git commit -qam taken; sed -i 1s/own/better/ a; git commit -qam better")
    assert sync(stage, "--json").json()["dropped"] == 1
    assert ((view / "a").read_text().split()[0], stage.git("status", "--short", cwd=view)) == ("better", "")
    assert changed_files(stage) == {}


def test_a_commit_whose_files_were_only_applied_stays_whole(stage):
    view = branch_stage(stage)
    stage.sh("echo own >> a; git commit -qam own; echo wip >> b", cwd=view)
    stage("-s", "fix", "apply")
    stage.sh("echo user > d/y; git commit -qm user d/y")
    sync(stage)
    assert (subjects(stage, view), stage.git("status", "--short", cwd=view)) == (["own", "user", "first"], " M b")


def test_a_rebase_that_waits_for_the_agent_stops_it(stage):
    view = branch_stage(stage)
    stage.sh("echo own >> a; git commit -qam own; git -c sequence.editor='sed -i s/pick/edit/' rebase -qi @~", cwd=view)
    assert "rebase-merge" in sync(stage, code=3).err
    stage.sh("git rebase --continue", cwd=view)


def test_a_busy_view_loses_no_write_and_no_commit(stage):
    view = branch_stage(stage)
    loop = """exec 3>> log; n=0; cd d
    until test -e ../stop; do n=$((n+1)); echo $n >&3; echo $n > own
    git add own && git commit -qm own-$n || exit 1; sleep 0.02; done
    echo $n"""
    agent = stage.spawn("-c", loop, program="bash", cwd=view)
    wait_for((view / "d/own").exists, "the agent to start")
    for number in range(3):
        stage.sh(f"echo user-{number} >> d/x; git commit -qam user")
        sync(stage)
    (view / "stop").touch()
    out, err = agent.communicate()
    assert agent.returncode == 0, err
    count = int(out)
    assert (view / "log").read_text().split() == [str(number + 1) for number in range(count)]
    assert subjects(stage, view) == [f"own-{number}" for number in range(count, 0, -1)] + ["user"] * 3 + ["first"]
    assert stage.git("status", "--short", cwd=view) == "?? log\n?? stop"
    assert stage.git("diff", "--name-only", "main", "HEAD", cwd=view) == "d/own"


def test_changed_files_get_new_times_and_are_heard_and_the_others_stay_as_they_were(stage):
    view = branch_stage(stage)
    stage.sh("sed -i 1s/1/own/ d/x", cwd=view)
    stage.sh("echo user | tee -a a d/x > new; git rm -q d/y; git add -A; git commit -qm user; touch b")
    snapshot(view, skip=IGNORED)
    untouched, built = os.stat(view / "b"), time.time_ns()
    watcher = Watcher()
    try:
        watcher.watch(view, ["", "d"])
        with open(view / "a") as old:
            sync(stage)
            assert old.read() == LINES
        wait_for(lambda: watcher.heard() >= {"a", "new", "d/x", "d/y"}, "the events")
        assert "b" not in watcher.heard()
    finally:
        watcher.close()
    assert all(os.stat(view / name).st_mtime_ns > built for name in ("a", "new", "d/x"))
    assert os.stat(view / "b") == untouched


def test_lfs_files_of_both_sides_survive(stage):
    need_program("git-lfs")
    stage.sh("git init -q -b main; git lfs install --local; git lfs track '*.bin'; echo 0 | tee own.bin > user.bin")
    stage.sh("git add -A; git commit -qm first")
    view = branch_stage(stage)
    stage.sh("echo own > own.bin; git commit -qam own", cwd=view)
    stage.sh("echo user > user.bin; git commit -qam user")
    sync(stage)
    assert stage.sh("git status -s; rm *.bin; git checkout -q .; cat *.bin", cwd=view).out == "own\nuser\n"


def test_onto_now_brings_the_users_uncommitted_work(stage):
    view = branch_stage(stage)
    stage.sh("sed -i 1s/1/own/ a; git commit -qam own", cwd=view)
    stage.sh("sed -i 20s/20/dirty/ a; echo u > untracked")
    sync(stage, "--onto", "now")
    assert ((view / "a").read_text().split()[::19], base_of(stage)["kind"]) == (["own", "dirty"], "snapshot")
    assert stage.git("status", "--short", "--branch", cwd=view) == "## fix\n M a\n?? untracked"
    assert "no commit 'absent'" in sync(stage, "--onto", "absent", code=1).err


def test_undo_refuses_to_drop_what_was_written_after_the_sync(stage):
    view = branch_stage(stage)
    sync(stage)
    (view / "later").write_text("work\n")
    assert "later" in stage("-s", "fix", "undo", code=3).err
