"""`fork`, and the verbs that manage stages and their data: `list`, `rm` and `gc`."""

import fcntl
import mmap
import os

import pytest

from support import assert_same_tree, need_program, snapshot

MIB = 1 << 20
LARGE = "head -c 1M /dev/urandom >"


def used(stage):
    return int(stage.execute("du", "-sxB1", stage.state).out.split()[0])


def gc(stage, *flags):
    return stage("gc", "--json", *flags).json()


def tree_of(stage, name):
    with stage.mounted(name=name) as view:
        return snapshot(view)


def damage(stage, text):
    """Flips a byte of the first frame that holds `text`, and returns the journal's path."""
    journal = stage.directory() / "journal"
    data = bytearray(journal.read_bytes())
    data[data.index(text)] ^= 0xFF
    journal.write_bytes(data)
    return journal


@pytest.mark.parametrize("writer", ["default", "fork"])
def test_no_write_shows_on_the_other_side_of_a_fork(stage, writer):
    stage.write({"borrowed": "workspace\n"})
    views = {"default": stage.mount()}
    script = f"for f in append mapped cut mode xattr linked; do echo $f > $f; {LARGE} $f.big; done; chmod 640 borrowed"
    stage.sh(script, cwd=views["default"])
    before, size = snapshot(views["default"]), used(stage)
    stage("fork", "fork")
    stage("fork", "sibling")
    assert used(stage) < size + MIB
    views["fork"] = stage.mount(name="fork")

    for end in "", ".big":
        script = f"echo >> append{end}; truncate -s1 cut{end}; chmod 600 mode{end}; setfattr -n user.k -v v xattr{end}"
        stage.sh(f"{script}; ln linked{end} other{end}; echo | tee -a other{end} borrowed", cwd=views[writer])
        with open(views[writer] / f"mapped{end}", "r+b") as file, mmap.mmap(file.fileno(), 4) as mapping:
            mapping[:] = b"XXXX"
    written = snapshot(views[writer])
    for name in views:
        stage.unmount(name=name)
    for name in "default", "fork", "sibling":
        assert_same_tree(written if name == writer else before, tree_of(stage, name))


@pytest.mark.parametrize(("removed", "kept"), [("default", "fork"), ("fork", "default")])
def test_removing_either_leaves_the_other_whole(stage, removed, kept):
    stage.change(f"{LARGE} shared; echo small > small")
    stage("fork", "fork")
    wanted, size = tree_of(stage, kept), used(stage)
    stage.change(f"{LARGE} shared; {LARGE} own", name=removed)
    stage("rm", "--force", removed)
    assert used(stage) < size + MIB // 2
    gc(stage, "--older-than", "0")
    assert_same_tree(wanted, tree_of(stage, kept))
    stage("rm", "-f", kept)
    assert list(stage.state.iterdir()) == []


def test_a_fork_from_a_checkpoint_has_the_history_up_to_it_and_the_guards(stage):
    with stage.mounted("--guard", "a") as view:
        for label in "one", "two", "three":
            (view / "a").write_text(label)
            stage("checkpoint", label)
    stage("fork", "back", "--from", "two")
    assert stage("-s", "back", "show", "a").out == "two"
    assert [entry["label"] for entry in stage("-s", "back", "log", "--json").json()] == ["one", "two"]
    assert stage("-s", "back", "status", "--json").json()["changes"][0]["guarded"]


def test_a_fork_has_what_came_after_the_last_checkpoint_of_a_killed_server(stage):
    view = stage.mount()
    stage("checkpoint")
    stage.sh(f"{LARGE} late", cwd=view)
    stage.kill_server()
    stage("status")
    stage("fork", "fork")
    stage.change("echo more >> late")
    assert len(stage("-s", "fork", "show", "late").stdout) == MIB


def test_the_outside_git_directory_of_a_worktree_is_forked_and_restored_with_it(stage):
    need_program("bwrap")
    main = stage.repository({"a": "a\n"}, stage.scratch / "main")
    stage.git("worktree", "add", "-q", "-b", "topic", stage.workspace, cwd=main)

    def run(script, name="default"):
        return stage("-s", name, "run", "--", "git", "-c", "user.name=T", "-c", "user.email=t@t", *script.split()).out

    stage("checkpoint", "start")
    run("commit -qm one --allow-empty")
    stage("checkpoint", "one")
    run("commit -qm two --allow-empty")
    run("config core.pager evil")
    stage("fork", "fork")
    status = stage("-s", "fork", "status", "--json").json()
    assert (status["state"], status["changes"]) == ("staged", [])
    assert [change["path"] for change in status["outside_git_directory"]["changes"] if change.get("guarded")] == [
        "config"
    ]
    assert "2 commits on topic" in stage("status").out
    stage("rm", "fork", code=1)
    for ref, subject in ("one", "one"), ("start", "first"):
        stage("restore", ref)
        assert run("log -1 --format=%s") == subject + "\n"
    gc(stage, "--older-than", "0")
    assert run("log -1 --format=%s", name="fork") == "two\n"


