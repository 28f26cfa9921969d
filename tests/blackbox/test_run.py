"""`stage run` as a shell: exit codes, streams, signals, the terminal, and which stage it uses."""

import os
import signal
import subprocess

import pytest

from support import assert_same_tree, mounts_under, need_program, snapshot, wait_for

LEVELS = ["namespace", "landlock", "none"]


def shell(stage, script, *flags, **options):
    __tracebackhide__ = True
    return stage("run", *flags, "--", "sh", "-c", script, **options)


def start(stage, script, *flags):
    """Returns once the script has printed its first line."""
    process = stage.spawn("run", *flags, "--", "sh", "-c", script)
    assert process.stdout.readline(), process.stderr.read()
    return process


def finish(process):
    process.stdin.close()
    return process.wait()


def test_changes_are_staged_at_the_workspaces_own_path(stage):
    stage.repository({"src/a.py": "old\n"})
    before = snapshot(stage.workspace)
    done = shell(stage, "pwd; echo new > a.py; touch ../b", cwd=stage.workspace / "src")
    assert done.out == f"{stage.workspace}/src\n"
    assert stage.changes() == {"src/a.py": "modified", "b": "added"}
    assert_same_tree(before, stage.workspace)
    assert not mounts_under(stage.state)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("script", "code", "ending"),
    [("exit 7", 7, "exited with 7"), ("exit 125", 125, "exited with 125"), ("kill -TERM $$", 143, "SIGTERM")],
)
def test_a_failed_run_keeps_its_changes_and_says_how_it_ended(stage, level, script, code, ending):
    done = shell(stage, f"touch kept; {script}", "--isolation", level, code=code)
    assert ending in done.err
    assert "fatal" not in done.err
    assert stage.changes() == {"kept": "added"}


def test_a_command_that_cannot_be_executed_or_found_gives_126_or_127(stage):
    stage.write({"plain": "no program\n"})
    assert "cannot be executed" in stage("run", "--", "./plain", code=126).err
    missing = stage("run", "--", "no-such-program", code=127).err
    assert "no-such-program was not found" in missing
    assert "fatal" not in missing


def test_the_default_command_is_the_shell(stage):
    assert stage("run", input="echo $0").out == "/bin/sh\n"


@pytest.mark.parametrize(
    "flags",
    [
        "--no-such-flag",
        "--isolation weak",
        "--net some",
        "--timeout soon",
        "--timeout 0",
        "--limit disk=1",
        "--limit files=many",
        "--allow-host http://example.invalid",
        "--allow-host example.invalid --net host",
        "--env =value",
        "--ro absent",
        "--rw .",
        "--hide .",
        "--profile absent",
        "--deny [",
        "--rm --join",
        "--bundle absent/b.json",
        "-s ../x",
        "--put ../secret.txt=/dev/null",
        "--put a/../../secret.txt=/dev/null",
        "--put /secret.txt=/dev/null",
        "--put .=/dev/null",
        "--put name=absent",
        "--put name",
        "--isolation landlock --allow-host example.invalid",
        "--isolation landlock --profile claude",
        "--isolation landlock --limit procs=9",
        "--isolation none --net none",
        "--isolation none --hide x",
        "--isolation none --ro /usr",
    ],
)
def test_a_bad_option_is_fatal_before_anything_starts(stage, flags):
    done = shell(stage, "echo started", *flags.split(), code=125)
    assert done.err.startswith("stage: fatal: ")
    assert done.out == ""
    assert not stage.state.exists()


def test_streams_pass_through_unchanged(stage):
    data = os.urandom(3 << 20)
    done = shell(stage, "cat; echo oops > /dev/stderr", "--quiet", input=data)
    assert done.stdout == data
    assert done.err == "oops\n"


def test_output_and_errors_keep_their_order_in_one_pipe(stage):
    done = stage.sh("stage run -q -- sh -c 'for i in $(seq 200); do echo $i; echo $i >&2; done' 2>&1")
    assert done.out.split() == [str(i) for i in range(1, 201) for _ in "12"]


def test_a_reader_that_leaves_ends_the_writer(stage):
    assert stage.sh("{ stage run -q -- yes || echo $? >&2; } | head -1").err == "141\n"


