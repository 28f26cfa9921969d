"""Tools that hold absolute paths, or reach outside the workspace, work in the sandbox and change nothing real."""

import json

import pytest

from support import assert_same_tree, need_program, snapshot, write_tree

COMMIT = "git -c user.name=Test -c user.email=test@example.invalid commit -q"


def inside(stage, script, **options):
    """Runs the script, and checks that nothing outside the state directory changed."""
    __tracebackhide__ = True
    places = [path for path in stage.scratch.iterdir() if path != stage.state]
    before = [snapshot(place) for place in places]
    done = stage("run", "--", "sh", "-ec", script, **options)
    for wanted, place in zip(before, places, strict=True):
        assert_same_tree(wanted, place)
    return done.out


def test_a_virtualenv_takes_a_package(stage):
    stage.sh("/usr/bin/python3 -m venv --without-pip .venv")
    script = """. .venv/bin/activate
        echo 'print(__file__)' > $(python -c 'import site; print(site.getsitepackages()[0])')/added.py
        python -m added"""
    assert inside(stage, script).startswith(f"{stage.workspace}/.venv/lib/")


def test_a_warm_cmake_tree_rebuilds_only_what_changed(stage):
    need_program("cmake")
    stage.write(
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_executable(p main.c other.c)\n",
            "main.c": "int other(void); int main(void) { return other(); }\n",
            "other.c": "int other(void) { return 1; }\n",
        }
    )
    stage.sh("cmake -B build && cmake --build build")
    built = inside(stage, "sed -i s/1/0/ other.c; cmake --build build; build/p")
    assert "other.c.o" in built
    assert "main.c.o" not in built


def test_npm_installs_with_its_cache_in_the_layer(stage):
    need_program("npm")
    package = {"name": "hello", "version": "1.0.0", "bin": "index.js"}
    program = "#!/usr/bin/env node\nconsole.log('hello')\n"
    write_tree(stage.scratch / "source", {"package/package.json": json.dumps(package), "package/index.js": program})
    stage.write({"package.json": "{}"})
    stage.sh("tar czf hello.tgz -C ../source package")
    script = "npm install --offline --no-audit ./hello.tgz >&2; node_modules/.bin/hello; ls -d ~/.npm/_cacache >&2"
    assert inside(stage, script) == "hello\n"


@pytest.mark.parametrize("main", ["main", "home/main"])
def test_a_commit_in_a_linked_worktree_is_staged_and_applied(stage, main):
    repository = stage.repository({"a": "old\n"}, directory=stage.scratch / main)
    stage.git("worktree", "add", "-qb", "topic", stage.workspace, cwd=repository)
    inside(stage, f"echo new > a; {COMMIT} -am second")
    assert inside(stage, "git log --format=%s; git status --porcelain") == "second\nfirst\n"
    stage("apply")
    assert stage.git("log", "--format=%s", "topic", cwd=repository) == "second\nfirst"
    assert stage.git("status", "--porcelain") == ""


def test_a_commit_in_a_submodule_is_staged(stage):
    library = stage.repository({"a": "old\n"}, directory=stage.scratch / "library")
    stage.repository({})
    stage.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "sub")
    script = f"echo new > a; {COMMIT} -am second; git log --format=%s"
    assert inside(stage, script, cwd=stage.workspace / "sub") == "second\nfirst\n"
