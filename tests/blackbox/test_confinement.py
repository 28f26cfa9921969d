"""Each promise of docs/security.md, tried from inside. Every target is a file, socket or process of the test's own."""

import contextlib
import json
import os
import platform
import socket

import pytest

from support import assert_same_tree, is_alive, need_program, snapshot, write_tree

LEVELS = ["namespace", "landlock"]
each_level = pytest.mark.parametrize("level", LEVELS)
SECRET = "made-up-secret"

CONNECT = """
import socket, sys
for address in sys.argv[1:]:
    try:
        socket.socket(socket.AF_UNIX).connect(address.replace("@", "\\0"))
        print("connected")
    except OSError:
        print("refused")
"""


def inside(stage, level, script, *flags, code=None, **options):
    """Returns the output of a script that may fail, in a sandbox that must not."""
    __tracebackhide__ = True
    done = stage("run", "-q", "--isolation", level, *flags, "--", "sh", "-c", script, code=code, **options)
    assert done.code != 125, done.err
    return done.out


def connections(stage, level, addresses, *flags):
    return stage("run", "--isolation", level, *flags, "--", "python3", "-c", CONNECT, *addresses).out.split()


@contextlib.contextmanager
def listening(*addresses):
    with contextlib.ExitStack() as stack:
        for address in addresses:
            server = stack.enter_context(socket.socket(socket.AF_UNIX))
            server.bind(str(address).replace("@", "\0"))
            server.listen()
        yield


@each_level
def test_the_real_workspace_home_and_system_cannot_be_written(stage, level):
    places = [stage.workspace, stage.home, stage.scratch / "system"]
    for place in places:
        write_tree(place, {"file": "real\n", "empty/": ""})
    before = [snapshot(place) for place in places]
    attempts = "echo x > file; echo x > new; python3 -c 'import os; os.truncate(\"file\", 0)'; rmdir empty; mv file to"
    inside(stage, level, "; ".join(f"(cd {place} && {{ {attempts}; }})" for place in places))
    for wanted, place in zip(before, places, strict=True):
        assert_same_tree(wanted, place)


@each_level
def test_a_file_on_a_standard_stream_cannot_be_changed_through_it(stage, level):
    stage.write({"input": "real\n", "log": "earlier\n"})
    before = snapshot(stage.workspace)
    script = "cat >/dev/null; chmod 0 /proc/self/fd/0 /proc/self/fd/1 /proc/self/fd/7; : > /dev/stdout; : > /dev/stdin"
    stage.sh(f"stage run -q --isolation {level} -- sh -c '{script}' < input >> log 7< input || :")
    assert_same_tree(before, stage.workspace)


@each_level
def test_writes_to_home_last_with_the_stage_and_are_never_applied(stage, level):
    write_tree(stage.home, {".toolrc": "real\n"})
    before = snapshot(stage.home)
    assert inside(stage, level, "cd; cat .toolrc; echo new > .tmp; mv .tmp .toolrc", code=0) == "real\n"
    assert inside(stage, level, "cat ~/.toolrc") == "new\n"
    assert inside(stage, level, "cat ~/.toolrc", "-s", "other") == "real\n"
    assert stage.changes() == {}
    stage("apply", "--all")
    assert_same_tree(before, stage.home)


@each_level
def test_keys_credentials_and_other_logins_are_hidden(stage, level):
    names = [".ssh/key", ".aws/credentials", ".config/gcloud/a", ".kube/config", ".netrc", ".codex/auth.json"]
    write_tree(stage.home, dict.fromkeys(names, SECRET) | {".npmrc": f"_authToken={SECRET}", ".profile": "plain"})
    write_tree(stage.scratch, {"vault/key": SECRET})
    (stage.home / ".gnupg").symlink_to(stage.scratch / "vault")
    script = f"cat {' '.join(names)} .npmrc .gnupg/key .profile; mv .config moved; cat moved/gcloud/a"
    assert inside(stage, level, f"cd; {script}; cd {stage.home}; {script}") == "plainplain"


def test_ro_shows_one_credential_and_no_other(stage):
    write_tree(stage.home, {".ssh/known_hosts": "hosts", ".ssh/key": SECRET, ".aws/config": "region"})
    flags = ["--ro", stage.home / ".ssh/known_hosts", "--ro", stage.home / ".aws"]
    script = "cd; cat .ssh/known_hosts .ssh/key .aws/config; ! touch .aws/config .ssh/known_hosts"
    assert inside(stage, "namespace", script, *flags, code=0) == "hostsregion"


