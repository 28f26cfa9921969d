"""`stage diff`, held to git."""

import os
import random
import shutil
import stat
from pathlib import Path

import pytest

from support import snapshot

NUMBERS = "".join(f"line {number}\n" for number in range(40))
NAMES = ["a", "b", "c", "d", "with space", "tab\t", 'quote"\\', "é", "new\nline", "\udcff", "-", " b"]


def as_git_sees(root):
    """Files and symlinks, with no mode bit but "executable"."""
    tree = snapshot(root, skip=(".git",)).items()
    return {path: (entry.mode[0], entry.mode[3], entry.content) for path, entry in tree if entry.mode[0] in "-l"}


def random_content(dice):
    if dice.random() < 0.15:
        return b"\0" + dice.randbytes(dice.choice([0, 10, 3000]))
    lines = dice.choices([b"one\n", b"two\n", b"\n", b"crlf\r\n", b"--- a/x\n", b"\\ No\n", b"\xff\n"], k=20)
    return b"".join(lines[: dice.choice([0, 1, 20, 20])]) + dice.choice([b"", b"", b"end"])


def random_step(dice, root):
    entries = sorted(Path(top, name) for top, directories, files in os.walk(root) for name in directories + files)
    directories = [root, *(entry for entry in entries if stat.S_ISDIR(entry.lstat().st_mode))]
    files = [entry for entry in entries if stat.S_ISREG(entry.lstat().st_mode)]
    target = dice.choice(directories) / dice.choice(NAMES)
    action = dice.choice(["write", "write", "edit", "move", "move", "copy", "chmod", "symlink", "mkdir", "remove"])
    source = dice.choice(entries if action == "move" else files) if files else None
    if action in ("edit", "chmod") and source:
        data = source.read_bytes()
        cut = dice.randrange(len(data) + 1)
        source.write_bytes(data[:cut] + b"edit\n" + data[cut:]) if action == "edit" else source.chmod(0o755)
        return
    if source and action in ("move", "copy") and (source in (target, *target.parents) or target in source.parents):
        return
    if os.path.lexists(target):
        shutil.rmtree(target) if target in directories else target.unlink()
    if action == "write":
        target.write_bytes(random_content(dice))
    elif action == "symlink":
        target.symlink_to(dice.choice(["nowhere", "else where"]))
    elif action == "mkdir":
        target.mkdir()
    elif source and action == "move":
        source.rename(target)
    elif source and action == "copy":
        shutil.copy(source, target)


def apply_with_git(stage, patch, tree):
    """Git knows no empty directories, so one that is in a file's way is none of the patch's business."""
    stage.sh("find . -mindepth 1 -type d -empty -delete", cwd=tree)
    stage.git("apply", "--allow-empty", "--whitespace=nowarn", input=patch, cwd=tree)


@pytest.mark.parametrize("seed", range(6))
def test_git_apply_turns_each_state_into_the_next(stage, seed, pytestconfig):
    dice = random.Random(pytestconfig.getoption("seed") or seed)
    for _ in range(80):
        random_step(dice, stage.workspace)
    stepwise = shutil.copytree(stage.workspace, stage.scratch / "stepwise", symlinks=True)
    view = stage.mount()
    for step in range(6):
        start = stage("checkpoint").out.strip()
        for _ in range(12):
            random_step(dice, view)
        whole = shutil.copytree(stage.workspace, stage.scratch / f"whole{step}", symlinks=True)
        apply_with_git(stage, stage("diff", "--binary").stdout, whole)
        apply_with_git(stage, stage("diff", "--binary", "--from", start).stdout, stepwise)
        assert as_git_sees(whole) == as_git_sees(view)
        assert as_git_sees(stepwise) == as_git_sees(view)


def test_the_patch_is_the_one_that_git_prints(stage):
    code = "int main() {\n" + NUMBERS.replace("line", "  step")
    files = {"code.c": code, "crlf": "a\r\nb\r\n", "bare": "end", "run": "x\n", "bin": "\0a", "retyped": "text\n"}
    moved = {"dir/moved": "m\n", "copied": "c\n", "edited": NUMBERS, "gone": "g\n", "sp ace": "s\n", "é": "e\n"}
    stage.repository(files | moved)
    view = stage.mount()
    script = r"""
        sed -i 's/step 30/other/' code.c; printf 'a\r\nc\r\n' > crlf; echo > bare; chmod +x run; printf '\0b' > bin
        ln -sf target retyped; mv dir/moved dir/there; cp copied copy; sed 's/line 3$/x/' edited > edited2
        rm copied edited gone; echo more | tee -a 'sp ace' é; touch empty; git add -A"""
    stage.sh(script, cwd=view)
    for flags in [], ["--name-status"], ["--stat"]:
        assert stage("diff", *flags).out == stage.execute("git", "diff", "--cached", *flags, cwd=view).out


