"""A pinned base: what it shows, that it holds still, and what is refused."""

import os
import re
import shutil
import threading
import time

import pytest

from model.actors.watcher import Watcher
from support import assert_same_tree, need_program, new_git, snapshot, wait_for
from support.branches import (
    FORMATS,
    IGNORED,
    LINES,
    PROJECT,
    base_of,
    branch_stage,
    changed_files,
    stored_bases,
    subjects,
)

UPHEAVAL = """
echo in-place | dd of=a conv=notrunc status=none; chmod +x b; rm -r d; echo file > d; echo new > untracked
git add -A; git commit -q --amend -m rewritten; git switch -qc other; echo more >> b; git stash -q; git stash drop -q
git branch -qD main; git clean -qfd; git reflog expire --expire=now --all; git gc -q --prune=now
"""


def test_a_branch_stage_shows_head_on_a_new_branch_with_the_ignored_files(stage):
    stage.repository(PROJECT)
    head = stage.git("rev-parse", "HEAD")
    stage.sh("echo dirty >> a; rm b; echo u > untracked; echo s > staged; git add staged; chmod +x d/x")
    before = snapshot(stage.workspace)
    view = branch_stage(stage)
    assert sorted(os.listdir(view)) == [".env", ".git", ".gitignore", "a", "b", "d", "node_modules"]
    assert (view / "a").read_text() == (view / "b").read_text() == LINES
    assert stage.git("status", "--short", "--branch", cwd=view) == "## fix"
    assert stage("-s", "fix", "status", "--json").json()["state"] == "clean"
    assert base_of(stage) == {"kind": "commit", "commit": head, "branch": "fix", "behind": 0}
    assert_same_tree(before, stage.workspace)


def test_a_stage_without_those_flags_is_live(stage):
    stage.repository(PROJECT)
    stage.mount()
    assert base_of(stage, "default") == {"kind": "live", "commit": None, "branch": None, "behind": 0}
    assert "is live" in stage("sync", code=1).err


@pytest.mark.parametrize("base", ["HEAD", "now"])
@pytest.mark.parametrize("git_format", FORMATS)
@pytest.mark.parametrize("was_read", [True, False], ids=["read", "unread"])
def test_the_view_holds_still_whatever_the_user_does(stage, base, git_format, was_read):
    if git_format == "reftable":
        new_git()
    stage.write(PROJECT)
    stage.sh(f"git init -q -b main {FORMATS[git_format]}; ln -s a link; git add -A; git commit -qm first")
    view = stage.mount("-b", "fix", "--base", base, name="fix")
    wanted = snapshot(view if was_read else stage.workspace, skip=IGNORED, times=True)
    stage.sh(UPHEAVAL)
    for _ in "mounted", "mounted again":
        assert_same_tree(wanted, snapshot(view, skip=IGNORED, times=True))
        assert stage.git("status", "--short", cwd=view) == ""
        stage.git("fsck", "--strict", cwd=view)
        stage.unmount(name="fix")
        stage.mount(name="fix")
    assert base_of(stage)["behind"] == 1


def test_a_file_that_is_rewritten_while_it_is_read_keeps_its_pinned_bytes(stage):
    old = "o" * (4 << 20)
    stage.repository({"large": old})
    view = stage.mount("-b", "fix", "--observe", "exact", name="fix")
    done = threading.Event()

    def scribble():
        with open(stage.workspace / "large", "r+b", buffering=0) as file:
            while not done.is_set():
                os.pwrite(file.fileno(), b"n" * len(old), 0)

    with open(view / "large") as reader:
        start = reader.read(1 << 16)
        writer = threading.Thread(target=scribble)
        writer.start()
        try:
            assert set(start + reader.read()) == {"o"}
        finally:
            done.set()
            writer.join()


def test_git_in_a_new_view_reads_no_file(stage):
    need_program("strace")
    stage.repository(PROJECT)
    # Git reads whatever has changed in the second in which its index was made.
    second = int(time.time())
    wait_for(lambda: time.time() > second + 1.05, "the next second")
    view = branch_stage(stage)
    trace = stage.execute("strace", "-f", "-e", "trace=openat", "git", "status", "--short", cwd=view)
    assert (trace.out, re.findall(r'"(a|b|d/x|d/y)"', trace.err)) == ("", [])
    assert stage.changes("fix") == {}


