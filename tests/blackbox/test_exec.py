"""`stage exec`: another command in the sandbox of a live run."""

import re
import signal
import termios

import pytest

from support import snapshot, wait_for, write_tree
from support.network import connections, live_run, serving

FACTS = """grep -E '^(Cap|NoNewPrivs|Seccomp|Sig[BI]|[UG]id)' /proc/self/status; readlink /proc/self/ns/*; env | sort
    grep files /proc/self/limits; ls /proc/self/fd"""


@pytest.mark.parametrize("level", ["namespace", "landlock", "none"])
def test_it_has_the_files_and_the_confinement_of_the_run(stage, level):
    stage.write({"sub/": ""})
    first = f"echo staged > a; echo home > ~/b; {{ {FACTS}; }} > ${{TMPDIR:-/tmp}}/facts"
    with live_run(stage, "--isolation", level, "--limit", "files=99", "--env", "A=b", first=first):
        assert (
            stage("exec", "sh", "-c", FACTS, env={"OTHER": "1"}).out
            == stage("exec", "sh", "-c", "cat ${TMPDIR:-/tmp}/facts").out
        )
        assert stage("exec", "sh", "-c", "cat ../a ~/b; touch c", cwd=stage.workspace / "sub").out == "staged\nhome\n"
    assert stage.changes() == {"a": "added", "sub/c": "added"}
    assert stage("bundle").json()["executor_observations"]["exec_commands"] == 3


@pytest.mark.parametrize("level", ["namespace", "landlock"])
def test_it_reaches_nothing_that_the_run_does_not(stage, level):
    write_tree(stage.scratch, {"home/.ssh/key": "secret", "workspace/private": "secret", "system/log": "earlier\n"})
    before = snapshot(stage.scratch / "system")
    script = f"""cat ~/.ssh/key private; ls {stage.state}/*/stages; touch {stage.scratch}/system/new
        readlink /proc/$PPID/fd/3; chmod 0 /proc/self/fd/0; : > /dev/stdin"""
    with serving() as server, live_run(stage, "--isolation", level, "--deny", "private"):
        assert stage.sh(f"stage exec sh -c '{script}' < ../system/log || :").out == ""
        assert connections(stage, None, server.target) == ["refused"]
    assert snapshot(stage.scratch / "system") == before


def test_it_shares_the_processes_and_the_loopback(stage):
    first = "python3 -m http.server --bind 127.0.0.1 3000 >/dev/null 2>&1 & echo $! > /tmp/pid"
    with live_run(stage, first=first):
        wait_for(lambda: connections(stage, None, "127.0.0.1:3000") == ["answered"], "the server")
        stage("exec", "sh", "-c", "kill $(cat /tmp/pid)")
        wait_for(lambda: connections(stage, None, "127.0.0.1:3000") == ["refused"], "its end")


def test_streams_signals_and_exit_codes_pass_through(stage):
    stage.write({"plain": ""})
    with live_run(stage):
        done = stage("exec", "sh", "-c", "cat; echo err >&2; exit 7", input="in", code=7)
        assert (done.out, done.err) == ("in", "err\n")
        assert "absent" in stage("exec", "absent", code=127).err
        stage("exec", "./plain", code=126)
        assert stage("exec", input="echo $0").out == "/bin/sh\n"
        waiting = stage.spawn("exec", "sh", "-c", "echo up; exec sleep 600")
        waiting.stdout.readline()
        waiting.terminate()
        assert waiting.wait() == 128 + signal.SIGTERM


def test_it_has_a_terminal_of_its_own_with_job_control(stage):
    with live_run(stage):
        terminal = stage.terminal("exec", "bash", "--norc", env={"TERM": "vt100"})
        terminal.send("echo $TERM-$(stty size)\n")
        terminal.expect("vt100-24 80")
        terminal.resize(30, 100)
        terminal.send("until stty size | grep 100; do sleep 0.02; done; sh -c 'echo up$?; exec sleep 600'\n")
        terminal.expect("up0")
        terminal.send("\x1a")
        terminal.expect("Stopped")
        terminal.send("kill -9 %1; sh -c 'echo again$?; exec sleep 600'\n")
        terminal.expect("again0")
        terminal.send("\x03")
        terminal.expect(r"\^C")
        terminal.expect(r"[$#] ")
        terminal.send("seq 5000; exit 3\n")
        assert terminal.finish() == 3
        assert re.search(r"4999\s+5000", terminal.output)
        assert termios.tcgetattr(terminal.fd)[3] & termios.ECHO


def test_the_users_terminal_never_enters_the_sandbox(stage):
    script = "stat -Lc %d /dev/stdin; stage exec stat -Lc %d /dev/stdin /dev/stderr /dev/pts | cat"
    with live_run(stage):
        terminal = stage.terminal("-c", script, program="sh")
        assert terminal.finish() == 0
    ours, *theirs = terminal.output.split()
    assert (len(theirs), len(set(theirs)), ours in theirs) == (3, 1, False)


def test_ctrl_z_returns_to_the_users_shell(stage):
    with live_run(stage):
        terminal = stage.terminal("--norc", program="bash")
        terminal.send("stage exec sh -c 'echo up$?; read x; echo got $x'; echo back$?\n")
        terminal.expect("up0")
        terminal.send("\x1a")
        terminal.expect("back148")
        terminal.send("fg; exit\n")
        terminal.expect("stage exec")
        wait_for(lambda: not termios.tcgetattr(terminal.fd)[3] & termios.ISIG, "the raw mode")
        terminal.send("this\n")
        terminal.expect("got this")
        assert terminal.finish() == 0


@pytest.mark.parametrize("level", ["namespace", "landlock"])
def test_it_ends_with_the_run_and_with_its_verb(stage, level):
    with live_run(stage, "--isolation", level):
        left, kept = (stage.spawn("exec", "sh", "-c", "echo up; exec sleep 600") for _ in range(2))
        assert left.stdout.readline() == kept.stdout.readline() == b"up\n"
        left.kill()
        left.wait()
        count = "cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' | grep -o 'slee[p] 600' | wc -l"
        if level == "namespace":
            wait_for(lambda: stage("exec", "sh", "-c", count).out == "1\n", "the end of one")
    assert b"run ends" in kept.communicate()[1]
    assert kept.returncode == 128 + signal.SIGKILL


def test_the_run_must_be_there_and_be_the_only_one_meant(stage):
    assert "no live run" in stage("exec", "true", code=125).err
    assert "run --publish 3000" in stage("port", "3000", code=1).err
    with live_run(stage, "--env", "WHICH=a"), live_run(stage, "--join", "--env", "WHICH=b"):
        runs = re.findall(r"--run (\S+)", stage("exec", "true", code=125).err)
        assert sorted(stage("exec", "--run", run, "printenv", "WHICH").out for run in runs) == ["a\n", "b\n"]
