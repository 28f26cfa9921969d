"""What apply selects, and what it makes of the workspace."""

import contextlib
import os

import pytest

from support import assert_same_tree, snapshot


def read(stage, path):
    return (stage.workspace / path).read_text()


def test_with_nothing_staged_apply_discard_and_undo_do_nothing(stage):
    for verb in "apply", "discard", "undo":
        assert f"nothing to {verb}" in stage(verb).err
    assert "no change" in stage("apply", "absent", code=1).err
    stage.write({"a": "same\n"})
    stage.change("echo same > a")
    assert "nothing to apply" in stage("apply").err
    assert "nothing to undo" in stage("undo").err


def test_paths_select_their_changes_with_the_parents_that_those_need(stage):
    stage.write({"a": "old\n", "gone/x": "x\n", "gone/y": "y\n"})
    stage.change("echo new > a; mkdir -p p/q; echo 1 > p/q/one; echo 2 > p/q/two; rm -r gone")
    stage("apply", "p/q/one", "gone/x")
    assert sorted(snapshot(stage.workspace)) == ["a", "gone", "gone/y", "p", "p/q", "p/q/one"]
    assert stage.changes() == {"a": "modified", "gone": "deleted", "gone/y": "deleted", "p/q/two": "added"}
    stage("apply", "two", cwd=stage.workspace / "p/q")
    stage("apply")
    assert sorted(snapshot(stage.workspace)) == ["a", "p", "p/q", "p/q/one", "p/q/two"]
    assert stage.changes() == {}


def test_a_path_that_matches_nothing_stops_the_others(stage):
    stage.change("echo new > a")
    stage("apply", "a", "b", code=1)
    assert snapshot(stage.workspace) == {}


@pytest.mark.parametrize("name", ["one", "two", "four"])
def test_any_name_of_a_chain_of_renames_selects_all_of_it(stage, name):
    stage.write({"one": "1", "two": "2", "three": "3", "other": "o"})
    inode = os.stat(stage.workspace / "one").st_ino
    stage.change("mv three four; mv two three; mv one two; rm other")
    stage("apply", name)
    assert [read(stage, path) for path in ("two", "three", "four")] == ["1", "2", "3"]
    info = os.stat(stage.workspace / "two")
    assert (info.st_ino, info.st_nlink) == (inode, 1)
    assert stage.changes() == {"other": "deleted"}


@pytest.mark.parametrize("name", ["old", "new"])
def test_either_name_of_a_renamed_directory_selects_all_of_it(stage, name):
    stage.repository({"old/sub/a": "a", "old/b.o": "b", ".gitignore": "*.o\n"})
    with stage.mounted() as view:
        stage.sh("mv old new; echo c > new/c", cwd=view)
        wanted = snapshot(view)
        stage("apply", name)
        assert_same_tree(wanted, view)
    assert_same_tree(wanted, stage.workspace)


def test_ignored_changes_stay_staged_unless_named_asked_for_or_deleted_with_their_directory(stage):
    stage.repository({".gitignore": "*.o\nbuild/\n", "src/a.c": "", "old/a.c": "", "old/a.o": ""})
    stage.change("touch src/{a,b,c}.o src/b.c; mkdir build; touch build/x; rm -r old; echo b.c >> .gitignore")
    assert "4 git-ignored changes stay" in stage("apply", ".").err
    assert sorted(os.listdir(stage.workspace)) == [".git", ".gitignore", "src"]
    assert sorted(os.listdir(stage.workspace / "src")) == ["a.c", "b.c"]
    stage("apply", "src")
    stage("apply", "src/a.o", "build")
    assert set(stage.changes()) == {"src/b.o", "src/c.o"}
    stage("apply", "--include-ignored")
    assert stage.changes() == {}


def test_a_guarded_path_is_released_by_its_exact_name_or_the_flag_and_not_by_a_directory(stage):
    stage.change("mkdir -p .vscode sub; touch .vscode/{a,b}.json sub/.envrc plain")
    assert "sub/.envrc" in stage("apply", code=4).err
    for directory in ".vscode", "sub":
        stage("apply", directory, code=4)
    assert sorted(snapshot(stage.workspace)) == ["plain"]
    stage("apply", ".vscode/a.json")
    assert set(stage.changes()) == {".vscode/b.json", "sub", "sub/.envrc"}
    stage("apply", "--include-guarded")
    assert stage.changes() == {}


