"""What the stage still needs of a workspace file: a large one that it wrote to, or one that it only moved."""

import contextlib
import errno
import os
import random
import sqlite3

import pytest

from support import wait_for

MIB = 1 << 20
OLD = random.Random(1).randbytes(MIB) * 33
AT = 5 * MIB + 7
NEW = OLD[:AT] + b"staged" + OLD[AT + 6 :]
POKE = f"printf staged | dd of=db bs=1 seek={AT} conv=notrunc status=none"


def own_bytes(stage, pattern="*"):
    """What the state directory takes beside the workspace."""
    files = (path.lstat() for path in stage.state.rglob(pattern) if path.is_file())
    return sum(status.st_blocks * 512 for status in files if status.st_nlink == 1)


def patch(path, at, data):
    with open(path, "r+b", buffering=0) as file:
        file.seek(at)
        file.write(data)


def shows(stage, wanted, *arguments, name="default"):
    """A failed comparison of this size would take pytest minutes to print."""
    return stage("-s", name, "show", "db", *arguments).stdout == wanted


@pytest.fixture
def db(stage):
    stage.write({"db": OLD})
    return stage.workspace / "db"


def test_a_change_to_a_large_workspace_file_costs_what_it_writes(stage, db):
    with stage.mounted() as view:
        stage.sh(f"{POKE}; stage checkpoint first; stage fork other; echo more >> db", cwd=view)
    stage.change("truncate -s 6M db", name="other")
    stage.change("echo rival >> db", name="rival")
    with stage.mounted(name="idle") as view:
        assert (view / "db").stat().st_nlink == 1
    assert own_bytes(stage) < 2 * MIB
    assert shows(stage, NEW, "--at", "first") and shows(stage, NEW[: 6 * MIB], name="other")
    # Neither another stage's link nor its removal passes for an edit of the user's.
    stage("rm", "--force", "rival")
    stage("apply")
    assert [db.read_bytes() == NEW + b"more\n", db.stat().st_nlink] == [True, 1]
    stage("undo")
    assert [db.read_bytes() == OLD, shows(stage, NEW + b"more\n")] == [True, True]
    assert "is sound" in stage("verify").out
    stage("rm", "--force", "default")
    stage("rm", "--force", "other")
    assert db.stat().st_nlink == 1


@pytest.mark.parametrize("has_sums", [True, False])
@pytest.mark.parametrize("act", ["rm db", "echo x > new; mv new db", "mv db elsewhere", "chmod 600 db"])
def test_the_staged_version_outlives_the_name_of_its_origin(stage, db, act, has_sums):
    stage.change(POKE)
    if not has_sums:
        os.truncate(*stage.state.glob("*/origins/*/*.sums"), 0)
    stage.sh(act)
    stage("gc")
    assert "damaged" not in stage("status").out
    stage("apply", "--on-conflict", "stage")
    assert [db.read_bytes() == NEW] == [True]


def test_a_touch_or_an_append_takes_nothing_from_the_staged_version(stage, db):
    stage.change(POKE)
    stage.sh("touch db; echo more >> db")
    assert shows(stage, NEW)
    stage("apply", code=3)


@pytest.mark.parametrize("mounted", ["default", "other"])
def test_an_edit_in_place_waits_for_a_copy_while_any_stage_is_mounted(stage, db, mounted):
    if mounted == "other":
        stage.change(POKE)
    with stage.mounted(name=mounted) as view:
        if mounted == "default":
            stage.sh(POKE, cwd=view)
        with open(view / "db", "rb") as held:
            held.read(1)
            db.write_bytes(b"the user's")
            assert mounted == "other" or held.read() == NEW[1:]
    assert shows(stage, NEW) and db.stat().st_nlink == 1
    assert "is sound" in stage("verify").out


def test_a_file_that_the_user_has_open_for_writing_is_copied(stage, db):
    with open(db, "r+b", buffering=0) as file:
        stage.change(POKE)
        file.write(b"the user's")
    assert shows(stage, NEW) and db.stat().st_nlink == 1


