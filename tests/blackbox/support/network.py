"""Servers on the loopback for a sandbox to reach, and a run that waits to be entered."""

import base64
import contextlib
import http.server
import json
import select
import socket
import socketserver
import ssl
import threading

import jsonschema

from support.prerequisites import need_program
from support.stage import REPOSITORY

BODY = b"x" * 300_000
SCHEMA = json.loads((REPOSITORY / "docs/run-bundle.schema.json").read_text())

# Prints a word for each HOST:PORT, without regard to any proxy variable.
CONNECT = """
import socket, sys
for target in sys.argv[1:]:
    host, port = target.rsplit(":", 1)
    try:
        with socket.create_connection((host, int(port))) as server:
            server.sendall(b"HEAD / HTTP/1.0\\r\\n\\r\\n")
            print("answered" if server.recv(5) == b"HTTP/" else "reset")
    except socket.gaierror:
        print("unknown")
    except (ConnectionResetError, BrokenPipeError):
        print("reset")
    except OSError:
        print("refused")
"""


def connections(stage, flags, *targets, **options):
    """What comes of connecting to each: in a new run with those flags, or for None in the live one."""
    verb = ["exec"] if flags is None else ["run", *flags]
    return stage(*verb, "--", "python3", "-c", CONNECT, *targets, **options).out.split()


def network_of_bundle(stage):
    bundle = stage("bundle").json()
    jsonschema.validators.validator_for(SCHEMA)(SCHEMA).validate(bundle)
    return bundle["network"]


def traffic(stage):
    return network_of_bundle(stage)["intercepted"]


@contextlib.contextmanager
def live_run(stage, *flags, first="", **options):
    """A run that has played the script `first`, and waits until the block ends."""
    process = stage.spawn("run", "-q", *flags, "--", "sh", "-c", f"{first}\necho ready; exec cat", **options)
    try:
        assert process.stdout.readline() == b"ready\n", process.communicate()
        yield process
    finally:
        said = process.communicate()[1] if process.returncode is None else b""
    assert process.returncode == 0, said


class Server(socketserver.ThreadingTCPServer):
    """Its block ends once every connection has."""

    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients hang up when they please."""


@contextlib.contextmanager
def running(handler, **attributes):
    with Server(("127.0.0.1", 0), handler) as server:
        server.port = server.server_address[1]
        server.target = f"127.0.0.1:{server.port}"
        vars(server).update(attributes)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


class Site(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        if self.server.tls:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def finish(self):
        super().finish()
        self.request.close()

    def do_GET(self):
        files = self.server.files
        self.answer(BODY if files is None else files.get(self.path.partition("?")[0]))

    do_HEAD = do_GET

    def do_POST(self):
        if size := self.headers["Content-Length"]:
            return self.answer(self.rfile.read(int(size)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return self.answer(body)

    def answer(self, body):
        self.server.seen.append((self.path, self.headers["Host"]))
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "application/octet-stream")
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


def serving(files=None, tls=None):
    """A web server with {path: bytes}, or with BODY at every path. It echoes a POST."""
    return running(Site, files=files, tls=tls, seen=[])


def certify(stage, name):
    """Gives the path of a new authority's certificate, and a server's context with one that it signed for `name`."""
    need_program("openssl")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    stage.sh(
        f"""{new} -subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign
        {new} -subj /CN={name} -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key \\
            -addext subjectAltName=DNS:{name} -addext basicConstraints=CA:FALSE""",
        cwd=stage.scratch,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(stage.scratch / "site.pem", stage.scratch / "site.key")
    return stage.scratch / "ca.pem", tls


class UpstreamProxy(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        if self.request.recv(1, socket.MSG_PEEK) == b"\5":
            return self.socks()
        # As a careless proxy might, it serves further requests whatever `Connection` says.
        while line := self.rfile.readline().decode():
            method, url, _ = line.split()
            fields = list(iter(self.rfile.readline, b"\r\n"))
            self.server.asked.append(f"{method} {url}")
            login = self.server.login and b"Proxy-Authorization: Basic %s\r\n" % base64.b64encode(self.server.login)
            if login and login not in fields:
                return self.wfile.write(b"HTTP/1.1 407 Who?\r\n\r\n")
            if method == "CONNECT":
                return self.tunnel(b"HTTP/1.1 200 Go on\r\n\r\n")
            self.fetch(method, "/" + url.split("/", 3)[3], fields)
        return None

    def take(self, size):
        return self.request.recv(size, socket.MSG_WAITALL)

    def take_field(self):
        return self.take(self.take(1)[0])

    def fetch(self, method, path, fields):
        size = sum(int(field.split(b":")[1]) for field in fields if field.startswith(b"Content-Length"))
        with socket.create_connection(self.server.site.server_address) as site:
            site.sendall(f"{method} {path} HTTP/1.1\r\n".encode() + b"".join(fields) + b"\r\n")
            site.sendall(self.take(size) if size else b"")
            while chunk := site.recv(1 << 16):
                self.request.sendall(chunk)

    def socks(self):
        self.take(1)
        assert 2 in self.take_field()
        self.wfile.write(b"\5\2")
        self.take(1)
        assert self.take_field() + b":" + self.take_field() == self.server.login
        self.wfile.write(b"\1\0")
        assert self.take(4) == b"\5\1\0\3"
        self.server.asked.append(f"SOCKS {self.take_field().decode()}:{int.from_bytes(self.take(2))}")
        self.tunnel(b"\5\0\0\1" + bytes(6))

    def tunnel(self, greeting):
        with socket.create_connection(self.server.site.server_address) as site:
            self.wfile.write(greeting)
            ways = {site: self.request, self.request: site}
            while ways:
                for source in select.select(list(ways), [], [])[0]:
                    if chunk := source.recv(1 << 16):
                        ways[source].sendall(chunk)
                    else:
                        ways.pop(source).shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def upstream_proxy(site, login=None):
    """An HTTP and SOCKS proxy for which every name and address leads to `site`."""
    with running(UpstreamProxy, site=site, login=login and login.encode(), asked=[]) as proxy:
        proxy.url = f"http://{proxy.target}"
        yield proxy
