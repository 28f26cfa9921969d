"""What `status` says of commits, refs and indexes, in each of git's formats."""

import os
import shutil

import pytest

from support import assert_same_tree, new_git, snapshot

pytestmark = pytest.mark.unprivileged

COMMIT = "echo {0} > {0}; git add {0}; git commit -qm 'Add {0}'"
TIDY = "git gc -q; git pack-refs --all; git reflog expire --expire=now --all"
FORMATS = {
    "files": "git init -q -b main",
    "packed": "git init -q -b main",
    "split": "git init -q -b main; git config core.splitIndex true",
    "many files": "git init -q -b main; git config feature.manyFiles true",
    "sha256": "git init -q -b main --object-format=sha256",
    "reftable": "git init -q -b main --ref-format=reftable",
    "both": "git init -q -b main --ref-format=reftable --object-format=sha256",
}


def make_repository(stage, kind="files"):
    if "reftable" in FORMATS[kind]:
        new_git()
    stage.write({"a": "a\n", "d/b": "b\n", ".gitignore": "*.log\n"})
    stage.sh(f"{FORMATS[kind]}; git add -A; git commit -qm first" + ("; git gc -q" if kind == "packed" else ""))


def run_in_place(stage, script):
    """A worktree's links are absolute, so they lead into the view only where that has the workspace's own path."""
    stage.sh("git config user.name Test; git config user.email test@example.invalid")
    stage("run", "--", "sh", "-ec", script)


def git_of(stage, directory=".git", **options):
    (found,) = (git for git in stage("status", "--json", **options).json()["git"] if git["directory"] == directory)
    return found


def subjects(git):
    return [(commit["ref"], commit["subject"]) for commit in git["commits"]]


def only_in_git(git):
    return {path["path"]: path for path in git["paths"] if path.get("only_in_git")}


def put_git_on_path(stage, script):
    stage.write({"../spy/git": f"#!/bin/sh\n{script}\n"})
    directory = stage.workspace.parent / "spy"
    (directory / "git").chmod(0o755)
    return {"PATH": f"{directory}:{os.environ['PATH']}"}


@pytest.mark.parametrize("kind", FORMATS)
def test_commits_are_listed_under_their_branch_and_reading_them_writes_nothing(stage, kind):
    make_repository(stage, kind)
    stage.change(f"{COMMIT.format('one')}; git switch -qc fix; {COMMIT.format('two')}; git switch -q main")
    stage.change(f"{COMMIT.format('three')}; git switch -q fix; echo b >> d/b; git add d/b; echo b > d/b")
    before = snapshot(stage.workspace, times=True)
    result = stage("status")
    assert result.err == ""
    lines = [line.split(None, 1)[1] if line.startswith("    ") else line.strip() for line in result.out.splitlines()]
    start = lines.index("Git:") + 1
    wanted = ["2 commits on main", "Add three", "Add one", "new branch fix, 2 commits", "Add two", "switched to fix"]
    assert lines[start : start + 6] == wanted
    assert ", 3 commits" in lines[0]
    paths = only_in_git(git_of(stage))
    assert {path: len(entry["commits"]) for path, entry in paths.items()} == {"three": 1, "d/b": 0}
    assert snapshot(stage.workspace, times=True) == before


def test_an_untracked_file_that_a_commit_took_is_named_with_its_rule(stage):
    make_repository(stage)
    stage.write({".env": "SECRET=1\n", "notes": "mine\n", "old.log": ""})
    stage.change("echo more >> a; echo more >> notes; git add -A; git add -f old.log; git commit -qm work")
    paths = only_in_git(git_of(stage))
    assert set(paths) == {".env", "notes", "old.log"}
    assert paths[".env"]["rule"].startswith("fs.warn.") and paths["old.log"]["ignored"]
    (line,) = (line for line in stage("status").out.splitlines() if line.startswith("  added     .env"))
    assert "warn rule" in line


def test_a_file_that_one_commit_adds_and_a_later_one_deletes_is_named(stage):
    make_repository(stage)
    stage.change(f"{COMMIT.format('key')}; git rm -q key; git commit -qm 'Remove key'")
    assert only_in_git(git_of(stage))["key"]["deleted_again"]
    assert "deleted again in" in stage("status").out


def test_a_file_that_only_a_merge_changes_is_named(stage):
    make_repository(stage)
    stage.sh(f"git switch -qc users; {COMMIT.format('theirs')}; git switch -q main; echo secret > slipped")
    stage.change(f"{COMMIT.format('one')}; git merge -q --no-commit users; git add slipped; git commit -qm merge")
    git = git_of(stage)
    assert [subject for _, subject in subjects(git)] == ["merge", "Add one"]
    assert set(only_in_git(git)) == {"slipped"}


