"""What passes between a run and the real home: logins, their locks, and conversations. All secrets are made up."""

import json
import os
import sqlite3

import pytest

from support import wait_for, write_tree
from support.live import live_shell

LOGIN = ".claude/.credentials.json"
CLAUDE = ("--profile", "claude", "--net", "none")


def token(value):
    return json.dumps({"oauth": {"refreshToken": value}})


def files_in(home):
    found = (path for path in home.rglob("*") if path.is_symlink() or not path.is_dir())
    return {str(path.relative_to(home)): path.read_text() for path in found}


def set_aside(stage):
    return sorted(path.read_bytes() for path in (stage.state / "from-home").rglob("*") if path.is_file())


@pytest.fixture
def agent(stage):
    """The flags of an agent that keeps its login, conversations and settings side by side."""
    keep = ["~/.agent/talks/", "~/.agent/history.jsonl", "~/.agent/by-project/*/chats/", "~/.agent/talks.db"]
    profile = {"login": "~/.agent/login.json", "login_refuses": "command", "keep": keep}
    (stage.scratch / "agent.json").write_text(json.dumps(profile))
    return ("--profile", stage.scratch / "agent.json")


def run(stage, flags, script, name="default", **options):
    return stage("-s", name, "run", *flags, "--", "bash", "-c", f"cd; {script}", **options)


def test_a_login_passes_at_once_between_two_runs_and_the_outside(stage):
    real = stage.home / LOGIN
    write_tree(stage.home, {LOGIN: token("0")})
    with live_shell(stage, *CLAUDE, name="a") as a, live_shell(stage, *CLAUDE, name="b") as b:
        assert a(f"cat ~/{LOGIN}") == b(f"cat ~/{LOGIN}") == token("0")
        a(f"echo -n '{token('1')}' > ~/{LOGIN}.tmp; mv ~/{LOGIN}.tmp ~/{LOGIN}; chmod 600 ~/{LOGIN}")
        assert real.read_text() == token("1")
        wait_for(lambda: b(f"cat ~/{LOGIN}") == token("1"), "the other run to see it")
        b(f"echo -n '{token('2')}' > ~/{LOGIN}")
        wait_for(lambda: a(f"cat ~/{LOGIN}") == token("2"), "the first run to see it")
        real.write_text(token("3"))
        wait_for(lambda: a(f"cat ~/{LOGIN}") == b(f"cat ~/{LOGIN}") == token("3"), "both to see it")
    assert files_in(stage.home) == {LOGIN: token("3")}
    assert "warning" not in a.err + b.err


@pytest.mark.parametrize("lock", [".claude/.oauth_refresh.lock", ".claude.lock"])
def test_refreshes_under_the_agents_own_lock_lose_no_token(stage, lock):
    write_tree(stage.home, {LOGIN: "0\n"})
    script = f"""cd; for _ in $(seq 8); do
      until mkdir {lock} 2>/dev/null; do sleep 0.01; done
      touch {lock}; n=$(cat {LOGIN}); echo $((n + 1)) > {LOGIN}; rmdir {lock}; done"""
    workers = [stage.spawn("-s", name, "run", "-q", *CLAUDE, "--", "bash", "-c", script) for name in "ab"]
    stage.sh(script)
    assert [worker.communicate()[1] for worker in workers] == [b"", b""]
    assert files_in(stage.home) == {LOGIN: "24\n"}
    assert not (stage.home / lock).exists()


def test_a_lock_goes_with_the_run_that_was_killed(stage):
    write_tree(stage.home, {LOGIN: token("0")})
    with live_shell(stage, *CLAUDE) as shell:
        shell(f"mkdir ~/.claude.lock; echo -n '{token('1')}' > ~/{LOGIN}")
        assert (stage.home / ".claude.lock").is_dir()
        shell.process.kill()
    wait_for(lambda: not (stage.home / ".claude.lock").exists(), "the lock to go")
    assert (stage.home / LOGIN).read_text() == token("1")
    wait_for(lambda: not (stage.directory() / "control.sock").exists(), "the server to end")


@pytest.mark.parametrize("logged_out", ["{}", token("")])
def test_a_logged_out_file_never_replaces_a_login(stage, logged_out):
    write_tree(stage.home, {LOGIN: token("good")})
    done = run(stage, CLAUDE, f"echo '{logged_out}' > {LOGIN}")
    assert "logged out inside the stage" in done.err
    assert run(stage, CLAUDE, f"cat {LOGIN}").out == (stage.home / LOGIN).read_text() == token("good")


def test_a_login_made_from_a_spent_token_is_set_aside(stage):
    write_tree(stage.home, {LOGIN: token("0")})
    with live_shell(stage, *CLAUDE) as late:
        late(f"cat ~/{LOGIN}")
        run(stage, CLAUDE, f"echo -n '{token('good')}' > {LOGIN}", name="other")
        wait_for(lambda: late(f"stat -c %s ~/{LOGIN}") == str(len(token("good"))), "the view to follow")
        late(f"echo -n '{token('stale')}' > ~/{LOGIN}")
    assert (stage.home / LOGIN).read_text() == token("good")
    assert set_aside(stage) == [token("stale").encode()]
    assert "from-home" in late.err


