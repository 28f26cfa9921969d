"""--observe light: the kernel opens files unasked, and all that does not count opens holds as before."""

import contextlib
import csv
import json
import mmap
import os
import signal

import pytest

import test_apply_conflicts
import test_both_git_view
import test_both_view
import test_bundle
import test_cases
import test_databases
import test_live_workspace
import test_policy_holds
from model.files import Dice
from model.history import History
from support import wait_for
from support.both_sides import BothSides
from test_model import MIXES, play, script

CASES = ["listing-seek", "mapping-writes", "open-flags", "open-unlinked", "setid-bits-and-writes", "sqlite-wal"]


@pytest.fixture(autouse=True)
def _light(stage):
    stage.observe = "light"


@pytest.mark.parametrize("name", CASES)
def test_the_view_behaves_like_a_native_directory(stage, name):
    test_cases.check(stage, test_cases.CASES / f"{name}.sh")


def test_the_view_agrees_with_a_native_directory_across_verbs(stage):
    history = History(stage)
    play(history, script(Dice("light", history.model), MIXES["everything"], 1200))


@pytest.mark.parametrize(
    ("test", "arguments"),
    [
        (test_live_workspace.test_an_edit_in_the_workspace_shows_in_the_view, ["same-size-and-time"]),
        (test_live_workspace.test_an_edit_in_the_workspace_shows_in_the_view, ["swap-directories"]),
        (test_live_workspace.test_an_open_reader_keeps_the_file_that_the_user_replaced, [3_000_000]),
        (test_both_view.test_a_reader_keeps_the_bytes_that_it_opened, []),
        (test_both_view.test_an_open_sees_a_write_through_a_link_outside_the_workspace, []),
        (test_both_git_view.test_a_commit_by_the_user_between_reading_and_writing_the_index_is_not_reverted, ["plain"]),
        (test_both_git_view.test_a_refresh_that_the_user_overtakes_is_no_change, ["many-files"]),
        (test_databases.test_a_staged_database_never_meets_the_workspaces_log_or_journal, ["wal", False]),
        (test_databases.test_the_stages_copy_has_the_rows_that_were_only_in_the_log, []),
        (test_policy_holds.test_a_move_that_would_bring_a_file_under_a_deny_rule_is_refused, []),
    ],
    ids=lambda value: getattr(value, "__name__", None) or "-".join(map(str, value)),
)
def test_what_rests_on_opens_elsewhere_holds(stage, test, arguments):
    test(stage, *arguments)


def test_a_save_between_the_stages_read_and_its_write_is_never_merged(stage):
    """Until the view has heard of the save, a write is one to the version that was read, and merges from that."""
    stage.write(test_apply_conflicts.FILES)
    with stage.mounted() as view:
        text = (view / "text").read_text()
        stage.sh("sed -i 19s/line/the-user/ text")
        wait_for(lambda: (view / "text").stat().st_size > len(text), "the view to show the save")
        (view / "text").write_text(text.replace("line 2\n", "stage 2\n"))
    assert "between" in stage("apply", code=3).err


def test_a_cached_file_is_opened_and_read_without_the_server(stage):
    view, server = stage.mount(), stage.server_pid()
    stage.sh("echo staged > file; cat file file; stat . file", cwd=view)
    handle = os.open(view / "file", os.O_PATH)
    os.kill(server, signal.SIGSTOP)
    try:
        reader = os.open(f"/proc/self/fd/{handle}", os.O_RDONLY)
        assert os.read(reader, 6) == b"staged"
    finally:
        os.kill(server, signal.SIGCONT)
    os.close(reader)
    os.close(handle)


def test_a_checkpoint_holds_a_mapped_file_that_the_server_has_only_seen_read(stage):
    stage.write({"mapped": "was!"})
    view = stage.mount()
    with open(view / "mapped", "r+b") as backing, mmap.mmap(backing.fileno(), 4) as mapping:
        for word in "then", "next":
            mapping[:] = word.encode()
            stage("checkpoint", word)
        mapping[:] = b"now!"
    assert [stage("show", "mapped", "--at", word).out for word in ("then", "next")] == ["then", "next"]
    assert (view / "mapped").read_text() == "now!"


def test_an_unread_handle_keeps_a_file_whose_deletion_is_applied(stage):
    stage.write({"plain": "plain", "moved": "moved"})
    view = stage.mount()
    (view / "moved").rename(view / "there")
    with open(view / "plain") as plain, open(view / "there") as there:
        stage.sh("rm plain there", cwd=view)
        stage("apply")
        assert (plain.read(), there.read()) == ("plain", "moved")


def test_a_file_that_is_read_without_pause_follows_the_workspace_after_a_restore(stage):
    def is_gone():
        with contextlib.suppress(OSError):
            (view / "a").read_bytes()
        return not (view / "a").exists()

    stage.write({"a": "old\n"})
    with stage.mounted() as view:
        stage("checkpoint", "start")
        with open(view / "a", "ab", buffering=0) as file:
            file.write(b"more\n")
        stage("restore", "start")
        (stage.workspace / "a").unlink()
        wait_for(is_gone, seconds=test_both_view.PATIENCE)


def test_a_save_into_a_file_that_the_stage_read_empty_is_a_conflict(stage):
    stage.write({"notes": ""})
    with stage.mounted() as view:
        assert (view / "notes").read_text() == ""
        stage.write({"notes": "user\n"})
        stage.sh("echo agent > notes", cwd=view)
    assert "between" in stage("apply", code=3).err


