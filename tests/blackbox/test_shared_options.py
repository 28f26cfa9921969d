"""The options that several verbs share have their effect with each of them, not only where they are tested in depth."""

import json
import signal

import pytest

each_verb = pytest.mark.parametrize("verb", ["mount", "run", "race"])


def work(stage, verb, script, *flags):
    """Runs a script in the view of the stage `work`, and returns what it printed."""
    script = f"exec 2>&1; {script}; true"
    if verb == "mount":
        with stage.mounted(*flags, name="work") as view:
            return stage.execute("sh", "-c", script, cwd=view).out
    if verb == "run":
        return stage("run", "-s", "work", *flags, "--", "sh", "-c", script).out
    result = stage("race", f"--try=work={script}", "--check", "true", "--json", *flags).json()
    return result["candidates"][0]["output"]


def report(stage):
    return stage("report", "-s", "work", "--format", "json").json()


@each_verb
def test_each_class_of_rule_holds(stage, verb):
    stage.write({name: f"<{name}>" for name in ("filed", "denied/a", "denied/excepted", "asked", "fixed", "warned")})
    (stage.scratch / "policy.json").write_text(json.dumps({"deny": ["filed"]}))
    flags = ["--policy", stage.scratch / "policy.json", "--deny", "denied", "--allow", "/denied/excepted"]
    flags += ["--ask", "asked", "--readonly", "fixed", "--warn", "warned", "--guard", "guarded"]
    script = "cat filed denied/a denied/excepted asked fixed warned 2>/dev/null; rm fixed; touch guarded plain"
    printed = work(stage, verb, script, *flags)
    assert printed.startswith("<denied/excepted><fixed><warned>rm: ")
    assert "Read-only file system" in printed
    assert report(stage)["rules"]["fs.warn.10"]["bytes_read"] == len("<warned>")
    stage("-s", "work", "apply", code=4)
    assert stage.changes("work") == {"guarded": "added"}


@each_verb
def test_no_default_policy_drops_the_defaults(stage, verb):
    stage.write({"id_rsa": "made up"})
    assert work(stage, verb, "cat id_rsa; touch .envrc", "--no-default-policy") == "made up"
    assert set(report(stage)["rules"]) == {"fs.stage"}
    stage("-s", "work", "apply")
    assert (stage.workspace / ".envrc").exists()


@each_verb
@pytest.mark.parametrize(("mode", "changes"), [("stage", {"a": "added"}), ("read-only", {})])
def test_the_mode_decides_whether_changes_are_taken(stage, verb, mode, changes):
    work(stage, verb, "touch a", "--mode", mode)
    assert stage.changes("work") == changes


@each_verb
@pytest.mark.parametrize("mode", ["fast", "exact"])
def test_only_exact_observation_counts_each_lookup(stage, verb, mode):
    stage.write({"a": ""})
    work(stage, verb, "stat" + " a" * 50, "--observe", mode)
    found = report(stage)
    assert found["observe"] == mode
    assert (found["paths"]["a"]["lookup"]["hits"] >= 50) == (mode == "exact")


@each_verb
def test_max_size_stops_a_writer(stage, verb):
    assert "No space left" in work(stage, verb, "head -c 20M /dev/urandom > big", "--max-size", "2M")
    assert len(stage("-s", "work", "show", "big").stdout) <= 2 << 20


@pytest.mark.root
@pytest.mark.parametrize(("flags", "code"), [([], 2), (["--allow-other"], 0)])
def test_allow_other_opens_the_view_of_a_run(stage, flags, code):
    stage.workspace.chmod(0o755)
    script = "setpriv --reuid 65534 --regid 65534 --clear-groups ls"
    stage("run", "--isolation", "none", *flags, "--", *script.split(), code=code)


def test_run_takes_its_stage_from_new_or_the_environment(stage):
    made = stage("run", "--new", "touch", "a").err.split("'")[1]
    stage("run", "touch", "b", env={"STAGE_NAME": "named"})
    stage("run", "-s", "flagged", "touch", "c", env={"STAGE_NAME": "named"})
    found = {name: list(stage.changes(name)) for name in (made, "named", "flagged", "default")}
    assert found == {made: ["a"], "named": ["b"], "flagged": ["c"], "default": []}


def test_one_job_runs_the_candidates_in_turn(stage):
    log = stage.scratch / "log"
    log.touch()
    tries = [f"--try={name}=echo {name} >> {log}; sleep 0.2; echo {name} >> {log}" for name in "ab"]
    stage("race", *tries, "--check", f"echo check >> {log}", "--rw", log, "--jobs", "1")
    assert log.read_text().split() == ["a", "a", "check", "b", "b", "check"]


def test_the_limit_on_cpu_time_ends_a_busy_command(stage):
    stage("run", "--limit", "cpu=1", "sh", "-c", "ulimit -c 0; while :; do :; done", code=128 + signal.SIGXCPU)


def test_on_conflict_stop_changes_nothing(stage):
    stage.write({"a": "old\n"})
    stage.change("echo staged > a; touch b")
    stage.write({"a": "mine\n"})
    stage("apply", "--on-conflict", "stop", code=3)
    assert {path.name: path.read_text() for path in stage.workspace.iterdir()} == {"a": "mine\n"}


@pytest.mark.parametrize("verb", ["status", "diff", "report"])
def test_color_overrides_what_the_output_is(stage, verb):
    stage.change("echo new > a; cat id_rsa || true")
    assert "\x1b[" in stage(verb, "--color", "always").out
    assert "\x1b[" not in stage(verb).out
    terminal = stage.terminal(verb, "--color", "never", env={"PAGER": ""})
    assert terminal.finish() == 0
    assert "\x1b[" not in terminal.output