@pytest.mark.parametrize("verb", ["rm default", "discard --home", "gc --home", "run --profile claude -- true"])
def test_a_login_that_a_killed_server_held_is_carried_later(stage, verb):
    write_tree(stage.home, {LOGIN: token("0")})
    with live_shell(stage, *CLAUDE) as shell:
        shell(f"exec 3> ~/{LOGIN}; echo -n '{token('1')}' >&3")
        stage.kill_server()
    assert (stage.home / LOGIN).read_text() == token("0")
    stage(*verb.split())
    assert (stage.home / LOGIN).read_text() == token("1")


def test_a_login_that_may_not_be_carried_outlasts_a_throwaway(stage, agent):
    done = run(stage, (*agent, "--rm"), "mkdir .agent; echo command > .agent/login.json", name="gone")
    assert files_in(stage.home) == {}
    assert set_aside(stage) == [b"command\n"]
    assert "from-home" in done.err


def test_a_login_behind_the_users_symlink_is_replaced_where_it_lies(stage):
    write_tree(stage.home, {"vault/login": "old\n", ".claude/": ""})
    (stage.home / LOGIN).symlink_to("../vault/login")
    for number, save in enumerate([f"> {LOGIN}", f"> t; mv t {LOGIN}"]):
        run(stage, CLAUDE, f"echo {number} {save}")
        assert (stage.home / LOGIN).is_symlink()
        assert run(stage, CLAUDE, f"cat {LOGIN}").out == (stage.home / "vault/login").read_text() == f"{number}\n"
    assert run(stage, (), f"cat {LOGIN} vault/login", code=1).out == ""


@pytest.mark.parametrize("level", ["namespace", "landlock"])
def test_conversations_are_in_the_real_home_at_once(stage, agent, level):
    kept = {".agent/talks/p/a": "one\ntwo\n", ".agent/history.jsonl": "h\n", ".agent/by-project/p/chats/c": "c\n"}
    with live_shell(stage, *agent, "--isolation", level) as shell:
        said = shell("""mkdir -p ~/.agent/talks/p ~/.agent/by-project/p/chats; cd ~/.agent
          exec 3>> talks/p/a; echo one >&3; echo two >> talks/p/a; cat talks/p/a
          echo h > draft; mv draft history.jsonl
          echo c > talks/t; ln talks/t talks/u; rm talks/t; mv talks/u by-project/p/chats/c
          echo staged | tee settings.json by-project/p/hook > /dev/null; cat by-project/p/chats/*; ls talks""")
        assert said.split() == ["one", "two", "c", "p"]
        assert files_in(stage.home) == kept
    stage("fork", "copy")
    stage("rm", "default")
    assert run(stage, agent, "cat .agent/talks/p/a", name="copy").out == "one\ntwo\n"
    assert files_in(stage.home) == kept


def test_appends_from_both_sides_are_all_kept(stage, agent):
    history = stage.home / ".agent/history.jsonl"
    write_tree(stage.home, {".agent/history.jsonl": "0\n"})
    with live_shell(stage, *agent) as shell, history.open("a", buffering=1) as outside:
        shell("exec 3>> ~/.agent/history.jsonl; echo 1 >&3")
        outside.write("2\n")
        shell("echo 3 >&3")
        outside.write("4\n")
        wait_for(lambda: shell("cat ~/.agent/history.jsonl").split() == list("01234"), "the view to follow")
    assert history.read_text().split() == list("01234")


@pytest.mark.parametrize(
    "trick",
    [
        "ln -s ../settings.json talks/link; echo bad > talks/link",
        "ln -s .. talks/up; echo bad > talks/up/settings.json; echo bad > talks/up/hook",
        "ln settings.json talks/hard; echo bad > talks/hard; rm talks/hard",
        "echo bad >> talks/users-link; echo bad >> talks/users-hard-link",
        "mv talks/old settings.json; echo bad >> settings.json",
        "mv talks away; ln -s . talks; echo bad > talks/settings.json",
        "mv talks hooks; echo bad > hooks/old; echo bad > hooks/new",
        "mv ../.config talks/moved; mkfifo talks/fifo",
        "rm history.jsonl; ln -s settings.json history.jsonl; echo bad > history.jsonl",
        "echo bad > talks-too; echo bad > history.jsonl.sh; echo bad > daemon.lock; echo bad > TALKS",
        "chmod +x talks/old; rm -r ~/.agent",
    ],
)
def test_keep_opens_nothing_else(stage, agent, trick):
    names = ["settings.json", "talks/old", "history.jsonl", "../.config/gh/hosts.yml"]
    write_tree(stage.home, {os.path.normpath(f".agent/{name}"): name for name in names})
    (stage.home / ".agent/talks/users-link").symlink_to("../settings.json")
    os.link(stage.home / ".agent/settings.json", stage.home / ".agent/talks/users-hard-link")
    before = files_in(stage.home)
    run(stage, agent, f"cd .agent; {trick}", code=None)
    stage("rm", "--force", "default")
    after = files_in(stage.home)
    # A conversation may get other bytes, but in a file of its own.
    assert after.pop(".agent/talks/users-hard-link").startswith(before.pop(".agent/talks/users-hard-link"))
    assert after == before
    assert not os.access(stage.home / ".agent/talks/old", os.X_OK)