def test_a_file_is_seen_anew_under_the_path_that_the_user_gave_its_directory(stage):
    stage.write({"one/file": "first\n", "two/file": "second\n", "tick": ""})
    with stage.mounted() as view:
        stage.sh("cat one/file two/file tick", cwd=view)
        stage.sh("mv one gone; mv two one")
        test_live_workspace.wait_for_text(view / "one/file", "second\n")
        # That read may have come from the kernel's cache, just before the server had it dropped. The kernel is told in
        # order, so it has been dropped once two later edits have shown.
        for text in "1", "22":
            stage.write({"tick": text})
            test_live_workspace.wait_for_text(view / "tick", text)
        assert (view / "one/file").read_text() == "second\n"
        (view / "one/file").unlink()
    stage("apply")
    assert not os.listdir(stage.workspace / "one")


@pytest.mark.parametrize("is_in_use", [False, True])
def test_a_database_that_was_only_read_is_given_up_at_the_unmount(stage, is_in_use):
    real = test_databases.make_database(stage)
    with test_databases.client(real) as outside:
        if is_in_use:
            outside("insert into t values('logged')")
        with stage.mounted() as view:
            assert test_databases.rows(view / "app.db") == ("first logged" if is_in_use else "first")
        assert stage.changes() == {}


def test_a_commit_outside_during_a_transaction_in_the_view_stays_out_of_it(stage):
    real = test_databases.make_database(stage, "delete")
    with stage.mounted() as view, test_databases.client(view / "app.db") as inside:
        inside("begin")
        inside("select * from t")
        with test_databases.client(real) as outside:
            outside("create table wide as select randomblob(20000)")
        inside("insert into t values('inside')")
        inside("commit")
        assert test_databases.rows(view / "app.db") == "first inside"
        assert (view / "app.db").stat().st_size < real.stat().st_size


def test_a_run_names_a_file_under_a_warning_that_it_may_have_read(stage):
    stage.write({".env": "x"})
    assert "looked up .env (cat)" in stage("run", "--observe", "light", "--", "cat", ".env").err


def test_a_look_at_the_index_is_no_reading_of_it(stage):
    """As an editor's git library works: it reads, waits, and has the name looked up again before it writes."""
    both = BothSides(stage, stays_mounted=True)
    both.user("echo new > new; cp .git/index ../next; GIT_INDEX_FILE=$PWD/../next git add new")
    index = both.view / ".git/index"
    old = index.read_bytes()
    both.user_commits()
    wait_for(lambda: index.stat().st_size > len(old), "the user's index")
    index.with_name("index.lock").write_bytes((stage.scratch / "next").read_bytes())
    index.with_name("index.lock").rename(index)
    assert both.agent_commits() == ["new"]


@pytest.mark.parametrize("rule", [[], ["--readonly", "still"], ["--ask", "still"]], ids=["none", "readonly", "ask"])
def test_reports_count_changes_denials_and_rules_and_say_what_they_lack(stage, rule):
    stage.write({"read": "read", "edited": "old", ".env": "x", "id_rsa": "key", "still": "still"})
    with stage.mounted(*rule) as view:
        stage.sh("cat read .env .env; echo new > edited; ! cat id_rsa", cwd=view)
        assert (stage.sh(": >> still", cwd=view, code=None).code != 0) == bool(rule)
    report = stage("report", "--json", "--events").json()
    paths = report["paths"]
    assert report["observe"] == "light"
    assert [paths[name][op] for name in ("read", "edited", ".env") for op in ("open", "read")] == [None] * 6
    assert {counters["bytes_read"] for counters in report["rules"].values()} == {None}
    assert (paths["edited"]["setattr"]["effects"], paths["edited"]["write"]["bytes_written"]) == (1, 4)
    assert paths[".env"]["lookup"]["hits"] == 2
    events = {(event["path"], event["verdict"], event["program"]) for event in report["events"]}
    assert {(".env", "warned", "cat"), ("id_rsa", "denied", "cat"), ("edited", "allowed", "bash")} <= events
    assert (("still", "denied", "bash") in events) == bool(rule)

    table = stage("report", "--format", "csv")
    assert {row["bytes_read"] for row in csv.DictReader(table.out.splitlines())} == {""}
    for text in table.err, json.dumps(report), stage("report").out, stage("report", "--format", "html").out:
        assert "Opens and reads were not counted" in text
    assert "--observe light" in stage("policy", "suggest", code=1).err


def test_a_bundle_has_no_reads_and_says_so(stage):
    stage.write({".env": "x"})
    seen = test_bundle.bundle_of(stage, "cat .env > copy", "--observe", "light", code=0)["run_observation"]
    assert (seen["rules"]["fs.warn.0"]["bytes_read"], seen["rules"]["fs.stage"]["bytes_written"]) == (None, 1)
    assert (seen["filesystem"]["observe"], seen["filesystem"]["paths"][".env"]["open"]) == ("light", None)
    assert "--observe light" in " ".join(seen["filesystem"]["not_observed"])
    many = stage("report", "--from", "../b.json", "--json", "--fail-on", "fs.warn", code=6).json()
    assert many["rules"]["fs.warn.0"]["bytes_read"] is None