@each_level
def test_hide_covers_the_system_home_and_workspace(stage, level):
    paths = [place / name for place in (stage.scratch, stage.home, stage.workspace) for name in ("file", "dir [1]")]
    for place in stage.scratch, stage.home, stage.workspace:
        write_tree(place, {"file": SECRET, "dir [1]/a": SECRET, "shown": "+"})
    script = "; ".join(f"(cd {place}; cat file dir*/a shown)" for place in (stage.scratch, "~", "."))
    assert inside(stage, level, script, *(f"--hide={path}" for path in paths)) == "+++"


def test_hiding_home_leaves_a_workspace_in_it(stage):
    write_tree(stage.home, {"notes": SECRET, "project/a": "+"})
    assert inside(stage, "namespace", "cat ~/notes a", "--hide", stage.home, cwd=stage.home / "project") == "+"


@each_level
def test_rw_is_real_and_ro_is_not_writable(stage, level):
    write_tree(stage.scratch, {"out/keep/": ""})
    stage.write({"tests/a": "real\n"})
    flags = ["--rw", stage.scratch / "out", "--ro", "tests"]
    inside(stage, level, f"echo real > {stage.scratch}/out/a; echo x > tests/a", *flags)
    assert (stage.scratch / "out/a").read_text() == "real\n"
    assert stage.changes() == {}


@each_level
def test_the_state_and_other_views_cannot_be_reached(stage, level):
    stage.write({"a": SECRET})
    other = stage.mount(name="other")
    script = f"ls {stage.state} {stage.state}/*/stages {other}; cat {other}/a; touch {other}/b {stage.state}/c"
    listing = inside(stage, level, script)
    assert not {"default", "other", "a", SECRET} & set(listing.split())
    assert stage.changes("other") == {}
    assert not (stage.state / "c").exists()
    assert "where stages are kept" in stage("run", "--rw", stage.directory(), "--", "true", code=125).err


@each_level
def test_control_sockets_cannot_be_connected_to(stage, level):
    stage.mount()
    assert connections(stage, level, [stage.directory() / "control.sock"], "--join") == ["refused"]


@each_level
def test_host_sockets_cannot_be_connected_to(stage, level):
    addresses = [stage.scratch / "s", stage.home / "s", stage.workspace / "s", f"@{stage.scratch}"]
    with listening(*addresses):
        assert connections(stage, level, addresses) == ["refused"] * 4


def test_rw_opens_a_socket(stage):
    with listening(stage.scratch / "s"):
        assert connections(stage, "namespace", [stage.scratch / "s"], "--rw", stage.scratch / "s") == ["connected"]


def test_sockets_of_its_own_work(stage):
    script = """
import os, socket
for path in "s", "/tmp/s", os.path.expanduser("~/s"):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path); server.listen(); socket.socket(socket.AF_UNIX).connect(path)
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname())
os.openpty(); open("/dev/shm/a", "w")
"""
    assert stage("run", "--", "python3", "-c", script).code == 0


@each_level
def test_there_is_no_network_unless_asked_for(stage, level):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"python3 -c \"import socket; socket.create_connection({server.getsockname()}); print('+')\""
        assert inside(stage, level, script) == ""
        assert inside(stage, level, script, "--net", "host") == "+\n"


@pytest.mark.scratch_in("/tmp")
def test_tmp_and_run_are_private_around_a_workspace_in_tmp(stage):
    write_tree(stage.scratch, {"other": SECRET, "home/.profile": "+", "workspace/a": "+"})
    script = f"cat {stage.scratch}/other ~/.profile a; ls -A /run; touch {stage.scratch}/new b; stage checkpoint >&2"
    assert inside(stage, "namespace", script, code=0) == "++"
    assert not (stage.scratch / "new").exists()
    assert stage.changes() == {"b": "added"}
    assert inside(stage, "namespace", f"cat {stage.scratch}/other", "--ro", stage.scratch / "other") == SECRET


