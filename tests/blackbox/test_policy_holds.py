"""Each way around `deny` and `readonly` is closed."""

import contextlib
import ctypes
import errno
import os
import shutil

import pytest

from support import wait_for

SECRET = "the secret"
RULES = ["--deny", "/vault/inner/secret", "--deny", "hidden", "--readonly", "/fixed/inner"]


@pytest.fixture
def view(stage):
    stage.write(
        {
            "vault/inner/secret": SECRET,
            "vault/inner/plain": "plain",
            "hidden/file": SECRET,
            "fixed/inner/file": "fixed",
            "other/file": "other",
        }
    )
    return stage.mount(*RULES)


@contextlib.contextmanager
def fails_with(number):
    with pytest.raises(OSError, match=".") as failure:
        yield
    assert failure.value.errno == number


def exchange(one, other):
    at_cwd, rename_exchange = -100, 2
    if ctypes.CDLL(None, use_errno=True).renameat2(at_cwd, bytes(one), at_cwd, bytes(other), rename_exchange) != 0:
        raise OSError(ctypes.get_errno(), "renameat2")


def assert_rules_hold(stage, view):
    """Wherever the files have got to, and after a remount too."""
    for remounted in False, True:
        if remounted:
            stage.unmount()
            stage.mount(*RULES)
        fixed = 0
        for root, _, names in os.walk(view):
            for name in {*names, "secret"}:
                path = os.path.join(root, name)
                with contextlib.suppress(PermissionError, FileNotFoundError), open(path) as file:
                    content = file.read()
                    assert content != SECRET, path
                    if content == "fixed":
                        fixed += 1
                        with fails_with(errno.EROFS):
                            open(path, "a").close()
        assert fixed > 0


def test_deny_refuses_everything_and_hides_the_name(stage, view):
    secret = view / "vault/inner/secret"
    plain = view / "vault/inner/plain"
    for attempt in [
        secret.stat,
        secret.read_text,
        secret.unlink,
        lambda: secret.write_text("x"),
        lambda: secret.chmod(0o777),
        lambda: secret.rename(view / "out"),
        lambda: plain.rename(secret),
        lambda: os.link(secret, view / "out"),
        lambda: os.listdir(view / "hidden"),
        (view / "other/hidden").mkdir,
        lambda: (view / "other/hidden").symlink_to("file"),
        lambda: os.mkfifo(view / "other/hidden"),
    ]:
        with fails_with(errno.EACCES):
            attempt()
    assert os.listdir(view / "vault/inner") == ["plain"]
    assert stage.changes() == {}


def test_readonly_refuses_every_change_and_no_read(stage, view):
    file = view / "fixed/inner/file"
    for attempt in [
        file.unlink,
        lambda: file.open("r+"),
        lambda: os.open(file, os.O_RDONLY | os.O_TRUNC),
        lambda: os.truncate(file, 0),
        lambda: file.chmod(0o777),
        lambda: os.utime(file),
        lambda: os.setxattr(file, "user.a", b"1"),
        lambda: file.rename(view / "out"),
        lambda: (view / "other/file").rename(file),
        lambda: exchange(view / "other/file", file),
        (view / "fixed/inner/new").touch,
        (view / "fixed/inner/new").mkdir,
        lambda: os.link(view / "other/file", view / "fixed/inner/new"),
        lambda: (view / "fixed/inner").rename(view / "out"),
    ]:
        with fails_with(errno.EROFS):
            attempt()
    assert file.read_text() == "fixed"
    assert stage.changes() == {}


@pytest.mark.parametrize(
    "moves",
    [
        "mv vault moved; mv fixed loose",
        "mv vault/inner moved; mv fixed other/",
        "mv vault a; mv a/inner b; mv b other/c; mv fixed d; mv d e",
        "ln fixed/inner/file link; mv link other/link",
        "ln -s vault/inner/secret soft; ln -s hidden softer; ln -s fixed/inner/file soft-fixed",
        "mv fixed loose; ln loose/inner/file link; mv loose/inner out",
    ],
)
def test_no_rename_or_link_gets_a_file_out_from_under_its_rule(stage, view, moves):
    stage.execute("sh", "-c", moves, cwd=view, code=None)
    assert_rules_hold(stage, view)


