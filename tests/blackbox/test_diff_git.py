"""`diff --commits`, and patches for the files that git converts."""

import pytest

from support import need_program, snapshot

TWO_COMMITS = """
    echo one >> a; git commit -qam 'First step' -m 'The reason.'
    stage_checkpoint; echo two >> d/b; git mv a moved; git commit -qam 'Second step'"""


def test_commits_are_shown_as_git_log_shows_them(stage):
    stage.repository({"a": "a\n", "d/b": "b\n"})
    forms = {(): "-p", ("--stat",): "--stat", ("--name-status",): "--name-status"}
    with stage.mounted() as view:
        assert stage("diff", "--commits").out == ""
        stage.sh(TWO_COMMITS.replace("stage_checkpoint", "true"), cwd=view)
        for ours, gits in forms.items():
            assert stage("diff", "--commits", *ours).out.replace(" (main)", "") == (
                stage.git("log", "-2", gits, cwd=view) + "\n"
            )


def test_paths_and_checkpoints_choose_among_the_commits(stage):
    stage.repository({"a": "a\n", "d/b": "b\n"})
    stage.change(TWO_COMMITS.replace("stage_checkpoint", "stage checkpoint half"))
    chosen = stage("diff", "--commits", "b", cwd=stage.workspace / "d").out
    assert "+two" in chosen and "First step" not in chosen and "moved" not in chosen
    assert "matches no change" in stage("diff", "--commits", "*", code=1).err
    for flag, shown, hidden in ("--to", "First", "Second"), ("--from", "Second", "First"):
        text = stage("diff", "--commits", flag, "half").out
        assert shown in text and hidden not in text


def test_commits_are_coloured_and_cannot_drive_the_terminal(stage):
    stage.repository({"a": "a\n"})
    stage.change(r"printf '\033[2Jtext\n' > a; echo 'a -diff' > .gitattributes; git add .; git commit -qm $'\e[2Jsay'")
    text = stage("--color", "always", "diff", "--commits").out
    assert "\x1b[2J" not in text and r"\x1b[2Jsay" in text
    assert "\x1b[32m+\\x1b[2Jtext" in text and "\x1b[31m-a" in text and "\x1b[33mcommit " in text


def test_a_reader_that_leaves_early_leaves_no_copy_of_the_objects(stage):
    stage.repository({})
    stage.change("seq 100000 > long; git add long; git commit -qm long")
    temporary = stage.scratch / "temporary"
    temporary.mkdir()
    result = stage.sh("stage diff --commits | head -1", env={"TMPDIR": str(temporary)}, code=141)
    assert result.err == "" and list(temporary.iterdir()) == []


def test_the_commits_of_a_linked_worktree_are_shown(stage):
    main = stage.repository({"a": "a\n"}, stage.scratch / "main")
    stage.sh(f"git config user.name T; git config user.email t@x; git worktree add -q {stage.workspace}", cwd=main)
    stage.write({".env": "SECRET\n"})
    stage("run", "--", "sh", "-c", "git add -A; git commit -qm work")
    assert "+SECRET" in stage("diff", "--commits", ".env").out
    assert "added     .env" in stage("status").out


def files_of(root):
    return {path: entry.content for path, entry in snapshot(root, skip=(".git",)).items()}


def assert_patch_applies(stage, script):
    with stage.mounted() as view:
        stage.sh(script, cwd=view)
        wanted = files_of(view)
    before = snapshot(stage.workspace, times=True)
    patch = stage("diff", "--binary")
    assert patch.err == ""
    assert snapshot(stage.workspace, times=True) == before
    stage.execute("git", "apply", input=patch.stdout)
    assert files_of(stage.workspace) == wanted


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_git_applies_a_patch_of_binary_files(stage, object_format):
    stage.write({"changed": b"old\0", "gone": b"gone\0", "text": "a\n"})
    stage.sh(f"git init -q --object-format={object_format}; git add -A; git commit -qm first")
    assert_patch_applies(stage, r"printf 'new\0' > changed; rm gone; printf '\0\1' > added; echo b >> text")


def test_git_applies_a_patch_of_lfs_files(stage):
    need_program("git-lfs")
    stage.sh("git init -q; git lfs install; git lfs track '*.bin'")
    stage.write({f"{name}.bin": name + "\0" for name in ("a", "gone", "moved", "out")} | {"text.bin": "text\n"})
    stage.sh("touch empty.bin; git add -A; git commit -qm first")
    script = r"""head -c 300000 /dev/urandom > a.bin; rm gone.bin; mv moved.bin to.bin; mv out.bin plain
        echo more >> text.bin; printf 'n\0' > new.bin; echo full > empty.bin"""
    assert_patch_applies(stage, script)


@pytest.mark.parametrize(
    ("attribute", "config", "old", "new"),
    [
        ("filter=x", "filter.x.clean 'tr a-y b-z'; git config filter.x.smudge 'tr b-z a-y'", b"old\n", b"new\n"),
        ("filter=x", "filter.x.clean 'grep -v output'", b"a\noutput\n", b"b\noutput 2\n"),
        ("filter=x", "filter.x.clean 'gzip -n'; git config filter.x.smudge 'gzip -d'", b"old\n", b"new\n"),
        ("working-tree-encoding=UTF-16LE", "", "old\n".encode("utf-16le"), "new\n".encode("utf-16le")),
        ("ident", "", b"$Id: 1 $\nold\n", b"new\n"),
        ("eol=crlf", "", b"a\r\nold\r\n", b"a\r\nnew\r\n"),
        ("", "core.autocrlf true", b"a\r\nold\r\n", b"a\r\nnew\r\n"),
        ("", "core.autocrlf true", b"\0\r\nold\n", b"\0\r\nnew\n"),
        ("", "core.autocrlf input", b"a\r\nold\r\n", b"a\r\nnew\r\n"),
        ("text=auto", "", b"a\r\n1\n2\n3\n4\nold\n", b"a\r\n1\n2\n3\n4\nnew\n"),
        ("text=auto", "", b"old\r\n", b"old\n"),
        ("text", "", b"\0\r\nold\n", b"\0\r\nnew\n"),
    ],
)
def test_git_applies_a_patch_of_converted_files(stage, attribute, config, old, new):
    stage.repository({})
    stage.sh(f"git config {config or 'core.autocrlf false'}")
    stage.write({".gitattributes": f"*.x {attribute}\n", "d/changed.x": old, "gone.x": old, "../new": new})
    source = stage.workspace.parent / "new"
    assert_patch_applies(stage, f"cat {source} > d/changed.x; rm gone.x; cat {source} > added.x")


def test_a_file_whose_patch_cannot_be_exact_is_named(stage):
    stage.repository({"unix.bat": "a\r\n", "broken": "a\n"})
    stage.write({".gitattributes": "*.bat eol=crlf\nbroken filter=x\n"})
    stage.git("config", "filter.x.clean", "false")
    stage.change("echo b > unix.bat; echo b > broken")
    said = stage("diff", "--binary").err
    assert "will leave unix.bat with other bytes" in said and "may refuse broken" in said
    assert "filters or recodes broken, so git apply needs --binary" in stage("diff").err


def test_a_staged_filter_never_runs(stage):
    stage.repository({"a": "a\n", ".gitattributes": "a filter=x\n"})
    ran = stage.scratch / "ran"
    stage.git("config", "filter.own.clean", f"touch {ran}; cat")
    stage.change(f"git config filter.x.clean 'touch {ran}'; echo '* filter=own' >> .gitattributes; echo b > a")
    assert "+b\n" in stage("diff", "--binary").out
    assert not ran.exists()
