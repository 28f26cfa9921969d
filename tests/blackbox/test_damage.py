"""Whichever stored file is damaged, no wrong byte reaches the view or the workspace, and the rest stays usable."""

import errno
import random
import shutil
import tarfile

import pytest

from support import snapshot

SMALL = b"small staged bytes\n" * 20
LARGE = random.Random(1).randbytes(300_000)


def flip(path, at=None):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if at is None else at] ^= 0x20
    path.write_bytes(data)


def cut(path, at=None):
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2 if at is None else at])


def zero(path, at=None):
    data = path.read_bytes()
    at = len(data) // 2 if at is None else at
    path.write_bytes(data[:at] + bytes(len(data) - at))


def remove(path, _at=None):
    path.unlink()


def empty(path):
    path.write_bytes(b"")


HARMS = pytest.mark.parametrize("harm", [flip, cut, zero, remove])


def holder_of(stage, needle, pattern="*/data/*/*"):
    """The one stored file with these bytes, and where they start."""
    (path,) = (path for path in stage.state.glob(pattern) if path.is_file() and needle in path.read_bytes())
    return path, path.read_bytes().index(needle)


def damaged_paths(stage):
    found = stage("verify", "--json", code=1).json()
    assert not found["sound"]
    return {(item["part"], item.get("path")) for item in found["damage"]}


def assert_unreadable(path):
    with pytest.raises(OSError) as failure:
        path.read_bytes()
    assert failure.value.errno == errno.EIO


@HARMS
@pytest.mark.parametrize("part", ["pack", "data", "map"])
def test_a_damaged_file_is_named_and_refused_and_the_others_stay_usable(stage, part, harm):
    with stage.mounted() as view:
        (view / "hurt").write_bytes(SMALL if part == "pack" else LARGE)
    stage.change("echo whole > other")
    assert "is sound" in stage("verify").out
    path, at = holder_of(stage, SMALL if part == "pack" else LARGE[-5000:])
    harm(*((path.with_suffix(".map"),) if part == "map" else (path, at + 5)))

    conflicts = {change["path"]: change.get("conflict") for change in stage("status", "--json").json()["changes"]}
    assert conflicts["hurt"] and not conflicts["other"]
    assert "damaged" in next(line for line in stage("status").out.split("Conflicts")[1].splitlines() if "hurt" in line)
    assert damaged_paths(stage) == {("stage", "hurt"), ("checkpoint @1", "hurt")}
    patch = stage("diff", "--binary")
    assert "+whole" in patch.out and "hurt" not in patch.out and "hurt" in patch.err
    assert "hurt" in stage("export", "-o", stage.scratch / "all.tar", code=1).err
    stage("export", "-o", stage.scratch / "other.tar", "other")
    with tarfile.open(stage.scratch / "other.tar") as archive:
        assert archive.getnames() == ["other"]
    stage("show", "hurt", code=1)
    with stage.mounted() as view:
        assert_unreadable(view / "hurt")
    assert "hurt" in stage("apply", code=None).err
    assert not list(stage.workspace.iterdir())
    stage("apply", "other")
    stage("discard", "hurt")
    assert stage.changes() == {} and (stage.workspace / "other").read_text() == "whole\n"


def test_damage_cannot_be_copied_into_a_new_version_and_a_rewrite_mends_it(stage):
    with stage.mounted() as view:
        (view / "small").write_bytes(SMALL)
        (view / "large").write_bytes(LARGE)
    flip(*holder_of(stage, SMALL))
    flip(*holder_of(stage, LARGE[-5000:]))
    with stage.mounted() as view:
        stage.sh("echo more >> small", cwd=view, code=1)
        stage.sh("echo more >> large", cwd=view)
        assert_unreadable(view / "large")
        stage.sh("echo new > small; echo new > large", cwd=view)
    stage("apply")
    assert (stage.workspace / "large").read_text() == "new\n"


def test_status_names_a_file_too_large_for_it_to_read_each_time(stage):
    stage.change("head -c 40M /dev/zero > large")
    (path,) = (path for path in stage.state.glob("*/data/*/*") if path.stat().st_size == 40 << 20)
    with open(path, "r+b") as file:
        file.write(b"x")
    assert "large is damaged" in stage("status").out