def test_an_edit_of_the_same_size_in_the_second_of_the_pin_is_seen_by_git(stage):
    view = branch_stage(stage)
    stage.sh("echo z > d/y", cwd=view)
    stage.git("commit", "-q", "--allow-empty", "-m", "later")
    second = int(time.time())
    wait_for(lambda: time.time() > second + 1.05, "the next second")
    stage("-s", "fix", "sync")
    assert stage.git("status", "--short", cwd=view) == " M d/y"


def test_an_older_commit_can_be_the_base(stage):
    stage.repository(PROJECT)
    stage.sh("git tag old; echo two >> a; git rm -rq d; echo n > new; git add new; git commit -qam second")
    view = stage.mount("--base", "old", name="fix")
    assert ((view / "a").read_text(), (view / "d/y").read_text(), (view / "new").exists()) == (LINES, "y\n", False)
    assert stage.git("status", "--short", "--branch", cwd=view) == "## HEAD (no branch)"
    assert base_of(stage)["behind"] == 1


def test_a_snapshot_has_the_uncommitted_work_and_the_index(stage):
    stage.repository(PROJECT)
    stage.sh("echo dirty >> a; rm b; echo u > untracked; ln untracked twin; echo s > staged; git add staged")
    status, wanted = stage.git("status", "--short"), snapshot(stage.workspace, skip=IGNORED, times=True)
    view = stage.mount("--base", "now", name="fix")
    stage.sh("echo again >> a; echo v > untracked; git reset -q --hard; git clean -qfd; git gc -q --prune=now")
    assert_same_tree(wanted, snapshot(view, skip=IGNORED, times=True))
    assert stage.git("status", "--short", cwd=view) == status
    assert base_of(stage)["kind"] == "snapshot"


def test_a_snapshot_needs_no_git_and_shares_its_copies(stage):
    stage.write({"a": LINES, "d/x": "x\n"})
    wait_for(lambda: time.time() > (stage.workspace / "d/x").stat().st_ctime + 0.05, "the clock's next tick")
    view = stage.mount("--base", "now", name="one")
    stage.mount("--base", "now", name="two")
    assert len({path.stat().st_ino for path in stage.state.glob("*/bases/*/files/a")}) == 1
    stage.sh("rm -r d; sed -i 1s/1/user/ a")
    stage.sh("sed -i 20s/20/agent/ a; test -f d/x", cwd=view)
    stage("-s", "one", "sync")
    assert (os.listdir(view), (view / "a").read_text().split()[::19]) == (["a"], ["user", "agent"])


def test_ignored_files_follow_the_workspace_unless_they_are_pinned(stage):
    stage.repository(PROJECT | {"venv/.gitignore": "*\n", "venv/bin/python": "p\n"})
    view = stage.mount("-b", "fix", "--pin", ".env", name="fix")
    assert (view / "venv/bin/python").exists()
    assert not (view / "d/new.o").exists()
    stage.sh("echo KEY=2 > .env; echo n > node_modules/m/index.js; echo o > d/new.o")
    wait_for((view / "d/new.o").exists, "the new ignored file")
    assert (view / "node_modules/m/index.js").read_text() == "n\n"
    stage("-s", "fix", "sync")
    assert (view / ".env").read_text() == "KEY=1\n"
    stage.sh("rm -r d")
    wait_for(lambda: sorted(os.listdir(view / "d")) == ["x", "y"], "the ignored file to go")
    stage.sh("mkdir d; echo o > d/back.o")
    wait_for((view / "d/back.o").exists, "an ignored file in the new directory")
    assert stage.git("status", "--short", cwd=view) == ""


def test_an_ignored_file_with_a_pinned_files_old_inode_number_is_another_file(stage):
    view = branch_stage(stage)
    stage.sh("mv a a.o; echo moved > a.o")
    wait_for((view / "a.o").exists, "the ignored file")
    assert ((view / "a.o").read_text(), (view / "a").read_text()) == ("moved\n", LINES)
    assert not (view / "a").samefile(view / "a.o")


