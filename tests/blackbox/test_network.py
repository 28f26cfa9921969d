"""--allow-host, against loopback servers that each test starts."""

import contextlib
import http.server
import socket
import threading

import pytest

from support import need_program

BODY = b"x" * 300_000


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.answer(BODY)

    def do_POST(self):
        self.answer(self.rfile.read(int(self.headers["Content-Length"])))

    def answer(self, body):
        self.server.seen.append((self.path, self.headers["Host"]))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.target = [], f"127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def curl(stage, hosts, *arguments, **options):
    need_program("curl")
    return stage("run", *(f"--allow-host={host}" for host in hosts), "--", "curl", "-sS", *arguments, **options)


def traffic(stage):
    return stage("bundle").json()["network"]["intercepted"]


@pytest.mark.parametrize("tunnel", [False, True])
def test_an_allowed_host_is_reached_and_counted(stage, tunnel):
    with serving() as server:
        flags = ["--data-binary", "@-", "-H", "Expect:", *["--proxytunnel"] * tunnel]
        assert curl(stage, [server.target], *flags, f"http://{server.target}/a?b", input=BODY).stdout == BODY
    assert server.seen == [("/a?b", server.target)]
    counted = traffic(stage)
    assert (counted["connect_requests"], counted["absolute_http_requests"]) == (tunnel, not tunnel)
    host = counted["targets"][server.target]
    assert (host["requests_seen"], host["policy_denied"]) == (1, 0)
    for direction in "bytes_guest_to_host", "bytes_host_to_guest":
        assert len(BODY) < host[direction] < len(BODY) + 500


def test_each_request_is_checked_and_a_refusal_is_reported(stage):
    with serving() as allowed, serving() as other:
        done = curl(stage, [allowed.target], f"http://{allowed.target}/", f"http://{other.target}/")
    assert done.stdout.startswith(BODY + f"stage: {other.target} is refused".encode())
    assert other.seen == []
    assert f"hosts refused: {other.target} (1 request)" in done.err
    assert traffic(stage)["targets"][other.target]["policy_denied"] == 1


def test_a_tunnel_to_another_port_is_refused(stage):
    with serving() as allowed, serving() as other:
        assert "403" in curl(stage, [allowed.target], "--proxytunnel", f"http://{other.target}/", code=56).err
    assert other.seen == []


def test_the_proxy_is_the_only_way_out(stage):
    with serving() as server:
        curl(stage, [server.target], "--noproxy", "*", f"http://{server.target}/", code=7)
    assert server.seen == []


def test_a_name_that_resolves_to_loopback_needs_that_address_allowed_too(stage):
    with serving() as server:
        name = f"localhost:{server.server_port}"
        assert "loopback address" in curl(stage, [name], f"http://{name}/").out
        assert server.seen == []
        assert curl(stage, [name, server.target], f"http://{name}/").stdout == BODY


def test_the_host_header_cannot_name_another_site(stage):
    with serving() as server:
        curl(stage, [server.target], "-H", "Host: other.invalid", f"http://{server.target}/")
    assert server.seen == [("/", server.target)]


def test_a_host_that_does_not_answer_is_a_failure_and_no_denial(stage):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        target = f"127.0.0.1:{closed.getsockname()[1]}"
        assert "cannot reach" in curl(stage, [target], f"http://{target}/").out
    assert (traffic(stage)["failures"], traffic(stage)["policy_denied"]) == (1, 0)


def test_a_server_inside_is_reached_beside_the_proxy(stage):
    script = """
import http.server, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.handle_request).start()
print(urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/").status)
"""
    assert stage("run", "--allow-host", "example.invalid", "--", "python3", "-c", script).out == "200\n"


def test_the_hosts_network_is_marked_as_not_observed(stage):
    stage("run", "--net", "host", "--", "true")
    assert traffic(stage)["requests_seen"] is None
    assert not stage("bundle").json()["safety"]["network_non_bypassable"]