@HARMS
def test_undo_puts_back_all_but_a_damaged_file(stage, harm):
    stage.write({"file": LARGE, "other": "new\n", "edited": "old\n"})
    stage.change("mv other file; echo staged > edited")
    stage("apply")
    harm(*holder_of(stage, LARGE[-5000:], "*/stages/*/undo/*/files/*"))
    assert damaged_paths(stage) == {("undo", "file")}
    assert "copy of file" in stage("undo", code=1).err
    assert stage.sh("cat file other edited; stat -c %h file").out == "new\nnew\nold\n1\n"
    assert stage("show", "edited").out == "staged\n"
    assert len(list(stage.state.glob("*/rescued/*/file"))) == (harm is not remove)


@HARMS
def test_a_damaged_copy_of_an_origin_is_not_shown(stage, harm):
    stage.write({"file": LARGE})
    stage.change("mv file moved", name="mover")
    stage.change("echo new > other; mv other file")
    stage("apply")
    harm(*holder_of(stage, LARGE[-5000:], "*/kept/*[0-9a-f]"))
    assert "moved is damaged" in stage("-s", "mover", "status").out
    assert "stage: moved" in stage("-s", "mover", "verify", code=1).out
    with stage.mounted(name="mover") as view:
        assert_unreadable(view / "moved")
    stage("-s", "mover", "apply", "--on-conflict", "stage", code=None)
    # The move may take along the file that the workspace has there now.
    assert {path.read_bytes() for path in stage.workspace.iterdir()} == {b"new\n"}


@HARMS
def test_a_damaged_file_of_a_pinned_base_is_not_shown(stage, harm):
    stage.write({"file": LARGE, "other": "pinned\n"})
    with stage.mounted("--base", "now"):
        pass
    stage.write({"file": "the user's", "other": "the user's"})
    harm(*holder_of(stage, LARGE[-5000:], "*/bases/*/files/*"))
    assert damaged_paths(stage) == {("base", "file")}
    with stage.mounted() as view:
        assert_unreadable(view / "file")
        assert (view / "other").read_text() == "pinned\n"


@pytest.mark.parametrize("length", [0, 0.5, 0.9, None], ids=["emptied", "halved", "last-frames", "removed"])
def test_a_journal_that_has_lost_its_end_is_damaged_and_gc_frees_nothing(stage, length):
    stage.change("seq 300 > one")
    stage.change("seq 100000 > two")
    journal = stage.directory() / "journal"
    whole = journal.read_bytes()
    journal.unlink() if length is None else journal.write_bytes(whole[: int(len(whole) * length)])
    assert "damaged" in stage("status").err
    assert ("stage", None) in damaged_paths(stage)
    stage("gc", code=None)
    stage("mount", code=1)
    journal.write_bytes(whole)
    assert "is sound" in stage("verify").out
    assert stage("show", "two").out.endswith("100000\n")


@HARMS
def test_a_damaged_standby_copy_is_not_shown(stage, harm):
    stage.write({"file": LARGE})
    stage.change("mv file moved; echo whole > other")
    harm(*stage.state.glob("*/kept/*.standby"))
    assert stage("show", "moved").stdout == LARGE
    stage.sh("rm file")
    assert "moved" in stage("status").out.split("Conflicts")[1]
    stage("show", "moved", code=1)
    stage("apply", "--on-conflict", "stage", code=None)
    stage("apply", "other")
    assert [path.name for path in stage.workspace.iterdir()] == ["other"]


@pytest.mark.parametrize("harm", [flip, remove])
def test_no_file_of_a_linked_origin_or_a_rename_can_give_a_wrong_byte(stage, harm):
    old = LARGE * 112
    stage.write({"db": old, "a": old})
    stage.change("mv a b")
    stage("apply")
    stage.change("echo more >> db; echo whole > other")
    stage.sh("rm db")
    stored = [*stage.state.glob("*/origins/*/*"), *stage.state.glob("*/kept/*")]
    assert len(stored) == 5
    for path in stored:
        sound = path.read_bytes()
        harm(path)
        shown = [stage("show", "db", code=None), stage("show", "b", "--at", "@1", code=None)]
        assert [(old + b"more\n").startswith(each.stdout) for each in shown] == [True, True], path
        assert shown[0].code == 0 or "db is damaged" in stage("status").out or ("stage", "db") in damaged_paths(stage)
        assert "+whole" in stage("diff", "other").out
        path.write_bytes(sound)


