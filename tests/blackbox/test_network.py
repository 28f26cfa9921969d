"""--allow-host, against loopback servers that each test starts."""

import errno
import socket

import pytest

from support import need_program
from support.network import BODY, CONNECT, connections, live_run, serving, traffic, upstream_proxy

# NO_PROXY names the sandbox's loopback, where an allowed port of the host's is forwarded to.
BY_PROXY = "--noproxy", ""
DIRECTLY = "--noproxy", "*"


def curl(stage, hosts, *arguments, route=BY_PROXY, **options):
    need_program("curl")
    flags = [f"--allow-host={host}" for host in hosts]
    return stage("run", *flags, "--", "curl", "-sS", *route, *arguments, **options)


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


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_an_allowed_loopback_port_appears_inside_and_no_other_does(stage, host):
    with serving() as allowed, serving() as other:
        name = f"{host}:{allowed.port}"
        assert curl(stage, [name], f"http://localhost:{allowed.port}/", route=DIRECTLY).stdout == BODY
        assert traffic(stage)["targets"][name]["bytes_host_to_guest"] > len(BODY)
        assert connections(stage, ["--allow-host", name], other.target, f"127.0.0.2:{allowed.port}") == ["refused"] * 2
    assert other.seen == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_all_of_the_hosts_loopback_can_be_allowed_behind_the_sandboxs_own(stage, host):
    stage.write({"page": "own"})
    script = """python3 -m http.server --bind 127.0.0.1 3000 2>/dev/null >&2 &
        until curl -s --noproxy '*' localhost:3000 >/dev/null; do sleep 0.05; done; curl -s localhost:3000/page $0"""
    with serving() as server:
        done = stage("run", "--allow-host", host, "--", "sh", "-c", script, f"{host}:{server.port}")
    assert done.stdout == b"own" + BODY
    assert list(traffic(stage)["targets"]) == [f"{host}:{server.port}"]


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


def test_a_run_without_hosts_reports_the_names_that_it_was_refused(stage):
    done = stage("run", "--", "getent", "ahosts", "registry.test", code=2)
    assert "registry.test (1 request)" in done.err
    counted = traffic(stage)
    assert (counted["refused_lookups"], counted["targets"]["registry.test"]["policy_denied"]) == (1, 1)


def test_an_allowed_name_is_reached_without_the_variables_and_nothing_beside_it_is(stage):
    hosts = ["--allow-host", "a.test:8443", "--allow-host", "*.b.test"]
    reached = ["a.test:8443", "x.b.test:443", "x.b.test:5432"]
    refused = {"a.test:443": "refused", "a.test:8444": "refused", "b.test:443": "unknown", "x.a.test:8443": "unknown"}
    with serving() as server, upstream_proxy(server) as proxy:
        found = connections(stage, hosts, *reached, *refused, env={"HTTPS_PROXY": proxy.url})
    assert found == ["answered"] * 3 + list(refused.values())
    assert proxy.asked == [f"CONNECT {target}" for target in reached]
    counted = traffic(stage)
    assert {name for name, host in counted["targets"].items() if host["policy_denied"]} == {
        "a.test:443",
        "a.test:8444",
        "b.test",
        "x.a.test",
    }
    assert all(counted["targets"][target]["bytes_host_to_guest"] > 0 for target in reached)
    assert (counted["direct_connections"], counted["absolute_http_requests"]) == (5, 0)


def test_many_clients_at_once_reach_a_port_that_nothing_has_named(stage):
    script = """
import socket
clients = [socket.socket() for _ in range(40)]
address = socket.gethostbyname("a.test")
for number, client in enumerate(clients):
    client.setblocking(False)
    client.connect_ex((address, 7000 + number % 2))
for client in clients:
    client.setblocking(True)
    client.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
    print(len(client.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2]))
"""
    with serving() as server, upstream_proxy(server) as proxy:
        done = stage("run", "--allow-host=a.test", "--", "python3", "-c", script, env={"HTTPS_PROXY": proxy.url})
    assert done.out.split() == [str(len(BODY))] * 40
    assert sorted(proxy.asked) == ["CONNECT a.test:7000"] * 20 + ["CONNECT a.test:7001"] * 20


def test_a_server_inside_never_answers_for_an_allowed_host(stage):
    script = """
import socket
socket.gethostbyname("a.test")
with socket.create_server(("", 8080)):
    print(socket.socket().connect_ex(("127.0.0.1", 8080)), socket.socket().connect_ex(("a.test", 8080)))
"""
    with serving() as server, upstream_proxy(server) as proxy:
        done = stage("run", "--allow-host=a.test:8080", "--", "python3", "-c", script, env={"HTTPS_PROXY": proxy.url})
    assert done.out == f"0 {errno.ECONNREFUSED}\n"
    assert traffic(stage)["targets"]["a.test:8080"]["failures"] == 1


def test_an_allowed_address_is_reached_without_the_variables(stage):
    with serving() as server, upstream_proxy(server) as proxy:
        targets = ["192.0.2.1:5432", "192.0.2.1:5433", "192.0.2.2:5432"]
        found = connections(stage, ["--allow-host", targets[0]], *targets, env={"HTTPS_PROXY": proxy.url})
    assert found == ["answered", "refused", "refused"]
    assert proxy.asked == [f"CONNECT {targets[0]}"]