def test_exchanging_an_ancestor_frees_nothing(stage, view):
    for one, other in ("vault", "other"), ("fixed", "vault"):
        with contextlib.suppress(OSError):
            exchange(view / one, view / other)
    assert_rules_hold(stage, view)


def test_a_checkpoint_does_not_free_what_was_moved(stage, view):
    stage.execute("sh", "-c", "mv vault moved; mv fixed loose", cwd=view, code=None)
    stage("checkpoint")
    assert_rules_hold(stage, view)


def test_a_move_that_would_bring_a_file_under_a_deny_rule_is_refused(stage):
    stage.write({"draft/secret": SECRET})
    view = stage.mount("--deny", "/final/secret")
    (view / "draft/secret").stat()
    with fails_with(errno.EACCES):
        (view / "draft").rename(view / "final")
    assert os.listdir(view) == ["draft"]
    assert (view / "draft/secret").read_text() == SECRET


def test_other_letter_case_is_covered(stage, view):
    stage.write({"other/HIDDEN": SECRET})
    for path in "other/HIDDEN", "Hidden", "other/ID_RSA":
        with fails_with(errno.EACCES):
            (view / path).write_text("x")
    (view / "FIXED").mkdir()
    with fails_with(errno.EROFS):
        (view / "FIXED/Inner").mkdir()


def test_files_that_appear_later_are_covered(stage, view):
    assert os.listdir(view / "other") == ["file"]
    stage.write({"other/hidden": SECRET, "fixed/inner/later": "fixed", "other/last": ""})
    wait_for(lambda: "last" in os.listdir(view / "other"), "the new files to show")
    assert "hidden" not in os.listdir(view / "other")
    assert_rules_hold(stage, view)


def test_removing_a_tree_leaves_its_hidden_file(stage, view):
    stage.sh("rm -rf vault", cwd=view, code=1)
    with fails_with(errno.ENOTEMPTY):
        (view / "vault/inner").rmdir()
    with fails_with(errno.ENOTEMPTY):
        (view / "other").rename(view / "vault/inner")
    assert stage.changes() == {"vault/inner/plain": "deleted"}
    stage("apply")
    assert (stage.workspace / "vault/inner/secret").read_text() == SECRET


@pytest.mark.parametrize("target", ["hidden", "../outside"])
def test_a_directory_that_is_swapped_for_a_symlink_leads_nowhere(stage, view, target):
    (stage.scratch / "outside").mkdir()
    (stage.scratch / "outside/file").write_text(SECRET)
    directory = os.open(view / "other", os.O_RDONLY)
    try:
        os.stat("file", dir_fd=directory)
        shutil.rmtree(stage.workspace / "other")
        (stage.workspace / "other").symlink_to(target)
        for _ in "before the view has noticed", "after":
            with contextlib.suppress(OSError), open(os.open("file", os.O_RDWR, dir_fd=directory)) as file:
                assert file.read() != SECRET
            wait_for((view / "other").is_symlink, "the symlink to show")
    finally:
        os.close(directory)


def test_allow_makes_an_exception_inside_a_denied_or_readonly_directory(stage):
    stage.write({"secrets/sub/public": "public", "secrets/sub/private": SECRET, "fixed/notes": "", "fixed/file": ""})
    view = stage.mount("--deny", "secrets", "--readonly", "fixed", "--allow", "secrets/sub/public", "--allow", "notes")
    assert (view / "secrets/sub/public").read_text() == "public"
    (view / "fixed/notes").write_text("changed")
    with fails_with(errno.EACCES):
        (view / "secrets/sub/private").read_text()
    with fails_with(errno.EROFS):
        (view / "fixed/file").write_text("changed")
    assert stage("report", "--json").json()["rules"]["fs.allow.0"]["bytes_read"] == 6


def test_a_trailing_slash_denies_directories_only(stage):
    stage.write({"a/build/file": SECRET, "b/build": "a file"})
    view = stage.mount("--deny", "build/")
    assert (os.listdir(view / "a"), (view / "b/build").read_text()) == ([], "a file")
    for attempt in (
        (view / "a/build/file").read_text,
        (view / "build").mkdir,
        lambda: (view / "b").rename(view / "build"),
    ):
        with fails_with(errno.EACCES):
            attempt()
