"""A headless browser with real keys and a real history: Chromium, unless $STAGE_TEST_BROWSER is firefox."""

import json
import os
import socket
import subprocess

from support.prerequisites import need_program
from support.processes import wait_for

HELPERS = """
    const all = (selector) => [...document.querySelectorAll(selector)];
    const texts = (selector) => all(selector).map((element) => element.textContent);
    const named = (selector, text) => all(selector).find((element) => element.textContent === text);
"""
# By name: the code that Chromium's protocol takes, and the character that WebDriver does.
KEYS = {"Tab": (9, "\ue004"), "Enter": (13, "\ue007"), "Escape": (27, "\ue00c"), "ArrowRight": (39, "\ue014")}


class Browser:
    def wait_for(self, condition):
        wait_for(lambda: self.run(f"return Boolean({condition})"), condition)

    def travel(self, direction):
        """Presses "back" or "forward"."""
        left = self.run(f"history.{direction}(); return location.href")
        self.wait_for(f"location.href !== {json.dumps(left)}")

    def tab_to(self, selector):
        for _ in range(100):
            self.press("Tab")
            if self.run(f"return document.activeElement.matches({json.dumps(selector)})"):
                return
        raise AssertionError(f"Tab never reaches {selector}")


class Chromium(Browser):
    """Through its DevTools protocol, on a pair of pipes."""

    def __init__(self, scratch):
        need_program("chromium")
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        quiet = ["--disable-component-update", "--no-sandbox", "--no-zygote", "--disable-gpu", "--disable-breakpad"]
        command = ["chromium", "--headless", "--remote-debugging-pipe", *offline, *quiet, "about:blank"]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(scratch)},
        )
        self._received, self._count, self._session = b"", 0, {}
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", flatten=True, **target)
        self._call("Emulation.setFocusEmulationEnabled", enabled=True)

    def _call(self, method, **parameters):
        self._count += 1
        request = {"id": self._count, "method": method, "params": parameters, **self._session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self._received:
                chunk = self.process.stdout.read1()
                assert chunk, "Chromium has gone"
                self._received += chunk
            message, self._received = self._received.split(b"\0", 1)
            if (answer := json.loads(message)).get("id") == self._count:
                assert "error" not in answer, answer
                return answer["result"]

    def open(self, url, width=1300):
        self._call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self._call("Page.navigate", url=url)
        self.wait_for('location.protocol === "file:" && document.readyState === "complete"')

    def run(self, script):
        """Runs the body of a function, and gives what that returns."""
        done = self._call("Runtime.evaluate", expression=f"(() => {{ {HELPERS} {script} }})()", returnByValue=True)
        assert "exceptionDetails" not in done, done
        return done["result"].get("value")

    def press(self, key):
        for kind in "keyDown", "keyUp":
            text = {"text": "\r"} if (key, kind) == ("Enter", "keyDown") else {}
            self._call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=KEYS[key][0], **text)

    def close(self):
        self.process.communicate(json.dumps({"id": 0, "method": "Browser.close"}).encode() + b"\0")


class Firefox(Browser):
    """Through Marionette, on a loopback port that it picks."""

    def __init__(self, scratch):
        need_program("firefox-esr")
        profile = scratch / "firefox"
        profile.mkdir()
        settings = {"marionette.port": 0, "network.dns.disabled": True, "network.connectivity-service.enabled": False}
        (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in settings.items()))
        command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        port = profile / "MarionetteActivePort"
        wait_for(lambda: port.exists() and port.read_text(), "Firefox to listen", seconds=80)
        with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
            self._stream = connection.makefile("rwb")
        self._receive()
        self._call("WebDriver:NewSession")

    def _receive(self):
        size = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(size)))

    def _call(self, command, **parameters):
        request = json.dumps([0, 0, command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(request), request))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def open(self, url, width=1300):
        """Its window cannot be as narrow as a phone, so the page is put in a frame that is."""
        self._call("WebDriver:SetWindowRect", width=max(width, 1300), height=900)
        self._call("WebDriver:Navigate", url=url)
        if width < 1300:
            self.run(
                f"document.body.innerHTML = `<iframe src='${{location.href}}' width={width} height=800></iframe>`;"
                "return new Promise((loaded) => { all('iframe')[0].onload = () => loaded() })"
            )
            self._call("WebDriver:SwitchToFrame", id=0)

    def run(self, script):
        return self._call("WebDriver:ExecuteScript", script=HELPERS + script, args=[])["value"]

    def press(self, key):
        strokes = [{"type": kind, "value": KEYS[key][1]} for kind in ("keyDown", "keyUp")]
        self._call("WebDriver:PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def close(self):
        self._call("Marionette:Quit")
        self._stream.close()
        self.process.wait()


def start_browser(scratch):
    return (Firefox if CHOICE == "firefox" else Chromium)(scratch)


# Read at import, since a test's environment holds nothing of the caller's.
CHOICE = os.environ.get("STAGE_TEST_BROWSER")