def test_a_file_on_standard_input_is_left_where_the_command_stopped(stage):
    (stage.scratch / "lines").write_text("1\n2\n3\n")
    done = stage.sh("{ stage run -q -- sh -c 'read x; echo in $x'; cat; } < ../lines")
    assert done.out == "in 1\n2\n3\n"


@pytest.mark.parametrize("level", LEVELS)
def test_a_timeout_ends_even_a_command_that_ignores_sigterm(stage, level):
    trap = "trap '' TERM" if level == "namespace" else ":"
    done = shell(stage, f"{trap}; touch kept; sleep 600", "--timeout", "1s", "--isolation", level, code=124)
    assert "timed out" in done.err
    assert stage.changes() == {"kept": "added"}


def test_a_timeout_holds_when_nobody_reads_the_output(stage):
    assert stage.spawn("run", "--timeout", "300ms", "--", "yes").wait() == 124


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_to_stage_reaches_the_command(stage, number):
    process = start(stage, f"trap 'touch caught; exit 9' {int(number)}; echo ready; while :; do sleep 0.05; done")
    process.send_signal(number)
    assert process.wait() == 9
    assert stage.changes() == {"caught": "added"}


@pytest.mark.parametrize("level", LEVELS)
def test_killing_stage_ends_the_command_and_keeps_its_changes(stage, level):
    process = start(stage, "touch kept; setsid sleep 600 & echo ready; sleep 600", "--isolation", level)
    wait_for(lambda: stage("bundle", code=None).code == 0, "the run to be recorded")
    process.kill()
    process.communicate()
    wait_for(lambda: not mounts_under(stage.state), "the view to be unmounted")
    assert stage.changes() == {"kept": "added"}
    assert stage("bundle").json()["run"]["state"] == "abrupt"


def test_losing_the_server_is_fatal_and_keeps_the_changes(stage):
    process = start(stage, "touch kept; echo ready; read x")
    stage.kill_server()
    assert finish(process) == 125
    assert b"stage: fatal: the view's server was lost" in process.stderr.read()
    assert stage.changes() == {"kept": "added"}


@pytest.mark.parametrize("level", LEVELS)
def test_the_terminal_its_size_and_ctrl_c_pass_through(stage, level):
    script = "trap 'stty size' WINCH; test -t 0 -a -t 1 -a -t 2 && stty size; while :; do sleep 0.05; done"
    terminal = stage.terminal("run", "--isolation", level, "--", "sh", "-c", script)
    terminal.expect("24 80")
    terminal.resize(40, 120)
    terminal.expect("40 120")
    terminal.send("\x03")
    assert terminal.finish() == 130
    assert stage("bundle").json()["run"]["output"]["stdout"] is None


@pytest.mark.parametrize("tail", ["", "| cat"])
def test_ctrl_z_stops_the_run_and_fg_resumes_it(stage, tail):
    terminal = stage.terminal("--norc", "-i", program="bash", env={"PS1": "prompt> "})
    terminal.send(f"stage run -- sh -c 'while read x; do echo got-$x; done' {tail}\none\n")
    terminal.expect("got-one")
    terminal.send("\x1a")
    terminal.expect(r"(?s)Stopped.*prompt> ")
    terminal.send("fg\ntwo\n")
    terminal.expect("got-two")
    terminal.send("\x04")
    terminal.expect(r"(?s)exited with 0.*prompt> ")
    terminal.send("exit\n")
    assert terminal.finish() == 0


@pytest.mark.parametrize("program", ["bash", "dash"])
def test_a_shell_inside_controls_jobs(stage, program):
    need_program(program)
    terminal = stage.terminal("run", "--", program, "-i")
    terminal.send("sh -c 'echo $((6*7)); exec sleep 600'\n")
    terminal.expect("42")
    terminal.send("\x1a")
    terminal.expect("Stopped")
    terminal.send("kill -9 %1; wait; exit 3\nexit 3\n")
    assert terminal.finish() == 3
    assert "job control" not in terminal.output


def test_a_killed_command_does_not_leave_the_terminal_raw(stage):
    script = "stty -g; stage run -q -- sh -c 'stty raw -echo; kill -9 $$'; stty -g"
    terminal = stage.terminal("-c", script, program="sh")
    assert terminal.finish() == 0
    before, after = terminal.output.split()
    assert before == after


