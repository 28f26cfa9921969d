"""Tools work inside as they do outside, or the user is told what was hidden. All tokens are made up."""

import os
import pathlib
import socket
import tempfile

import pytest

from support import require, wait_for, write_tree
from support.live import live_shell

TOKEN = "made-up-0123456789-token"
SETTINGS = {
    ".npmrc": ("registry=http://r/\n{}_authToken=${{T}}\n", f"//r/:_authToken={TOKEN}\n;_auth = {TOKEN}\n"),
    ".config/git/config": ("[user]\n# the token:\n{}    name = A\n", f"\ttoken = {TOKEN}\n"),
    ".yarnrc": ('registry "http://r/"\n{}', f'"//r/:_authToken" "{TOKEN}"\n'),
    ".yarnrc.yml": ("npmScopes:\n  a:\n{}    npmAlwaysAuth: true\n", f"    npmAuthToken: >-\n      {TOKEN}\n"),
    ".bunfig.toml": ('[install]\nregistry = {{ url = "http://r/", token = "{}" }}\n', TOKEN),
    ".pypirc": ("[a]\nrepository: http://r/\n{}username = __token__\n", f"password =\n  {TOKEN}\n"),
    ".config/pip/pip.conf": ("[global]\nindex-url = https://{}r:8/simple\n", f"me:{TOKEN}@"),
    ".condarc": ("channels:\n  - https://r{}/a\n", f"/t/{TOKEN}"),
    ".m2/settings.xml": ("<settings><server><id>a</id>\n<password>{}</password></server></settings>\n", TOKEN),
    ".nuget/NuGet/NuGet.Config": ('<c><add key="a" value="b"/><add key="ClearTextPassword" value="{}"/></c>', TOKEN),
    ".gradle/gradle.properties": ("org.gradle.jvmargs=-Xmx2g\n{}", f"gpr.key={TOKEN}\nossrhPassword=a\\\n{TOKEN}\n"),
    ".cargo/config.toml": ('[registries.a]\n{}credential-provider = "cargo:token"\n', f'token = "{TOKEN}"\n'),
    ".bundle/config": ('---\nBUNDLE_PATH: "vendor"\n{}', f'BUNDLE_GEMS__EXAMPLE__COM: "me:{TOKEN}"\n'),
    ".docker/config.json": ('{{"auths": {{"r": {{\n"auth": "{}"\n}}}}, "detachKeys": "ctrl-e"}}', TOKEN),
    ".gitconfig": ('[alias]\n\tp = push --set-upstream origin\n[url "https://{}r/"]\n\tinsteadOf = r:\n', f"{TOKEN}@"),
}


def shell(stage, script, *flags, **options):
    return stage("run", "-q", *flags, "--", "sh", "-c", script, **options)


def write_program(path, text="#!/bin/sh\necho pinned\n"):
    write_tree(path.parent, {path.name: text})
    path.chmod(0o755)


def on_path(*directories):
    return {"PATH": ":".join([*map(str, directories), os.environ["PATH"]])}


@pytest.fixture
def under_run():
    require(os.access("/run/lock", os.W_OK), "a directory under /run that can be written")
    with tempfile.TemporaryDirectory(dir="/run/lock") as directory:
        yield pathlib.Path(directory)


@pytest.mark.parametrize("level", ["namespace", "landlock"])
def test_settings_lose_only_their_tokens(stage, level):
    write_tree(stage.home, {name: text.format(secret) for name, (text, secret) in SETTINGS.items()})
    names = " ".join(SETTINGS)
    shown = shell(stage, f"cd; cat {names}", "--isolation", level).out
    assert shown == "".join(text.format("") for text, _ in SETTINGS.values())
    script = f"cd {stage.home}; cat {names}; cd; mv .m2 moved; ln .npmrc linked; mv .pypirc other; grep -r . ."
    assert TOKEN not in shell(stage, script, "--isolation", level, code=None).out
    assert not [path for path in stage.state.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]


