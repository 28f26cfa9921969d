"""`stage watch`: live events, and answers to `ask` rules."""

import contextlib
import json
import os
import signal

import pytest

from support.network import live_run


class Watcher:
    def __init__(self, stage, *flags):
        self.process = stage.spawn("watch", "--json", *flags)

    def said(self):
        return self.process.stderr.readline().decode()

    def next(self, kind):
        while (notice := json.loads(self.process.stdout.readline()))["type"] != kind:
            pass
        return notice

    def send(self, word):
        self.process.stdin.write(f"{word}\n".encode())
        self.process.stdin.flush()

    def answer(self, word):
        question = self.next("ask")
        self.send(word)
        return question

    def stop(self):
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def watching(stage):
    watcher = Watcher(stage)
    try:
        assert "watching" in watcher.said()
        yield watcher
    finally:
        watcher.stop()


@pytest.fixture
def view(stage):
    stage.write({"private/a": "A", "private/b": "B", "private/c": "C", "public": "P", ".env": "E"})
    return stage.mount("--ask", "private")


def cat(stage, path):
    return stage.spawn(path, program="cat")


def test_watch_shows_events_as_they_happen_and_ends_with_the_mount(stage, view):
    with watching(stage) as watcher:
        reader = cat(stage, view / "id_rsa")
        assert reader.wait() == 1
        event = watcher.next("event")
        assert (event["path"], event["op"], event["verdict"]) == ("id_rsa", "lookup", "denied")
        assert (event["rule"], event["program"], event["pid"]) == ("fs.deny.2", "cat", reader.pid)
        (view / "last").mkdir()
        stage.unmount()
        assert b'"last"' in watcher.process.stdout.read()
        assert watcher.process.wait() == 0


def test_ask_is_denied_at_once_without_a_watcher(stage, view):
    with pytest.raises(PermissionError):
        (view / "private/a").read_text()
    assert stage("report", "--json").json()["paths"]["private/a"]["open"]["denied"] == 1


def test_once_and_no_hold_for_one_open_while_other_files_stay_usable(stage, view):
    with watching(stage) as watcher:
        for word, output in ("once", b"A"), ("no", b""), ("y", b"A"):
            reader = cat(stage, view / "private/a")
            question = watcher.next("ask")
            assert (question["program"], question["op"], question["path"]) == ("cat", "open", "private/a")
            assert stage.sh("cat public; echo x > new; stat -c %s private/a", cwd=view).out == "P1\n"
            assert reader.poll() is None
            watcher.send(word)
            assert reader.communicate()[0] == output


def test_always_holds_for_the_file_or_for_the_rule(stage, view):
    with watching(stage) as watcher:
        for name, word in ("a", "file"), ("b", "rule"):
            reader = cat(stage, view / "private" / name)
            assert watcher.answer(word)["path"] == f"private/{name}"
            assert reader.wait() == 0
            assert (view / "private" / name).read_text() == name.upper()
        assert (view / "private/c").read_text() == "C"


def test_a_change_asks_too(stage, view):
    with watching(stage) as watcher:
        for word, code in ("no", 1), ("once", 0):
            remover = stage.spawn("-f", view / "private/a", program="rm")
            assert watcher.answer(word)["op"] == "unlink"
            assert remover.wait() == code
    assert stage.changes() == {"private/a": "deleted"}


def test_many_waiting_requests_hold_no_worker_and_are_denied_when_the_watcher_dies(stage, view):
    with watching(stage) as watcher:
        readers = [cat(stage, view / "private/a") for _ in range(40)]
        for _ in readers:
            watcher.next("ask")
        assert (view / "public").read_text() == "P"
    assert {reader.wait() for reader in readers} == {1}


def test_a_stopped_watcher_holds_up_neither_the_view_nor_its_unmount(stage, view):
    with watching(stage) as watcher:
        watcher.process.send_signal(signal.SIGSTOP)
        for _ in range(20_000):
            os.access(view / "id_rsa", os.F_OK)
        stage.unmount()
    assert stage("report", "--json").json()["rules"]["fs.deny.2"]["denied"] == 20_000


def test_a_question_is_answered_in_a_terminal(stage, view):
    terminal = stage.terminal("watch")
    terminal.expect("watching")
    terminal.send("rule\n")  # Typed ahead, so it answers nothing.
    terminal.expect("rule")
    reader = cat(stage, view / "private/a")
    terminal.expect(rf"cat\[{reader.pid}\] wants to open private/a \(fs.ask.0\)")
    terminal.send("what\n")
    terminal.expect("stage: answer")
    terminal.send("n\n")
    assert reader.wait() == 1
    terminal.expect("denied.* open .* private/a")
    stage.unmount()
    assert terminal.finish() == 0


def test_follow_waits_for_each_mount(stage):
    stage.write({".env": ""})
    assert "--follow" in stage("watch", code=1).err
    watcher = Watcher(stage, "--follow")
    for _ in range(2):
        assert "waiting" in watcher.said()
        with stage.mounted() as view:
            assert "watching" in watcher.said()
            (view / ".env").stat()
            assert watcher.next("event")["verdict"] == "warned"
        assert "unmounted" in watcher.said()
    watcher.stop()


def test_a_waiting_watcher_gets_the_first_question_of_a_run(stage):
    stage.write({"private": "P"})
    watcher = Watcher(stage, "--follow")
    assert "waiting" in watcher.said()
    watcher.process.send_signal(signal.SIGSTOP)
    run = stage.spawn("run", "--ask", "private", "--", "sh", "-c", "echo started; cat private")
    assert run.stdout.readline() == b"started\n"
    watcher.process.send_signal(signal.SIGCONT)
    watcher.answer("once")
    output, messages = run.communicate()
    watcher.stop()
    assert output == b"P"
    assert b"nobody is watching" not in messages


def test_run_warns_when_ask_rules_have_no_watcher(stage):
    assert "nobody is watching" in stage("run", "--ask", "private", "--", "true").err


def test_watch_shows_a_refused_host_and_takes_an_answer(stage):
    with live_run(stage), watching(stage) as watcher:
        for host, word, allowed in ("a.test", "no", False), ("b.test", "y", True):
            stage("exec", "getent", "ahosts", host, code=2)
            assert watcher.next("host_refused")["host"] == host
            watcher.send(word)
            assert watcher.next("host_answer")["allowed"] is allowed
        assert stage("allow").out == "b.test\n"


def test_a_waiting_watcher_sees_the_host_that_a_short_run_was_refused(stage):
    terminal = stage.terminal("watch")
    terminal.expect("waiting for a run")
    stage("run", "--", "getent", "ahosts", "a.test", code=2)
    terminal.expect("refused.* a.test: it is not an allowed host")
    assert terminal.finish() == 0


def test_a_question_about_a_file_goes_before_one_about_a_host(stage):
    stage.write({"private": "P"})
    with live_run(stage, "--ask", "private"):
        terminal = stage.terminal("watch")
        terminal.expect("watching")
        stage("exec", "getent", "ahosts", "a.test", code=2)
        terminal.expect("allow a.test until the run ends")
        reader = stage.spawn("exec", "cat", "private")
        terminal.expect("wants to")
        terminal.send("y\n")
        assert reader.communicate()[0] == b"P"
        terminal.expect("allow a.test until the run ends")
        assert stage("allow").out == ""
        terminal.send("y\n")
        terminal.expect("a.test is allowed")
    assert terminal.finish() == 0