def test_no_rename_link_or_deletion_takes_a_guarded_path_along(stage):
    stage.write({"script": "run\n", "sub/.envrc": "keep\n", "sub/other": ""})
    stage.change("mv script .envrc; rm -r sub; echo x > name; ln name .mcp.json")
    for name in "script", "name", "sub":
        stage("apply", name, code=4)
    assert sorted(snapshot(stage.workspace)) == ["script", "sub", "sub/.envrc"]


def test_a_dry_run_lists_what_would_happen_and_changes_nothing(stage):
    stage.write({"a": "old\n", "b": "b\n"})
    stage.change("echo new > a; mv b c; touch .envrc")
    before = snapshot(stage.workspace, times=True)
    assert stage("apply", "--dry-run", code=4).out.split("\n") == ["modified     a", "renamed      b -> c", ""]
    assert stage("apply", "--dry-run", "--json", "a").json()["state"] == "would_apply"
    assert snapshot(stage.workspace, times=True) == before
    report = stage("apply", "--json", code=4).json()
    assert [change["path"] for change in report["applied"]] == ["a", "c"]
    assert (report["state"], report["guarded"][0]["path"], report["exit_code"]) == ("applied", ".envrc", 4)


def test_at_applies_the_state_that_was_reviewed_and_the_rest_follows_without_a_conflict(stage):
    stage.write({"a": "0\n", "moved": "m\n"})
    with stage.mounted() as view:
        stage.sh("echo 1 > a; echo new > b; mv moved first; stage checkpoint reviewed", cwd=view)
        reviewed = snapshot(view)
        stage.sh("echo 2 > a; rm b; mv first second; touch c", cwd=view)
        latest = snapshot(view)
        stage("apply", "--at", "reviewed")
        assert_same_tree(reviewed, stage.workspace)
        assert_same_tree(latest, view)
        assert stage.changes() == {"a": "modified", "b": "deleted", "c": "added", "second": "renamed"}
        stage("apply")
    assert_same_tree(latest, stage.workspace)


def test_modes_times_xattrs_and_holes_arrive_and_no_inode_is_shared_with_the_stage(stage):
    stage.change(
        "truncate -s 64M big; echo x >> big; setfattr -n user.a -v b big; chmod 2751 big; ln -s big link;"
        "mkdir -m 1750 d; touch -h -d @1234567890.123456789 big link d"
    )
    stage("apply", "--keep-times")
    big, link, directory = (os.lstat(stage.workspace / name) for name in ("big", "link", "d"))
    assert {big.st_mtime_ns, link.st_mtime_ns, directory.st_mtime_ns} == {1234567890123456789}
    assert (big.st_mode & 0o7777, directory.st_mode & 0o7777, big.st_nlink) == (0o2751, 0o1750, 1)
    assert big.st_blocks < 100
    assert os.getxattr(stage.workspace / "big", "user.a") == b"b"


@pytest.mark.parametrize("edit", ["echo more >> a", "chmod 600 a", "mv a moved; chmod 600 moved"])
def test_names_in_the_workspace_stay_linked_and_nothing_is_written_through_to_one_outside(stage, edit):
    stage.write({"a": "old\n", "far/": ""})
    outside = stage.scratch / "store"
    stage.sh(f"ln a far/b; ln a {outside}")
    stage.change(edit)
    stage("apply")
    assert os.stat(stage.workspace / "far/b").st_nlink == 2
    assert (outside.read_text(), outside.stat().st_mode & 0o777) == ("old\n", 0o644)
    stage("undo")
    assert outside.samefile(stage.workspace / "a") and outside.samefile(stage.workspace / "far/b")


def test_the_undo_history_does_not_count_among_a_files_links(stage):
    stage.sh("echo x > stay; ln stay leave")
    stage.change("rm leave")
    stage("apply")
    assert os.stat(stage.workspace / "stay").st_nlink == 1
    stage("undo")
    assert (stage.workspace / "stay").samefile(stage.workspace / "leave")


