"""`meson install` and the .deb. They run in the pass as root, since the other has no build directory."""

import pytest

from support import BINARY, REPOSITORY, need_program, require

pytestmark = pytest.mark.root


@pytest.fixture
def build(stage):
    need_program("meson", "ninja", "scdoc", "man")
    require((BINARY.parent / "build.ninja").exists(), "a binary that is in its build directory")
    pages = [f"man/{source.stem}" for source in (REPOSITORY / "man").glob("*.scd")]
    stage.execute("ninja", "-C", BINARY.parent, *pages)
    return BINARY.parent


def assert_complete_installation(stage, prefix):
    for path in "bash-completion/completions/stage", "zsh/*/_stage", "fish/*/stage.fish", "stage/apparmor/stage":
        assert list(prefix.glob(f"share/{path}")), path
    for source in (REPOSITORY / "man").glob("*.scd"):
        stage.execute("man", "-M", prefix / "share/man", "-w", source.stem)
    binary = prefix / "bin/stage"
    stage.execute(binary, "run", "--profile", "claude", "--", "sh", "-c", "echo x > new")
    assert "+x" in stage.execute(binary, "diff").out
    stage.execute(binary, "apply")
    assert (stage.workspace / "new").read_text() == "x\n"


def test_meson_install_gives_a_working_program_with_its_manual_and_completions(stage, build):
    stage.execute("meson", "install", "-C", build, "--no-rebuild", "--destdir", stage.scratch / "root")
    (binary,) = stage.scratch.glob("root/**/bin/stage")
    assert_complete_installation(stage, binary.parents[1])


def test_the_package_holds_the_same_and_depends_on_all_that_it_loads_or_runs(stage, build):
    need_program("dpkg-shlibdeps")
    package = stage.execute(REPOSITORY / "packaging/build-deb", build, stage.scratch).out.strip()
    depends = stage.execute("dpkg-deb", "--field", package, "Depends").out
    for name in "libfuse3", "libsqlite3", "libgit2", "libcurl4", "libarchive", " fuse3", "bubblewrap", ", git":
        assert name in depends
    assert "libc6-" not in depends, "another package that has a file named libc.so.6"
    stage.execute("dpkg-deb", "--extract", package, stage.scratch / "root")
    assert "profile stage /usr/bin/stage " in (stage.scratch / "root/usr/share/stage/apparmor/stage").read_text()
    assert_complete_installation(stage, stage.scratch / "root/usr")