def test_a_commit_that_changes_a_guarded_path_is_shown_as_held_back(stage):
    make_repository(stage)
    stage.change(f"{COMMIT.format('.envrc')}; git rm -q .envrc; git commit -qm out; {COMMIT.format('one')}")
    git = git_of(stage)
    assert git["guarded"] and [commit.get("guarded", False) for commit in git["commits"]] == [False, True, True]
    assert ".envrc" in stage("status").out.partition("Guarded")[2]


@pytest.mark.parametrize(
    "script",
    [
        f"{COMMIT.format('one')}; echo > .envrc",
        f"{COMMIT.format('one')}; git config alias.x y",
        f"{COMMIT.format('one')}; echo > .envrc; git add .envrc; rm .envrc",
        f"{COMMIT.format('one')}; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi -x true HEAD~",
    ],
)
def test_status_knows_whether_apply_holds_the_commits_back(stage, script):
    make_repository(stage)
    stage.change(script)
    is_held = git_of(stage)["guarded"]
    assert ("stays staged" in stage("status").out) == is_held
    stage("apply", code=4)
    assert stage.git("log", "-1", "--format=%s", "main") == ("first" if is_held else "Add one")


@pytest.mark.parametrize("kind", ["files", "reftable"])
def test_commits_are_found_under_a_tag_a_stash_a_detached_head_and_a_worktree(stage, kind):
    make_repository(stage, kind)
    stage.change(f"""
        git switch -q --detach; {COMMIT.format("tagged")}; git tag -am release v1; git switch -q main
        echo 1 >> a; git stash -qm older; echo u > untracked; git stash -qum newer
        git worktree add -q --detach tree; (cd tree; {COMMIT.format("linked")})
        git switch -q --detach; {COMMIT.format("loose")}""")
    git = git_of(stage)
    assert set(subjects(git)) >= {
        ("refs/tags/v1", "Add tagged"),
        ("refs/stash", "On main: older"),
        ("refs/stash", "On main: newer"),
        ("worktrees/tree/HEAD", "Add linked"),
        ("HEAD", "Add loose"),
    }
    assert {"2 new stashes", "new tag v1, 1 commit"} <= set(git["summary"])
    assert {"tagged", "a", "untracked"} <= set(only_in_git(git))
    assert "index on main" not in stage("status").out


def test_a_branch_that_loses_commits_says_so(stage):
    make_repository(stage)
    stage.sh(f"{COMMIT.format('one')}; {COMMIT.format('two')}")
    stage.change("git reset -q --soft HEAD~2; git commit -qm squashed")
    assert git_of(stage)["summary"] == ["1 commit on main, dropping 2 commits"]


@pytest.mark.parametrize("kind", ["files", "reftable"])
@pytest.mark.parametrize(
    ("agent", "user", "dropped"),
    [
        ("git branch -f topic main", "true", ["Add two", "Add one"]),
        ("git branch -qD topic", "true", ["Add two", "Add one"]),
        ("git tag kept topic~; git branch -qD topic", "true", ["Add two"]),
        ("git branch -f topic main", "git branch -f topic topic~", []),
        ("git branch other topic; git branch -qD topic", "true", []),
    ],
)
def test_the_commits_that_a_branch_leaves_behind_are_named(stage, kind, agent, user, dropped):
    make_repository(stage, kind)
    stage.sh(f"git switch -qc topic; {COMMIT.format('one')}; {COMMIT.format('two')}; git switch -q main")
    lines = stage.git("log", "--format=    drops %h %s", "main..topic").splitlines()
    stage.change(agent)
    stage.sh(user)
    assert [commit["subject"] for commit in git_of(stage)["dropped_commits"]] == dropped
    assert [line for line in stage("status").out.splitlines() if " drops " in line] == lines[: len(dropped)]


def test_the_list_of_dropped_commits_is_cut(stage):
    make_repository(stage)
    stage.sh("for n in $(seq 12); do git commit -q --allow-empty -m step$n; done")
    stage.change("git reset -q HEAD~12")
    assert [stage("status", *flags).out.count(" drops ") for flags in ([], ["--all"])] == [10, 12]


@pytest.mark.parametrize("kind", ["files", "reftable"])
def test_a_worktree_that_comes_or_goes_is_named_and_its_index_is_no_change(stage, kind):
    make_repository(stage, kind)
    stage.sh("git worktree add -q -b w wt")
    run_in_place(stage, "git worktree remove wt")
    git = git_of(stage)
    assert (git["summary"], git["paths"]) == (["worktree wt removed"], [])
    run_in_place(stage, "git worktree add -q fresh w")
    assert "new worktree fresh on w" in git_of(stage)["summary"]


