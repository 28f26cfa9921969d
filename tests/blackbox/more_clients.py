"""As test_network_clients.py, for the clients that `./dev clients` installs. No other run collects this file."""

import hashlib
import json
import os

import pytest

from support.registries import TINY_POM, URL, Registry, npm_package, pom, tarball, zipped

# Read now, since a test's os.environ holds nothing of the caller's.
CLIENTS = os.environ.get("STAGE_CLIENTS")


@pytest.fixture
def registry(stage):
    assert CLIENTS, "run ./dev clients"
    os.environ["PATH"] = f"{CLIENTS}:{os.environ['PATH']}"
    return Registry(stage)


def test_pnpm(stage, registry):
    stage.write({"package.json": "{}", ".npmrc": f"registry={URL}\nupdate-notifier=false\n"})
    done = registry.fetch(
        npm_package(), "sh", "-c", "pnpm add tiny >&2; cat node_modules/tiny/index.js", trust="NODE_EXTRA_CA_CERTS"
    )
    assert done.out == "far"


def test_cargo(stage, registry):
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\n'
    crate = tarball({"tiny-1.0.0/Cargo.toml": manifest.format("tiny"), "tiny-1.0.0/src/lib.rs": ""})
    entry = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    files = {
        "/config.json": json.dumps({"dl": f"{URL}/crates"}).encode(),
        "/ti/ny/tiny": json.dumps(entry).encode(),
        "/crates/tiny/1.0.0/download": crate,
    }
    stage.write(
        {
            "Cargo.toml": manifest.format("near") + '[dependencies]\ntiny = {version = "1", registry = "far"}\n',
            ".cargo/config.toml": f'[registries]\nfar = {{index = "sparse+{URL}/"}}\n',
            "src/lib.rs": "",
        }
    )
    registry.fetch(files, "cargo", "fetch", trust="CARGO_HTTP_CAINFO")
    assert entry["cksum"] in stage("show", "Cargo.lock").out


@pytest.mark.timeout(300)
def test_gradle(stage, registry):
    build = f"""repositories {{ maven {{ url = '{URL}' }} }}
        configurations {{ far }}
        dependencies {{ far 'far:tiny:1' }}
        tasks.register('fetch', Copy) {{ from configurations.far; into 'lib' }}"""
    stage.write({"build.gradle": build, "settings.gradle": ""})
    jar = zipped({"far": ""})
    files = {"/far/tiny/1/tiny-1.pom": pom(TINY_POM).encode(), "/far/tiny/1/tiny-1.jar": jar}
    # It talks to a daemon of its own over the sandbox's loopback.
    registry.fetch(files, "gradle", "--gradle-user-home", "/tmp/gradle", *registry.java_trust(), "fetch")
    assert stage("show", "lib/tiny-1.jar").stdout == jar
