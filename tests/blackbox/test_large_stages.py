"""Verbs that count read a large stage through its caches. They must say what they would say without them."""

import contextlib
import hashlib
import os
import re
import shutil
import sqlite3

import pytest

from support import assert_same_tree, snapshot, write_tree

# Long names make a long journal of few files.
PACKAGES = {
    f"node_modules/package-{p}/{d}/{'n' * 150}-{f}.js": f"{p} {d} {f}\n"
    for p in range(20)
    for d in ("lib", "lib/inner", "test")
    for f in range(12)
}


@pytest.fixture
def view(stage):
    stage.repository({".gitignore": "node_modules/\n", "a": "old\n"})
    view = stage.mount()
    write_tree(view, PACKAGES | {"node_modules/empty/": "", "src/new/b": "new\n"})
    stage("checkpoint", "installed")
    stage("status")
    assert (stage.directory() / "cache/workspace.outline").exists()
    return view


def assert_counts_agree(stage):
    """`status --all` and `--json` list every change, and so read no cache."""
    folded, whole = stage("status").out, stage("status", "--all").out
    listed = stage("status", "--json").json()
    assert folded.splitlines()[0] == whole.splitlines()[0]
    assert stage("list", "--json").json()[0]["changed_files"] == len(listed["changes"])
    for change in listed["changes"]:
        if change.get("guarded") and change["new_type"] != "directory":
            assert change["path"] in folded
    ignored = [c for c in listed["changes"] if c.get("ignored") and c.get("new_type") != "directory"]
    assert sum(int(n.replace(",", "")) for n in re.findall(r"ignored .*\(([\d,]+) files?\)", folded)) == len(ignored)


@pytest.mark.parametrize(
    ("script", "files"),
    [
        ("echo new > a", 1),
        ("touch a node_modules/package-3/lib/*.js", 0),
        ("for f in node_modules/package-3/lib/inner/*-1.js; do echo more >> $f; done", 1),
        ("echo x > node_modules/package-3/lib/x; rm node_modules/package-3/lib/x", 0),
        ("rm -r node_modules/package-4/test", 12),
        ("mv node_modules/package-5 vendored", 36),
        ("ln node_modules/package-6/test/*-0.js linked", 1),
        ("mkdir node_modules/empty/inner", 1),
        ("mkdir .git/hooks; ln -sr node_modules/package-7/test/*-0.js .git/hooks/pre-commit; touch b", 1),
        ("git add -f node_modules/package-8/test; git commit -qm vendor", 0),
    ],
)
def test_a_step_after_a_large_one_is_counted_as_it_is(stage, view, script, files):
    stage.sh(script, cwd=view)
    assert_counts_agree(stage)
    stage("hook", input=b"{}")
    first, *later = [entry for entry in stage("log", "--json").json() if entry["id"]]
    assert first["changed_files"] == len(PACKAGES) + 2
    assert [entry["changed_files"] for entry in later] == ([files] if files or "git" in script else [])
    assert_counts_agree(stage)


@pytest.mark.parametrize(
    "script",
    [
        "cp -r $VIEW/node_modules .",
        "mkdir -p node_modules/package-1/lib",
        "echo > .gitignore",
        """echo '{"guard": ["node_modules/package-2/test/*-3.js"]}' > .stage.json""",
        "git config core.hooksPath node_modules/package-9/lib/inner/hooks; touch $VIEW/node_modules/package-9/x",
    ],
)
def test_a_change_in_the_workspace_shows_in_what_was_folded(stage, view, script):
    stage.sh(script, env={"VIEW": view})
    assert_counts_agree(stage)


def test_a_symlink_that_leads_into_a_folded_directory_guards_its_end(stage, view):
    path = next(iter(PACKAGES))
    (stage.workspace / ".git/hooks").mkdir(exist_ok=True)
    (stage.workspace / ".git/hooks/pre-commit").symlink_to(f"../../{path}")
    assert path in stage("status").out