def test_a_pruned_worktree_that_an_apply_keeps_is_not_called_removed(stage):
    make_repository(stage)
    stage.sh(f"git worktree add -q -b w {stage.scratch}/far")
    stage.change("rm -r .git/worktrees/far")
    assert git_of(stage)["summary"] == ["worktree far pruned, but yours stays"]


@pytest.mark.parametrize("kind", ["files", "split"])
@pytest.mark.parametrize("flag", ["skip-worktree", "assume-unchanged"])
def test_a_flag_that_hides_edits_from_git_is_named(stage, kind, flag):
    make_repository(stage, kind)
    stage.sh(f"git update-index --{flag} .gitignore d/b")
    stage.change(f"git update-index --{flag} a; git update-index --no-{flag} d/b; {COMMIT.format('one')}")
    wanted = [f"a marked {flag}, so git will not see your edits to it", f"d/b no longer marked {flag}"]
    assert git_of(stage)["summary"] == [*wanted, "1 commit on main"]
    assert [line.strip() for line in stage("status").out.splitlines() if flag in line] == wanted


@pytest.mark.parametrize(("user", "agent"), [("set d", "set none"), ("disable", "set none"), ("set none", "disable")])
def test_the_flags_of_a_sparse_checkout_are_not_named(stage, user, agent):
    make_repository(stage)
    stage.sh(f"git sparse-checkout {user}")
    stage.change(f"git sparse-checkout {agent}")
    assert git_of(stage)["summary"] == ["index changed"]


@pytest.mark.parametrize("kind", ["files", "reftable"])
@pytest.mark.parametrize("head", ["-b w", "--detach"])
def test_a_commit_in_a_nested_worktree_is_compared_with_that_worktrees_files(stage, kind, head):
    make_repository(stage, kind)
    stage.sh(f"echo .worktrees >> .gitignore; git commit -qam ignore; git worktree add -q {head} .worktrees/w")
    work = "echo x >> a; echo n > n; echo h > hidden; git add -A; git commit -qm inner; rm hidden"
    run_in_place(stage, f"echo outer > hidden; cd .worktrees/w; {work}")
    assert set(only_in_git(git_of(stage))) == {"hidden"}


STASHES = "for name in one two; do echo $name >> a; git stash -qm $name; done"


@pytest.mark.parametrize("kind", ["files", "reftable"])
@pytest.mark.parametrize(
    ("agent", "user", "gone"),
    [
        ("git stash drop -q stash@{1}", "true", ["one"]),
        ("git stash pop -q", "true", ["two"]),
        ("git stash clear", "true", ["two", "one"]),
        ("git reflog expire --expire=now --all", "true", ["two", "one"]),
        ("echo new >> a; git stash -q", "true", []),
        ("git stash drop -q stash@{1}", "echo three >> d/b; git stash -qm three", []),
    ],
)
def test_each_stash_that_an_apply_drops_is_named(stage, kind, agent, user, gone):
    make_repository(stage, kind)
    stage.sh(STASHES)
    stage.change(f"git tag mark; {agent}")  # A reftable stays staged only if a ref has changed.
    stage.sh(user)
    before = stage.git("stash", "list", "--format=%gs").splitlines()
    summary, text, applied = "\n".join(git_of(stage)["summary"]), stage("status").out, stage("apply").err
    after = stage.git("stash", "list", "--format=%gs").splitlines()
    wanted = [f"On main: {name}" for name in gone]
    assert [message for message in before if message not in after] == wanted
    for said in (summary, text, applied):
        assert [message for message in before if f'your stash "{message}"' in said] == wanted


@pytest.mark.parametrize("kind", ["files", "reftable"])
@pytest.mark.parametrize("tidy", ["true", f"{TIDY}; git gc -q --prune=now"])
def test_a_commit_that_the_user_dropped_is_named_if_the_stage_brings_it_back(stage, kind, tidy):
    make_repository(stage, kind)
    stage.sh(COMMIT.format("secret"))
    stage.change(COMMIT.format("one"))
    stage.sh(f"git reset -q --hard HEAD~; {tidy}")
    git = git_of(stage)
    assert [subject for _, subject in subjects(git)] == ["Add one", "Add secret"]
    assert "secret" in only_in_git(git)
    assert "Add secret" in stage("status").out and "+secret" in stage("diff", "--commits").out
    stage("apply")
    assert stage.git("log", "--format=%s", "main..refs/stage/default/main").splitlines() == ["Add one", "Add secret"]


