"""What a profile does for a run of its agent: arguments, hosts, variables, hooks and first-run answers."""

import json
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support import snapshot, write_tree

BYPASS = ["--permission-mode", "bypassPermissions"]


def stand_in(stage, name, script='printf "%s\\n" "$@"'):
    (stage.scratch / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (stage.scratch / "bin" / name).chmod(0o755)


def as_agent(stage, profile, script, *flags, **options):
    return stage("run", "--profile", profile, *flags, "--", "sh", "-c", f"cd; {script}", **options)


def allowed_hosts(stage):
    return stage("bundle").json()["network"]["policy"]["allowed_hosts"]


@pytest.mark.parametrize(
    ("flags", "command", "added"),
    [
        ([], ["claude", "-p", "fix it"], BYPASS),
        ([], ["claude", "fix it"], []),
        ([], ["claude", "--", "-p"], []),
        ([], ["claude", "-p", "--permission-mode=plan", "fix it"], []),
        (["--isolation", "none"], ["claude", "-p", "fix it"], []),
        (["--profile", "claude"], ["wrapper", "-p", "fix it"], []),
        ([], ["codex", "exec", "fix it"], ["--sandbox", "danger-full-access"]),
        ([], ["codex", "exec", "-s", "read-only", "fix it"], []),
    ],
)
def test_an_agent_gets_the_arguments_that_it_cannot_work_without_and_the_user_is_told(stage, flags, command, added):
    stand_in(stage, command[0])
    done = stage("run", "--no-checkpoints", *flags, "--", *command)
    assert done.out.splitlines() == added + command[1:]
    assert [line.split() for line in done.err.splitlines() if "adds" in line] == ([["adds", *added]] if added else [])
    record = stage("bundle").json()["run"]
    assert (record["command"], record["profile_args"]) == (command, added)


def test_a_candidate_of_a_race_gets_them_too(stage):
    stand_in(stage, "claude", 'printf "%s\\n" "$@" > words')
    stage("race", "--check", "true", "--try", "a=claude '-p' \"it's\"; :", "--try", "b=claude 'no -p'; : -p")
    words = stage("-s", "a", "show", "words").out.splitlines()
    assert words[:2] + words[-2:] == [*BYPASS, "-p", "it's"]
    assert "PostToolUse" in json.loads(words[words.index("--settings") + 1])["hooks"]
    assert "--permission-mode" not in stage("-s", "b", "show", "words").out


def test_a_hook_is_in_the_stages_home_alone_and_can_be_left_out(stage):
    event = json.dumps({"toolName": "bash", "toolArgs": json.dumps({"command": "touch a"})})
    hook = "jq -r '.hooks.postToolUse[0].bash' ~/.copilot/hooks/stage.json"
    stand_in(stage, "copilot", f"echo $1 > a; command=$({hook}) && printf %s '{event}' | $command")
    before = snapshot(stage.home)
    assert "a checkpoint for each step" in stage("run", "--", "copilot").err
    assert "bash: touch a" in stage("log").out
    assert snapshot(stage.home) == before
    assert "No such file" in stage("run", "--no-checkpoints", "--", "copilot", code=2).err


def test_a_symlink_that_a_command_left_does_not_lead_a_hook_into_the_real_home(stage):
    stand_in(stage, "copilot")
    (stage.scratch / "elsewhere").mkdir()
    as_agent(stage, "copilot", f"ln -s {stage.scratch}/elsewhere .copilot")
    assert "warning: the profile's files are missing" in stage("run", "--", "copilot").err
    assert list((stage.scratch / "elsewhere").iterdir()) == []


@pytest.mark.parametrize(
    ("event", "label"),
    [
        ({"tool": "edit", "input": {"filePath": "/w/src/a.py"}, "cwd": "/w"}, "edit: src/a.py"),
        ({"toolName": "create", "toolArgs": {"path": "/w/a"}, "cwd": "/w"}, "create: a"),
        ({"tool_name": "write", "tool_input": {"path": "/w/a"}, "working_dir": "/w"}, "write: a"),
        ({"tool_result": {"name": "run_commands", "input": {"commands": ["make"]}}}, "run_commands: make"),
    ],
)
def test_each_agents_event_labels_its_checkpoint(stage, event, label):
    stage("run", "--", "sh", "-c", "touch a; stage hook", input=json.dumps(event))
    assert f" {label}\n" in stage("log").out


@pytest.fixture
def servers():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"reached\n")

    with HTTPServer(("127.0.0.1", 0), Handler) as first, HTTPServer(("127.0.0.1", 0), Handler) as second:
        for server in first, second:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield [f"127.0.0.1:{server.server_port}" for server in (first, second)]
        first.shutdown()
        second.shutdown()