def test_a_conversation_from_a_run_without_the_profile_holds_up_rm(stage, agent):
    write_tree(stage.home, {".config/stage/profiles/mine.json": agent[1].read_text(), ".agent/history.jsonl": "0\n"})
    run(stage, (), "echo inside >> .agent/history.jsonl")
    with (stage.home / ".agent/history.jsonl").open("a") as outside:
        outside.write("outside\n")
    assert "run --profile mine -- true" in stage("rm", "default", code=1).err
    stage("run", "--profile", "mine", "--", "true")
    stage("rm", "default")
    assert (stage.home / ".agent/history.jsonl").read_text() == "0\noutside\ninside\n"


def test_a_kept_database_is_carried_unless_the_real_one_is_in_use(stage, agent):
    def add(value):
        code = "import os, sqlite3; d = sqlite3.connect('.agent/talks.db', isolation_level=None)\n"
        code += "d.executescript('pragma journal_mode=wal; create table if not exists t(a)')\n"
        code += f"d.execute('insert into t values({value})')"
        return run(stage, agent, f'mkdir -p .agent; python3 -c "{code}\nos._exit(0)"')

    add(1)
    outside = sqlite3.connect(stage.home / ".agent/talks.db")
    assert outside.execute("select a from t").fetchall() == [(1,)]
    assert "stays in the stage" in add(2).err
    assert "from-home" in stage("rm", "default").err
    assert outside.execute("select a from t").fetchall() == [(1,)]
    outside.close()
    aside = sqlite3.connect(next((stage.state / "from-home").rglob("talks.db")))
    assert aside.execute("select a from t").fetchall() == [(1,), (2,)]
    aside.close()


@pytest.mark.parametrize("level", ["namespace", "landlock"])
def test_another_agents_login_stays_hidden_when_it_appears_or_is_replaced(stage, level):
    write_tree(stage.home, {".codex/auth.json": "secret", ".gemini/": ""})
    names = [".codex/auth.json", ".codex/auth.json.bak", ".gemini/oauth_creds.json"]
    with live_shell(stage, *CLAUDE, "--isolation", level) as shell:
        for name in names:
            (stage.home / "new").write_text("secret")
            (stage.home / "new").rename(stage.home / name)
        assert "secret" not in shell(f"cd; cat {' '.join(names)}; grep -r . .; cd {stage.home}; cat {' '.join(names)}")


def test_runs_that_share_a_stage_see_only_their_own_logins(stage):
    write_tree(stage.home, {LOGIN: "claudes", ".codex/auth.json": "codexs", ".local/share/opencode/auth.json": "third"})
    read = f"cat ~/{LOGIN} ~/.codex/auth.json 2>/dev/null"
    with live_shell(stage, *CLAUDE) as claude:
        assert claude(read) == stage("exec", "--", "sh", "-c", read, code=1).out == "claudes"
        assert run(stage, ("--profile", "codex"), read, code=1).out == "codexs"
        assert run(stage, (), f"echo mine > {LOGIN}; mkdir .claude.lock; {read}", code=1).out == ""
        assert not (stage.home / ".claude.lock").exists()
        assert claude(read) == "claudes"
    swap = "mv .codex away; mv -T .local/share/opencode .codex; cat .codex/auth.json; cat .codex/*"
    assert run(stage, ("--profile", "codex"), swap, code=1).out == ""


def test_every_agents_tokens_are_hidden_from_the_others(stage):
    names = [".gemini/gemini-credentials.json", ".gemini/mcp-oauth-tokens.json", ".aider/oauth-keys.env", LOGIN]
    names += [".codex/.credentials.json", ".local/share/opencode/mcp-auth.json", ".local/share/amp/secrets.json"]
    names += [".qwen/oauth_creds.json", ".config/goose/secrets.yaml", ".copilot/mcp-oauth-config/a", ".mcp-auth/a"]
    write_tree(stage.home, {name: f"{name}\n" for name in names})
    assert run(stage, (), f"cat {' '.join(names)}", code=1).out == ""
    assert run(stage, ("--profile", "gemini"), f"cat {' '.join(names)}", code=1).out.split() == names[:2]
