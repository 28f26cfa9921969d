"""`stage report`: its table, exports and page."""

import csv
import io
import os
import pwd
import re

import pytest

from support import REPOSITORY, need_program

HOSTILE = [
    "<script>document.title='owned'<\\script><img src=x onerror=document.title='owned'>",
    "=cmd|' \\C calc'!A0",
    '@a;=1,"b"',
    "line\nbreak",
    "\x1b[2Jescape\u202e",
    os.fsdecode(b"bytes\xff"),
    os.fsdecode(b"bytes\xfe"),
]


@pytest.fixture
def observed(stage):
    """Two runs: one that reads and is denied, and one that changes."""
    stage.write({"src/a.py": "old\n", "src/b.py": "b\n", "docs/guide": "text\n", ".env": "TOKEN=old\n", "id_rsa": ""})
    with stage.mounted("--allow", "docs") as view:
        stage.sh("cat src/a.py docs/guide; head .env; ! od id_rsa", cwd=view)
    stage.change("echo new | tee src/a.py; mkdir out")
    return stage


def report(stage, *flags):
    return stage("report", "--json", *flags).json()


def test_the_table_leads_with_denials_then_changes_reads_and_limits(observed):
    table = observed("report").out
    order = [
        r"denied +id_rsa +look up +\*\*/id_rsa +od\[\d+\] +[-\d ]*\d\d:\d\d:\d\d",
        r"warned +\.env +read +\*\*/\.env +head\[\d+\]",
        r"Changed: 2 paths, 4 B",
        r"src/a\.py .* write",
        r"Read: 3 paths",
        r"Nothing outside the view is observed",
        r"kernel may have answered",
    ]
    assert re.search(r"[\s\S]*".join(order), table), table
    assert re.search(r"head\[\d+\] .* fs\.warn\.0 +lookup open read", observed("report", "--all").out)
    assert "\x1b" not in table
    assert "\x1b[31mdenied" in observed("report", "--color", "always").out


def test_the_table_fits_a_screen_however_much_happened(stage):
    stage.write(
        {f"d{outer}/s{inner}/{name}": "x" for outer in range(30) for inner in range(10) for name in ("f", "k.key")}
    )
    stage.change("grep -r y . || ! cat id_rsa; for d in d*; do touch $d/new; done")
    lines = stage("report").out.splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines[1:])) <= 120
    assert any(re.match(r" +d0/ +20 paths +20 opens +20 B", line) for line in lines)
    assert any("id_rsa" in line for line in lines)
    assert "d7/s3/ " in stage("report", "d7").out
    assert "d29/s9/f" in stage("report", "--all").out


def test_paths_rules_operations_and_runs_narrow_it(observed):
    assert set(report(observed, "src")["paths"]) == {"src", "src/a.py"}
    assert set(observed("report", "--json", "a.py", cwd=observed.workspace / "src").json()["paths"]) == {"src/a.py"}
    assert {path: list(ops) for path, ops in report(observed, "--op", "mkdir")["paths"].items()} == {"out": ["mkdir"]}
    for rules, paths in [
        (["fs.deny.2"], {"id_rsa"}),
        (["fs.deny", "fs.warn.0"], {"id_rsa", ".env"}),
        (["fs.allow.0"], {"docs", "docs/guide"}),
        (["fs.stage"], {"src/a.py", "out"}),
        (["fs.deny.0"], set()),
    ]:
        assert set(report(observed, *[f"--rule={rule}" for rule in rules])["paths"]) == paths
    assert list(report(observed, "--rule", "fs.deny.2")["rules"]) == ["fs.deny.2"]
    assert "id_rsa" not in observed("report", "src").out

    everything = report(observed)
    first, second = (report(observed, "--run", run["id"]) for run in everything["runs"])
    assert second == report(observed, "--run", "last")
    assert ("out" in first["paths"], "out" in second["paths"], "fs.stage" in first["rules"]) == (False, True, False)
    assert [each["paths"]["src/a.py"]["open"]["hits"] for each in (first, second, everything)] == [1, 1, 2]


def test_what_names_nothing_is_refused(observed):
    assert "opendir" in observed("report", "--op", "opn", code=2).err
    assert "fs.deny.80" in observed("report", "--rule", "fs.deny.80", code=2).err
    assert "no run 'nope'" in observed("report", "--run", "nope", code=1).err
    assert "no stage" in observed("-s", "absent", "report", code=1).err
    observed("report", "--json", "--format", "csv", code=2)
    observed("report", "-o", "/dev/full", code=1)


