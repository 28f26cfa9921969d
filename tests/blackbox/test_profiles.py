"""Profiles, with scripts that stand in for the agents and logins that are made up."""

import json
import os

import pytest

from support import write_tree

LOGINS = {
    "claude": ".claude/.credentials.json",
    "codex": ".codex/auth.json",
    "gemini": ".gemini/oauth_creds.json",
    "opencode": ".local/share/opencode/auth.json",
}
LOGIN = LOGINS["claude"]


def as_agent(stage, script, *flags, profile="claude", **options):
    return stage("run", "--profile", profile, *flags, "--", "sh", "-c", f"cd; {script}", **options)


@pytest.mark.parametrize(
    ("name", "key", "host"),
    [
        ("claude", "ANTHROPIC_API_KEY", "api.anthropic.com"),
        ("codex", "OPENAI_API_KEY", "api.openai.com"),
        ("gemini", "GEMINI_API_KEY", "generativelanguage.googleapis.com"),
        ("aider", "OPENROUTER_API_KEY", "openrouter.ai"),
        ("opencode", "OPENCODE_API_KEY", "opencode.ai"),
        ("copilot", "COPILOT_GITHUB_TOKEN", "*.githubcopilot.com"),
        ("qwen", "DASHSCOPE_API_KEY", "dashscope.aliyuncs.com"),
        ("cline", "CLINE_API_KEY", "api.cline.bot"),
        ("amp", "AMP_API_KEY", "ampcode.com"),
        ("goose", "ANTHROPIC_API_KEY", "api.anthropic.com"),
    ],
)
def test_a_profile_is_picked_by_the_commands_name_and_says_what_it_opens(stage, name, key, host):
    program = stage.scratch / "bin" / name
    program.write_text(f"#!/bin/sh\necho ${key} $OTHER_KEY")
    program.chmod(0o755)
    keys = {key: "made-up-key", "OTHER_KEY": "other"}
    done = stage("run", "--", name, env=keys)
    assert done.out == "made-up-key\n"
    opening = done.err.splitlines()[0]
    assert opening.startswith(f"stage: profile {name} opens")
    assert len(opening) <= 100
    assert host in opening
    assert key in opening
    assert "made-up-key" not in done.err
    assert f"{host}:443" in stage("bundle").json()["network"]["policy"]["allowed_hosts"]
    assert stage("run", "--profile", "none", "--", name, env=keys).out == "\n"


def test_net_none_closes_a_profiles_hosts(stage):
    as_agent(stage, ":", "--net", "none")
    assert stage("bundle").json()["network"]["policy"] == {"mode": "no-network", "allowed_hosts": []}
    done = as_agent(stage, ":", "--net", "none", "--allow-host", "example.test")
    assert stage("bundle").json()["network"]["policy"] == {"mode": "allowlist", "allowed_hosts": ["example.test"]}
    assert "api.anthropic.com" not in done.err


@pytest.mark.parametrize("name", LOGINS)
@pytest.mark.parametrize("save", ["echo new > {0}", "echo new > saved.tmp; mv saved.tmp {0}"])
def test_a_refreshed_login_reaches_the_real_home(stage, name, save):
    login = stage.home / LOGINS[name]
    write_tree(stage.home, {LOGINS[name]: "old\n"})
    assert as_agent(stage, f"cat {login}; {save.format(login)}; exit 1", profile=name, code=1).out == "old\n"
    assert login.read_text() == "new\n"
    assert login.stat().st_mode & 0o777 == 0o600
    login.write_text("later\n")
    assert as_agent(stage, f"cat {login}", profile=name).out == "later\n"


@pytest.mark.parametrize("flags", [["--rm"], ["--isolation", "landlock", "--net", "host"]])
def test_settings_and_hooks_do_not_go_with_the_login(stage, flags):
    files = {LOGIN: "old\n", ".claude/settings.json": "old\n", ".claude.json": "old\n"}
    write_tree(stage.home, files)
    as_agent(stage, f"for f in {' '.join(files)} .claude/hook.sh; do echo new > t; mv t $f; done", *flags)
    found = {str(path.relative_to(stage.home)): path.read_text() for path in stage.home.rglob("*") if path.is_file()}
    assert found == files | {LOGIN: "new\n"}


def test_a_first_login_is_kept_and_a_later_one_outside_is_not_overwritten(stage):
    as_agent(stage, f"mkdir .claude; echo first > {LOGIN}")
    assert (stage.home / LOGIN).read_text() == "first\n"
    assert as_agent(stage, f"cat {LOGIN}").out == "first\n"
    (stage.home / LOGIN).write_text("later\n")
    as_agent(stage, ":")
    assert (stage.home / LOGIN).read_text() == "later\n"
    assert as_agent(stage, f"cat {LOGIN}").out == "later\n"


def test_a_login_made_outside_during_the_run_wins_if_it_is_newer(stage):
    write_tree(stage.home, {LOGIN: "old\n"})
    process = stage.spawn("run", "--profile", "claude", "--", "sh", "-c", f"echo inside > ~/{LOGIN}; echo; read x")
    process.stdout.readline()
    (stage.home / LOGIN).write_text("outside\n")
    os.utime(stage.home / LOGIN, (0, 2**32))
    process.communicate(b"\n")
    assert (stage.home / LOGIN).read_text() == "outside\n"


@pytest.mark.parametrize("script", ["rm {0}", "ln -sf /etc/hostname {0}", ": > {0}", "echo wellknown > {0}"])
def test_what_is_no_login_does_not_replace_one(stage, script):
    login = stage.home / LOGINS["opencode"]
    write_tree(stage.home, {LOGINS["opencode"]: "old\n"})
    as_agent(stage, script.format(login), profile="opencode")
    assert login.read_text() == "old\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_profile_replaces_a_built_in_one_however_it_was_saved(stage, encoding):
    text = """{ // mine
      "Env": {"A": "1"}, "allowHosts": ["example.invalid",], "limit": {"files": 50},
      "rw": ["~/out", "~/absent"], "timeout": "5m", "note": "hello" }"""
    write_tree(stage.home, {"out/": "", "settings/stage/profiles/": ""})
    (stage.home / "settings/stage/profiles/claude.json").write_text(text, encoding=encoding, newline="\r\n")
    config = {"XDG_CONFIG_HOME": stage.home / "settings"}
    assert "hello" in as_agent(stage, "echo $A $B $(ulimit -n) > out/a", "--env", "B=2", env=config).err
    assert (stage.home / "out/a").read_text() == "1 2 50\n"
    assert stage("bundle").json()["network"]["policy"]["allowed_hosts"] == ["example.invalid"]


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ({"hots": []}, "unknown key"),
        ({"ro": ["a"]}, "relative"),
        ({"timeout": "x"}, "time"),
        ({"env": [[]]}, "text"),
        ({"env": ["A=\0"]}, "holds a NUL"),
    ],
)
def test_a_bad_profile_is_refused_with_its_file_and_line(stage, member, cause):
    (stage.scratch / "bad.json").write_text("\n\n" + json.dumps(member))
    complaint = as_agent(stage, ":", profile="../bad.json", code=125).err
    assert "bad.json:3: " in complaint
    assert cause in complaint
