"""A collector for the tests, which decodes with OpenTelemetry's own definitions. `./dev otlp` installs its Python.

    otlp_receiver.py serve SOCKET_FD DIRECTORY   answers as DIRECTORY/replies says, and adds to DIRECTORY/requests
    otlp_receiver.py decode                      the same lines for the OTLP file on standard input
    otlp_receiver.py names                       the attributes that the semantic conventions define

If DIRECTORY holds server.pem it speaks TLS, and wants a client whose certificate is client.pem.
"""

import gzip
import http.server
import importlib
import json
import pkgutil
import socket
import ssl
import sys
import threading
import time
from pathlib import Path

from google.protobuf import json_format
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as service


def plain(attributes):
    values = {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}
    assert len(values) == len(attributes), "a key is repeated"
    return values


def decode(body, is_json):
    """Fails at a field that the definitions lack."""
    request = service.ExportLogsServiceRequest()
    if is_json:
        json_format.Parse(body, request)
        assert json.loads(body) == json_format.MessageToDict(request, use_integers_for_enums=True)
    else:
        request.ParseFromString(body)
        request.DiscardUnknownFields()
        assert request.ByteSize() == len(body)
    (logs,) = request.resource_logs
    (scope,) = logs.scope_logs
    records = [
        {"name": each.event_name, "time_ns": each.time_unix_nano, "body": each.body.string_value}
        | {"severity": [each.severity_number, each.severity_text], **plain(each.attributes)}
        for each in scope.log_records
    ]
    return {"resource": plain(logs.resource.attributes), "scope": scope.scope.name, "records": records}


def reply_message(reply):
    if reply["status"] != 200:
        return Status(message=reply.get("message", ""))
    response = service.ExportLogsServiceResponse()
    if "message" in reply:
        response.partial_success.error_message = reply["message"]
        response.partial_success.rejected_log_records = reply.get("rejected", 0)
    return response


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    lock = threading.Lock()
    count = 0

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_json = {"application/json": True, "application/x-protobuf": False}[self.headers["Content-Type"]]
        request = decode(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body, is_json)
        with self.lock, (self.server.directory / "requests").open("a") as log:
            replies = json.loads((self.server.directory / "replies").read_text())
            reply = replies[min(Handler.count, len(replies) - 1)]
            Handler.count += 1
            request |= {"path": self.path, "headers": dict(self.headers), "reply": reply}
            print(json.dumps(request | {"at": time.monotonic(), "port": self.client_address[1]}), file=log)
        if reply["status"] == "hang":
            self.rfile.read()
        if reply["status"] in ("hang", "close"):
            self.close_connection = True
            return
        message = reply_message(reply)
        answer = json_format.MessageToJson(message).encode() if is_json else message.SerializeToString()
        answer = bytes.fromhex(reply["hex"]) * reply.get("times", 1) if "hex" in reply else answer
        self.send_response(reply["status"])
        headers = {"Content-Type": self.headers["Content-Type"], "Content-Length": len(answer)}
        for name, value in (headers | reply.get("headers", {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


def serve(descriptor, directory):
    server = http.server.ThreadingHTTPServer(None, Handler, bind_and_activate=False)
    server.directory = Path(directory)
    server.socket = socket.socket(fileno=int(descriptor))
    if (server.directory / "server.pem").exists():
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(server.directory / "server.pem", server.directory / "server.key")
        tls.load_verify_locations(server.directory / "client.pem")
        tls.verify_mode = ssl.CERT_REQUIRED
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.socket.listen()
    print("listening", flush=True)
    server.serve_forever()


def names():
    package = importlib.import_module("opentelemetry.semconv._incubating.attributes")
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        constants = vars(importlib.import_module(found.name))
        print(*(value for name, value in constants.items() if name.isupper() and isinstance(value, str)))


def decode_file():
    for line in sys.stdin:
        print(json.dumps(decode(line, is_json=True)))


if __name__ == "__main__":
    {"serve": serve, "decode": decode_file, "names": names}[sys.argv[1]](*sys.argv[2:])
