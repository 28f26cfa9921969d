"""config.json, profiles that extend others, and `profile show`."""

import json
import os

import pytest

from support import write_tree

CONFIG = ".config/stage/config.json"


def configure(stage, config=None, **profiles):
    files = {f".config/stage/profiles/{name}.json": profile for name, profile in profiles.items()}
    files |= {} if config is None else {CONFIG: config}
    write_tree(stage.home, {path: json.dumps(content, indent=1) for path, content in files.items()})


def shown(stage, key, *name, **options):
    return [row for row in stage("profile", "show", "--json", *name, **options).json()["options"] if row["key"] == key]


def values(stage, key, *name, **options):
    return [row["value"] for row in shown(stage, key, *name, **options)]


def test_defaults_give_way_to_the_workspace_then_the_profile_then_the_flags(stage):
    others = {f"{stage.workspace}2": {"env": "A=no"}, str(stage.scratch): {"env": "A=no"}}
    sections = {f"{stage.workspace}/": {"env": dict.fromkeys("BCD", "workspace")}} | others
    configure(
        stage,
        {"workspaces": sections, "env": dict.fromkeys("ABCD", "all"), "allow_host": "all.test"},
        sh={"env": dict.fromkeys("CD", "profile"), "allow_host": "profile.test"},
    )
    assert stage("run", "--env", "D=flag", "--", "sh", "-c", "echo $A $B $C $D").out == "all workspace profile flag\n"
    assert stage("bundle").json()["network"]["policy"]["allowed_hosts"] == ["all.test", "profile.test"]
    done = stage("run", "--", "printenv", "C")
    assert (done.out, done.err.splitlines()[0]) == ("workspace\n", "stage: config.json opens all.test")
    assert stage("bundle").json()["run"]["profile"] is None


def test_a_workspace_is_found_by_a_symlink_or_a_pattern(stage):
    (stage.home / "link").symlink_to(stage.workspace)
    sections = {"~/link": {"env": "A=1"}, f"{stage.scratch}/work*": {"env": "B=1"}, "/*": {"env": "C=1"}}
    configure(stage, {"workspaces": sections})
    assert values(stage, "env") == ["A=1", "B=1"]


def test_a_workspaces_own_file_cannot_widen(stage):
    stage.write({".stage.json": '{"net": "host"}'})
    assert "unknown key" in stage("run", "--", "true", code=125).err


def test_a_profile_extends_others_and_show_says_where_each_option_came_from(stage):
    configure(
        stage,
        {"timeout": "1h"},
        claude={"extends": "claude", "allow_host": "mine.test", "timeout": "2h"},
        work={"extends": ["claude.json"], "args": ["--model", "a b"], "env": {"MY_TOKEN": "made-up"}},
    )
    profiles = stage.home / ".config/stage/profiles"
    hosts = {row["value"]: (row["source"], row["line"]) for row in shown(stage, "allow_host", "work")}
    assert hosts["api.anthropic.com:443"] == ("built-in claude", None)
    assert hosts["mine.test"] == (str(profiles / "claude.json"), 3)
    assert values(stage, "timeout", "work") == ["2h"]
    assert shown(stage, "args", "work")[0]["when"].startswith("with -p or --print, without")
    table = stage("profile", "show", "work").out
    assert f"{profiles}/claude.json:3" in table
    assert "MY_TOKEN" in table
    assert "made-up" not in table
    assert stage("run", "--profile", "work", "--", "echo", "last").out == "--model a b last\n"
    assert stage("complete", "--", "profile", "show", "w").out == "work\n"
    assert "no profile named" in stage("profile", "show", "absent", code=2).err


def test_null_and_net_none_drop_what_came_before(stage):
    configure(stage, claude={"extends": "claude", "args": None, "net": "none", "allow_host": "only.test"})
    assert values(stage, "args", "claude") == []
    stage("run", "--profile", "claude", "--", "true", env={"ANTHROPIC_BASE_URL": "https://other.test"})
    assert stage("bundle").json()["network"]["policy"] == {"mode": "allowlist", "allowed_hosts": ["only.test"]}


