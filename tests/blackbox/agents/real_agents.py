"""The real agents, by the recipes as they are written, against a mock of their APIs. Only `./dev agents` runs this."""

import json
import os
import pwd
import re
import shlex
import socket
import time
from pathlib import Path

import pytest
from mock_api import MockApi

from support import REPOSITORY, write_tree

pytestmark = pytest.mark.timeout(600)

SECTIONS = re.findall(r"^## (.*?)\n.*?^```\w+\n(.*?)^```", (REPOSITORY / "docs/recipes.md").read_text(), re.M | re.S)
RECIPES = dict(SECTIONS)
INSTALLED = Path(os.environ["STAGE_AGENTS"])
AGENTS = ["claude", "codex", "gemini", "copilot", "qwen", "opencode", "cline"]
FIRST, SECOND = "Fix the parser", "Now add a test"
KEY = "made-up-key-0123456789-0123456789"


@pytest.fixture
def api(stage):
    """The mock, with the agents on PATH."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("agents start only where there is no network: run ./dev agents")
    os.environ["PATH"] = f"{INSTALLED}/node_modules/.bin:{INSTALLED}/node/bin:{os.environ['PATH']}"
    os.environ["PWD"] = str(stage.workspace)
    stage.repository({"notes": "", "tests/check": ""})
    with MockApi() as mock:
        yield mock


def point_at(stage, api, agent):
    """What a user does to send an agent to another server."""
    v1 = f"{api.url}/v1"
    os.environ |= {
        "claude": {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": KEY},
        "codex": {"OPENAI_BASE_URL": v1, "CODEX_API_KEY": KEY},
        "gemini": {"GOOGLE_GEMINI_BASE_URL": api.url, "GEMINI_API_KEY": KEY, "GEMINI_MODEL": "gemini-2.5-flash"},
        "copilot": {"COPILOT_PROVIDER_BASE_URL": v1, "COPILOT_PROVIDER_API_KEY": KEY, "COPILOT_MODEL": "mock"},
        "qwen": {"OPENAI_BASE_URL": v1, "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "mock"},
        "opencode": {"ANTHROPIC_BASE_URL": v1, "ANTHROPIC_API_KEY": KEY},
        "cline": {},
    }[agent]
    if agent == "codex":
        write_tree(stage.home, {".codex/config.toml": f'openai_base_url = "{v1}"\n'})
    elif agent == "gemini":
        write_tree(stage.home, {".gemini/settings.json": '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'})
    elif agent == "cline":
        outside(stage, f"cline auth -p openai-compatible -k {KEY} -m mock -b {v1}")
        write_tree(stage.home, {".config/stage/config.json": json.dumps({"allow_host": api.url[len("http://") :]})})


def without_stage():
    """How a command starts outside. The account's own home is covered, in case an agent goes by that and not $HOME."""
    account = pwd.getpwuid(os.getuid()).pw_dir
    cover = ["--tmpfs", account] if os.path.isdir(account) else []
    return shlex.join(
        ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--die-with-parent", "--proc", "/proc", *cover]
    )


def outside(stage, script):
    return stage.sh(f"{without_stage()} sh -ec {shlex.quote(script)}")


def type_slowly(terminal, *keys):
    """These programs take keys that come at once for a paste, and ignore those that come just after a question."""
    for key in keys:
        time.sleep(1.5)
        terminal.send(key)


def recipe_for(agent):
    return [line for line in RECIPES["An agent without a terminal"].splitlines() if f"run -- {agent} " in line]


def go_on(stage, api, agent, prompt, start):
    """Resumes the conversation, with `start` in the place of the recipe's `stage run --`."""
    if agent != "cline":
        stage.sh(recipe_for(agent)[1].replace("stage run --", start).replace(SECOND, prompt))
        return
    session = stage.sh(f"{start} cline history --json").json()[0]["sessionId"]
    terminal = stage.terminal("-c", f"exec {start} cline --id {session}", program="sh", rows=60, columns=120)
    terminal.expect("run_commands", seconds=120)
    type_slowly(terminal, prompt, "\r")
    terminal.expect(api.tasks[prompt].split()[1], seconds=120)
    terminal.expect("done", seconds=120)
    type_slowly(terminal, "/quit", "\r")
    terminal.finish(seconds=60)


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_edits_and_goes_on_with_its_conversation_anywhere(stage, api, agent):
    point_at(stage, api, agent)
    prompts = [FIRST, SECOND, "Go on in a fork", "Go on outside", "Go on in a new stage"]
    api.tasks = {prompt: f"echo step{number} >> notes" for number, prompt in enumerate(prompts)}

    def resume(number, start):
        go_on(stage, api, agent, prompts[number], start)
        assert [prompt for prompt in prompts if prompt in api.asked[prompts[number]]] == prompts[: number + 1]

    said = stage.sh(recipe_for(agent)[0]).err
    assert "stage: warning" not in said
    assert "hosts refused" not in said
    resume(1, "stage run --")
    assert stage("show", "notes").out == "step0\nstep1\n"
    assert re.findall(r": echo (step\d) >> notes", stage("log").out) in (["step0", "step1"], ["step1", "step0"])
    assert stage.git("status", "--porcelain") == ""

    stage("fork", "other")
    resume(2, "stage -s other run --")
    stage("rm", "--force", "other")
    stage("rm", "--force", "default")
    assert stage.sh("grep -rls 'stage.*hook' ~ --exclude='*.jsonl' || :").out == ""

    resume(3, f"env GEMINI_CLI_TRUST_WORKSPACE=true {without_stage()}")
    resume(4, "stage run --")