def test_it_says_what_it_left_out(stage):
    stage.repository({".gitignore": "*.o\nbuild\n", "a": "a\n", "build/": ""})
    stage.change(r"echo obj | tee a.o build/b; mkdir empty; chmod 600 a; printf '\0' > bin; git branch new")
    result = stage("diff")
    assert "a.o" not in result.out
    for note in "2 ignored files", "in .git", "2 changes that a patch cannot hold", "--binary":
        assert note in result.err
    assert stage("diff", "--all", "--name-status").out == "A\ta.o\nA\tbin\nA\tbuild/b\n"
    assert stage("diff", "--name-status", "a.o", "build").out == "A\ta.o\nA\tbuild/b\n"


def test_paths_select_by_directory_and_by_either_name_of_a_rename(stage):
    stage.repository({"src/a": "a\n", "src/b": "b\n", "srcs": "s\n", "same": ""})
    stage("checkpoint", "start")
    stage.change("echo new | tee src/a srcs; mv src/b moved")
    for since in [], ["--from", "start"]:
        names = ["diff", "--name-status", *since]
        assert stage(*names, "src").out == "R100\tsrc/b\tmoved\nM\tsrc/a\n"
        assert stage(*names, "../moved", cwd=stage.workspace / "src").out == "R100\tsrc/b\tmoved\n"
        assert "same matches no change" in stage(*names, "src", "same", code=1).err
    stage("diff", "--stat", "--name-status", code=2)


def test_the_users_own_edit_is_not_shown_as_taken_back(stage):
    stage.write({"file": NUMBERS})
    stage.change("sed -i 's/line 5$/stage/' file")
    stage.sh("sed -i 's/line 7$/user/' file; chmod +x file")
    stage.git("apply", input=stage("diff").stdout)
    assert (stage.workspace / "file").read_text() == NUMBERS.replace("line 5\n", "stage\n").replace("line 7", "user")
    assert os.access(stage.workspace / "file", os.X_OK)


def test_a_conflict_shows_both_sides_with_a_warning(stage):
    stage.write({"file": "old\n"})
    stage.change("echo stage > file")
    stage.write({"file": "user\n"})
    result = stage("diff", "file")
    assert result.out.endswith("-user\n+stage\n")
    assert "1 change conflicts" in result.err


def test_a_step_reads_the_same_after_it_was_applied(stage):
    stage.write({"a": "old\n"})
    stage("checkpoint", "start")
    stage.change("echo new > a; echo new > b")
    stage("checkpoint", "end")
    stage.change("echo later > c")
    patch = stage("diff", "--from", "start", "--to", "end").out
    assert patch == stage("diff", "--to", "end").out
    stage("apply")
    assert stage("diff", "--from", "start", "--to", "end").out == patch
    assert "no checkpoint 'absent'" in stage("diff", "--to", "absent", code=1).err


def test_a_file_above_32_mib_is_binary_and_is_not_read(stage):
    stage.change("yes | head -c 9000 > large || true; truncate -s 100G large")
    assert "Binary files /dev/null and b/large differ" in stage("diff").out


def test_a_terminal_gets_colour_through_the_pager_and_no_control_from_the_files(stage):
    stage.change(r"printf 'shown\r\033[2Khidden\tx\xe2\x80\xae\n' > $'\e[1A'")
    terminal = stage.terminal("diff", env={"PAGER": "sed 's/^/paged:/'"})
    assert terminal.finish() == 0
    assert "paged:\x1b[32m+shown\\r\\x1b[2Khidden\tx\\u202e\x1b[m\n" in terminal.output
    assert "\x1b[1A" not in terminal.output
    plain = stage.terminal("diff", env={"PAGER": "", "NO_COLOR": "1"})
    assert plain.finish() == 0
    assert "+shown" in plain.output
    assert "\x1b" not in plain.output
    assert b"+shown\r\x1b[2Khidden" in stage("diff").stdout
    assert "\x1b[32m+shown\\r" in stage("diff", "--color").out


def test_leaving_the_pager_early_is_no_error(stage):
    stage.change("seq 100000 > long")
    terminal = stage.terminal("diff", env={"PAGER": "head -1"})
    assert terminal.finish() == 0
    assert len(terminal.output.splitlines()) == 1