def test_a_watcher_in_the_view_hears_nothing_of_the_users_edits(stage):
    view = branch_stage(stage)
    snapshot(view, skip=IGNORED)
    watcher = Watcher()
    try:
        watcher.watch(view, ["", "d"])
        stage.sh("echo more >> a; rm -r d; mkdir d e; echo u > untracked; echo o > last.o")
        wait_for(lambda: "last.o" in watcher.heard(), "the ignored file's event")
        assert watcher.heard() == {"last.o"}
    finally:
        watcher.close()


def test_make_rebuilds_nothing_at_first_and_the_right_program_after_the_user_has_built_another_branch(stage):
    need_program("make")
    rules = "prog: one.o two.o\n\tcat $^ > $@\n%.o: %.c\n\tcp $< $@\n"
    stage.repository({"Makefile": rules, "one.c": "one\n", "two.c": "two\n", ".gitignore": "*.o\nprog\n"})
    stage.sh("make -s")
    view = branch_stage(stage)
    stage.sh("make -q", cwd=view)
    stage.sh("git switch -qc other; echo other > two.c; git commit -qam other; make -s")
    wait_for(lambda: (view / "prog").read_text() == "one\nother\n", "the user's build to show")
    assert stage.sh("make -s; make -q; cat prog", cwd=view).out == "one\ntwo\n"
    stage("-s", "fix", "sync")
    assert stage.sh("make -s; cat prog", cwd=view).out == "one\nother\n"
    stage("-s", "fix", "undo")
    assert stage.sh("make -s; cat prog", cwd=view).out == "one\ntwo\n"


def test_fetch_rebase_stash_and_gc_work_in_the_view(stage):
    origin = stage.repository(PROJECT, stage.scratch / "origin")
    stage.git("clone", "-q", origin, ".")
    view = branch_stage(stage)
    stage.sh("echo up >> b; git commit -qam upstream", cwd=origin)
    script = "echo own >> a; git commit -qam own; echo wip >> d/x; git stash -q; git fetch -q"
    stage.sh(f"{script}; git rebase -q origin/main; git stash pop -q; git gc -q --prune=now; git fsck", cwd=view)
    assert subjects(stage, view) == ["own", "upstream", "first"]
    assert subjects(stage, stage.workspace, "--all") == ["first"]
    stage.sh("echo later >> b; git commit -qam later", cwd=origin)
    stage.git("pull", "-q")
    stage("-s", "fix", "sync")
    assert subjects(stage, view) == ["own", "later", "upstream", "first"]
    assert stage.git("status", "--short", cwd=view) == " M d/x"
    stage.git("fsck", cwd=view)


def test_a_submodule_is_pinned_at_the_commit_that_is_recorded(stage):
    library = stage.repository({"l": "old\n"}, stage.scratch / "library")
    stage.repository(PROJECT)
    stage.sh(f"git -c protocol.file.allow=always submodule -q add {library} sub; git commit -qm sub")
    stage.sh("echo new > l; git commit -qam new; echo dirty >> l", cwd=stage.workspace / "sub")
    view = branch_stage(stage)
    assert ((view / "sub/l").read_text(), stage.git("status", "--short", cwd=view)) == ("old\n", "")
    stage.sh("echo own > sub/own; git -C sub add own; git -C sub commit -qm own; git commit -qam bump", cwd=view)
    stage.sh("echo more >> a; git commit -qm more a")
    stage("-s", "fix", "sync")
    assert (subjects(stage, view)[:2], subjects(stage, view / "sub")) == (["bump", "more"], ["own", "first"])
    assert stage.git("status", "--short", cwd=view) == ""


def test_filtered_files_are_pinned_as_a_checkout_has_them(stage):
    need_program("git-lfs")
    stage.sh("git init -q -b main; git lfs install --local; git config filter.rot.clean 'tr a-y b-z'")
    stage.sh("git config filter.rot.smudge 'tr b-z a-y'")
    files = {"big.bin": "large\n" * 999, "edited.bin": "old\n", "x.rot": "abc\n", "w.txt": "a\r\nb\r\n"}
    stage.write(files | {".gitattributes": "*.bin filter=lfs -text\n*.rot filter=rot\n*.txt text eol=crlf\n"})
    stage.sh("git add -A; git commit -qm first; echo new > edited.bin")
    view = branch_stage(stage)
    stage.sh("rm big.bin x.rot w.txt; rm -r .git/lfs/objects")
    assert {name: (view / name).read_bytes().decode() for name in files} == files
    assert stage.git("status", "--short", cwd=view) == ""