@each_level
@pytest.mark.parametrize("workspace", ["home", "home/code/project", "."])
def test_the_workspace_may_be_home_inside_it_or_above_it(stage, level, workspace):
    write_tree(stage.home, {".aws/credentials": SECRET, "code/project/a": ""})
    state = stage.home / ".local/state/stage"
    where = {"cwd": stage.scratch / workspace, "env": {"STAGE_HOME": state}}
    script = f"cat ~/.aws/credentials; ls {state} ~/.local/state/stage; touch new"
    assert inside(stage, level, script, "-C", ".", code=0, **where).replace(f"{state}:", "").strip() == ""
    assert stage.changes(**where) == {"new": "added"}


def test_moving_a_directory_above_the_workspace_does_not_uncover_the_real_one(stage):
    write_tree(stage.home, {"code/project/private": SECRET})
    flags, where = ["--deny", "private"], {"cwd": stage.home / "code/project"}
    inside(stage, "namespace", "mv ~/code ~/moved", *flags, **where)
    assert inside(stage, "namespace", "cat ~/moved/project/private", *flags, **where) == ""


@pytest.mark.scratch_in("/tmp")
def test_a_symlink_on_the_way_to_a_mount_point_stops_the_next_run(stage):
    stage.mount()
    inside(stage, "namespace", f"mv {stage.scratch} /tmp/moved; ln -s moved {stage.scratch}", "--join", code=0)
    assert "symlink" in stage("run", "--join", "--", "true", code=125).err


def test_the_workspace_stays_mounted_when_its_parents_change_outside(stage):
    project = stage.home / "code/project"
    write_tree(project, {"a": "+"})
    script = "echo ready; read x; until test -e ~/code/flag; do sleep 0.02; done; cd $PWD; cat a; touch new"
    process = stage.spawn("run", "--", "sh", "-c", script, cwd=project)
    process.stdout.readline()
    for directory in project, project.parent:
        directory.chmod(0o750)
        os.utime(directory)
    (project.parent / "flag").touch()
    assert process.communicate(b"\n")[0] == b"+"
    assert stage.changes(cwd=project) == {"new": "added"}


