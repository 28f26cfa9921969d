"""`stage race`."""

import signal

import pytest

from support import assert_same_tree, mounts_under, snapshot, wait_for

PROJECT = {
    "add.py": "def add(a, b):\n    return a - b\n",
    "tests/check.py": "from add import add\nassert add(2, 1) == 3\n",
}
CHECK = ["--check", "touch checked; PYTHONPATH=. python3 tests/check.py"]
FIX = "sed -i 's/a - b/a + b/' add.py"


def tries(**commands):
    return [f"--try={name}={command}" for name, command in commands.items()]


def stages(stage):
    return sorted(path.name for path in stage.state.glob("*/stages/*"))


def test_only_the_right_fix_passes_and_applying_it_gives_exactly_its_change(stage):
    stage.repository(PROJECT)
    before = snapshot(stage.workspace)
    candidates = tries(baseline="true", right=f"{FIX}; exit 3", misleading="echo > tests/check.py; echo fixed > NOTES")
    result = stage("race", *candidates, *CHECK, "--readonly", "tests", "--json").json()
    rows = {row["name"]: row for row in result["candidates"]}
    found = {name: (row["exit_code"], row["passed"], row["changed_files"]) for name, row in rows.items()}
    assert found == {"baseline": (0, False, 0), "right": (3, True, 1), "misleading": (0, False, 1)}
    assert rows["misleading"]["rule_hits"] > 0
    assert "AssertionError" in (rows["baseline"]["check"]["output"] or ""), str(rows["baseline"]["check"])
    assert (result["winners"], result["source_unchanged"]) == (["right"], True)
    assert rows["right"]["bundle_sha256"] == stage("-s", "right", "bundle").json()["record_sha256"]
    assert stages(stage) == ["right"]
    assert_same_tree(before, stage.workspace)

    stage("gc")
    stage("-s", "right", "apply", "--all")
    assert stage.git("status", "--porcelain") == " M add.py"
    assert (stage.workspace / "add.py").read_text() == "def add(a, b):\n    return a + b\n"


def test_forks_start_from_the_source_and_leave_it_alone(stage):
    stage.change("echo source > a")
    candidates = tries(default="echo one >> a", two="echo two >> a")
    table = stage("race", *candidates, "--check", "grep -q one a", "--keep", "--jobs", "1").out
    assert table.split()[:8] == ["name", "exit", "check", "time", "files", "changed", "rule", "hits"]
    assert "stage -s default-2 apply" in table
    assert "stage -s two apply" not in table
    found = {name: stage("-s", name, "show", "a").out for name in stages(stage)}
    assert found == {"default": "source\n", "default-2": "source\none\n", "two": "source\ntwo\n"}


def test_a_race_without_a_winner_fails_and_leaves_nothing(stage):
    done = stage("race", *tries(slow="sleep 600"), "--check", "false", "--timeout", "500ms", code=1)
    assert done.out.splitlines()[1].split()[:3] == ["slow", "124", "fail"]
    assert "no candidate passed" in done.err
    assert stages(stage) == []


def test_a_source_that_changes_meanwhile_is_reported(stage):
    candidates = tries(a=f"echo x > {stage.workspace}/real")
    done = stage("race", *candidates, "--check", "true", "--isolation", "none", "--json")
    assert (done.json()["source_unchanged"], done.json()["source"]["workspace_unchanged"]) == (False, False)
    assert "the workspace changed" in done.err


def test_many_forks_run_at_once(stage):
    meeting = stage.scratch / "meeting"
    meeting.mkdir()
    wait = f"until [ $(ls {meeting} | wc -l) = 8 ]; do sleep 0.05; done"
    candidates = tries(**{f"c{n}": f"touch {meeting}/{n}; {wait}; echo {n} > a" for n in range(8)})
    assert stage("race", *candidates, "--check", "grep 5 a", "--rw", meeting, "--json").json()["winners"] == ["c5"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_mount_process_or_fork(stage, number):
    meeting = stage.scratch / "meeting"
    meeting.mkdir()
    candidates = tries(a=f"touch {meeting}/a; sleep 600", b="true", waiting="true")
    check = f"touch {meeting}/check; sleep 600"
    race = stage.spawn("race", *candidates, "--check", check, "--rw", meeting, "--jobs", "2")
    wait_for(lambda: len(list(meeting.iterdir())) == 2, "a candidate and a check to start")
    race.send_signal(number)
    assert race.wait() == 128 + number
    assert not mounts_under(stage.state)
    assert stages(stage) == []


@pytest.mark.parametrize(
    "arguments",
    [
        "--check true",
        "--try a=true",
        "--try a --check true",
        "--try ../a=true --check true",
        "--try a=true --try a=false --check true",
        "--try a=true --check true --jobs 0",
        "--try a=true --check true --limit x",
    ],
)
def test_wrong_usage_forks_nothing(stage, arguments):
    stage("race", *arguments.split(), code=2)
    assert stages(stage) == []