@pytest.mark.parametrize("cone", ["--sparse-index d", "--no-cone /d/x /a"])
def test_a_sparse_checkout_stays_sparse(stage, cone):
    stage.repository(PROJECT | {"far/away": "f\n", "d/deep/z": "z\n"})
    stage.sh(f"git sparse-checkout set {cone}")
    view = branch_stage(stage)
    assert_same_tree(snapshot(stage.workspace, skip=IGNORED), snapshot(view, skip=IGNORED))
    stage.sh("echo own >> d/x; git commit -qam own; echo added >> a; git add a", cwd=view)
    stage.git("commit", "-q", "--allow-empty", "-m", "later")
    stage("-s", "fix", "sync")
    assert (stage.git("status", "--short", cwd=view), (view / "far").exists()) == ("M  a", False)


def test_a_workspace_that_is_a_linked_worktree_has_its_git_directory_pinned_too(stage):
    main = stage.repository(PROJECT, stage.scratch / "main")
    stage.git("worktree", "add", "-q", "-b", "side", stage.workspace, cwd=main)
    commit = "git -c user.name=A -c user.email=a@example.invalid commit -qam own"
    stage("run", "-b", "fix", "--", "sh", "-ec", f"git status -sb | grep -x '## fix'; echo own >> a; {commit}")
    stage.sh("echo user >> b; git commit -qam user")
    log = ("run", "-q", "-b", "fix", "--", "sh", "-ec", "git status -s; git fsck --no-dangling; git log --format=%s")
    assert stage(*log).out.split() == ["own", "first"]
    stage("-s", "fix", "sync", env={"STAGE_FAULT": "git-synced"}, code=-9)
    stage("-s", "fix", "sync")
    assert stage(*log).out.split() == ["own", "user", "first"]
    assert stage.git("branch", "--list", "fix") == ""
    assert "the real repository" in stage("mount", "-b", "fix").err
    stage.unmount(name="fix")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--base", "absent"], "no commit 'absent'"),
        (["--base", "HEAD:a"], "no commit"),
        (["-b", "main"], "already has a branch 'main'"),
        (["-b", "main/x"], "already has a branch 'main'"),
        (["-b", "x."], "git refuses 'x.'"),
        (["-b", "HEAD"], "git refuses"),
        (["-b", "a b"], "not a valid"),
        (["-b", "fix", "--pin", "absent"], "no such path"),
        (["--pin", ".env"], "would be live"),
    ],
)
def test_a_base_that_cannot_be_had_is_refused_and_nothing_is_made(stage, flags, words):
    stage.repository(PROJECT)
    for verb, rest in ("mount", []), ("run", ["--", "true"]):
        refused = stage(verb, *flags, *rest, code=None)
        assert refused.code != 0
        assert words in refused.err
    assert (list(stage.state.glob("*/stages/*")), stored_bases(stage)) == ([], [])


def test_a_branch_needs_a_repository_with_a_commit(stage):
    assert "--base now" in stage("mount", "-b", "fix", code=1).err
    stage.git("init", "-q")
    assert "no commit yet" in stage("mount", "-b", "fix", code=1).err
    assert stage("list", "--json").json() == []


def test_flags_that_contradict_an_existing_stage_are_refused(stage):
    stage.repository(PROJECT)
    stage("run", "-b", "topic/fix", "--", "touch", "own")
    stage("run", "--", "true")
    stage.git("commit", "-q", "--allow-empty", "-m", "later")
    assert "sync --onto" in stage("mount", "-b", "topic/fix", "--base", "HEAD", code=1).err
    assert "exists" in stage("-s", "topic-fix", "mount", "--base", "now", code=1).err
    assert "is live" in stage("mount", "--base", "HEAD", code=1).err
    stage("run", "-b", "topic/fix", "--base", "HEAD~", "--", "test", "-f", "own")
    assert stage("-s", "topic-fix", "bundle").json()["filesystem"]["base"]["behind"] == 1