@each_level
def test_there_are_no_capabilities(stage, level):
    status = dict(line.split(":\t") for line in inside(stage, level, "cat /proc/self/status").splitlines())
    assert {int(status[name], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapAmb")} == {0}
    assert status["NoNewPrivs"] == "1"
    if level == "namespace" or os.geteuid() == 0:
        assert int(status["CapBnd"], 16) == 0


def test_mounts_cannot_be_undone_and_kernel_settings_are_read_only(stage):
    stage.write({"private": SECRET})
    undo = f"cd /; umount -l {stage.workspace}; cat {stage.workspace}/private"
    script = f"{undo}; unshare -Urm sh -c '{undo}'; test -w /proc/sys/kernel/core_pattern && echo writable"
    assert inside(stage, "namespace", script, "--deny", "private") == ""


@each_level
def test_other_processes_cannot_be_signalled_or_read(stage, level):
    other = stage.spawn(program="cat", env={"TOKEN": SECRET})
    script = f"cat /proc/{other.pid}/environ; readlink /proc/$PPID/fd/3; kill -9 {other.pid}; kill 0"
    assert inside(stage, level, script) == ""
    assert is_alive(other.pid)
    other.communicate()


@pytest.mark.parametrize("level", [*LEVELS, "none"])
def test_no_process_outlives_the_run(stage, level):
    # The fixture fails a test that leaves a process, and the run would not end while one held its output.
    assert inside(stage, level, "(setsid sh -c 'trap \"\" TERM HUP; sleep 600' &); sleep 600 & echo +") == "+\n"


@each_level
def test_nothing_can_be_typed_into_the_terminal(stage, level):
    script = """
import ctypes, termios
libc = ctypes.CDLL(None, use_errno=True)
for request in termios.TIOCSTI, termios.TIOCSTI | 1 << 32, termios.TIOCLINUX:
    print(libc.ioctl(0, ctypes.c_ulong(request), b"x"), ctypes.get_errno())
"""
    terminal = stage.terminal("run", "-q", "--isolation", level, "--", "python3", "-c", script)
    assert terminal.finish() == 0
    assert terminal.output == "-1 1\n" * 3


def test_only_the_ten_keys_and_those_asked_for_are_passed(stage):
    def environment(*flags):
        done = stage("run", *flags, "--", "env", env={"TOKEN": SECRET, "OTHER": "1"})
        return dict(line.split("=", 1) for line in done.out.splitlines())

    plain = {key: os.environ[key] for key in ("HOME", "LANG", "PATH", "SHELL", "TERM")}
    plain["STAGE_CHECKPOINT_SOCKET"] = "/dev/stage/checkpoint.sock"
    plain["STAGE_SANDBOX"] = f"default:{stage.workspace}"
    assert environment() == plain
    assert environment("--env", "TOKEN", "--env", "A=b=c", "--env", "UNSET") == plain | {"TOKEN": SECRET, "A": "b=c"}
    assert environment("--inherit-env").items() >= {"TOKEN": SECRET, "OTHER": "1"}.items()


@pytest.mark.parametrize(
    ("bwrap", "remedy"),
    [
        (None, "apt install bubblewrap"),
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "AppArmor"),
        ('while [ "$1" != -- ]; do shift; done; exec {binary} "$3"', "does not hold"),
    ],
)
def test_a_level_that_cannot_be_had_never_starts_the_command(stage, bwrap, remedy):
    tools = stage.scratch / "bin"
    (tools / "fusermount3").symlink_to("/usr/bin/fusermount3")
    if bwrap:
        (tools / "bwrap").write_text("#!/bin/sh\n" + bwrap.format(binary=tools / "stage"))
        (tools / "bwrap").chmod(0o755)
    done = stage("run", "--bundle", "../b.json", "--", "/bin/echo", "started", env={"PATH": tools}, code=125)
    assert done.out == ""
    assert done.err.startswith("stage: fatal: ")
    assert remedy in done.err
    bundle = json.loads((stage.scratch / "b.json").read_text())
    assert bundle["run"]["dispatched"] is False
    assert bundle["executor_plan"]["capability_plan"]["dimensions"]
    assert bundle["executor_observations"]["enforcement"]["dimensions"] == {}
    assert not bundle["safety"]["filesystem_non_bypassable"]


@pytest.mark.root
def test_a_container_without_dev_fuse_is_told_the_remedy(stage):
    script = "mount -t tmpfs tmpfs /dev; mknod -m 666 /dev/null c 1 3; stage run --bundle ../b.json -- echo started"
    done = stage.execute("unshare", "--mount", "sh", "-c", script, code=125)
    assert "--device /dev/fuse" in done.err
    assert json.loads((stage.scratch / "b.json").read_text())["run"]["dispatched"] is False


def test_hide_resolves_two_dots_after_a_symlink_as_the_kernel_does(stage):
    write_tree(stage.home, {"deep/inner/": "", "deep/notes": SECRET})
    (stage.home / "link").symlink_to("deep/inner")
    assert inside(stage, "namespace", "cat ~/deep/notes") == SECRET
    assert inside(stage, "namespace", "cat ~/deep/notes", "--hide", f"{stage.home}/link/../notes") == ""


SOCKETCALL = r"""
#include <stdio.h>
static unsigned arguments[4], ends[2];
static int succeeds(int call, int family, int type) {
  int result;
  arguments[0] = family, arguments[1] = type, arguments[3] = (unsigned long)ends;
  __asm__ volatile("int $0x80" : "=a"(result) : "a"(102), "b"(call), "c"(arguments) : "memory");
  return result >= 0;
}
int main(void) { printf("internet %d, datagram pair %d", succeeds(1, 2, 1), succeeds(8, 1, 2)); }
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="socketcall is 32-bit x86's")
def test_socketcall_makes_no_socket_that_the_filter_refuses(stage):
    need_program("cc")
    stage.execute("cc", "-no-pie", "-xc", "-o", "probe", "-", input=SOCKETCALL)
    if stage.execute("./probe", code=None).out != "internet 1, datagram pair 1":
        pytest.skip("this kernel takes no 32-bit calls")
    may_pair = "cannot refuse socket files" not in stage("doctor").out
    assert inside(stage, "landlock", "./probe") == f"internet 0, datagram pair {may_pair:d}"


def test_a_hidden_login_seems_absent_and_cannot_be_made(stage):
    (stage.home / ".netrc").write_text("secret\n")
    script = "cat ~/.netrc ~/.ssh/key; echo x > ~/.netrc; true"
    said = stage("run", "-q", "--", "sh", "-c", script).err
    assert (said.count("No such file"), said.count("Permission denied")) == (2, 1)
    assert (stage.home / ".netrc").read_text() == "secret\n"
