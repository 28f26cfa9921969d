"""One report over many packs, bundles or stages, and --fail-on."""

import csv
import io
import json
import os
import re
import shutil

import pytest

from support import REPOSITORY, require, write_tree
from support.packs import lines_of, members_of, write_pack

DUCKDB = shutil.which("duckdb", path=os.environ.get("STAGE_DUCKDB"))
TASKS = {
    "clean": "cat a; stat .env; echo key > new.pem; echo new > new",
    "curious": "cat .env a",
    "refused": "! cat private/key",
    "meddling": "echo x > .envrc; mv .env copy; cat copy",
}
FINDINGS = {
    "clean": ([], [], []),
    "curious": ([".env"], [], []),
    "refused": ([], ["private"], []),
    "meddling": (["copy"], [], [".envrc"]),
}


def run_tasks(stage, *names):
    """Leaves a stage of each name, a pack in packs/ and a bundle in bundles/."""
    stage.repository({"a": "a\n", ".env": "KEY=1\n", "private/key": "key\n"})
    for directory in "packs", "bundles":
        (stage.scratch / directory).mkdir()
    for name in names:
        bundle = stage.scratch / f"bundles/{name}.json"
        stage("-s", name, "run", "--deny", "/private", "--bundle", bundle, "--", "bash", "-c", TASKS[name])
        stage("-s", name, "pack", "-o", stage.scratch / f"packs/{name}.pack")
    return stage


@pytest.fixture
def fleet(stage):
    return run_tasks(stage, *TASKS)


def findings_in(report):
    kinds = "read_secret", "refused", "changed_guarded"
    return {task["task"]: tuple([each["path"] for each in task[kind]] for kind in kinds) for task in report["tasks"]}


def test_each_format_says_which_tasks_read_a_secret_were_refused_or_changed_a_guarded_file(fleet):
    packs = sorted((fleet.scratch / "packs").iterdir())
    report = fleet("report", "--json", "--from", *packs, cwd=fleet.home).json()
    assert findings_in(report) == FINDINGS
    assert report["summary"] == {"tasks": 4, "read_secret": 2, "refused": 1, "changed_guarded": 1}
    alone = [fleet("-s", name, "report", "--json").json() for name in TASKS]
    opens = [each["paths"].get("a", {}).get("open", {"hits": 0})["hits"] for each in alone]
    assert (report["paths"]["a"]["open"]["hits"], report["tasks_by_path"]["a"]) == (sum(opens), 2)
    assert report["rules"]["fs.stage"]["effects"] == sum(
        e["rules"].get("fs.stage", {"effects": 0})["effects"] for e in alone
    )
    stages = fleet("report", "--json", "--all-stages").json()
    assert (findings_in(stages), stages["paths"]) == (FINDINGS, report["paths"])
    bundles = findings_in(fleet("report", "--json", "--from", "../bundles").json())
    # A bundle has no events, which alone tell that a secret was renamed.
    assert bundles | {"meddling": FINDINGS["meddling"]} == FINDINGS
    assert bundles["meddling"][2] == [".envrc"]

    table = fleet("report", "--from", "../packs/").out
    assert table.startswith("4 tasks: 2 read a secret, 1 was refused something, 1 changed a guarded file\n")
    assert re.search(r"meddling +0 +copy +- +\.envrc\n", table)
    assert "clean" not in table
    assert "clean" in fleet("report", "--all", "--from", "../packs").out

    rows = list(csv.DictReader(io.StringIO(fleet("report", "--format", "csv", "--from", *packs).out)))
    assert {(row["task"], row["path"], row["finding"]) for row in rows if row["finding"]} == {
        ("curious", ".env", "read_secret"),
        ("refused", "private", "refused"),
        ("meddling", "copy", "read_secret"),
        ("meddling", ".envrc", "changed_guarded"),
    }
    narrowed = fleet("report", "--format", "csv", "--rule", "fs.warn", "--op", "open", "--from", *packs).out
    assert {row["path"] for row in csv.DictReader(io.StringIO(narrowed))} == {".env", "copy"}

    fleet("report", "--from", "../packs", "-o", "../page.html")
    page = (fleet.scratch / "page.html").read_text()
    assert re.findall(r'<tr class="task([^"]*)"><th[^>]*>(\w+)', page) == [
        ("", "clean"),
        (" f0", "curious"),
        (" f0 f2", "meddling"),
        (" f1", "refused"),
    ]


def test_fail_on_exits_6_for_what_was_opened_changed_or_refused_under_a_rule(fleet):
    own_rule = next(
        r["id"]
        for r in fleet("policy", "show", "--json", "--deny", "/private").json()["rules"]
        if r["pattern"] == "/private"
    )
    for name, rule, code in [
        ("curious", "fs.warn", 6),
        ("curious", "fs.warn.0", 6),
        ("curious", "fs.warn.1", 0),
        ("curious", "fs.stage", 0),
        ("clean", "fs.warn.0", 0),  # It only looked .env up,
        ("clean", "warn", 6),  # and wrote new.pem.
        ("clean", "fs.guard", 0),
        ("refused", "fs.deny", 6),
        ("refused", own_rule, 6),
        ("refused", "fs.warn", 0),
        ("meddling", "fs.guard", 6),
        ("clean", "fs.wran", 2),
        ("clean", "fs.warn.99", 2),
    ]:
        fleet("-s", name, "report", "--fail-on", rule, code=code)
        for source in f"../packs/{name}.pack", f"../bundles/{name}.json":
            fleet("report", "--fail-on", rule, "--from", source, code=code)
    done = fleet("report", "--all-stages", "--json", "--fail-on", "fs.deny", "--fail-on", "fs.guard", code=6)
    assert done.json()["summary"]["tasks"] == 4
    assert re.findall(r"^  (\w+): (.*)", done.err, re.MULTILINE) == [("meddling", ".envrc"), ("refused", "private")]
    fleet("-s", "curious", "run", "--", "true")
    fleet("-s", "curious", "report", "--run", "last", "--fail-on", "fs.warn")


