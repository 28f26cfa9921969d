"""Reviewing in steps and in the user's own tools: `reviewed`, the flags of `diff`, and `difftool`."""

import os
import signal

import pytest

from support import need_program

LINES = "".join(f"line {number}\n" for number in range(1, 21))


def text_of(stage, path):
    return (stage.workspace / path).read_text()


def use_tool(stage, script):
    stage.git("config", "difftool.mine.cmd", script.replace("\n", ";"))
    stage.git("config", "diff.tool", "mine")


@pytest.mark.parametrize("flags", [[], ["-b", "work"]], ids=["live", "pinned"])
def test_a_running_agent_is_reviewed_and_fixed_in_vimdiff_and_only_that_is_applied(stage, flags):
    need_program("vim")
    stage.repository({"a.py": LINES, "b.py": "b\n"})
    name = ["-s", "work"]
    script = """sed -i 's/^line 3$/line three, wiht a typo/' a.py; echo one; read -r _
                echo meanwhile >> b.py; echo two; read -r _
                grep three a.py; echo later > c.py; echo three; read -r _
                echo unread > d.py"""
    agent = stage.terminal(*name, "run", *flags, "--", "sh", "-c", script)
    agent.expect("one\n")

    vim = stage.terminal(*name, "difftool", "--tool", "vimdiff")
    vim.expect("wiht a typo")
    agent.send("\n")
    agent.expect("two\n")
    vim.send("\x17l:%s/wiht a typo/fixed/\r:w!\r:qa\r")
    assert vim.finish() == 0
    assert "kept your edits" in vim.output

    agent.send("\n")
    agent.expect("line three, fixed\nthree\n")
    assert stage(*name, "diff", "--since-review", "--name-only").out == "b.py\nc.py\n"
    stage(*name, "fork", "read", "--from", "reviewed")
    assert stage.changes(name="read") == {"a.py": "modified"}
    assert "three, fixed" in stage("-s", "read", "show", "a.py").out

    stage(*name, "apply", "--at", "reviewed")
    assert stage.sh("git status --short").out == " M a.py\n"
    assert text_of(stage, "a.py") == LINES.replace("line 3\n", "line three, fixed\n")

    new_work = stage(*name, "diff", "--since-review").out
    assert ("+meanwhile" in new_work, "+later" in new_work, "a.py" in new_work) == (True, True, False)
    agent.send("\n")
    assert agent.finish() == 0
    stage(*name, "apply", "--at", "reviewed")
    assert stage.sh("git status --short").out == " M a.py\n M b.py\n?? c.py\n"
    assert stage(*name, "diff", "--since-review", "--name-only").out == "d.py\n"
    stage(*name, "verify")


@pytest.mark.parametrize("is_mounted", [False, True])
def test_only_a_whole_diff_that_was_read_to_its_end_moves_reviewed(stage, is_mounted):
    stage.repository({"a": "a\n"})
    view = stage.mount() if is_mounted else None

    def change(script):
        return stage.sh(script, cwd=view) if view else stage.change(script)

    change("echo 1 > a")
    assert "has not been reviewed" in stage("apply", "--at", "reviewed", code=1).err
    assert "+1" in stage("diff", "--since-review").out
    change("echo 2 > a; seq 200000 > long")
    log = stage("log", "--json").out
    for flags in ["a"], ["--stat"], ["--name-only"], ["--commits"], ["--to", "reviewed"]:
        stage("diff", *flags)
    stage.sh("stage diff | head -1 || true")
    assert stage("show", "--at", "reviewed", "a").out == "1\n"
    stage("diff")
    assert stage("log", "--json").out == log
    assert stage("diff", "--since-review", "--exit-code").out == ""

    change("echo 3 > a")
    stage("gc")
    stage("restore", "reviewed")
    assert stage("show", "a").out == "2\n"
    stage("diff")
    stage("gc")
    stage("undo")
    assert stage("show", "a").out == "3\n"


def test_a_checkpoint_that_is_labelled_reviewed_keeps_its_name(stage):
    stage.change("echo 1 > a; stage checkpoint reviewed; echo 2 > a")
    stage("diff")
    assert stage("show", "--at", "reviewed", "a").out == "1\n"


def test_a_run_cannot_say_what_was_reviewed(stage):
    stage.change("echo read > a")
    stage("diff")
    stage("run", "--", "sh", "-c", "echo unread > a; stage checkpoint reviewed")
    assert stage("show", "--at", "reviewed", "a").out == "read\n"


def test_diff_needs_no_answer_from_the_server(stage):
    (stage.mount() / "a").write_text("a\n")
    server = stage.server_pid()
    os.kill(server, signal.SIGSTOP)
    try:
        done = stage("diff")
    finally:
        os.kill(server, signal.SIGCONT)
    assert "+a" in done.out
    assert "`reviewed` stays where it was" in done.err