@pytest.mark.parametrize(("start", "is_held"), [("old", True), ("main", False)])
def test_a_guarded_commit_that_the_user_dropped_waits_only_if_the_stage_brings_it_back(stage, start, is_held):
    make_repository(stage)
    stage.sh(f"git switch -qc old; {COMMIT.format('.envrc')}; git switch -q main")
    stage.change(f"git branch new {start}; git pack-refs --all; {COMMIT.format('one')}")
    stage.sh("git branch -qD old")
    git = git_of(stage)
    assert git["guarded"] == is_held == (("refs/heads/new", "Add .envrc") in subjects(git))
    stage("apply", code=4 if is_held else 0)
    assert bool(stage.git("branch", "--list", "new")) != is_held


def test_a_merge_that_is_under_way_is_named(stage):
    make_repository(stage)
    stage.sh("git switch -qc other; echo other > a; git commit -qam other; git switch -q main")
    stage.change("echo main > a; git commit -qam main; ! git merge other")
    assert git_of(stage)["summary"] == ["a merge is under way", "1 commit on main"]


@pytest.mark.parametrize("value", ["--all", "1" * 40])
def test_a_broken_ref_is_named_and_hides_no_commit(stage, value):
    make_repository(stage)
    stage.change(f"{COMMIT.format('one')}; echo {value} > .git/refs/heads/broken")
    result = stage("status")
    assert "Add one" in result.out and "refs/heads/broken names an object that is missing" in result.err


def test_copies_that_hold_the_checkout_together_are_no_changes(stage):
    make_repository(stage, "packed")
    stage.change("echo more >> a; git add a")
    stage.sh(COMMIT.format("user"))
    git = git_of(stage)
    assert (git["summary"], git["refs"], only_in_git(git)) == (["index changed"], [], {})
    assert [path for path in stage.changes() if "objects" not in path] == [".git/index", "a"]


def test_a_commit_is_read_after_the_workspace_has_pruned_its_parent(stage):
    make_repository(stage)
    stage.sh(COMMIT.format("dropped"))
    stage.change(COMMIT.format("one"))
    stage.sh(f"git reset -q --hard HEAD~; rm .git/ORIG_HEAD; {TIDY}; git gc -q --prune=now")
    git = git_of(stage)
    assert "error" not in git and ("refs/heads/main", "Add one") in subjects(git)


def test_the_commits_of_a_submodule_and_of_a_new_repository_have_paths_in_the_workspace(stage):
    make_repository(stage)
    library = stage.repository({"l": "l\n"}, stage.scratch / "library")
    stage.sh(f"git -c protocol.file.allow=always submodule -q add --name n {library} lib; git commit -qm lib")
    stage.write({"lib/.env": ""})
    stage.change(f"""
        (cd lib; git add -A; git commit -qm inner)
        git clone -q {library} copy; (cd copy; {COMMIT.format("own")})
        git init -q -b main --object-format=sha256 fresh; cd fresh; {COMMIT.format("f")}; rm f""")
    inner, copy, fresh = (git_of(stage, name) for name in (".git/modules/n", "copy/.git", "fresh/.git"))
    assert subjects(inner) == [("refs/heads/main", "inner")] and set(only_in_git(inner)) == {"lib/.env"}
    assert subjects(copy) == [("refs/heads/main", "Add own")]
    assert subjects(fresh) == [("refs/heads/main", "Add f")] and set(only_in_git(fresh)) == {"fresh/f"}


@pytest.mark.parametrize("clone", ["--depth 1", "--filter=blob:none", "--sparse", "--shared"])
def test_commits_are_read_in_an_incomplete_clone(stage, clone):
    origin = stage.repository({"a": "a\n", "d/b": "b\n"}, stage.scratch / "origin")
    stage.sh("git config uploadpack.allowFilter true; echo 2 > a; git commit -qam second", cwd=origin)
    stage.sh(f"git clone -q {clone} {'' if clone == '--shared' else 'file://'}{origin} .; echo > .env")
    if clone == "--sparse":
        stage.sh("git sparse-checkout set --sparse-index none")
    stage.change("git add -A; git commit -qm work; echo i > i; git add i; rm i")
    git = git_of(stage)
    assert subjects(git) == [("refs/heads/main", "work")] and set(only_in_git(git)) == {".env", "i"}