def test_a_variable_that_a_profile_sets_moves_the_paths_that_it_inherits(stage):
    configure(stage, work={"extends": "claude", "env": {"CLAUDE_CONFIG_DIR": f"{stage.home}/work"}})
    assert f"{stage.home}/work/projects/" in values(stage, "keep", "work")
    assert f"{stage.home}/work/.credentials.json" in values(stage, "login", "work")


def test_base_is_the_default_for_new_stages_only(stage):
    stage.repository({"a": "committed\n"})
    stage("run", "--", "true")
    configure(stage, {"base": "HEAD"})
    stage.write({"a": "edited\n"})
    assert stage("run", "--", "cat", "a").out == "edited\n"
    assert stage("-s", "new", "run", "--", "cat", "a").out == "committed\n"
    assert stage("run", "--rm", "--", "cat", "a").out == "committed\n"
    assert stage("-s", "live", "run", "--base", "live", "--", "cat", "a").out == "edited\n"
    configure(stage, {"base": "absent"})
    assert "config.json:2: " in stage("-s", "other", "run", "--", "true", code=125).err


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"hots": []}, "unknown key"),
        ({"workspaces": {"/elsewhere": {"hots": []}}}, "unknown key"),
        ({"workspaces": {"project": {}}}, "relative"),
        ({"workspaces": []}, "an object"),
        ({"args": "--model large"}, "write a list"),
        ({"extends": "loop"}, "extends this one"),
        ({"when": {"env": "A"}}, "needs one of"),
        ({"when": {"confined": True, "isolation": "none"}}, "cannot be inside"),
        ({"checkpoints": "maybe"}, "true or false"),
    ],
)
def test_a_bad_configuration_is_refused_with_its_file_and_line(stage, config, cause):
    configure(stage, config, loop={"extends": "loop"})
    complaint = stage("run", "--", "true", code=125).err
    assert ".json:" in complaint
    assert cause in complaint


def test_a_fifo_in_its_place_blocks_nothing(stage):
    write_tree(stage.home, {".config/stage/": ""})
    os.mkfifo(stage.home / CONFIG)
    assert "not a regular file" in stage("run", "--", "true", code=125).err


TAMPER = f"""cd $1; echo changed > {CONFIG}; mkdir .config/stage/profiles; mv .config/stage .config/old; mv .config old
mkdir -p .config/stage; echo changed > {CONFIG}; echo written > .config/other"""


@pytest.mark.parametrize("writable", [None, ".config", "."])
@pytest.mark.parametrize("level", ["namespace", "landlock"])
def test_a_command_cannot_change_the_configuration_for_real(stage, level, writable):
    write_tree(stage.home, {CONFIG: "{}", ".config/other": ""})
    flags = ["--rw", stage.home / writable] if writable else []
    stage("run", "--isolation", level, *flags, "--", "sh", "-c", TAMPER, "sh", stage.home, code=None)
    assert {path.name: path.read_text() for path in (stage.home / CONFIG).parent.iterdir()} == {"config.json": "{}"}
    assert (stage.home / ".config/other").read_text() == ("written\n" if writable else "")


@pytest.mark.parametrize(
    "opening", [{"rw": "~/.config/stage"}, {"keep": "~/.config/"}, {"keep": "~/.c*/s*/"}, {"login": f"~/{CONFIG}"}]
)
def test_an_opening_that_names_the_configuration_is_refused(stage, opening):
    configure(stage, opening)
    assert "your settings of stage" in stage("run", "--", "true", code=125).err


def test_a_configuration_that_lies_in_the_workspace_is_guarded(stage):
    stage.write({"dotfiles/config.json": "{}"})
    write_tree(stage.home, {".config/stage/": ""})
    (stage.home / CONFIG).symlink_to(stage.workspace / "dotfiles/config.json")
    stage("run", "--", "sh", "-c", f"""echo '{{"net": "host"}}' > ~/{CONFIG}""")
    stage("apply", code=4)
    assert (stage.home / CONFIG).read_text() == "{}"
