"""A registry at https://registry.test, and packages for it. Only the test's own proxy knows that name."""

import hashlib
import io
import json
import tarfile
import zipfile

from support.network import certify, serving, traffic, upstream_proxy
from support.prerequisites import need_program

NAME = "registry.test"
URL = f"https://{NAME}"


class Registry:
    def __init__(self, stage):
        self.stage = stage
        self.authority, self._tls = certify(stage, NAME)

    def fetch(self, files, *command, trust=None):
        """Runs a client in the sandbox, which must get each of {path: bytes}. `trust` is its variable for a CA."""
        __tracebackhide__ = True
        need_program(command[0])
        flags = [f"--allow-host={NAME}:443", *[f"--env={trust}={self.authority}"] * bool(trust)]
        with serving(files, self._tls) as site, upstream_proxy(site) as proxy:
            done = self.stage("run", *flags, "--", *command, env={"HTTPS_PROXY": proxy.url})
        assert set(files) <= {path.partition("?")[0] for path, _ in site.seen}
        assert set(proxy.asked) == {f"CONNECT {NAME}:443"}
        assert traffic(self.stage)["targets"][f"{NAME}:443"]["bytes_host_to_guest"] > sum(map(len, files.values()))
        return done

    def java_trust(self):
        """The options that make a JVM trust it."""
        need_program("keytool")
        store = self.stage.scratch / "trust.p12"
        where = ["-file", self.authority, "-keystore", store, "-storepass", "made-up"]
        self.stage.execute("keytool", "-importcert", "-noprompt", *where)
        return [f"-Djavax.net.ssl.trustStore={store}", "-Djavax.net.ssl.trustStorePassword=made-up"]


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def npm_package():
    """`tiny`, whose index.js holds "far"."""
    about = {"name": "tiny", "version": "1.0.0"}
    packed = tarball({"package/package.json": json.dumps(about), "package/index.js": "far"})
    version = about | {"dist": {"tarball": f"{URL}/tiny.tgz", "shasum": hashlib.sha1(packed).hexdigest()}}
    listing = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    return {"/tiny": json.dumps(listing).encode(), "/tiny.tgz": packed}


def pom(inner):
    return f"<project><modelVersion>4.0.0</modelVersion>{inner}</project>"


TINY_POM = "<groupId>far</groupId><artifactId>tiny</artifactId><version>1</version>"