def test_the_summary_names_changes_rules_and_the_next_command(stage):
    stage.write({".env": "A=1\n", "id_rsa": "made up\n"})
    summary = shell(stage, "cat .env id_rsa 2>&1; touch new", "-s", "fix").err
    for part in "1 file changed", "refused id_rsa (cat)", "read .env (cat)", "stage -s fix diff":
        assert part in summary
    assert "resuming stage 'fix'" in shell(stage, ":", "-s", "fix").err
    assert shell(stage, ":", "-s", "fix", "--quiet").err == ""


def test_ask_rules_without_a_watcher_are_warned_of(stage):
    assert "nobody is watching" in shell(stage, ":", "--ask", "secret").err


def test_each_run_ends_with_a_checkpoint(stage):
    shell(stage, "echo one > a")
    first = stage("bundle").json()["review_context"]["checkpoint_id"]
    shell(stage, "echo two > a")
    assert stage("show", "a", "--at", first).out == "one\n"


def need_checkpoint_socket(stage, level):
    if level == "landlock" and "cannot refuse socket files" in stage("doctor").out:
        pytest.skip("under this kernel's Landlock the command gets no Unix socket")


@pytest.mark.parametrize("level", LEVELS)
def test_only_checkpoint_works_inside(stage, level):
    need_checkpoint_socket(stage, level)
    script = "echo one > a; stage checkpoint inner; echo two > a; ! stage apply"
    done = shell(stage, script, "--isolation", level, env={"PATH": "/usr/bin:/bin"})
    assert "only `checkpoint` and `hook`" in done.err
    assert stage("show", "a", "--at", "inner").out == "one\n"


@pytest.mark.parametrize("level", LEVELS)
def test_no_other_stage_can_be_named_inside(stage, level):
    need_checkpoint_socket(stage, level)
    stage.change("touch theirs", name="other")
    script = """touch a
        for flags in '-s other' '-C /usr' '-C absent' --new; do
            stage $flags checkpoint wrong; echo $?
            echo '{"tool_name": "wrong"}' | stage $flags hook; echo $?
        done
        stage -s own -C . checkpoint right >&2"""
    done = shell(stage, script, "-s", "own", "--isolation", level)
    assert done.out.split() == ["2", "1"] * 4
    assert "-s other means another stage" in done.err
    assert "right" in stage("-s", "own", "log").out
    for name in "own", "other":
        stage("-s", name, "show", "a", "--at", "wrong", code=1)


def test_two_joined_runs_see_each_others_files(stage):
    first = start(stage, "echo 1 > one; echo t > /tmp/t; echo ready; read x; cat two")
    assert "--join" in shell(stage, ":", code=125).err
    assert "different policy" in shell(stage, ":", "--join", "--deny", "x", code=125).err
    assert "different --mode" in shell(stage, ":", "--join", "--mode", "read-only", code=125).err
    assert "hidden" in shell(stage, ":", "--join", "--hide", stage.home / "notes", code=125).err
    assert shell(stage, "cat one /tmp/t; echo 2 > two", "--join").out == "1\nt\n"
    joined = stage("bundle").json()
    assert shell(stage, "cat two", "-s", "default").out == "2\n"
    assert finish(first) == 0
    assert first.stdout.read() == b"2\n"
    assert joined["run"]["overlapping"]
    assert stage("bundle", joined["run"]["run_id"]).json() == joined
    assert shell(stage, "ls -A /tmp").out == ""


def test_a_run_joins_a_mount_and_leaves_it_mounted(stage):
    view = stage.mount()
    shell(stage, "echo 1 > one", "--join")
    assert (view / "one").read_text() == "1\n"


def test_runs_that_start_at_once_share_one_server(stage):
    runs = [stage.spawn("-s", "all", "run", "--", "touch", str(n), stderr=subprocess.STDOUT) for n in range(8)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0] * 8, outputs
    assert stage.changes("all") == {str(n): "added" for n in range(8)}


def test_put_stages_a_file_before_the_start(stage):
    (stage.scratch / "input").write_text("data\n")
    assert stage("run", "--put", "in/deep/a.txt=../input", "--", "cat", "in/deep/a.txt").out == "data\n"
    assert stage.changes()["in/deep/a.txt"] == "added"
    assert not (stage.workspace / "in").exists()


@pytest.mark.parametrize("name", ["directory/a", "file"])
def test_put_follows_no_symlink(stage, name):
    (stage.workspace / "directory").symlink_to(stage.home)
    (stage.workspace / "file").symlink_to(stage.home / "a")
    assert "symlink" in stage("run", "--put", f"{name}=/dev/null", "--", "true", code=125).err
    assert not list(stage.home.iterdir())