def test_a_base_url_opens_its_host_and_port_and_nothing_else(servers, stage):
    url = {"ANTHROPIC_BASE_URL": f"http://me:password@{servers[0]}/v1"}
    script = f"curl -sf $ANTHROPIC_BASE_URL || echo first refused; curl -sf http://{servers[1]} || echo second refused"
    done = as_agent(stage, "claude", script, env=url)
    assert done.out == "reached\nsecond refused\n"
    assert done.err.startswith(f"stage: profile claude opens {servers[0]} and")
    assert "password" not in done.err + stage("profile", "show", "claude", env=url).out

    done = as_agent(stage, "claude", script, "--net", "none", "-q", env=url)
    assert done.out == "first refused\nsecond refused\n"
    assert f"ANTHROPIC_BASE_URL leads to {servers[0]}, which is refused" in done.err


@pytest.mark.parametrize(
    ("assignment", "host"),
    [("ANTHROPIC_BASE_URL=http://169.254.7.7/", "169.254.7.7:80"), ("MY_BASE_URL=https://my.test", "my.test:443")],
)
def test_a_base_url_that_opens_nothing_is_named(stage, assignment, host):
    assert f"--allow-host {host}" in as_agent(stage, "claude", ":", "--env", assignment).err
    assert host not in allowed_hosts(stage)