def test_long_lists_are_cut_and_subjects_cannot_move_the_cursor(stage):
    make_repository(stage)
    stage.change(r"for n in {1..14}; do git commit -q --allow-empty -m $'\e[2J'step$n.; done")
    text = stage("status").out
    assert r"\x1b[2Jstep14." in text and "step1." not in text and "... and 4 more" in text
    assert "step1." in stage("status", "--all").out


def test_staged_configuration_and_replace_refs_hide_nothing_and_run_nothing(stage):
    make_repository(stage)
    ran = stage.scratch / "ran"
    stage.change(f"""
        {COMMIT.format("key")}; rm key; real=$(git rev-parse HEAD)
        git replace $real $(git commit-tree -p HEAD~ -m harmless HEAD~^{{tree}})
        echo '* -diff diff=x' > .git/info/attributes
        for key in core.fsmonitor core.pager diff.external diff.x.textconv; do git config $key 'touch {ran}'; done""")
    caller = {"GIT_DIR": "/absent", "GIT_INDEX_FILE": "/absent", "GIT_EXTERNAL_DIFF": f"touch {ran}"}
    git = git_of(stage, env=caller)
    assert ("refs/heads/main", "Add key") in subjects(git) and "key" in only_in_git(git)
    assert "+key\n" in stage("diff", "--commits", env=caller).out
    assert not ran.exists()


def test_git_runs_only_for_a_stage_that_holds_something_of_gits(stage):
    make_repository(stage)
    log = stage.scratch / "calls"
    spy = put_git_on_path(stage, f'echo "$@" >> {log}; exec {shutil.which("git")} "$@"')
    stage.change("touch d/b; git status; echo more >> a")
    for verb in ["status"], ["diff"], ["diff", "--commits"], ["list"], ["run", "--", "true"]:
        stage(*verb, env=spy)
    assert not log.exists()
    stage.change("git commit -qam work")
    stage("status", env=spy)
    assert log.exists()


def test_a_git_that_cannot_read_the_repository_is_not_passed_over(stage):
    make_repository(stage)
    stage.change(COMMIT.format("one"))
    old = put_git_on_path(stage, r"printf 'fatal: unknown repository extension found:\n\tx\n' >&2; exit 128")
    assert "unknown repository extension found: x" in stage("status", env=old).err
    assert "unknown repository extension" in git_of(stage, env=old)["error"]
    assert "newer git" in stage("diff", "--commits", env=old, code=1).err


@pytest.mark.parametrize("kind", FORMATS)
def test_a_stage_in_which_git_only_looked_is_clean(stage, kind):
    make_repository(stage, kind)
    stage.change("touch a d/b; git status; git diff; git add -A; git update-index --really-refresh; git log")
    assert stage.changes() == {}
    before = snapshot(stage.workspace)
    stage("apply")
    assert_same_tree(before, stage.workspace)


def test_a_run_counts_its_commits(stage):
    make_repository(stage)
    stage.sh("git config user.name Test; git config user.email test@example.invalid")
    assert ", 1 commit, " in stage("run", "--", "sh", "-c", COMMIT.format("one")).err


@pytest.mark.parametrize("kind", ["files", "reftable"])
@pytest.mark.parametrize("work", ["echo more >> a", COMMIT.format("one")])
def test_head_has_moved_only_if_its_value_has(stage, kind, work):
    make_repository(stage, kind)
    stage.change(work)
    for script, warning in [
        ("git gc -q; git tag v1", ""),
        ("git switch -qc other", "(now other at "),
        ("git switch -q main", ""),
        (TIDY, ""),
        (COMMIT.format("user"), "(now main at "),
        (TIDY, "(now main at "),
        ("git reset -q --hard HEAD~", ""),
    ]:
        stage.sh(script)
        said = stage("status").err
        assert (warning in said and "HEAD has moved" in said) if warning else said == "", script


@pytest.mark.parametrize("kind", ["files", "reftable"])
def test_the_stages_own_apply_does_not_count_as_a_moved_head(stage, kind):
    make_repository(stage, kind)
    stage.change(f"echo held > .envrc; {COMMIT.format('one')}")
    stage("apply", code=4)
    assert stage.git("log", "-1", "--format=%s") == "Add one"
    assert stage("status").err == ""
    stage.sh(TIDY)
    assert stage("status").err == ""


@pytest.mark.parametrize("work", ["echo more >> a", "rm d/b", "mv d e"])
def test_what_the_stage_only_touched_does_not_date_its_work(stage, work):
    make_repository(stage)
    stage.change("touch a d/b; git status; echo > t; rm t")
    stage.sh(COMMIT.format("before"))
    stage.change(work)
    assert stage("status").err == ""
    stage.sh(COMMIT.format("after"))
    assert "HEAD has moved" in stage("status").err