@pytest.mark.parametrize("how", ["apply", "verify"])
def test_a_damaged_journal_is_repaired_in_place_and_its_data_is_kept(stage, how):
    stage.change("echo first > first; echo second > second")
    journal = stage.directory() / "journal"
    length = journal.stat().st_size
    stage.change("echo only here > lost")
    cut(journal, length + 10)
    assert "verify --repair" in stage("apply", code=1).err
    assert "was damaged" in (stage("apply", "first") if how == "apply" else stage("verify", "--repair")).err
    stage("gc")
    holder_of(stage, b"only here")
    stage.change("echo third > third")
    stage("apply")
    assert stage.sh("cat *").out == "first\nsecond\nthird\n"
    assert "is sound" in stage("verify").out


@pytest.mark.parametrize("harm", [flip, zero, remove, empty])
def test_damaged_guard_rules_are_read_from_their_copy_and_repaired(stage, harm):
    with stage.mounted("--guard", "secret.txt") as view:
        stage.sh("echo guarded > secret.txt; echo plain > plain", cwd=view)
    guards = stage.directory() / "guards"
    sound = guards.read_bytes()
    harm(guards)
    assert damaged_paths(stage) == {("guards", None)}
    stage("fork", "other")
    assert "secret.txt" in stage("-s", "other", "apply", "--dry-run", code=4).err
    stage("apply", code=4)
    assert [path.name for path in stage.workspace.iterdir()] == ["plain"]
    assert "is sound" in stage("verify", "--repair").out
    assert guards.read_bytes() == sound


@pytest.mark.parametrize("harm_to_first, harm_to_copy", [(flip, flip), (empty, flip), (remove, cut), (flip, remove)])
def test_nothing_is_applied_while_no_copy_of_the_guard_rules_is_sound(stage, harm_to_first, harm_to_copy):
    with stage.mounted("--guard", "secret.txt") as view:
        (view / "secret.txt").write_text("guarded\n")
    harm_to_first(stage.directory() / "guards")
    harm_to_copy(stage.directory() / "guards.copy")
    stage("verify", "--repair", code=1)
    assert damaged_paths(stage) == {("guards", None)}
    refusal = stage("apply", code=1).err
    assert "damaged" in refusal and not list(stage.workspace.iterdir())
    stage.sh(refusal.split("today's rules alone:")[1])
    stage("apply")


@pytest.mark.parametrize("harm", [flip, remove, empty])
@pytest.mark.parametrize("name", ["manifest", "git.manifest"])
def test_a_damaged_manifest_is_read_from_its_copy_and_repaired(stage, name, harm):
    linked_worktree(stage)
    stage("run", "--base", "HEAD", "--", "sh", "-c", "echo new > file")
    (manifest,) = stage.state.glob(f"*/bases/*/{name}")
    sound = manifest.read_bytes()
    harm(manifest)
    assert damaged_paths(stage) == {("base", None)}
    assert "-old\n+new" in stage("diff").out
    stage("gc")
    stage("apply")
    assert (stage.workspace / "file").read_text() == "new\n"
    assert stage("run", "--", "git", "status", "--short").out == " M file\n"
    assert "is sound" in stage("verify", "--repair").out
    assert manifest.read_bytes() == sound


def test_a_damaged_second_copy_is_named_and_repaired_and_a_stage_without_any_is_sound(stage):
    with stage.mounted("--base", "now", "--guard", "secret.txt") as view:
        (view / "secret.txt").write_text("guarded\n")
    copies = list(stage.state.rglob("*.copy"))
    for copy in copies:
        flip(copy)
    assert damaged_paths(stage) == {("base", None), ("guards", None)}
    assert "is sound" in stage("verify", "--repair").out
    for copy in copies:
        remove(copy)
    assert "is sound" in stage("verify").out
    stage("apply", code=4)