def test_a_stage_without_runs_has_an_empty_report_and_gets_no_state(stage):
    found = report(stage)
    assert (found["paths"], found["rules"], found["overflow_hits"], found["observe"]) == ({}, {}, 0, None)
    for form in "table", "csv", "html":
        result = stage("report", "--format", form)
        assert "Nothing outside the view" in result.out + result.err
    assert not stage.state.exists()


def test_csv_has_a_row_for_each_path_and_operation(observed):
    observed("report", "-o", "../report.csv")
    rows = csv.DictReader(io.StringIO((observed.scratch / "report.csv").read_text()))
    found = {(row.pop("path"), row.pop("op")): {key: int(value) for key, value in row.items()} for row in rows}
    assert found == {(path, op): each for path, ops in report(observed)["paths"].items() for op, each in ops.items()}


def test_events_are_listed_in_each_format(observed):
    (event,) = report(observed, "--events", "id_rsa")["events"]
    assert (event["op"], event["verdict"], event["rule"], event["program"]) == ("lookup", "denied", "fs.deny.2", "od")
    assert re.search(rf"denied +lookup +fs.deny.2 +od\[{event['pid']}\] +id_rsa", observed("report", "--events").out)
    (row,) = csv.DictReader(io.StringIO(observed("report", "--events", "--format", "csv", "id_rsa").out))
    assert row == {key: "" if value is None else str(value) for key, value in event.items()}


def test_the_record_says_who_applied_and_undid_what(observed):
    observed("apply", "src")
    observed("undo")
    ledger = report(observed)["ledger"]
    user = pwd.getpwuid(os.getuid()).pw_name
    assert [(entry["action"], entry["user"]) for entry in ledger] == [("apply", user), ("undo", user)]
    assert ledger[0]["paths"] == ["src/a.py"]
    assert re.search(rf"{user} +apply", observed("report").out)


def test_the_documented_queries_work(observed):
    need_program("sqlite3")
    observed("apply")
    manual = (REPOSITORY / "docs/reports.md").read_text()
    opening = re.search(r"```sh\n(.*sqlite3.*)\n```", manual)[1]
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    answers = [observed.sh(opening, input=query).out for query in queries]
    for answer, wanted in zip(answers, [".env|head", "src/a.py|2|", "apply|src/a.py"], strict=True):
        assert wanted in answer


def write_hostile_names(stage):
    with stage.mounted("--warn", "*", "--allow", "page") as view:
        for name in HOSTILE:
            (view / name).write_text("x")


def test_hostile_names_stay_text_in_the_table_and_the_exports(stage):
    write_hostile_names(stage)
    for flags in [], ["--events"]:
        for form in "table", "json", "csv":
            text = stage("report", "--all", "--format", form, *flags).stdout.decode()
            assert not re.search("[\x00-\x09\x0b-\x1f\u202e]|^break", text, re.MULTILINE), (form, flags)
        rows = list(csv.DictReader(io.StringIO(stage("report", "--format=csv", *flags).out)))
        assert not [row for row in rows if row["path"].startswith(tuple("=+-@"))]
        assert {"'" + HOSTILE[1], "'" + HOSTILE[2], "line\\nbreak", "bytes\\xff"} <= {row["path"] for row in rows}
    found = report(stage, "--events")
    names = {
        os.fsdecode(bytes(found["path_bytes"][key])) if key in found["path_bytes"] else key for key in found["paths"]
    }
    assert names - {""} == set(HOSTILE)
    assert list(b"bytes\xff") in [event.get("path_bytes") for event in found["events"]]


def test_the_page_needs_no_network_and_leaves_out_the_contents_of_watched_files(stage):
    stage.write(
        {".env": "OLD-SECRET\n", "a.key": "MOVED-SECRET\n" * 9, "b.key": "LINKED-SECRET\n", "c.key": "GONE-SECRET\n"}
    )
    with stage.mounted("--warn", "notes") as view:
        stage.sh(
            """echo NEW-SECRET >> .env; echo FLAG-SECRET > notes; mv a.key a.txt; echo MORE-SECRET >> a.txt
               ln b.key b.txt; rm c.key; echo visible > plain""",
            cwd=view,
        )
    page = stage("report", "--format", "html").out
    assert "+visible" in page
    assert not re.findall(r"\w+-SECRET", page)
    assert not re.findall(r"https?:|\bsrc=|url\(|@import", page)