def test_rm_leaves_nothing_behind(stage):
    done = shell(stage, "head -c 1000000 /dev/zero > big; touch ~/a /tmp/b", "--rm", "--bundle", "../b.json")
    assert "thrown away" in done.err
    assert not [path for path in stage.state.rglob("*") if not path.is_file() or path.stat().st_size]
    assert stage("bundle", "--verify", "../b.json").code == 0


def test_rm_with_a_stage_works_on_a_fork_of_it(stage):
    shell(stage, "echo one > a", "-s", "work")
    assert shell(stage, "cat a; rm a", "-s", "work", "--rm").out == "one\n"
    assert stage.changes("work") == {"a": "added"}
    assert [path.name for path in stage.state.glob("*/stages/*")] == ["work"]


def test_gc_clears_what_a_killed_throwaway_run_left(stage):
    process = start(stage, "touch a; echo ready; sleep 600", "--rm")
    stage("gc")
    assert list(stage.state.glob("*/stages/rm-*"))
    process.kill()
    process.communicate()
    wait_for(lambda: stage("gc") and not list(stage.state.glob("*/stages/*")), "gc to remove the stage")


def test_read_only_mode_refuses_changes_but_home_takes_them(stage):
    assert "Read-only" in shell(stage, "touch ~/a && ! touch a", "--mode", "read-only").err


@pytest.mark.parametrize("level", LEVELS)
def test_limits_hold_and_are_confirmed(stage, level):
    flags = ["--isolation", level, "--limit", "memory=64M", "--limit", "files=20", "--limit", "cpu=30"]
    done = shell(stage, "ulimit -n; ulimit -t; ! ulimit -n 21 && python3 -c 'bytearray(1 << 28)'", *flags, code=1)
    assert done.out == "20\n30\n"
    assert "MemoryError" in done.err
    effective = stage("bundle").json()["resources"]["effective"]
    assert effective == {"memory_bytes": 64 << 20, "open_files": 20, "cpu_seconds": 30}


@pytest.mark.unprivileged
def test_the_limit_on_processes_holds(stage):
    assert "fork" in shell(stage, "for i in $(seq 20); do sleep 600 & done", "--limit", "procs=8", code=2).err


@pytest.mark.root
def test_the_limit_on_processes_is_refused_for_root(stage):
    assert "root" in shell(stage, ":", "--limit", "procs=8", code=125).err


def test_a_shell_on_a_terminal_says_that_it_is_in_a_stage(stage):
    terminal = stage.terminal("run")
    terminal.expect("starting a shell in stage 'default'")
    terminal.send("exit 0\n")
    terminal.expect("exited with 0")
    terminal.finish()
    assert "starting a shell" not in stage("run", input="true").err


def test_the_summary_of_work_in_git_alone_says_what_it_counts(stage):
    stage.repository({"a": "a\n"})
    assert "1 change in .git" in stage("run", "git", "tag", "v1").err


def test_a_refusal_comes_without_word_of_resuming(stage):
    first = start(stage, "touch a; echo ready; read x; true")
    for flags in [], ["--profile", "claude"], ["--join", "--hide", stage.home / "notes"]:
        assert shell(stage, ":", *flags, code=125).err.startswith("stage: fatal: ")
    assert "resuming" not in stage("mount", stage.scratch / "view", code=1).err
    assert shell(stage, ":", "--join").err.startswith("stage: resuming")
    assert finish(first) == 0
    assert "resuming" not in stage("mount", stage.scratch / "bin", code=1).err


@pytest.mark.parametrize(
    ("words", "code"), [("run true", 125), ("run --rm true", 125), ("race --try a=true --check true", 1), ("mount", 1)]
)
def test_a_workspace_in_the_state_directory_is_refused(stage, words, code):
    assert "is in the state directory" in stage(*words.split(), env={"STAGE_HOME": stage.workspace}, code=code).err
    assert not list(stage.workspace.iterdir())


def test_starting_in_a_directory_that_the_stage_removed_is_explained(stage):
    stage.write({"sub/": ""})
    shell(stage, "rmdir sub")
    assert "start from another directory" in shell(stage, ":", cwd=stage.workspace / "sub", code=125).err
