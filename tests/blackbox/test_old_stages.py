"""A stage with many runs is reported from running totals. They must say what the rows of each run would."""

import contextlib
import sqlite3

RUNS = 26


def sums_of_rows(stage):
    stage("report", "--events")
    with contextlib.closing(sqlite3.connect(stage.directory() / "catalogue.db")) as catalogue:
        rows = catalogue.execute("SELECT path, op, sum(hits), sum(bytes_read) FROM counters GROUP BY path, op")
        return {(path, op): (hits, read) for path, op, hits, read in rows}


def reported_sums(stage):
    paths = stage("report", "--json").json()["paths"]
    return {(path, op): (sum["hits"], sum["bytes_read"]) for path, ops in paths.items() for op, sum in ops.items()}


def assert_report_is_right(stage):
    reported = reported_sums(stage)
    assert reported == sums_of_rows(stage)
    assert reported_sums(stage) == reported
    return reported


def test_the_report_of_many_runs_is_the_sum_of_each_and_makes_no_rows(stage):
    stage.write({f"many/{'n' * 40}-{n}": "text" for n in range(100)} | {".env": "secret"})
    for run in range(RUNS):
        stage("run", "--", "sh", "-c", f"cat .env; echo > new-{run % 7}" + ("; cat many/*" if run % 2 else ""))
    table = stage("report").out
    assert table.count("warned  .env") == 1
    with contextlib.closing(sqlite3.connect(stage.directory() / "catalogue.db")) as catalogue:
        assert not catalogue.execute("SELECT 1 FROM counters WHERE path LIKE 'many/%'").fetchall()
    assert assert_report_is_right(stage)[".env", "read"][1] == RUNS * len("secret")
    assert stage("report").out == table

    with stage.mounted() as view:
        for _ in range(2):
            (view / ".env").read_text()
            assert_report_is_right(stage)
    stage("run", "--", "cat", ".env")
    assert assert_report_is_right(stage)[".env", "open"][0] == RUNS + 3

    stage("gc", "--older-than", "0s")
    stage("run", "--", "cat", ".env")
    assert assert_report_is_right(stage)[".env", "open"][0] == 1
