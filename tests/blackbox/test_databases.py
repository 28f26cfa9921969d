"""A SQLite database and its -wal, -shm and -journal are staged, applied and discarded as one."""

import contextlib
import sqlite3
import subprocess
import sys

import pytest

from support import wait_for

# In a process of its own, since closing any file of a database drops the locks of the whole process.
CLIENT = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
for line in sys.stdin:
    if line == "die\\n":
        os._exit(0)
    print(*(row[0] for row in database.execute(line)), flush=True)
database.close()
"""


@contextlib.contextmanager
def client(path, dies=False):
    """Gives a function that runs one statement. If it dies, it leaves its log behind."""
    command = [sys.executable, "-c", CLIENT, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:

        def execute(statement):
            process.stdin.write(statement + "\n")
            return process.stdout.readline().strip()

        yield execute
        process.communicate("die\n" if dies else "")


def add(path, value, dies=False):
    with client(path, dies) as execute:
        execute(f"insert into t values('{value}')")


def rows(path):
    with client(path) as execute:
        assert execute("pragma integrity_check") == "ok"
        return execute("select a from t")


def make_database(stage, mode="wal"):
    with contextlib.closing(sqlite3.connect(stage.workspace / "app.db")) as database:
        database.executescript(f"pragma journal_mode={mode}; create table t(a); insert into t values('first')")
    return stage.workspace / "app.db"


@pytest.mark.parametrize("mode", ["wal", "delete"])
@pytest.mark.parametrize("dies", [False, True])
def test_a_staged_database_never_meets_the_workspaces_log_or_journal(stage, mode, dies):
    real = make_database(stage, mode)
    with stage.mounted() as view:
        add(view / "app.db", "inside", dies)
        with client(real) as outside:
            outside("insert into t values('outside')")
            outside("pragma wal_checkpoint")
            outside("begin")
            outside("insert into t values('pending')")
            assert rows(view / "app.db") == "first inside"
            outside("commit")
        assert rows(view / "app.db") == "first inside"
    assert rows(real) == "first outside pending"
    assert "app.db" in stage("apply", code=3).err
    assert rows(real) == "first outside pending"


def test_the_stages_copy_has_the_rows_that_were_only_in_the_log(stage):
    real = make_database(stage)
    with stage.mounted() as view, client(real) as outside:
        outside("insert into t values('logged')")
        add(view / "app.db", "inside")
        outside("insert into t values('later')")
        assert rows(view / "app.db") == "first logged inside"


def test_reading_a_database_stages_nothing(stage):
    real = make_database(stage)
    with stage.mounted() as view:
        assert rows(view / "app.db") == "first"
        wait_for(lambda: stage.changes() == {}, "the copies to go")
        with client(real) as outside:
            for value in "a", "b":
                outside(f"insert into t values('{value}')")
                wait_for(lambda value=value: rows(view / "app.db").endswith(value), "the view to follow")
            wait_for(lambda: stage.changes() == {}, "the copies to go")


@pytest.mark.parametrize("verb", ["apply", "discard"])
def test_to_name_one_file_of_a_database_is_to_name_all(stage, verb):
    real = make_database(stage)
    with stage.mounted() as view:
        add(view / "app.db", "inside", dies=True)
    stage(verb, "app.db-wal")
    assert stage.changes() == {}
    add(real, "later")
    with stage.mounted() as view:
        assert rows(view / "app.db") == rows(real) == ("first inside later" if verb == "apply" else "first later")


@pytest.mark.parametrize(("side", "wanted"), [("stage", "first inside"), ("workspace", "first outside")])
def test_a_conflict_is_settled_for_the_whole_database(stage, side, wanted):
    real = make_database(stage)
    with stage.mounted() as view:
        add(view / "app.db", "inside", dies=True)
    add(real, "outside")
    assert "belongs to app.db" in stage("status").out
    stage("apply", "--on-conflict", side)
    assert rows(real) == wanted
    assert stage.changes() == {}


def test_no_apply_replaces_a_database_that_is_open_or_has_an_unseen_log(stage):
    real = make_database(stage)
    with stage.mounted() as view:
        add(view / "app.db", "inside")
    with client(real, dies=True) as outside:
        outside("select * from t")
        assert "is open in a program" in stage("apply", "--on-conflict", "stage", code=3).err
        outside("insert into t values('logged')")
    assert "app.db-wal" in stage("apply", "--on-conflict", "stage", code=3).err
    assert rows(real) == "first logged"


def test_a_database_can_be_deleted_and_moved_with_its_log(stage):
    real = make_database(stage)
    add(real, "logged", dies=True)
    stage.change("mkdir d; mv app.db* d")
    stage("apply")
    assert rows(stage.workspace / "d/app.db") == "first logged"
    with stage.mounted() as view:
        add(view / "d/app.db", "inside")
        add(stage.workspace / "d/app.db", "outside", dies=True)
        stage.execute("rm", "-r", view / "d")
        assert list(view.iterdir()) == []


def test_files_that_are_only_named_like_a_database_stay_apart(stage):
    stage.write({"work": "x" * 512, "work-journal": "old\n"})
    with stage.mounted() as view:
        (view / "work").write_text("y" * 512)
        stage.write({"work-wal": "new\n"})
        wait_for((view / "work-wal").exists, "the view to follow")
        (view / "work-journal").write_text("new\n")
    stage("apply", "work")
    assert stage.changes() == {"work-journal": "modified"}


def test_undo_leaves_a_database_alone_that_has_later_rows_in_its_log(stage):
    real = make_database(stage)
    with stage.mounted() as view:
        add(view / "app.db", "inside")
    stage("apply")
    add(real, "logged", dies=True)
    assert "app.db-wal" in stage("undo", code=3).err
    assert rows(real) == "first inside logged"


def test_the_log_of_an_ignored_database_is_ignored_too(stage):
    stage.repository({".gitignore": "*.db\n"})
    real = make_database(stage)
    with stage.mounted() as view:
        add(view / "app.db", "inside", dies=True)
    stage("apply")
    assert rows(real) == "first"


def test_a_pinned_stage_takes_an_ignored_database_whole(stage):
    stage.repository({".gitignore": "*.db*\n"})
    real = make_database(stage)
    with client(real) as outside:
        outside("insert into t values('logged')")
        view = stage.mount("--base", "HEAD")
        add(view / "app.db", "inside")
        outside("insert into t values('later')")
        assert rows(view / "app.db") == "first logged inside"


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_commit_outside_does_not_mix_with_a_transaction_inside(stage, mode):
    real = make_database(stage, mode)
    with stage.mounted() as view:
        with client(view / "app.db") as inside:
            inside("begin")
            assert inside("select a from t") == "first"
            with client(real) as outside:
                outside("create table other as select zeroblob(50000)")
            inside("insert into t values(zeroblob(9000))")
            inside("update t set a = 'inside' where a != 'first'")
            inside("commit")
        assert rows(view / "app.db") == "first inside"
        assert (view / "app.db").stat().st_size < 50000


@pytest.mark.parametrize(
    ("script", "changes"),
    [
        ("mv app.db new.db; ln -s new.db link", {"new.db": "renamed", "link": "added"}),
        ("chmod 600 app.db; ln -s app.db link", {"app.db": "modified", "link": "added"}),
        ("ln app.db link", {"link": "added"}),
    ],
)
def test_reading_a_database_takes_back_no_other_change_to_it(stage, script, changes):
    make_database(stage)
    with stage.mounted() as view:
        stage.sh(f"cd {view}; {script}")
        assert rows(view / "link") == rows(view / "link") == "first"
    assert stage.changes().items() >= changes.items()
    stage("apply")
    assert rows(stage.workspace / "link") == "first"


def test_a_large_database_outlasts_the_users_writes_while_nothing_is_mounted(stage):
    real = make_database(stage)
    with client(real) as outside:
        outside(f"create table other as select zeroblob({33 << 20}) as a")
    with stage.mounted() as view:
        add(view / "app.db", "inside")
    with client(real) as outside:
        outside("drop table other")
        outside("vacuum")
    with stage.mounted() as view:
        assert rows(view / "app.db") == "first inside"