@pytest.mark.parametrize("has_sums", [True, False])
def test_an_edit_in_place_with_nothing_mounted_is_named_and_never_shown(stage, db, has_sums):
    stage.change(f"{POKE}; echo whole > other")
    if not has_sums:
        os.truncate(*stage.state.glob("*/origins/*/*.sums"), 0)
    before = db.stat()
    patch(db, MIB, b"the user's")
    os.utime(db, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert "db is damaged" in stage("status").out
    left = stage.scratch / "left"
    assert "changed in place" in stage("verify", "--salvage", left, code=1).out
    lost = slice(MIB, MIB + (64 << 10)) if has_sums else slice(0, len(NEW))
    wanted = bytearray(NEW)
    wanted[lost] = bytes(lost.stop - lost.start)
    wanted[AT : AT + 6] = b"staged"
    assert [(left / "db").read_bytes() == wanted] == [True]
    with stage.mounted() as view, pytest.raises(OSError) as failure:
        (view / "db").read_bytes()
    assert failure.value.errno == errno.EIO
    stage("apply", "--on-conflict", "stage", code=1)
    stage("apply", "other")
    assert db.read_bytes()[MIB:].startswith(b"the user's")
    if has_sums:
        patch(db, MIB, OLD[MIB : MIB + 10])
        assert shows(stage, NEW)


def test_a_pinned_stage_lies_over_an_ignored_file_and_copies_one_of_its_base(stage):
    stage.repository({".gitignore": "/db\n"})
    stage.write({"db": OLD, "base": OLD})
    with stage.mounted("--base", "now") as view:
        stage.sh(f"{POKE}; echo more >> base", cwd=view)
    assert [(stage.workspace / name).stat().st_nlink for name in ("db", "base")] == [2, 1]
    stage.sh("rm db; echo x > base")
    assert shows(stage, NEW) and [stage("show", "base").stdout == OLD + b"more\n"] == [True]


@pytest.mark.parametrize("then", ["checkpoint", "mount", "run"])
def test_a_move_that_a_killed_server_left_gets_its_copy_at_the_next_checkpoint(stage, then):
    stage.write({"notes": "only here\n"})
    view = stage.mount()
    stage.sh("mv notes moved; sync moved .", cwd=view)
    stage.kill_server()
    stage("status")  # It clears away what the server left, and makes no copy.
    if then == "checkpoint":
        stage("checkpoint")
    elif then == "mount":
        stage.change("true")
    else:
        stage("run", "--", "true")
    stage.sh("rm notes")
    assert stage("show", "moved").out == "only here\n"


@pytest.mark.parametrize("how", ["checkpoint", "hook", "unmount"])
def test_git_clean_takes_nothing_that_a_checkpoint_has_seen_moved(stage, how):
    stage.repository({"tracked": "in git\n", "edited": "in git\n"})
    stage.write({"notes": "notes\n", "script": "script\n", "drafts/deep/a": "a\n", "edited": "not in git\n"})
    with stage.mounted() as view:
        stage.sh("mv notes moved; chmod +x script; mv drafts kept; mv tracked t; mv edited e", cwd=view)
        if how == "checkpoint":
            stage("checkpoint")
            stage.git("clean", "-fd")
        elif how == "hook":
            stage("hook", input="{}")
            wait_for(lambda: len(list(stage.state.glob("*/kept/*.standby"))) == 4, "the copies")
    stage.sh("git clean -fd; rm edited")
    stage("gc")
    assert len(list(stage.state.glob("*/kept/*.standby"))) == 4
    wanted = {"moved": "notes\n", "script": "script\n", "kept/deep/a": "a\n", "e": "not in git\n", "t": "in git\n"}
    with stage.mounted() as view:
        assert {name: (view / name).read_text() for name in wanted} == wanted
    stage("apply", code=3)
    stage("apply", "--on-conflict", "stage")
    assert {name: (stage.workspace / name).read_text() for name in wanted} == wanted
    assert os.access(stage.workspace / "script", os.X_OK)


@pytest.mark.parametrize("meanwhile", ["look", "hook"])
def test_a_moved_directory_keeps_its_files_while_the_user_removes_it_one_file_at_a_time(stage, meanwhile):
    stage.write({"d/first": "1\n", "d/deep/second": "2\n"})
    with stage.mounted() as view:
        stage.sh("mv d e; cat e/first e/deep/second", cwd=view)
        stage("checkpoint")
        # The loop keeps the directory from ever being still, however slow the machine is.
        busy = stage.spawn("-c", "while touch d; do sleep 0.01; done", program="sh")
        for deletion in "rm d/first", "rm d/deep/second", "rmdir d/deep":
            stage.sh(deletion)
            stage.sh("ls -lR e", cwd=view) if meanwhile == "look" else stage("hook", input="{}")
        busy.kill()
        busy.communicate()
        stage.sh("rmdir d")
        assert stage.sh("cat e/first e/deep/second", cwd=view).out == "1\n2\n"
    assert stage("show", "e/first").out == "1\n"


def test_a_file_that_was_staged_before_its_directory_moved_gets_its_copy_too(stage):
    stage.write({"d/first": "1\n", "d/deep/second": "2\n"})
    stage.change("touch d/first d/deep/second")
    stage.change("mv d e")
    stage.sh("rm -r d")
    assert [stage("show", path).out for path in ("e/first", "e/deep/second")] == ["1\n", "2\n"]


def test_a_single_deletion_goes_along_with_a_moved_directory_in_a_mounted_view(stage):
    stage.write({"d/stays": "", "d/goes": ""})
    with stage.mounted() as view:
        stage.sh("mv d e; ls -l e", cwd=view)
        stage("checkpoint")
        stage.sh("rm d/goes")
        wait_for(lambda: os.listdir(view / "e") == ["stays"], "the deletion to show")


def test_the_users_edits_still_go_along_with_a_moved_file_that_has_a_copy(stage):
    stage.write({"file": "old\n", "d/stays": "", "d/goes": ""})
    stage.change("mv file moved; mv d e")
    stage.sh("echo saved > new; mv new file; rm d/goes")
    stage("apply")
    assert stage.sh("cat moved; ls e").out == "saved\nstays\n"


def test_applying_a_large_rename_copies_nothing_and_checkpoints_keep_its_files(stage):
    stage.write({f"a/{index}": OLD[index : index + 12 * MIB] for index in range(3)})
    stage.change("mv a b")
    stage("fork", "other")
    stage("apply")
    stage.change("mv b c")
    stage("apply")
    stage("gc")
    assert own_bytes(stage) < MIB
    stage.change("echo new > c/1")
    stage("apply")
    for index in range(3):
        wanted = OLD[index : index + 12 * MIB]
        assert [stage("show", f"b/{index}", "--at", "@1").stdout == wanted] == [True]
        assert [stage("-s", "other", "show", f"b/{index}").stdout == wanted] == [True]
    for _ in range(3):
        stage("undo")
    assert [(stage.workspace / "a/1").read_bytes() == OLD[1 : 1 + 12 * MIB]] == [True]


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_large_database_is_copied_once_then_costs_its_rows_and_outlasts_the_users_own_write(stage, mode):
    def execute(directory, script):
        with contextlib.closing(sqlite3.connect(directory / "db")) as database:
            database.executescript(script)
            return database.execute("SELECT word FROM words").fetchall()

    tables = "CREATE TABLE bulk AS SELECT zeroblob(34000000) AS bytes; CREATE TABLE words AS SELECT 'old' AS word"
    execute(stage.workspace, f"PRAGMA journal_mode = {mode}; {tables}")
    with stage.mounted() as view:
        for word in "first", "second":
            execute(view, f"UPDATE words SET word = '{word}'")
            stage("checkpoint")
    assert own_bytes(stage) < (stage.workspace / "db").stat().st_size + 2 * MIB
    assert execute(stage.workspace, "UPDATE words SET word = 'the user'") == [("the user",)]
    with stage.mounted() as view:
        assert execute(view, "") == [("second",)]
    assert "is sound" in stage("verify").out