@pytest.mark.parametrize("route", [BY_PROXY, DIRECTLY])
@pytest.mark.parametrize(
    ("flags", "asked"),
    [
        ([], "POST http://a.test/path"),
        (["-H", "Transfer-Encoding: chunked"], "CONNECT a.test:80"),
    ],
)
def test_plain_http_goes_through_the_users_proxy_with_its_login(stage, route, flags, asked):
    with serving() as server, upstream_proxy(server, login="me:p@ss") as proxy:
        env = {"http_proxy": proxy.url.replace("//", "//me:p%40ss@")}
        arguments = [*flags, "--data-binary", "@-", "-H", "Expect:", "http://a.test/path"]
        assert curl(stage, ["a.test"], *arguments, route=route, env=env, input=BODY).stdout == BODY
    assert proxy.asked == [asked]
    assert server.seen == [("/path", "a.test")]


def test_a_second_request_on_a_connection_never_reaches_the_users_proxy(stage):
    script = """
import socket
with socket.create_connection(("127.0.0.1", 61080)) as proxy:
    request = b"GET http://%s.test/ HTTP/1.1\\r\\n\\r\\n"
    proxy.sendall(request % b"a" + request % b"b")
    print(proxy.recv(12).decode())
    proxy.sendall(request % b"c")
    while proxy.recv(1 << 16): pass
"""
    with serving() as server, upstream_proxy(server) as proxy:
        done = stage("run", "--allow-host", "a.test", "--", "python3", "-c", script, env={"HTTP_PROXY": proxy.url})
    assert done.out == "HTTP/1.1 200\n"
    assert proxy.asked == ["GET http://a.test/"]


def test_a_socks_proxy_is_chained_to(stage):
    with serving() as server, upstream_proxy(server, login="me:secret") as proxy:
        env = {"ALL_PROXY": f"socks5h://me:secret@{proxy.target}"}
        assert curl(stage, ["a.test"], "http://a.test/", env=env).stdout == BODY
    assert proxy.asked == ["SOCKS a.test:80"]


def test_the_users_proxy_is_not_asked_for_what_is_refused_and_its_login_stays_outside(stage):
    with serving() as server, upstream_proxy(server, login="me:right") as proxy:
        env = {"HTTPS_PROXY": proxy.url.replace("//", "//me:wrong-secret@")}
        script = (
            "env; curl -s -x $HTTPS_PROXY -X CONNECT --request-target a.test:443 http://a.test; curl https://b.test"
        )
        done = stage("run", "--inherit-env", "--allow-host=a.test", "--", "sh", "-c", script, env=env, code=56)
    assert "your proxy answered 407" in done.out
    assert "wrong-secret" not in done.out + done.err + stage("bundle").out
    assert (proxy.asked, server.seen) == (["CONNECT a.test:443"], [])


def test_a_proxy_of_an_unknown_kind_is_not_bypassed(stage):
    with serving() as server, upstream_proxy(server) as proxy:
        done = curl(stage, ["a.test"], "http://a.test/", env={"ALL_PROXY": f"socks4://{proxy.target}"})
    assert "no http:// or socks5:// one" in done.out


def test_allow_opens_one_host_of_a_live_run_and_no_other(stage):
    with serving() as server, upstream_proxy(server) as proxy, serving() as local, serving() as other:
        targets = ["a.test:443", local.target, "b.test:443", other.target]
        with live_run(stage, env={"HTTPS_PROXY": proxy.url}):
            assert connections(stage, None, *targets) == ["unknown", "refused", "unknown", "refused"]
            stage("allow", "a.test", local.target)
            assert connections(stage, None, *targets) == ["answered", "answered", "unknown", "refused"]
            assert stage("allow").out.split() == ["a.test", local.target]
            assert "name a port" in stage("allow", "127.0.0.1", code=2).err
        network = stage("bundle").json()["network"]
        assert network["policy"]["allowed_hosts"] == network["allowed_during_run"] == ["a.test", local.target]
        assert connections(stage, [], "a.test:443") == ["unknown"]


def test_a_set_stands_for_its_hosts(stage):
    with live_run(stage, "--allow-host", "@pypi"):
        assert stage("allow").out.split() == ["pypi.org:443", "files.pythonhosted.org:443"]
        allowed = stage("allow", "--json", "@npm", "@crates", "@go", "@maven", "@github").json()["allowed_hosts"]
    assert {"registry.npmjs.org:443", "index.crates.io:443", "proxy.golang.org:443", "github.com:22"} < set(allowed)
    assert "@npm @pypi" in stage("run", "--allow-host", "@other", "--", "true", code=125).err
    assert stage("complete", "--", "run", "--allow-host", "@p").out == stage("complete", "allow", "@p").out == "@pypi\n"


def test_the_command_cannot_widen_its_own_run(stage):
    script = "import socket, sys; print(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]) != 0)"
    with live_run(stage):
        (path,) = stage.directory().glob("tmp/*.live")
        (stage.scratch / "link").symlink_to(path)
        assert stage("exec", "python3", "-c", script, stage.scratch / "link").out == "True\n"
        stage("exec", "stage", "allow", "a.test", code=1)
        stage(
            "exec",
            "env",
            "-u",
            "STAGE_CHECKPOINT_SOCKET",
            f"STAGE_HOME={stage.state}",
            "stage",
            "allow",
            "a.test",
            code=1,
        )
        assert stage("allow").out == ""


@pytest.mark.unprivileged
def test_hosts_are_reached_by_a_run_that_mounts_in_a_user_namespace_of_its_own(stage):
    run = ["setpriv", "--no-new-privs", "stage", "run", "--allow-host", "a.test", "--", "python3", "-c", CONNECT]
    with serving() as server, upstream_proxy(server) as proxy:
        done = stage.execute(*run, "a.test:443", "a.test:5432", "b.test:443", env={"HTTPS_PROXY": proxy.url})
    assert done.out.split() == ["answered", "answered", "unknown"]