def linked_worktree(stage):
    """Its git directory is outside, and so a volume of its own."""
    main = stage.scratch / "main"
    stage.repository({"file": "old\n"}, directory=main)
    stage.sh(f"git -C {main} worktree add -q -b side {stage.workspace}")
    stage.sh("git config user.name agent; git config user.email agent@example.invalid")


@pytest.mark.parametrize("harm", [cut, remove])
@pytest.mark.parametrize("name", ["workspace", "stages/default/git.root", "stages/default/git.root.sealed"])
def test_a_damaged_label_is_named_and_changes_nothing(stage, name, harm):
    linked_worktree(stage)
    stage("run", "--", "sh", "-c", "echo new > file; git commit -qam new")
    harm(*stage.state.glob(f"*/{name}"))
    if not (harm is remove and name.endswith("sealed")):
        assert damaged_paths(stage) == {("labels", None)}
    stage("apply")
    assert stage.git("log", "-1", "--format=%s").strip() == "new"
    assert "is sound" in stage("verify", "--repair").out


def test_a_checkpoint_that_a_power_cut_left_in_one_volume_keeps_its_commits(stage):
    linked_worktree(stage)
    stage("run", "--", "sh", "-c", "echo new > file; git commit -qam new")
    saved = {path: path.read_bytes() for path in stage.directory().glob("git.journal*")}
    stage("checkpoint", "half")
    for path, data in saved.items():
        path.write_bytes(data)
    stage("run", "--", "git", "commit", "-q", "--allow-empty", "-m", "later")
    stage("restore", "half")
    assert stage("run", "--", "git", "log", "-1", "--format=%s").out == "new\n"


@pytest.mark.parametrize("harm", [flip, cut])
@pytest.mark.parametrize("base", ["live", "now"])
def test_no_stored_file_can_put_a_wrong_byte_in_the_workspace(stage, base, harm):
    stage.write({"edited": "one\ntwo\n", "applied": "old\n", "moved": "borrowed\n"})
    with stage.mounted("--guard", "none", *(["--base", base] if base != "live" else [])) as view:
        stage.sh("echo new > applied; stage apply; echo three >> edited; mv moved there; seq 40000 > large", cwd=view)
        versions = {name: {(view / name).read_bytes()} for name in ("edited", "applied", "there", "large")}
    versions["edited"].add(b"one\ntwo\n")
    versions["applied"].add(b"old\n")
    versions["moved"] = {b"borrowed\n"}
    before = snapshot(stage.workspace)
    sound = stage.scratch / "sound"
    shutil.copytree(stage.state, sound, symlinks=True)
    stored = [path for path in stage.state.rglob("*") if path.is_file() and path.stat().st_size > 0]
    assert len(stored) >= 10

    for path in stored:
        harm(path)
        assert stage.changes().keys() <= versions.keys(), path
        stage("verify", code=None)
        if path.parent.parent.name != "data" and path.name != "journal":
            stage("apply", "--dry-run", "large")
        done = stage("undo" if "undo" in path.parts else "apply", code=None)
        assert done.code in (0, 1, 3), path
        assert (done.code == 0) == (snapshot(stage.workspace) != before), f"{path}: {done.err}"
        for file in stage.workspace.iterdir():
            assert file.read_bytes() in versions[file.name], path
        if snapshot(stage.workspace) != before:
            stage.sh(
                "rm -f large; [ ! -e there ] || mv there moved; printf 'one\\ntwo\\n' > edited; echo new > applied"
            )
        shutil.rmtree(stage.state)
        shutil.copytree(sound, stage.state, symlinks=True)


def test_a_sound_stage_verifies_after_a_rule_was_hit(stage):
    stage.write({".env": "secret\n", ".ssh/key": ""})
    assert "read .env" in stage("run", "--", "sh", "-c", "cat .env; cat .ssh/key; echo new > new").err
    assert stage("verify", code=None).code == 0
