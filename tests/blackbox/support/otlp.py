"""A collector on a loopback port of the test's own; otlp_receiver.py is its process."""

import json
import os
import socket
from pathlib import Path

from support.prerequisites import require

# Read now, since a test's os.environ holds nothing of the caller's.
PYTHON = os.environ.get("STAGE_OTLP_PYTHON")
OK = {"status": 200}


def receiver_command(*arguments):
    require(PYTHON and os.access(PYTHON, os.X_OK), "OpenTelemetry's definitions: run ./dev otlp")
    return [PYTHON, "-I", Path(__file__).with_name("otlp_receiver.py"), *arguments]


def records_of(requests, name=None):
    return [record for request in requests for record in request["records"] if name in (None, record["name"])]


def decode_file(stage, text):
    return [json.loads(line) for line in stage.execute(*receiver_command("decode"), input=text).out.splitlines()]


class Collector:
    """Its port is taken from the start, and refuses connections until `listen`."""

    def __init__(self, stage):
        self._stage = stage
        self._process = None
        self._socket = socket.socket()
        self._socket.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.directory = stage.scratch / "collector"
        self.directory.mkdir()
        (self.directory / "requests").touch()

    def listen(self, *replies):
        """The Nth request gets the Nth reply, or the last."""
        self.answer(*replies or [OK])
        program, *arguments = receiver_command("serve", self._socket.fileno(), self.directory)
        self._process = self._stage.spawn(*arguments, program=program, pass_fds=[self._socket.fileno()], stderr=None)
        assert self._process.stdout.readline() == b"listening\n"

    def answer(self, *replies):
        (self.directory / "replies.new").write_text(json.dumps(replies))
        (self.directory / "replies.new").rename(self.directory / "replies")

    def requests(self):
        return [json.loads(line) for line in (self.directory / "requests").read_text().split("\n")[:-1]]

    def accepted(self, name=None):
        return records_of([request for request in self.requests() if request["reply"]["status"] == 200], name)

    def close(self):
        if self._process:
            self._process.terminate()
            self._process.communicate()
        self._socket.close()
