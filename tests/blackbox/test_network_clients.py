"""Real clients reach an allowed host. They are told where the registry is and to trust it, and nothing of the network.

`./dev clients` has pnpm, cargo and Gradle, which take too long to install for every run.
"""

from support import need_program
from support.registries import TINY_POM, URL, Registry, npm_package, pom, zipped


def test_nodes_fetch(stage):
    script = f"fetch('{URL}/page').then(answer => answer.text()).then(console.log)"
    assert Registry(stage).fetch({"/page": b"far"}, "node", "-e", script, trust="NODE_EXTRA_CA_CERTS").out == "far\n"


def test_npm(stage):
    stage.write({"package.json": "{}"})
    command = ["npm", "install", "--no-audit", "--fetch-retries=0", "--no-update-notifier", "--registry", URL, "tiny"]
    command += ["--globalconfig", "none"]  # The machine's may name a proxy or an authority.
    Registry(stage).fetch(npm_package(), *command, trust="npm_config_cafile")
    assert stage("show", "node_modules/tiny/index.js").out == "far"


def test_pip(stage):
    name, about = "tiny-1-py3-none-any.whl", "tiny-1.dist-info"
    wheel = {
        "tiny.py": "far",
        f"{about}/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/RECORD": "",
    }
    files = {"/simple/tiny/": f'<a href="/{name}">{name}</a>'.encode(), f"/{name}": zipped(wheel)}
    options = ["--disable-pip-version-check", "--no-compile", "--target", "lib", "--index-url", f"{URL}/simple"]
    Registry(stage).fetch(files, "python3", "-m", "pip", "install", *options, "tiny", trust="PIP_CERT")
    assert stage("show", "lib/tiny.py").out == "far"


def test_go(stage):
    stage.write({"go.mod": "module near\n"})
    module = "far.test/tiny"
    files = {
        f"/{module}/@v/v1.0.0.info": b'{"Version": "v1.0.0"}',
        f"/{module}/@v/v1.0.0.mod": f"module {module}\n".encode(),
        f"/{module}/@v/v1.0.0.zip": zipped({f"{module}@v1.0.0/tiny.go": "package tiny\n"}),
    }
    command = ["env", f"GOPROXY={URL}", "GOSUMDB=off", "go", "mod", "download", "-json", f"{module}@v1.0.0"]
    need_program("go")
    assert Registry(stage).fetch(files, *command, trust="SSL_CERT_FILE").json()["Sum"].startswith("h1:")


def test_maven(stage):
    repository = f"<repositories><repository><id>central</id><url>{URL}</url></repository></repositories>"
    stage.write(
        {
            "pom.xml": pom(f"<parent>{TINY_POM}</parent><artifactId>near</artifactId>{repository}"),
            "none.xml": "<settings/>",
        }
    )
    registry = Registry(stage)
    files = {"/far/tiny/1/tiny-1.pom": pom(f"{TINY_POM}<packaging>pom</packaging>").encode()}
    # The machine's settings may name a mirror.
    options = [
        "--batch-mode",
        "-s",
        "none.xml",
        "-gs",
        "none.xml",
        "-Dmaven.repo.local=/tmp/m2",
        *registry.java_trust(),
    ]
    assert "BUILD SUCCESS" in registry.fetch(files, "mvn", *options, "validate").out


def test_git_over_https(stage):
    origin = stage.repository({"a": "far\n"}, stage.scratch / "origin") / ".git"
    stage.git("update-server-info", cwd=origin)
    paths = [origin / "HEAD", origin / "info/refs", *origin.glob("objects/??/*")]
    files = {f"/{path.relative_to(origin)}": path.read_bytes() for path in paths}
    Registry(stage).fetch(files, "git", "clone", "-q", URL, "clone", trust="GIT_SSL_CAINFO")
    assert stage("show", "clone/a").out == "far\n"