def test_a_checkpoint_outlasts_the_server_that_has_just_left(stage):
    need_program("bwrap")
    for number in range(10):
        stage.sh(f"stage run -- touch {number}; stage checkpoint after-{number}")
    labels = [entry["label"] for entry in stage("log", "--json").json() if entry["kind"] == "checkpoint"]
    assert labels == [f"after-{number}" for number in range(10)]


def test_a_fork_that_cannot_be_made_changes_nothing(stage):
    stage("fork", "empty")
    stage.change("echo > a")
    before = stage("log").out
    assert "already a stage named 'empty'" in stage("fork", "empty", code=1).err
    assert "not a valid stage name" in stage("fork", "../x", code=2).err
    assert "no checkpoint" in stage("fork", "new", "--from", "absent", code=1).err
    assert stage("log").out == before
    assert [(entry["name"], entry["state"]) for entry in stage("list", "--json").json()] == [
        ("default", "staged"),
        ("empty", "clean"),
    ]


def test_a_fork_of_a_damaged_stage_is_sound_and_has_all_that_is_readable(stage):
    stage.write({"source/edited": "old\n", "source/spared": "old\n"})
    stage.change("echo early > early")
    stage("checkpoint", "sound")
    stage.change("mkdir doomed; echo inner > doomed/inner; echo new > source/edited; echo late > late")
    journal = damage(stage, b"doomed")
    bytes_before = journal.read_bytes()

    for verb in ["status"], ["diff"], ["show", "late"], ["export", "-o", "-"], ["log"]:
        assert "damaged" in stage(*verb).err
    for verb in ["checkpoint"], ["restore", "sound"], ["gc"], ["rm", "default"]:
        assert "damaged" in stage(*verb, code=1).err
    assert stage("list", "--json").json()[0]["state"] == "unreadable"
    assert "readable" in stage("fork", "saved").err
    stage("fork", "older", "--from", "sound")
    assert journal.read_bytes() == bytes_before

    stage("rm", "--force", "default")
    gc(stage)
    files = {os.path.basename(path): entry.content for path, entry in tree_of(stage, "saved").items() if entry.content}
    assert files == {
        "early": b"early\n",
        "inner": b"inner\n",
        "edited": b"new\n",
        "spared": b"old\n",
        "late": b"late\n",
    }
    assert stage.changes("older") == {"early": "added"}
    assert stage("-s", "saved", "show", "early", "--at", "sound").err == ""


def test_damage_never_reads_as_a_deletion(stage):
    stage.write({"directory/a": "old\n", "directory/b": "old\n"})
    stage.change("touch directory; echo new > directory/a; echo new > directory/b")
    damage(stage, b"directory")
    assert "deleted" not in stage.changes().values()
    stage("fork", "saved")
    assert stage.changes("saved") == {"directory/a": "modified", "directory/b": "modified"}


def test_list_shows_size_and_state(stage):
    assert stage("list", "--json").json() == []
    assert "no stages" in stage("list").err
    stage.change(f"{LARGE} a", name="big")
    view = stage.mount()
    big, default = stage("list", "--json").json()
    assert (big["state"], big["changed_files"], big["mounted"]) == ("staged", 1, False)
    assert MIB <= big["size_bytes"] < 2 * MIB
    assert (default["state"], default["mount_point"]) == ("clean", str(view))
    assert f"mounted at {view}" in stage("list").out
    assert str(stage.workspace) in stage("list", "--all", cwd=stage.home).out


def test_rm_refuses_a_stage_that_is_mounted_or_has_changes(stage):
    view = stage.mount()
    (view / "a").write_text("")
    assert "is mounted" in stage("rm", "--force", "default", code=1).err
    stage.unmount()
    assert "--force" in stage("rm", "default", code=1).err
    assert "no stage named" in stage("rm", "absent", code=1).err
    stage.change("rm a")
    stage("rm", "default")
    assert stage("list", "--json").json() == []


def test_the_stage_of_a_workspace_that_is_gone_can_be_removed(stage):
    stage.change("echo > a")
    stage.workspace.rmdir()
    stage("-C", stage.workspace, "rm", "default", cwd=stage.home, code=1)
    stage("-C", stage.workspace, "rm", "--force", "default", cwd=stage.home)
    assert list(stage.state.iterdir()) == []


@pytest.mark.parametrize("mounted", [True, False])
def test_gc_frees_what_only_old_checkpoints_held(stage, mounted):
    view = stage.mount()
    for label in "one", "two":
        stage.sh(f"{LARGE} file", cwd=view)
        stage("checkpoint", label)
    stage.sh("echo last > file", cwd=view)
    if not mounted:
        stage.unmount()
    assert gc(stage, "--older-than", "1h")["freed_bytes"] < MIB
    assert len(stage("show", "file", "--at", "one").stdout) == MIB
    size = used(stage)
    result = gc(stage, "--older-than", "0s")
    assert result["freed_bytes"] >= 2 * MIB
    assert used(stage) < size - MIB
    assert result["removed_checkpoints"] == (2 if mounted else 3)
    assert stage("show", "file").out == "last\n"
    assert stage("gc", "--all").out.startswith("freed ")
    stage("gc", "--older-than", "soon", code=2)


