"""--publish, `port` and --forward."""

import http.client
import os
import re
import shutil
import signal
import socket
import socketserver
from pathlib import Path

import pytest

from support import need_program, wait_for
from support.network import BODY, connections, live_run, network_of_bundle, running, serving, traffic


def serve(port, address="127.0.0.1"):
    """A script that starts a web server for the view, and waits until it listens."""
    return (
        f"python3 -u -m http.server --bind {address} {port} 2>/dev/null | {{ read x; touch /tmp/{port}; cat; }} &"
        + (f"\nuntil test -e /tmp/{port}; do sleep 0.02; done\n")
    )


def page(address, path="/page"):
    client = http.client.HTTPConnection(address)
    try:
        client.request("GET", path)
        return client.getresponse().read()
    finally:
        client.close()


def listeners_of(pid):
    """The addresses, as /proc spells them, at which a process listens in our network namespace."""
    sockets = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            sockets.add(os.readlink(link))
        except FileNotFoundError:
            continue
    tables = [path for path in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if path.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return {row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def test_a_published_dev_server_opens_in_a_browser(stage):
    need_program("chromium")
    script = "fetch('data.txt').then(r => r.text()).then(text => document.body.textContent = 'got ' + text)"
    stage.write({"index.html": f"<body><script>{script}</script></body>", "data.txt": "real"})
    with live_run(stage, "--publish", "0:5173", first="printf staged > data.txt; " + serve(5173)) as run:
        url = re.search(r"port 5173 is at (\S+)", run.stderr.readline().decode())[1]
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"]
        quiet = ["--disable-component-update", "--disable-sync", "--disable-quic", "--no-first-run", "--disable-gpu"]
        plain = ["--no-sandbox", "--no-zygote", "--disable-breakpad", "--virtual-time-budget=60000", "--dump-dom"]
        done = stage.execute("chromium", "--headless", *offline, *quiet, *plain, url, env={"TMPDIR": stage.scratch})
    assert "<body>got staged" in done.out


def test_port_publishes_one_port_of_a_live_run_on_the_loopback_alone(stage):
    stage.write({"page": BODY})
    with serving() as other, live_run(stage, first=serve(3000, "::1")) as run:
        assert listeners_of(run.pid) == set()
        address = stage("port", "0:3000").out.strip()
        assert page(address) == BODY
        port = int(address.removeprefix("127.0.0.1:"))
        assert listeners_of(run.pid) <= {f"0100007F:{port:04X}", f"{'0' * 24}01000000:{port:04X}"}
        assert connections(stage, None, address, other.target) == ["refused"] * 2
        assert stage("port", "0:3000").out.strip() == address
        assert stage("port", "--json").json() == {"ports": [{"port": 3000, "host_port": port, "address": address}]}
    counted = traffic(stage)
    assert (counted["published"][address]["connections"], counted["requests_seen"]) == (1, 0)
    assert counted["published"][address]["bytes_guest_to_host"] == counted["bytes_guest_to_host"] > len(BODY)


def test_a_published_port_without_a_server_fails_the_visitor_and_not_the_run(stage):
    with live_run(stage, "--publish", "0:3000"):
        address = stage("port").out.split()[1]
        with pytest.raises(ConnectionError):
            page(address)
    assert traffic(stage)["published"][address]["failures"] == 1


def test_a_port_that_is_taken_stops_the_run_before_its_command(stage):
    with serving() as server:
        done = stage("run", "--publish", f"{server.port}:3000", "--", "echo", "started", code=125)
        assert (done.out, "already in use" in done.err, "0:3000" in done.err) == ("", True, True)
        with live_run(stage):
            assert "already in use" in stage("port", server.port, code=1).err


def test_a_way_out_cannot_be_published(stage):
    with serving() as server, live_run(stage, "--forward", server.port):
        for port in 61080, server.port:
            assert "cannot both" in stage("port", f"0:{port}", code=2).err


def test_redis_is_reached_through_a_forward(stage):
    need_program("redis-cli", "redis-check-rdb")
    # Debian's redis-server is this link, in a package that would also start one on the machine.
    (stage.scratch / "bin/redis-server").symlink_to(shutil.which("redis-check-rdb"))
    with socket.socket() as reserved:
        # Redis cannot pick a port. While this one is bound, only a server that names it can have it.
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        redis = stage.spawn("--port", port, "--bind", "127.0.0.1", "--save", "", program="redis-server")
        try:
            assert any(b"Ready to accept" in line for line in redis.stdout)
            stage("run", "--forward", port, "--", "redis-cli", "-p", port, "-x", "set", "key", input=BODY)
            assert stage.execute("redis-cli", "-p", port, "get", "key").stdout == BODY + b"\n"
        finally:
            redis.terminate()
            redis.communicate()
    network = network_of_bundle(stage)
    assert network["forwarded"] == [f"127.0.0.1:{port}"]
    assert network["intercepted"]["targets"][f"127.0.0.1:{port}"]["bytes_guest_to_host"] > len(BODY)


def test_a_forward_opens_one_port_in_one_direction(stage):
    with serving() as server, serving() as other, live_run(stage, "--forward", server.port) as run:
        targets = [server.target, f"localhost:{server.port}", other.target, f"127.0.0.2:{server.port}"]
        assert connections(stage, None, *targets) == ["answered", "answered", "refused", "refused"]
        assert "is refused" in stage("exec", "curl", "-s", "--noproxy", "", "-x", "127.0.0.1:61080", other.target).out
        assert listeners_of(run.pid) == set()
    assert other.seen == []


def test_what_a_command_sends_as_it_ends_arrives(stage):
    class Sink(socketserver.StreamRequestHandler):
        def handle(self):
            self.server.received.append(self.rfile.read())

    with running(Sink, received=[]) as sink:
        stage("run", "--forward", sink.port, "--", "bash", "-c", f"cat > /dev/tcp/127.0.0.1/{sink.port}", input=BODY)
        wait_for(lambda: sink.received, "the connection")
    assert sink.received == [BODY]


def test_a_port_that_a_server_inside_has_cannot_be_allowed_over_it(stage):
    with serving() as server, live_run(stage, first=serve(server.port)):
        assert "something inside has that port" in stage("allow", server.target, code=1).err
        assert stage("allow").out == ""


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--publish 0", "not a port to publish"),
        ("--publish 0.0.0.0:80:80", "always on 127.0.0.1"),
        ("--forward 5433:5432", "same number inside"),
        ("--forward a.test:1 --forward b.test:1", "cannot both"),
        ("--publish 80 --net host", "the host's already"),
        ("--forward 80 --isolation none", "the host's already"),
        ("--publish 80 --isolation landlock", "cannot honour --publish"),
        ("--forward 80 --isolation landlock", "cannot honour --forward"),
    ],
)
def test_a_port_that_cannot_be_opened_is_refused(stage, flags, said):
    done = stage("run", *flags.split(), "--", "echo", "started", code=125)
    assert (done.out, said in done.err) == ("", True), done.err


@pytest.mark.parametrize(
    ("flag", "said"), [("--net=host", "host's own network"), ("--isolation=landlock", "no network")]
)
def test_a_live_run_without_a_network_of_its_own_says_so(stage, flag, said):
    with live_run(stage, flag):
        assert said in stage("port", "0:3000", code=1).err
        assert said in stage("allow", "a.test", code=1).err


def test_a_stopped_run_is_named_and_opens_nothing_later(stage):
    with live_run(stage) as run:
        run.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(run.pid, os.WUNTRACED)
            assert "is stopped" in stage("allow", "a.test", code=1).err
        finally:
            run.send_signal(signal.SIGCONT)
        assert stage("allow").out == ""