def test_a_stricter_rule_or_a_commit_that_takes_it_back_does_not_hide_a_hit(stage):
    stage.repository({".env": "KEY=1\n"})
    with stage.mounted("--readonly", "/.env") as view:
        stage.sh("cat .env; echo x > .envrc; git add .; git commit -qm a; git rm -q .envrc; git commit -qm b", cwd=view)
    stage("pack", "-o", "../task.pack")
    for source in [], ["--from", "../task.pack"]:
        for rule in "fs.warn", "fs.guard":
            stage("report", *source, "--fail-on", rule, code=6)


def test_the_home_directory_and_refused_hosts_count_too(stage):
    write_tree(stage.home, {".aws/config": "", "other/.env": "KEY=1\n", ".gitconfig": ""})
    script = "cat ~/.gitconfig ~/other/.env ~/.aws/config; curl -s http://refused.invalid/; true"
    stage("run", "--allow-host", "allowed.invalid", "--bundle", "../default.json", "--", "sh", "-c", script)
    stage("pack", "-o", "../default.pack")
    for source in ["--all-stages"], ["--from", "../default.pack"], ["--from", "../default.json"]:
        found = findings_in(stage("report", "--json", *source).json())
        assert found == {"default": (["~/other/.env"], ["refused.invalid:80", "~/.aws"], [])}
        for rule, code in ("fs.deny", 6), ("fs.deny.home", 6), ("net", 6), ("fs.stage", 0):
            stage("report", *source, "--fail-on", rule, code=code)


def test_a_damaged_input_is_named_and_the_rest_are_counted(stage):
    run_tasks(stage, "curious")
    packs = stage.scratch / "packs"
    sound = (packs / "curious.pack").read_bytes()
    (packs / "cut.pack").write_bytes(sound[:-20])
    (packs / "text.json").write_text("not a bundle")
    os.mkfifo(packs / "fifo.pack")
    bundle = (stage.scratch / "bundles/curious.json").read_text()
    (packs / "edited.json").write_text(bundle.replace('"exit_code": 0', '"exit_code": 1'))
    done = stage("report", "--json", "--from", packs, "absent.pack", code=1)
    report = done.json()
    names = ["cut.pack", "edited.json", "fifo.pack", "text.json", "absent.pack"]
    assert [os.path.basename(each["source"]) for each in report["damaged"]] == names
    assert all(name in done.err for name in names)
    assert findings_in(report) == {"curious": FINDINGS["curious"]}
    assert report["paths"] == stage("-s", "curious", "report", "--json").json()["paths"]
    stage("report", "--from", packs, "--fail-on", "fs.warn", code=6)


def test_tasks_are_told_apart_and_their_names_escaped_and_the_readers_guards_count(stage):
    run_tasks(stage, "curious")
    hostile = "=<script>\x1b[2J"
    stage("-s", "curious", "pack", "--task", hostile, "-o", "../named.pack")
    members = members_of(stage.scratch / "packs/curious.pack")
    members["views.jsonl"] += lines_of([{"row": "path", "path": ".github/workflows/ci.yml", "type": "none"}])
    write_pack(stage.scratch / "curious.pack", members)
    inputs = ["--from", "../named.pack", "../curious.pack", "../packs/curious.pack"]
    assert {name: found[2] for name, found in findings_in(stage("report", "--json", *inputs).json()).items()} == {
        hostile: [],
        "../curious.pack": [".github/workflows/ci.yml"],
        "../packs/curious.pack": [],
    }
    table, rows, page = (stage("report", "--format", name, *inputs).out for name in ("table", "csv", "html"))
    assert "\x1b" not in table + rows + page
    assert "\n\"'=<script>" in rows
    assert "<script" not in page
    stage("report", *inputs, "-o", "../named.pack", code=2)
    stage("report", *inputs, "--events", code=2)


def test_the_query_in_the_docs_runs_in_duckdb(fleet):
    require(DUCKDB, "duckdb: run ./dev duckdb, or set STAGE_DUCKDB")
    command, query = re.search(
        r"```sh\n(stage report --from .*?)```.*?```sql\n(.*?)```", (REPOSITORY / "docs/packs.md").read_text(), re.DOTALL
    ).groups()
    for day, names in ("monday", ["clean", "curious"]), ("tuesday", ["refused", "meddling"]):
        (fleet.scratch / "results" / day).mkdir(parents=True)
        for name in names:
            shutil.copy(fleet.scratch / f"packs/{name}.pack", fleet.scratch / "results" / day)
    fleet.sh(command, cwd=fleet.scratch)
    offline = "SET autoinstall_known_extensions = false; "
    rows = json.loads(fleet.execute(DUCKDB, "-json", "-c", offline + query, cwd=fleet.scratch).out)
    assert {row.pop("task"): tuple(value.split() if value else [] for value in row.values()) for row in rows} == {
        name: found for name, found in FINDINGS.items() if any(found)
    }