def test_a_directory_that_has_become_a_symlink_is_not_followed(stage):
    stage.write({"d/a": "old\n"})
    stage.change("echo new > d/a; echo b > d/b")
    stage.sh("mv d ../outside; ln -s ../outside d")
    before = snapshot(stage.scratch / "outside")
    stage("apply", code=3)
    stage("apply", "--on-conflict", "stage")
    assert_same_tree(before, stage.scratch / "outside")
    assert (read(stage, "d/a"), os.path.islink(stage.workspace / "d")) == ("new\n", False)


def test_a_tree_deeper_than_path_max_is_applied_and_undone(stage):
    descend = "for i in $(seq 25); do d=$(printf 'd%.0s' $(seq 200)); %s cd $d; done; %s".replace("%.0s", "%%.0s")
    stage.change(descend % ("mkdir $d;", "echo deep > leaf"))
    stage("apply")
    assert stage.sh(descend % ("", "cat leaf")).out == "deep\n"
    stage("undo")
    assert os.listdir(stage.workspace) == []


def test_many_files_and_directories_need_few_descriptors(stage):
    stage.change("mkdir d{1..1100}; for d in d*; do echo $d > $d/f; done")
    stage.sh("ulimit -n 1024; stage apply; test $(cat d*/f | wc -l) = 1100; stage undo")
    assert os.listdir(stage.workspace) == []


def test_a_program_in_the_view_notices_nothing_and_its_later_writes_are_staged(stage):
    stage.write({"log": "0\n", "dropped": "old\n"})
    with stage.mounted() as view, open(view / "log", "a", buffering=1) as log:
        log.write("1\n")
        stage.sh("mkdir d; echo n > d/new; echo junk > dropped", cwd=view)
        inodes = [os.stat(view / name).st_ino for name in ("log", "d", "d/new")]
        stage("discard", "dropped")
        stage("apply")
        assert stage.changes() == {}
        log.write("2\n")
        assert [os.stat(view / name).st_ino for name in ("log", "d", "d/new")] == inodes
        assert ((view / "log").read_text(), (view / "dropped").read_text()) == ("0\n1\n2\n", "old\n")
        assert read(stage, "log") == "0\n1\n"
        stage("apply")
        assert read(stage, "log") == "0\n1\n2\n"


def test_applying_one_fork_leaves_its_siblings_and_checkpoints_readable(stage):
    stage.write({"a": "a\n", "d/b": "b\n", "c": "c\n"})
    stage.change("mv a moved; chmod 600 c")
    stage("checkpoint", "early")
    stage("fork", "other")
    with stage.mounted(name="other") as view:
        stage.sh("mv d e", cwd=view)
        wanted = snapshot(view)
        stage.change("echo new > moved; rm -r d c")
        stage("apply")
        stage("gc")
        assert_same_tree(wanted, view)
    assert stage("show", "--at", "early", "moved").out == "a\n"
    assert stage("-s", "other", "show", "e/b").out == "b\n"


def test_each_deed_is_in_the_ledger(stage):
    stage.change("touch a b")
    for words in ["apply", "a"], ["discard"], ["undo"]:
        stage(*words)
    (catalogue,) = [path for path in stage.directory().iterdir() if path.suffix in (".db", ".sqlite")]
    assert stage.execute("sqlite3", catalogue, "select action from ledger").out.split() == ["apply", "discard", "undo"]


def test_a_file_that_was_being_written_when_the_server_was_killed_is_applied_and_shown_whole(stage):
    view = stage.mount()
    fd = os.open(view / "a", os.O_WRONLY | os.O_CREAT)
    os.pwrite(fd, b"end", 5)
    stage.kill_server()
    with contextlib.suppress(OSError):
        os.close(fd)
    with stage.mounted() as view:
        stage("apply")
        assert (view / "a").read_bytes() == (stage.workspace / "a").read_bytes() == b"\0\0\0\0\0end"
        assert stage.changes() == {}


def test_an_empty_directory_that_was_moved_back_since_a_checkpoint_is_a_change_once_that_is_applied(stage):
    stage.write({"here/": ""})
    stage.change("mv here there; stage checkpoint moved; mv there here; stage checkpoint back")
    stage("apply", "--at", "moved")
    assert stage.changes() == {"here": "added", "there": "deleted"}
    stage("apply", "--at", "back")
    stage("apply")
    assert list(snapshot(stage.workspace)) == ["here"]