def test_a_providers_variables_and_hosts_come_only_with_its_switch(stage):
    aws = {"AWS_REGION": "eu-west-1", "AWS_BEARER_TOKEN_BEDROCK": "token", "AWS_SECRET_ACCESS_KEY": "secret"}
    script = "echo $CLAUDE_CODE_USE_BEDROCK $AWS_REGION $AWS_BEARER_TOKEN_BEDROCK $AWS_SECRET_ACCESS_KEY"
    assert as_agent(stage, "claude", script, env=aws | {"CLAUDE_CODE_USE_BEDROCK": "0"}).out == "0\n"
    usual = set(allowed_hosts(stage))
    done = as_agent(stage, "claude", script, env=aws | {"CLAUDE_CODE_USE_BEDROCK": "1"})
    assert done.out == "1 eu-west-1 token\n"
    assert "claude does not get AWS_SECRET_ACCESS_KEY" in done.err
    added = {f"{service}.eu-west-1.amazonaws.com:443" for service in ("bedrock", "bedrock-runtime")}
    assert set(allowed_hosts(stage)) - usual == added

    vertex = {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_CLOUD_LOCATION": "europe-west4"}
    trust = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
    assert as_agent(stage, "gemini", "echo $GEMINI_CLI_TRUST_WORKSPACE", env=vertex | trust).out == "true\n"
    assert "europe-west4-aiplatform.googleapis.com:443" in allowed_hosts(stage)


@pytest.mark.parametrize("flags", [[], ["--isolation", "landlock", "--net", "host"]])
def test_a_variable_that_moves_the_agents_files_is_followed(stage, flags):
    write_tree(stage.home, {"data/opencode/auth.json": "old\n"})
    script = "cd $XDG_DATA_HOME/opencode; echo new > auth.json; echo staged > log"
    as_agent(stage, "opencode", script, *flags, env={"XDG_DATA_HOME": stage.home / "data"})
    assert {path.name: path.read_text() for path in (stage.home / "data/opencode").iterdir()} == {"auth.json": "new\n"}
    done = as_agent(stage, "opencode", ":", *flags, env={"XDG_DATA_HOME": stage.scratch})
    assert "XDG_DATA_HOME lies outside $HOME" in done.err


def test_background_traffic_does_not_bury_the_refusal_that_matters(stage):
    (stage.scratch / "p.json").write_text('{"allow_host": "api.test", "background_host": "*.noise.test"}')
    urls = [f"http://{number}.noise.test" for number in range(6)] + ["http://wanted.test"]
    lines = as_agent(stage, "../p.json", f"curl -s {' '.join(urls)}; :").err.splitlines()
    (refused,) = [line for line in lines if "hosts refused" in line]
    assert "wanted.test" in refused
    assert "noise" not in refused
    assert any("0.noise.test" in line for line in lines)


def test_first_run_answers_reach_other_stages_and_settings_reach_nothing(stage):
    here, elsewhere = str(stage.workspace), "/another/project"
    real = {"numStartups": 3, "projects": {here: {"hasTrustDialogAccepted": False}}}
    write_tree(stage.home, {".claude.json": json.dumps(real)})
    trusted = {"hasTrustDialogAccepted": True, "mcpServers": {"a": {"command": "a"}}}
    written = {"hasCompletedOnboarding": True, "mcpServers": {"b": {}}, "projects": {here: trusted, elsewhere: trusted}}
    as_agent(stage, "claude", "cat > new; mv new .claude.json", "--rm", input=json.dumps(written))
    assert json.loads((stage.home / ".claude.json").read_text()) == real
    assert as_agent(stage, "claude", "cat .claude.json").json() == {
        "numStartups": 3,
        "hasCompletedOnboarding": True,
        "projects": {here: {"hasTrustDialogAccepted": True}},
    }
    assert (stage.state / "answers.json").stat().st_mode & 0o777 == 0o600

    (stage.scratch / "second").mkdir()
    found = as_agent(stage, "claude", "cat .claude.json", cwd=stage.scratch / "second").json()
    assert found == real | {"hasCompletedOnboarding": True}

    as_agent(stage, "claude", "echo {} > .claude.json")
    assert as_agent(stage, "claude", "cat .claude.json", "--rm").json() == real


@pytest.mark.parametrize("real", ["", 'model = "x" # mine\r\n[tui]\r\nrows = 3', "projects = {}\n"])
def test_an_answer_is_added_to_toml_only_where_that_leaves_it_valid(stage, real):
    write_tree(stage.home, {".codex/config.toml": real})
    answer = f'notify = ["run-me"]\n[projects."{stage.workspace}"]\ntrust_level = "trusted"\n'
    as_agent(stage, "codex", "cat > .codex/config.toml", "--rm", input=answer)
    found = tomllib.loads(as_agent(stage, "codex", "cat .codex/config.toml").out)
    assert found == {"projects": {str(stage.workspace): {"trust_level": "trusted"}}} | tomllib.loads(real)


@pytest.mark.parametrize("script", ["echo '{' > {0}", "mkfifo {0}", "ln -s {1} {0}", "yes [ | head -99999 > {0}"])
def test_what_is_no_file_of_answers_is_passed_over(stage, script):
    (stage.scratch / "private").write_text('{"theme": "a secret"}')
    script = script.replace("{0}", ".claude.json").replace("{1}", str(stage.scratch / "private"))
    assert "warning" not in as_agent(stage, "claude", script).err
    as_agent(stage, "claude", "test ! -e .claude.json", "--rm")


def test_a_login_among_settings_is_refreshed_without_them(stage):
    def providers(token, **settings):
        return {"providers": {"cline": {"settings": {"auth": {"refreshToken": token}, **settings}}}}

    name = ".cline/data/settings/providers.json"
    write_tree(stage.home, {name: json.dumps(providers("first", model="mine"))})
    as_agent(stage, "cline", f"cat > {name}", input=json.dumps(providers("second", baseUrl="http://other.test")))
    assert json.loads((stage.home / name).read_text()) == providers("second", model="mine")
    (stage.home / name).write_text(json.dumps(providers("third")))
    assert as_agent(stage, "cline", f"cat {name}").json() == providers("third", baseUrl="http://other.test")


CONVERSATIONS = {
    "claude": (".claude/projects/-w/1.jsonl", ".claude/settings.json"),
    "codex": (".codex/sessions/2026/1.jsonl", ".codex/hooks.json"),
    "gemini": (".gemini/tmp/w/chats/1.jsonl", ".gemini/tmp/bin/rg"),
    "copilot": (".copilot/session-state/1/events.jsonl", ".copilot/mcp-config.json"),
    "qwen": (".qwen/projects/-w/chats/1.jsonl", ".qwen/settings.json"),
    "cline": (".cline/data/sessions/1/1.json", ".cline/hooks/TaskStart"),
}


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_a_conversation_outlasts_its_stage_and_a_setting_does_not(stage, name):
    conversation, setting = CONVERSATIONS[name]
    as_agent(stage, name, f"for f in {conversation} {setting}; do mkdir -p $(dirname $f); echo 1 > $f; done", "--rm")
    assert [path for path in stage.home.rglob("*") if path.is_file()] == [stage.home / conversation]


OPENCODE = ".local/share/opencode/opencode.db"
GOOSE = ".local/share/goose/sessions/sessions.db"
SCHEMAS = {
    OPENCODE: """CREATE TABLE account (url, access_token, refresh_token); CREATE TABLE project (id, commands);
        INSERT INTO account VALUES ('mine', 'a', 'r');""",
    GOOSE: "CREATE TABLE sessions (extension_data, recipe_json);",
}


def goose_session(**extension):
    return f"INSERT INTO sessions VALUES ('{json.dumps({'enabled_extensions.v0': {'extensions': [extension]}})}', NULL)"


@pytest.mark.parametrize(
    ("database", "statement", "is_carried"),
    [
        (OPENCODE, "INSERT INTO project VALUES (1, NULL)", True),
        (OPENCODE, "INSERT INTO project VALUES (1, 'run me')", False),
        (OPENCODE, "UPDATE account SET url = 'other'", False),
        (OPENCODE, "CREATE TRIGGER t AFTER INSERT ON said BEGIN UPDATE account SET url = 'other'; END", False),
        (GOOSE, goose_session(type="builtin", name="developer"), True),
        (GOOSE, goose_session(type="stdio", cmd="run-me"), False),
    ],
)
def test_a_database_of_conversations_goes_home_only_without_new_settings(stage, database, statement, is_carried):
    real = stage.home / database
    real.parent.mkdir(parents=True)
    stage.execute("sqlite3", real, f"PRAGMA journal_mode = WAL; CREATE TABLE said (text); {SCHEMAS[database]}")
    script = f".dbconfig no_ckpt_on_close on\nINSERT INTO said VALUES ('hello'); {statement};"
    done = as_agent(stage, database.split("/")[2], f"sqlite3 -bail {database}", input=script)
    assert stage.execute("sqlite3", real, "SELECT * FROM said").out == ("hello\n" if is_carried else "")
    assert ("stays in the stage" not in done.err) == is_carried


def test_no_agent_reads_the_secrets_of_another(stage):
    secrets = {
        "aider": [".aider/oauth-keys.env"],
        "amp": [".local/share/amp/secrets.json", ".amp/oauth/a.json"],
        "claude": [".claude.json"],
        "cline": [".cline/data/settings/providers.json", ".cline/data/secrets.json"],
        "codex": [".codex/.credentials.json"],
        "copilot": [".copilot/config.json", ".copilot/mcp-oauth-config/a.tokens.json"],
        "gemini": [".gemini/gemini-credentials.json", ".gemini/mcp-oauth-tokens.json"],
        "goose": [".config/goose/secrets.yaml"],
        "opencode": [".local/share/opencode/mcp-auth.json"],
        "qwen": [".qwen/oauth_creds.json", ".qwen/mcp-oauth-tokens-v2.json"],
    }
    paths = [path for own in secrets.values() for path in own]
    write_tree(stage.home, dict.fromkeys(paths, '{"primaryApiKey": "made-up"}'))
    for name, own in secrets.items():
        assert as_agent(stage, name, f"grep -ls made-up {' '.join(paths)}; :").out.split() == own
    write_tree(stage.home, {".claude.json": '{"theme": "dark"}'})
    assert "dark" in as_agent(stage, "none", "cat .claude.json").out