def test_caches_may_be_damaged_or_deleted(stage, view):
    (view / "node_modules/package-3/lib/new").write_text("new")
    verbs = [("status",), ("log", "--json"), ("list",)]
    wanted = [stage(*verb).out for verb in verbs][:2]
    cache = stage.directory() / "cache"
    for keep in (0.99, 0.5, 0.01):
        for file in cache.iterdir():
            data = file.read_bytes()
            kept = int(len(data) * keep)
            file.write_bytes(data[:kept] + b"\xff" * (len(data) - kept))
        assert [stage(*verb).out for verb in verbs][:2] == wanted
    shutil.rmtree(cache)
    assert [stage(*verb).out for verb in verbs][:2] == wanted


def test_a_cache_hides_no_damage_of_the_journal(stage, view):
    stage.unmount()
    stage("status")
    with open(stage.directory() / "journal", "r+b") as journal:
        journal.seek(50_000)
        journal.write(b"damage")
    assert "damaged" in stage("status", code=None).err


EDITS = """
echo more >> node_modules/package-1/lib/inner/*-1.js; rm -r node_modules/package-2/test
mv node_modules/package-4/lib node_modules/package-5/moved; ln node_modules/package-6/test/*-0.js linked
rmdir node_modules/package-7/test 2>/dev/null && exit 1; mkdir node_modules/empty/inner
chmod 700 node_modules/package-3
"""


@pytest.mark.parametrize("is_cache_damaged", [False, True])
def test_a_server_that_starts_from_the_outline_shows_the_same_view(stage, view, is_cache_damaged):
    native = stage.scratch / "native"
    shutil.copytree(view, native)
    for script in EDITS, "rm -r node_modules/package-5/moved/inner; mv node_modules/package-8 node_modules/package-2":
        stage.unmount()
        view = stage.mount()
        if is_cache_damaged:
            with open(stage.directory() / "cache/workspace.outline", "r+b") as cache:
                cache.truncate(100)
        for root in view, native:
            stage.sh(script, cwd=root)
        stage("checkpoint")
    stage.kill_server()
    assert_same_tree(snapshot(native, skip=[".git"]), snapshot(stage.mount(), skip=[".git"]))
    stage("apply", ".", "node_modules")
    assert_same_tree(snapshot(native, skip=[".git"]), snapshot(stage.workspace, skip=[".git"]))


def test_a_bundle_says_so_if_its_checkpoint_is_lost(stage, view):
    stage.unmount()
    stage("run", "--", "true")
    with open(stage.directory() / "journal", "r+b") as journal:
        journal.seek(50_000)
        journal.write(b"damage")
    bundle = stage("bundle").json()
    assert "checkpoint is lost" in bundle["run"]["warnings"][0]
    assert "src/new/b" in [change["path"] for change in bundle["filesystem"]["changes"]]


def test_a_bundle_lists_what_its_run_left_whatever_happens_later(stage, view):
    large = os.urandom(1 << 20)
    (view / "large").write_bytes(large)
    stage.unmount()
    listed = stage("status", "--json").json()["changes"]
    stage("run", "--bundle", stage.scratch / "bundle", "--", "true")
    wanted = (stage.scratch / "bundle").read_text()
    run = stage("log", "--json").json()[-1]["run"]["id"]
    stage("run", "--", "sh", "-c", "echo later > large; rm -r node_modules/package-1")
    stage("apply", ".", "node_modules")
    stage("gc")
    bundle = stage("bundle", run)
    assert bundle.out == wanted
    stage("bundle", "--verify", stage.scratch / "bundle")
    filesystem = bundle.json()["filesystem"]
    hashes = {change["path"]: change.pop("sha256") for change in filesystem["changes"] if "sha256" in change}
    assert filesystem["changes"] == listed
    assert filesystem["changed_files"] == len(listed)
    assert filesystem["sample_paths"] == [change["path"] for change in listed[:20]]
    contents = {path: text.encode() for path, text in PACKAGES.items()} | {"large": large, "src/new/b": b"new\n"}
    assert hashes == {path: hashlib.sha256(data).hexdigest() for path, data in contents.items()}


