"""--ssh-agent, and git over ssh, with an agent, keys and a server that each test makes."""

import socketserver
import subprocess
import threading

import pytest

from support import need_program, wait_for
from support.network import network_of_bundle, running, upstream_proxy


@pytest.fixture
def agent(stage):
    """The variables that lead to an agent which holds ~/.ssh/key."""
    need_program("ssh-agent", "ssh-add", "ssh-keygen")
    path = stage.scratch / "agent"
    process = stage.spawn("-D", "-a", path, program="ssh-agent")
    process.stdout.readline()
    wait_for(path.exists, "the agent")
    env = {"SSH_AUTH_SOCK": path}
    stage.sh("mkdir ~/.ssh; ssh-keygen -qt ed25519 -N '' -C made-up -f ~/.ssh/key; ssh-add ~/.ssh/key", env=env)
    yield env
    process.terminate()
    process.communicate()


def git_server(stage):
    """An ssh server that admits ~/.ssh/key, and runs any command. ~/.ssh/known_hosts has it as git.test."""
    paramiko = pytest.importorskip("paramiko")
    host_key = paramiko.ECDSAKey.generate()
    (stage.home / ".ssh/known_hosts").write_text(f"git.test {host_key.get_name()} {host_key.get_base64()}\n")
    admitted = (stage.home / ".ssh/key.pub").read_text().split()[1]

    class Rules(paramiko.ServerInterface):
        def __init__(self):
            self.command, self.has_command = None, threading.Event()

        def get_allowed_auths(self, _user):
            return "publickey"

        def check_auth_publickey(self, _user, key):
            return paramiko.AUTH_SUCCESSFUL if key.get_base64() == admitted else paramiko.AUTH_FAILED

        def check_channel_request(self, _kind, _number):
            return paramiko.OPEN_SUCCEEDED

        def check_channel_exec_request(self, _channel, command):
            self.command = command
            self.has_command.set()
            return True

    class Session(socketserver.BaseRequestHandler):
        def handle(self):
            rules = Rules()
            with paramiko.Transport(self.request) as transport:
                transport.add_server_key(host_key)
                transport.start_server(server=rules)
                channel = transport.accept(60)
                if channel and rules.has_command.wait(60):
                    self.execute(channel, rules.command)
                    transport.join()

        def execute(self, channel, command):
            with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as git:
                feeder = threading.Thread(target=self.feed, args=[channel, git.stdin])
                feeder.start()
                while chunk := git.stdout.read(1 << 16):
                    channel.sendall(chunk)
                channel.shutdown_write()
                feeder.join()
            channel.send_exit_status(git.returncode)
            channel.close()

        @staticmethod
        def feed(channel, pipe):
            with pipe:
                while chunk := channel.recv(1 << 16):
                    pipe.write(chunk)

    return running(Session)


def test_git_clones_over_ssh_with_the_lent_agent(stage, agent):
    need_program("ssh")
    origin = stage.repository({"a": "far\n"}, stage.scratch / "origin")
    with git_server(stage) as server, upstream_proxy(server) as proxy:
        clone = ["git", "clone", "-q", f"git@git.test:{origin}", "clone"]
        done = stage("run", "--ssh-agent", "--allow-host=git.test:22", *clone, env=agent | {"HTTPS_PROXY": proxy.url})
    assert "lending your ssh agent" in done.err
    assert stage("show", "clone/a").out == "far\n"
    network = network_of_bundle(stage)
    assert network["ssh_agent"]["signatures"] == 1
    assert network["intercepted"]["targets"]["git.test:22"]["bytes_host_to_guest"] > 0


@pytest.mark.parametrize("flag", ["--isolation=namespace", "--isolation=landlock", "--net=host"])
def test_the_lent_agent_lists_and_signs_and_does_nothing_else(stage, agent, flag):
    script = f"""cd; ssh-add -L > listed; cut -d' ' -f3 listed; ssh-add -T listed && echo signs
        ssh-keygen -qt ed25519 -N '' -f other
        ssh-add other || echo keeps; ssh-add -D || echo keeps; ssh-add -d listed || echo keeps
        cat .ssh/key {stage.home}/.ssh/key; SSH_AUTH_SOCK={agent["SSH_AUTH_SOCK"]} ssh-add -L; true"""
    done = stage("run", flag, "--ssh-agent", "--", "sh", "-c", script, env=agent, code=None)
    if "before Linux 7.1" in done.err:
        assert "cannot refuse socket files" in stage("doctor").out
        return
    assert done.out.split() == ["made-up", "signs", "keeps", "keeps", "keeps"], done.err
    assert stage.execute("ssh-add", "-L", env=agent).out == (stage.home / ".ssh/key.pub").read_text()
    assert network_of_bundle(stage)["ssh_agent"]["refused"] >= 3


def test_no_agent_is_lent_unasked_and_a_missing_one_is_named(stage, agent):
    (stage.home / ".ssh/known_hosts").write_text("known\n")
    assert (
        stage("run", "--inherit-env", "--", "sh", "-c", "cat /dev/stage/known_hosts; ssh-add -L", env=agent, code=2).out
        == ""
    )
    assert network_of_bundle(stage)["ssh_agent"] is None
    assert "SSH_AUTH_SOCK is not set" in stage("run", "--ssh-agent", "--", "true", code=125).err
    gone = {"SSH_AUTH_SOCK": stage.scratch / "gone"}
    assert "no ssh agent listens" in stage("run", "--ssh-agent", "--", "true", env=gone, code=125).err