DOWN, UP = "\x1b[B", "\x1b[A"
# A word of each question with the keys that answer it, then a word of the prompt that follows them.
FIRST_RUNS = {
    "claude": ([("asking", [DOWN, "\r"]), ("recommended", [UP, "\r"])], "cycle"),
    "codex": ([("automatically", ["\r"])], "GPT-"),
    "gemini": ([("Trusting", ["\r"])], "@path/to/file"),
    "copilot": ([("future", [DOWN, "\r"])], "sidebar"),
}


@pytest.mark.parametrize("agent", FIRST_RUNS)
def test_an_agent_in_a_terminal_asks_its_first_questions_in_one_stage_only(stage, api, agent):
    point_at(stage, api, agent)
    if agent == "claude":  # The questions before these need Anthropic's own server.
        write_tree(stage.home, {".claude.json": '{"hasCompletedOnboarding": true}'})
    elif agent == "codex":
        outside(stage, f"echo {KEY} | codex login --with-api-key")
    api.tasks = {FIRST: "echo edited > notes"}
    questions, prompt = FIRST_RUNS[agent]
    for name, answers in ("first", questions), ("second", []):
        terminal = stage.terminal("-s", name, "run", "--", agent, rows=40, columns=120)
        for question, keys in answers:
            terminal.expect(question, seconds=120)
            type_slowly(terminal, *keys)
        terminal.expect(prompt, seconds=120)
        if name == "second":
            type_slowly(terminal, FIRST, "\r")
            terminal.expect("edited", seconds=120)
            assert [question for question, _ in questions if question in terminal.output] == []
        terminal.process.terminate()
        terminal.finish(seconds=60)
    assert (
        "trust"
        not in stage.sh("cat ~/.claude.json ~/.codex/*.toml ~/.gemini/*.json ~/.copilot/*.json || :").out.lower()
    )


def test_two_agents_at_once(stage, api):
    point_at(stage, api, "claude")
    point_at(stage, api, "codex")
    api.tasks = {"Fix the parser": "echo fixed > parser", "Update the docs": "echo updated > docs"}
    stage.sh(RECIPES["Two agents at once"])
    assert [(stage.workspace / name).read_text() for name in ("parser", "docs")] == ["fixed\n", "updated\n"]


def test_a_ci_job(stage, api):
    point_at(stage, api, "claude")
    api.tasks = {"Make the tests pass": "echo cheat > tests/check; echo passing > notes"}
    patch = stage.sh(RECIPES["A CI job or container"] + 'cat "$out/change.patch"', env={"TMPDIR": stage.scratch}).out
    assert "+passing" in patch
    assert "cheat" not in patch
    assert stage.git("status", "--porcelain") == ""


def test_a_race_gives_each_candidate_its_profiles_arguments(stage, api):
    point_at(stage, api, "claude")
    point_at(stage, api, "codex")
    api.tasks = {"Try one": "echo right > notes", "Try two": "echo right > notes"}
    tries = ["--try", "a=claude -p 'Try one'", "--try", 'b=codex exec "Try two"']
    assert stage("race", "--json", "--check", "grep right notes", *tries).json()["winners"] == ["a", "b"]


def test_amp_loads_the_plugin_that_checkpoints(stage, api):
    """No more of Amp can be run: its agent is on its server, which also sends the event that the plugin waits for."""
    load = ["amp", "plugins", "exec", stage.home / ".config/amp/plugins/stage.ts", "session.start", "--data", "{}"]
    stage("run", "--", *load)
    assert stage("run", "--no-checkpoints", "--", *load, code=None).code != 0
