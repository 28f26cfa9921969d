"""The run bundle."""

import hashlib
import json

import jsonschema
import pytest

from support import REPOSITORY

SCHEMA = json.loads((REPOSITORY / "docs/run-bundle.schema.json").read_text())
DENY = ".ssh .gnupg id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk"
WARN = ".env .env.* *.pem *.key *.pub *.p12 *.pfx .aws/credentials .netrc .npmrc"


def bundle_of(stage, script, *flags, **options):
    stage("run", "--bundle", "../b.json", *flags, "--", "/bin/sh", "-c", script, **{"code": None} | options)
    return checked(json.loads((stage.scratch / "b.json").read_text()))


def checked(bundle):
    jsonschema.validate(bundle, SCHEMA)
    rest = {key: value for key, value in bundle.items() if key != "record_sha256"}
    canonical = json.dumps(rest, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert bundle["record_sha256"] == hashlib.sha256(canonical.encode()).hexdigest()
    return bundle


def test_a_failed_run_gives_the_reference_record(stage):
    bundle = bundle_of(stage, 'printf "candidate\\n" > failed.txt; exit 7', code=7)
    run = bundle["run"]
    assert (run["state"], run["exit_code"], run["failure"]["kind"]) == ("failed", 7, "process_exit")
    assert (run["agent"], run["dispatched"], run["overlapping"]) == ("sh", True, False)
    assert bundle["filesystem"]["changes"] == [
        {"kind": "added", "mode": 420, "new_type": "file", "path": "failed.txt", "size_bytes": 10}
        | {"sha256": hashlib.sha256(b"candidate\n").hexdigest()}
    ]
    policy = bundle["filesystem"]["access_policy"]
    assert (policy["deny"], policy["warn"]) == tuple([f"**/{name}" for name in names.split()] for names in (DENY, WARN))
    ids = ["run.execute", "fs.stage", *(f"fs.deny.{n}" for n in range(8)), *(f"fs.warn.{n}" for n in range(10))]
    ids += ["net.aggregate", "env.projection", *(f"env.key.{n}" for n in range(10))]
    assert [rule["id"] for rule in bundle["operation"]["rules"]] == ids == list(bundle["run_observation"]["rules"])
    assert bundle["run_observation"]["rules"]["fs.stage"] == (
        {"allowed": 2, "bytes_read": 0, "bytes_written": 10, "denied": 0}
        | {"effects": 2, "failed": 0, "succeeded": 2, "uncertain_effects": 0}
    )
    assert bundle["run_observation"]["filesystem"]["paths"]["failed.txt"]["write"]["bytes_written"] == 10
    assert set(bundle["run_observation"]["rules"]["env.key.0"].values()) == {None}


@pytest.mark.parametrize(
    ("script", "flags", "wanted"),
    [
        (":", [], ("completed", 0, True, None)),
        ("exit 125", [], ("failed", 125, True, "process_exit")),
        ("exit 137", [], ("failed", 137, True, "process_exit")),
        ("kill -9 $$", [], ("failed", 137, True, "signal")),
        ("sleep 600", ["--timeout", "500ms"], ("failed", 124, True, "timeout")),
        (":", ["--hide", "/bin/sh"], ("failed", 126, False, "spawn")),
        (":", ["--limit", "bad"], ("failed", None, False, "setup")),
    ],
)
def test_each_ending_is_told_apart(stage, script, flags, wanted):
    run = bundle_of(stage, script, *flags)["run"]
    assert (run["state"], run["exit_code"], run["dispatched"], (run["failure"] or {}).get("kind")) == wanted


@pytest.mark.parametrize(
    ("flags", "enforced"),
    [
        (
            "--allow-host example.invalid --limit files=99",
            "filesystem_read filesystem_write network resources subprocess",
        ),
        ("--isolation landlock", "filesystem_read filesystem_write network subprocess"),
        ("--isolation landlock --net host", "filesystem_read filesystem_write subprocess"),
        ("--isolation none", ""),
    ],
)
def test_only_what_was_confirmed_is_claimed(stage, flags, enforced):
    bundle = bundle_of(stage, ":", *flags.split(), code=0)
    assert sorted(bundle["executor_observations"]["enforcement"]["dimensions"]) == enforced.split()
    assert bundle["safety"]["filesystem_non_bypassable"] == bool(enforced)
    assert bundle["safety"]["network_non_bypassable"] == ("network" in enforced)


def test_every_kind_of_change_and_name_fits_the_schema(stage):
    stage.write({"old": "moved\n", "gone": "", "edit": "1\n"})
    script = r"""mv old new; rm gone; echo 2 > edit; ln -s a link; mkdir .vscode; touch "$(printf 'é\033\377')" """
    changes = {change["path"]: change for change in bundle_of(stage, script, code=0)["filesystem"]["changes"]}
    assert changes["edit"]["sha256"] == hashlib.sha256(b"2\n").hexdigest()
    assert changes["é\x1b\ufffd"]["path_bytes"] == list("é\x1b".encode()) + [255]
    assert (changes["new"]["kind"], changes["gone"]["kind"]) == ("renamed", "deleted")


def test_output_is_captured_up_to_its_limit(stage):
    output = bundle_of(stage, "yes | head -c 2000000; echo oops >&2", code=0)["run"]["output"]
    assert (len(output["stdout"]), output["stdout_truncated"]) == (1 << 20, True)
    assert (output["stderr"], output["stderr_truncated"]) == ("oops\n", False)


def test_it_holds_the_names_of_variables_and_never_their_values(stage):
    flags = ["--env", "ONE", "--env", "TWO=second-made-up", "--inherit-env"]
    values = {"ONE": "first-made-up", "API_KEY": "third-made-up"}
    bundle = bundle_of(stage, "echo $ONE $TWO $API_KEY", *flags, env=values, code=0)
    assert bundle["environment"]["projected_keys"][-2:] == ["ONE", "TWO"]
    assert bundle["run"]["output"]["stdout"] == "${ONE} ${TWO} ${API_KEY}\n"
    assert not [path for path in stage.scratch.rglob("*") if path.is_file() and b"-made-up" in path.read_bytes()]


def test_a_bundle_stays_as_it_was_after_later_runs_and_an_apply(stage):
    first = bundle_of(stage, "echo 1 > a", code=0)
    assert stage("bundle").json() == first
    second = bundle_of(stage, "cat a; echo 2 > b", code=0)
    stage("apply")
    assert stage("bundle", first["run"]["run_id"]).json() == first
    assert stage("bundle").json() == second
    assert "no run" in stage("bundle", "run-absent", code=1).err


def test_a_mount_has_a_bundle_that_claims_no_confinement(stage):
    stage.change("echo 1 > a")
    bundle = checked(stage("bundle").json())
    assert [change["path"] for change in bundle["filesystem"]["changes"]] == ["a"]
    assert "safety" not in bundle


def test_verify_accepts_any_layout_and_rejects_any_edit(stage):
    bundle = bundle_of(stage, "echo é > a; exit 7")
    text = (stage.scratch / "b.json").read_text()
    assert "intact" in stage("bundle", "--verify", "../b.json").out
    stage("bundle", "--verify", "-", input=json.dumps(bundle, sort_keys=True, indent=1))
    edits = {
        text.replace('"exit_code": 7', '"exit_code": 0', 1): "has been changed",
        text.replace('"schema"', '"extra": 1, "schema"', 1): "has been changed",
        text.replace('"state"', '"state": "completed", "state"', 1): "has been changed",
        text.replace("record_sha256", "other"): "no record_sha256",
        text.replace("stage.run/1", "stage.run/2"): "stage.run/2",
        text[:-10]: "not JSON",
        "[" * 100_000: "not a run bundle",
    }
    for edited, complaint in edits.items():
        assert complaint in stage("bundle", "--verify", "-", input=edited, code=1).err