def test_gc_frees_small_files_around_those_that_stay(stage):
    stage.write({"edited": "1\n2\n3\n4\n5\n"})
    stage.change("sed -i s/1/one/ edited; for n in {1..400}; do seq $n $((n + 700)) > f$n; done")
    stage.change("rm f*[1-9]")
    wanted = tree_of(stage, "default")
    assert gc(stage, "--older-than", "0")["freed_bytes"] > MIB // 2
    assert_same_tree(wanted, tree_of(stage, "default"))
    stage.sh("sed -i s/5/five/ edited")
    stage("apply", "edited")
    assert (stage.workspace / "edited").read_text() == "one\n2\n3\n4\nfive\n"


def test_gc_spares_an_open_file_that_has_lost_its_name(stage):
    stage.change(f"{LARGE} large; for n in {{1..20}}; do seq 700 > small$n; done; echo > stays")
    view = stage.mount()
    names = ["large", "small10"]
    wanted = [stage("show", name).stdout for name in names]
    with open(view / names[0], "rb") as large, open(view / names[1], "rb") as small:
        stage.sh("rm large small*", cwd=view)
        for _ in "before compaction", "after":
            gc(stage, "--older-than", "0")
        for file in large, small:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        assert [large.read(), small.read()] == wanted


def test_gc_keeps_what_undo_and_other_stages_need(stage):
    stage.write({"origin": "bytes\n"})
    stage.change("mv origin moved", name="other")
    stage.change("echo new > origin")
    stage("apply")
    stage("-s", "other", "checkpoint", "kept")
    gc(stage, "--older-than", "0", "-s", "default")
    assert stage("-s", "other", "show", "moved", "--at", "kept").out == "bytes\n"
    stage("undo")
    assert stage("show", "origin").out == "new\n"


def test_gc_clears_what_a_crash_left(stage):
    stage.change("echo > a")
    for name in "abandoned", "in-use":
        stage.change(f"{LARGE} a", name=name)
        (stage.directory(name) / "throwaway").touch()
    stages = stage.directory().parent
    stage.sh("mkdir .new-1 .removed-2 ../data/00000003; echo x | tee .new-1/journal ../data/00000003/1", cwd=stages)
    with open(stage.directory("in-use") / "throwaway") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        result = gc(stage)
    assert result["removed_stages"] == 1
    assert MIB <= result["freed_bytes"] < 2 * MIB
    assert sorted(os.listdir(stages)) == ["default", "in-use"]
    assert not (stages / "../data/00000003").exists()


def test_gc_frees_nothing_beside_a_journal_of_a_newer_format(stage):
    stage.change(f"{LARGE} a", name="newer")
    journal = stage.directory("newer") / "journal"
    original = journal.read_bytes()
    journal.write_bytes(original.replace(b"journal 2", b"journal 9", 1))
    stage.change("true")
    assert "format 9" in stage("gc", code=1).err
    stage("rm", "default")
    journal.write_bytes(original)
    assert len(stage("-s", "newer", "show", "a").stdout) == MIB


def test_gc_is_safe_beside_writers_and_when_killed(stage):
    view = stage.mount()
    script = "for n in {1..40}; do seq $n 30000 > big$((n % 4)); echo $n > small$((n % 4)); stage checkpoint; done"
    writer = stage.spawn("-ec", script, program="bash", cwd=view)
    while writer.poll() is None:
        for delay in "0.004", "0.008", "0.016", "9":
            stage.execute("timeout", "--foreground", "-sKILL", delay, "stage", "gc", "--older-than", "0", code=None)
    assert writer.returncode == 0
    stage.unmount()
    gc(stage)
    for number in range(37, 41):
        assert stage("show", f"big{number % 4}").stdout == stage.sh(f"seq {number} 30000").stdout
        assert stage("show", f"small{number % 4}").out == f"{number}\n"


def test_a_stage_whose_changes_a_fork_has_applied_warns_of_no_moved_head(stage):
    stage.repository({"a": "old\n"})
    stage.change("echo new > a; git commit -qam agent")
    stage("fork", "other")
    stage("-s", "other", "apply")
    status = stage("status", "--json").json()
    assert (status["state"], status["warnings"]) == ("clean", [])


def test_a_command_that_is_suggested_keeps_the_workspace_that_was_named(stage):
    stage.change("touch a")
    named = ["-C", stage.workspace]
    for words, code, wanted in (
        (["fork", "other"], 0, "-s other run"),
        (["rm", "other"], 1, "-s other status"),
        (["restore", "absent"], 1, "-s default log"),
        (["-s", "other", "diff", "absent"], 1, "-s other status --all"),
        (["-s", "absent", "status"], 1, "list"),
    ):
        assert f": stage -C {stage.workspace} {wanted}\n" in stage(*named, *words, code=code, cwd=stage.home).err
