"""The real agents, by the recipes as they are written, against a mock of their APIs. Only `./dev agents` runs this."""

import json
import os
import pwd
import re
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


def outside(stage, script):
    """Without `stage`. The account's own home is covered, in case an agent goes by that and not by $HOME."""
    account = pwd.getpwuid(os.getuid()).pw_dir
    cover = ["--tmpfs", account] if os.path.isdir(account) else []
    script = re.sub(r"stage run (-q )?-- ", "", script)
    return stage.execute(
        "bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", *cover, "sh", "-ec", script
    )


def lines_for(agent):
    return [line for line in RECIPES["An agent without a terminal"].splitlines() if f"run -- {agent} " in line]


def labels(stage):
    return stage("log").out


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_edits_and_goes_on_with_its_conversation_anywhere(stage, api, agent):
    point_at(stage, api, agent)
    start, resume = lines_for(agent)
    prompts = [FIRST, SECOND, "Go on in a fork", "Go on outside", "Go on in a new stage"]
    api.tasks = {prompt: f"echo step{number} >> notes" for number, prompt in enumerate(prompts)}

    def assert_resumed(number):
        assert [prompt for prompt in prompts if prompt in api.asked[prompts[number]]] == prompts[: number + 1]

    done = stage.sh(start)
    print(done.err)
    assert "stage: warning" not in done.err
    assert stage("show", "notes").out == "step0\n"
    assert ": echo step0 >> notes" in labels(stage)
    stage.sh(resume)
    assert_resumed(1)
    assert stage("show", "notes").out == "step0\nstep1\n"
    assert ": echo step1 >> notes" in labels(stage)
    assert stage.git("status", "--porcelain") == ""

    stage("fork", "other")
    stage.sh(resume.replace("stage run", "stage -s other run").replace(SECOND, prompts[2]))
    assert_resumed(2)
    stage("rm", "--force", "other")
    stage("rm", "--force", "default")

    outside(stage, ("export GEMINI_CLI_TRUST_WORKSPACE=true; " + resume).replace(SECOND, prompts[3]))
    assert_resumed(3)
    assert "stage hook" not in stage.sh("grep -rIhs 'stage.*hook' ~ --include='*.json' --include='*.toml' || :").out
    stage.sh(resume.replace(SECOND, prompts[4]))
    assert_resumed(4)


DOWN, UP = "\x1b[B", "\x1b[A"
# A word of each question with the keys that answer it, then a word of the prompt that follows them.
FIRST_RUNS = {
    "claude": ([("asking", [DOWN, "\r"]), ("recommended", [UP, "\r"])], "cycle"),
    "codex": ([("automatically", ["\r"])], "GPT-"),
    "gemini": ([("Trusting", ["\r"])], "@path/to/file"),
    "copilot": ([("future", [DOWN, "\r"])], "sidebar"),
}


def type_slowly(terminal, *keys):
    """These programs take keys that come at once for a paste, and ignore those that come just after a question."""
    for key in keys:
        time.sleep(1.5)
        terminal.send(key)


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