@pytest.mark.parametrize("flags", ["-w", "-U0", "-U7", "--word-diff", "--word-diff -U1", "--name-only", "-w --stat"])
def test_each_form_of_diff_is_what_git_prints(stage, flags):
    stage.repository({"a": LINES + "  the quick brown\nfox jumps\n\nend", "spaces": "a b\n", "gone": "x y\nz\n"})
    script = r"""sed -i 's/line 2$/line  2/; s/line 3$/row 3 now/; /line 14/d; s/quick brown/slow/; s/fox/red\nfox/' a
                 echo >> a; echo new words > new; rm gone"""
    stage.change(script + "; echo 'a   b' > spaces")
    ours = stage("diff", *flags.split(), "--exit-code", code=1).out
    stage.sh(script + ("" if "-w" in flags.split() else "; echo 'a   b' > spaces") + "; git add -N new")
    assert ours == stage.execute("git", "diff", *flags.split()).out


def test_exit_code_and_context_refuse_nothing_but_nonsense(stage):
    stage.repository({"a": "a b\n"})
    stage.change("echo 'a  b' > a")
    stage("diff", "--exit-code", code=1)
    stage("diff", "--exit-code", "-w")
    stage("diff", "--exit-code", "--commits")
    assert "number of lines" in stage("diff", "-U", "many", code=2).err
    assert "only one" in stage("diff", "--since-review", "--against", "x", code=2).err
    assert "no stage named 'x'" in stage("diff", "--against", "x", code=1).err


def test_against_compares_two_views_whatever_their_bases(stage):
    stage.repository({"same": "0\n", "differs": "0\n", "d/users": "0\n", ".gitignore": "out\n"})
    with stage.mounted("--base", "HEAD", name="pinned") as view:
        stage.sh("echo 1 > same; echo pinned > differs; touch out", cwd=view)
    stage.change("echo 1 > same; echo live > differs; echo new > new")
    stage.change("echo 1 > same; rm differs", name="other")
    stage.write({"d/users": "1\n"})
    assert stage("diff", "--against", "other", "--name-status").out == "A\tdiffers\nA\tnew\n"
    assert stage("diff", "--against", "pinned", "--name-status").out == "M\td/users\nM\tdiffers\nA\tnew\n"
    assert stage("diff", "--against", "pinned", "differs").out.endswith("-pinned\n+live\n")


def test_a_directory_difftool_gets_only_the_changed_files_and_each_kind_of_edit_is_kept(stage):
    stage.repository({"d/edited": LINES, "moved": "moved\n" * 9, "deleted": "d\n", "mode": "m\n", "same": "s\n"})
    stage.change("sed -i 1d d/edited; mv moved there; rm deleted; chmod +x mode; ln -s same link")
    stage.sh("echo users >> d/edited")
    listing = stage.scratch / "listing"
    use_tool(
        stage,
        f"""(cd "$LOCAL"; find . ! -type d | sort; cd "$REMOTE"; find . -type f | sort) > {listing}; cd "$REMOTE"
            sed -i 's/line 9$/nine/' d/edited; echo more | tee -a there mode; echo back > deleted
            mkdir n; echo made > n/made; touch d/.edited.swp""",
    )
    stage("difftool", "-d")
    left, right = "./d/edited ./deleted ./mode ./moved", "./d/edited ./link ./mode ./there"
    assert listing.read_text().split() == f"{left} {right}".split()
    assert stage("diff", "--since-review", "--exit-code").out == ""
    stage("gc")
    stage.sh("sed -i '1i top' mode")
    stage("apply", "--at", "reviewed")
    assert text_of(stage, "d/edited") == LINES.removeprefix("line 1\n").replace("line 9\n", "nine\n") + "users\n"
    texts = [text_of(stage, path) for path in ("there", "mode", "deleted", "n/made")]
    assert texts == ["moved\n" * 9 + "more\n", "top\nm\nmore\n", "back\n", "made\n"]
    assert os.access(stage.workspace / "mode", os.X_OK)
    assert stage.changes() == {}


def test_a_fix_merges_with_what_the_agent_writes_meanwhile_or_is_kept_aside(stage):
    stage.repository({"merges": LINES, "clashes": LINES})
    view = stage.mount()
    stage.sh("sed -i 1d merges clashes", cwd=view)
    use_tool(
        stage,
        f"""sed -i 's/line 5$/users/' "$REMOTE"/*
            cd {view}; sed -i 's/line 15$/agents/' merges; sed -i 's/line 5$/agents/' clashes""",
    )
    said = stage("difftool", "-d", code=3, env={"TMPDIR": stage.scratch}).err
    assert {"users", "agents"} <= set((view / "merges").read_text().split())
    assert "users" not in (view / "clashes").read_text()
    (aside,) = stage.scratch.glob("stage-*/stage/clashes")
    assert "users" in aside.read_text()
    assert str(aside.parent) in said
    assert "agents" not in stage("diff", "--to", "reviewed").out


def test_a_tool_that_cannot_start_is_no_review(stage):
    stage.repository({"a": "a\n"})
    stage.change("echo b > a")
    for flags in [], ["-d"]:
        assert "--tool" in stage("difftool", *flags, "--tool", "no-such-tool", code=1, input="").err
    assert "has not been reviewed" in stage("show", "--at", "reviewed", "a", code=1).err
