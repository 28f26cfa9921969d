"""Sandboxes on machines unlike this one. Each is made of namespaces of the test's own, with no network beyond them."""

import os
import shutil

import pytest

from support import BINARY, need_program, write_tree
from support.network import CONNECT

pytestmark = pytest.mark.root
TESTER = 61234  # tests/blackbox/run makes the account
each_user = pytest.mark.parametrize("user", [0, TESTER], ids=["root", "user"])

# For a script: a web server on every address of the machine, and `connect`.
TOOLS = """
connect() { python3 ../connect.py "$@"; }
inside() { flags=$1; shift; stage run -q $flags -- python3 ../connect.py "$@"; }
serve() {
  python3 -m http.server $1 >/dev/null 2>&1 &
  until [ $(connect 127.0.0.1:$1) = answered ]; do sleep 0.05; done
}
trap 'jobs -p | xargs -r kill' EXIT
"""


def on_own_machine(stage, user, set_up, script):
    """Root plays `set_up` in new mount and network namespaces, with their own /etc. Then `user` plays `script`."""
    need_program("ip", "setpriv")
    # The checkout may lie where only root can go.
    (stage.scratch / "bin/stage").unlink()
    shutil.copy(BINARY, stage.scratch / "bin/stage")
    write_tree(stage.scratch, {"connect.py": CONNECT, "etc/": ""})
    shutil.copy("/etc/passwd", stage.scratch)
    for path in stage.scratch, stage.workspace, stage.home:
        os.chown(path, user, user)
    whole = f"""ip link set lo up
        mount -t tmpfs tmpfs ../etc; mkdir ../etc/upper ../etc/work
        mount -t overlay -o lowerdir=/etc,upperdir=../etc/upper,workdir=../etc/work overlay /etc
        cp ../passwd /etc/passwd; rm -f /etc/resolv.conf; echo nameserver 127.0.0.1 > /etc/resolv.conf
        {set_up}
        exec setpriv --reuid {user} --regid {user} --clear-groups bash -ec "$0" """
    return stage.execute("unshare", "--mount", "--net", "bash", "-ec", whole, TOOLS + script).out.split()


@each_user
def test_a_name_is_reached_at_a_global_address_and_at_another_only_if_that_is_allowed(stage, user):
    set_up = """ip address add 203.0.113.7/32 dev lo; ip address add 10.0.0.7/32 dev lo
        printf '127.0.0.1 localhost\\n203.0.113.7 far.test\\n10.0.0.7 near.test\\n' > /etc/hosts"""
    script = """serve 8000
        inside '--allow-host far.test:8000 --allow-host near.test:8000' {far.test,near.test,203.0.113.7,10.0.0.7}:8000
        inside '--allow-host near.test --allow-host 10.0.0.7:8000' {near.test,10.0.0.7,far.test}:8000
        inside '--forward near.test:8000' {localhost,near.test}:8000
        export HTTPS_PROXY=127.0.0.1:1
        inside '--allow-host far.test:8000' far.test:8000
        NO_PROXY=other.test,.far.test inside '--allow-host far.test:8000' far.test:8000"""
    assert on_own_machine(stage, user, set_up, script) == [
        *("answered", "reset", "refused", "refused"),
        *("answered", "answered", "unknown"),
        *("answered", "unknown"),
        *("reset", "answered"),
    ]


@each_user
def test_a_published_port_is_closed_to_the_machines_other_addresses(stage, user):
    script = """stage run -q --publish 8080:3000 -- timeout 60 python3 -m http.server 3000 >/dev/null 2>&1 &
        until [ $(connect 127.0.0.1:8080) = answered ]; do sleep 0.05; done
        connect localhost:8080 10.0.0.7:8080 127.0.0.2:8080 127.0.0.1:3000; kill $!; wait"""
    found = on_own_machine(stage, user, "ip address add 10.0.0.7/32 dev lo", script)
    assert found == ["answered", "refused", "refused", "refused"]


@each_user
def test_names_are_answered_when_the_resolvers_file_is_a_link_into_run(stage, user):
    set_up = "mount -t tmpfs tmpfs /run; echo nameserver 10.0.0.53 > /run/resolv; ln -sf /run/resolv /etc/resolv.conf"
    script = "stage run -q --allow-host a.test -- sh -c 'getent ahostsv4 a.test | head -1; ls /run'"
    assert on_own_machine(stage, user, set_up, script) == ["198.18.0.2", "STREAM", "a.test", "resolv"]


def test_names_are_answered_after_the_machine_has_replaced_the_resolvers_file(stage):
    script = """stage run -q --allow-host a.test -- sleep 60 &
        until stage exec true 2>/dev/null; do sleep 0.05; done
        echo nameserver 10.0.0.53 > /etc/new; mv /etc/new /etc/resolv.conf
        stage exec sh -c 'until getent hosts a.test; do sleep 0.05; done'; kill $!; wait"""
    assert on_own_machine(stage, 0, "", script) == ["198.18.0.2", "a.test"]


@each_user
def test_ssh_starts_with_the_files_of_root_that_its_settings_include(stage, user):
    need_program("ssh")
    set_up = """cd /etc/ssh; mkdir -p ssh_config.d; echo 'Include /etc/ssh/ssh_config.d/*.conf' > ssh_config
        printf 'Port 2201\\nInclude = "more settings"\\n' > ssh_config.d/site.conf
        echo 'User someone' > ../policy; ln -s ../policy 'more settings'; cd - >/dev/null"""
    script = """stage run -q -- sh -c 'ssh -G a.test | grep -E "^(port|user) "
            ! echo >> /etc/ssh/ssh_config.d/site.conf'
        stage run -q --net host --hide /etc/policy -- sh -c '! grep -s someone /etc/policy'"""
    assert on_own_machine(stage, user, set_up, script) == ["user", "someone", "port", "2201"]


@each_user
def test_where_the_machine_restricts_user_namespaces_the_command_gets_none(stage, user):
    # Only the file is made up. A second /proc, all of it in sight, lets the sandbox mount its own.
    set_up = """mkdir /etc/proc /etc/settings; mount -t proc proc /etc/proc
        cp /proc/sys/kernel/overflow[ug]id /proc/sys/kernel/cap_last_cap /etc/settings
        install -m 666 /dev/null /etc/settings/apparmor_restrict_unprivileged_userns
        mount --bind /etc/settings /proc/sys/kernel"""
    script = """try='unshare --user true && echo given || echo kept
            bwrap --unshare-user --bind / / true 2>&1 | grep -qi "creat.* namespace" && echo kept || echo given
            python3 -c "import threading; threading.Thread(target=print, args=[1]).start()"'
        stage run -q -- sh -c "$try" | head -1
        echo 1 > /etc/settings/apparmor_restrict_unprivileged_userns
        for level in landlock namespace; do stage run -q --isolation $level -- sh -c "$try"; done
        stage bundle | grep -c seccomp-user-namespace-filter"""
    *found, mentions = on_own_machine(stage, user, set_up, script)
    assert found == ["given", *["kept", "kept", "1"] * 2]
    assert int(mentions) >= 2