def test_checkpoints_and_forks_keep_the_base_that_they_had(stage):
    view = branch_stage(stage)
    first = stage.git("rev-parse", "HEAD")
    stage.sh("echo own >> a", cwd=view)
    stage("-s", "fix", "checkpoint", "early")
    stage.sh("echo user >> b; git commit -qam user")
    stage("-s", "fix", "sync")
    stage("-s", "fix", "fork", "old", "--from", "early")
    stage("gc")
    assert (base_of(stage, "old")["commit"], base_of(stage)["behind"]) == (first, 0)
    built = (view / "b").stat().st_mtime_ns
    stage("-s", "fix", "restore", "early")
    assert ((view / "b").read_text(), changed_files(stage)) == (LINES, {"a": "modified"})
    assert (view / "b").stat().st_mtime_ns > built
    assert stage.git("status", "--short", cwd=view) == " M a"


@pytest.mark.parametrize("base", ["HEAD", "now"])
def test_a_fork_of_a_live_stage_can_be_pinned(stage, base):
    stage.repository(PROJECT)
    stage.change("sed -i 1s/1/own/ a; git commit -qam own; sed -i 1s/1/wip/ b")
    stage.sh("sed -i 20s/20/user/ a b; git commit -qam user; echo dirty > d/y")
    stage("fork", "fix", "--base", base)
    stage.sh("echo later > d/x")
    view = stage.mount(name="fix")
    assert [(view / name).read_text().split()[::19] for name in "ab"] == [["own", "user"], ["wip", "user"]]
    assert ((view / "d/x").read_text(), (view / "d/y").read_text()) == (LINES, "dirty\n" if base == "now" else "y\n")
    assert subjects(stage, view) == ["own", "user", "first"]
    assert [each["name"] for each in stage("list", "--json").json()] == ["default", "fix"]


def test_the_candidates_of_a_race_can_be_pinned(stage):
    stage.repository(PROJECT)
    stage.sh("echo dirty > a")
    stage("race", "--base", "HEAD", "--try", "fix=cp a copy", "--check", "cmp copy b")
    assert (base_of(stage)["kind"], changed_files(stage)) == ("commit", {"copy": "added"})
    assert [each["name"] for each in stage("list", "--json").json()] == ["fix"]


def test_gc_and_rm_free_a_base_once_nothing_needs_it(stage):
    stage.repository(PROJECT)
    stage("run", "--", "true")
    stage("run", "-b", "fix", "--", "true")
    stage("-s", "fix", "fork", "twin")
    (kept,) = stored_bases(stage)
    stage("-s", "fix", "sync", env={"STAGE_FAULT": "sync-planned"}, code=-9)
    stage("gc")
    assert stored_bases(stage) == [kept]
    stage("-s", "fix", "sync")
    stage("rm", "fix")
    assert stored_bases(stage) == [kept]
    stage("rm", "twin")
    assert stored_bases(stage) == []


def test_a_base_is_pinned_across_file_systems(stage):
    state = f"/dev/shm/{stage.scratch.name}-state"
    stage.repository(PROJECT)
    try:
        stage("run", "-b", "fix", "--", "true", env={"STAGE_HOME": state})
        stage.sh(UPHEAVAL)
        read = stage("run", "-q", "-b", "fix", "--", "sh", "-ec", "git fsck; cat a", env={"STAGE_HOME": state})
        assert read.out == LINES
    finally:
        wait_for(lambda: stage("rm", "fix", env={"STAGE_HOME": state}, code=None).code == 0, "the stage to go")
        shutil.rmtree(state)


def test_a_damaged_or_newer_manifest_is_named_and_left_alone(stage):
    branch_stage(stage)
    stage.unmount(name="fix")
    (manifest,) = stage.state.glob("*/bases/*/manifest")
    manifest.with_suffix(".copy").unlink()
    whole = manifest.read_bytes()
    for spoilt, words in (whole[:-1] + b"\xff", "is damaged"), (whole.replace(b"base 1", b"base 9", 1), "format 9"):
        manifest.write_bytes(spoilt)
        assert words in stage("-s", "fix", "status", code=1).err
        stage("gc", code=None)
        assert manifest.read_bytes() == spoilt