def test_settings_follow_the_real_file_until_the_command_changes_them(stage):
    npmrc = stage.home / ".npmrc"
    write_tree(stage.home, {".npmrc": "a=1\n", ".m2/settings.xml": "<a/>"})
    with live_shell(stage) as inside:
        assert inside("cat ~/.npmrc; exec 3< ~/.npmrc; mv ~/.m2 ~/moved") == "a=1"
        (stage.home / ".m2/settings.xml").write_text(f"<password>{TOKEN}</password>")
        for value in 2, 33:
            npmrc.write_text(f"a={value}\n_authToken={TOKEN}\n")
            wait_for(lambda value=value: inside("cat ~/.npmrc") == f"a={value}", "the view to follow")
        assert TOKEN not in inside("cat <&3; cat ~/moved/settings.xml")
        assert "npmrc" not in stage("status", "--home").out
        assert inside("echo b=1 >> ~/.npmrc; cat ~/.npmrc") == "a=33\nb=1"
        stage("discard", "--home")
        assert inside("cat ~/.npmrc") == "a=33"
    assert npmrc.read_text() == f"a=33\n_authToken={TOKEN}\n"


def test_settings_behind_a_symlink_lose_their_tokens_too(stage):
    for name, place in (".npmrc", stage.home / "dotfiles"), (".yarnrc", stage.scratch / "elsewhere"):
        write_tree(place, {"rc": f"a=1\n_authToken={TOKEN}\n"})
        (stage.home / name).symlink_to(place / "rc")
        assert shell(stage, f"cat ~/{name} {place}/rc").out == "a=1\na=1\n"


def test_programs_under_run_work_and_nothing_beside_them_shows(stage, under_run):
    write_tree(under_run, {"secret": TOKEN, "wrappers/secret": TOKEN, "tools/bin/": ""})
    write_tree(stage.home, {"v1/bin/": ""})
    for path in stage.home / "v1/bin/linked", under_run / "wrappers/wrapped", under_run / "tools/bin/plain":
        write_program(path)
    (under_run / "current").symlink_to(stage.home / "v1")
    (under_run / "first").symlink_to("current")
    (under_run / "keys").symlink_to(stage.home / ".ssh")
    write_tree(stage.home, {".ssh/key": TOKEN})
    path = on_path(*(under_run / name for name in ("first/bin", "wrappers", "tools/bin", "keys", "absent", "")))
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(under_run / "wrappers/socket"))
        script = f"linked; wrapped; plain; cd {under_run}; cat secret */secret keys/key; ls wrappers; touch tools/bin/a"
        assert shell(stage, script, env=path, code=1).out == "pinned\n" * 3 + "wrapped\n"
    shell(stage, "plain", "--hide", under_run / "tools", env=path, code=127)


@pytest.mark.parametrize("place", ["/tmp", "/dev/shm"])
def test_a_command_that_exists_only_outside_is_named_with_the_flag_that_shows_it(stage, place):
    with tempfile.TemporaryDirectory(dir=place) as name:
        hidden = pathlib.Path(name)
        write_program(hidden / "tool")
        write_program(stage.workspace / "script", f"#!{hidden}/tool\n")
        write_program(stage.workspace / "caller", "#!/bin/sh\ntool\n")
        for command in ["tool"], ["./script"], ["sh", "-c", "true && tool"], ["./caller"]:
            assert f"--ro {hidden}\n" in stage("run", "--", *command, env=on_path(hidden), code=127).err
        (hidden / "data").touch()
        assert f"--ro {hidden}/data" in stage("run", "cat", hidden / "data", code=1).err
        assert stage("run", "--ro", hidden, "./caller", env=on_path(hidden)).out == "pinned\n"
    assert "--ro" not in stage("run", "no-such-tool", code=127).err


def test_a_failure_on_something_hidden_gives_the_flag(stage):
    write_tree(stage.home, {".aws/config": "region", ".codex/auth.json": "login", ".npmrc": f"_auth={TOKEN}"})
    for name, flag in (
        (".aws/config", "--ro ~/.aws"),
        (".codex/auth.json", "--profile codex"),
        (".npmrc", "--ro ~/.npmrc"),
    ):
        script = f"grep . ~/{name}"
        assert flag in shell(stage, script, code=None).err
        shell(stage, script, *flag.replace("~", str(stage.home)).split())
        assert "hides" not in shell(stage, f"{script}; true").err
    assert "--profile claude" in shell(stage, "mkdir ~/.claude; touch ~/.claude/.credentials.json", code=1).err
    assert "hides" not in shell(stage, "cat ~/.netrc", code=1).err