def test_a_run_stores_no_row_for_each_ignored_file(stage, view):
    stage.unmount()
    stage("run", "--", "true")
    with contextlib.closing(sqlite3.connect(stage.directory() / "catalogue.db")) as catalogue:
        (size,) = catalogue.execute("SELECT length(bundle) + length(list) FROM bundles JOIN change_lists USING (run)")
    assert size[0] < 64 << 10


def test_a_checkpoint_holds_all_of_a_large_moved_directory(stage):
    files = {f"flat/{n}": str(n) for n in range(2500)} | {f"{n % 50}/{n}": str(n) for n in range(2000)}
    stage.write({f"here/{path}": text for path, text in files.items()})
    wanted = snapshot(stage.workspace / "here")
    view = stage.mount()
    (view / "here").rename(view / "there")
    stage("checkpoint", "moved")
    assert_same_tree(wanted, view / "there")
    stage("apply")
    assert_same_tree(wanted, stage.workspace / "there")
    assert not (stage.workspace / "here").exists()
    assert stage("show", "--at", "moved", "there/flat/2499").out == "2499"


def test_a_large_pinned_stage_is_counted_and_bundled_as_it_is(stage):
    stage.repository({".gitignore": "node_modules/\n", "a": "old\n"})
    with stage.mounted("--base", "now") as view:
        write_tree(view, PACKAGES | {"a": "new\n"})
    stage("run", "--bundle", stage.scratch / "bundle", "--", "true")
    assert (stage.directory() / "cache/workspace.outline").exists()
    listed = stage("status", "--json").json()
    stage.write({"b": "the user's\n", "node_modules/package-1/lib/own": "the user's\n"})
    assert_counts_agree(stage)
    stage("sync", "--onto", "now")
    assert_counts_agree(stage)
    stage("gc")
    bundle = stage("bundle")
    assert bundle.out == (stage.scratch / "bundle").read_text()
    filesystem = bundle.json()["filesystem"]
    assert filesystem["base"] == listed["base"]
    assert [change["path"] for change in filesystem["changes"]] == [change["path"] for change in listed["changes"]]


def test_every_verb_finds_its_way_down_a_deep_tree(stage):
    old, new = "old/" * 90, "new/" * 90
    stage.repository({f"{old}a": "a\n", f"{old}b": "b\n", f"{old}.gitignore": "*.o\n", "other/": ""})
    before = snapshot(stage.workspace, skip=[".git"])
    view = stage.mount()
    write_tree(view, {f"{old}a": "edited\n", f"{old}a.o": "built\n", f"{new}c": "c\n", f"{new}.envrc": "guarded\n"})
    (view / old / "b").unlink()
    stage("hook", input=b"{}")
    assert stage("log", "--json").json()[-1]["changed_files"] == 5
    files = [c for c in stage("status", "--json").json()["changes"] if c.get("new_type") != "directory"]
    assert {c["path"]: (c["kind"], bool(c.get("ignored")), bool(c.get("guarded"))) for c in files} == {
        f"{old}a": ("modified", False, False),
        f"{old}a.o": ("added", True, False),
        f"{old}b": ("deleted", False, False),
        f"{new}c": ("added", False, False),
        f"{new}.envrc": ("added", False, True),
    }
    stage("apply", "--all")
    assert_same_tree(snapshot(view, skip=[".git"]), snapshot(stage.workspace, skip=[".git"]))
    stage("undo")
    assert_same_tree(before, snapshot(stage.workspace, skip=[".git"]))

    # No step on the way down follows a symlink.
    stage.unmount()
    stage.sh("mv old/old other/old; ln -s ../other/old old/old")
    assert f"{old}b" not in stage.changes()
