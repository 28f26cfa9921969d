"""A pack is untrusted: whatever is wrong with it is named, and nothing is made."""

import hashlib
import json
import os
import struct
import tarfile
import zlib

import pytest

from support import assert_same_tree, snapshot
from support.packs import Clone, add_file, lines_of, members_of, rows_of, write_pack


class Forger:
    """Has a sound pack with one commit and one file, and a clone that is to refuse what is made of it."""

    def __init__(self, stage):
        self.stage = stage
        (stage.scratch / "outside").mkdir()
        stage.sh(f"ln -s {stage.scratch}/outside exit; mkdir -p d/e; ln -s ../../a d/e/l")
        stage.repository({"a": "a\n", "d/x": "x\n"})
        self.clone = Clone(stage)
        stage.change("echo work > work; git add work; git commit -qm work")
        self.sound = stage.scratch / "sound.pack"
        stage("pack", "-o", self.sound)
        self.before = snapshot(self.clone.path)

    def members(self, *rows):
        """With more rows in its last view. A file that names no bytes gets some."""
        members = members_of(self.sound)
        digest = add_file(members, b"forged\n")
        rows = [{"row": "path", "type": "file", "sha256": digest} | row for row in rows]
        members["views.jsonl"] += lines_of({k: v for k, v in row.items() if v is not None} for row in rows)
        return members

    def write(self, members, **options):
        return write_pack(self.stage.scratch / "forged.pack", members, **options)

    def with_commit(self, tree, *objects):
        """A pack whose HEAD is a new commit of that tree. Objects are (type, bytes)."""
        parent = self.stage.git("rev-parse", "HEAD")
        who = "A <a@a> 1 +0000"
        commit = (1, f"tree {id_of(tree)}\nparent {parent}\nauthor {who}\ncommitter {who}\n\nforged\n".encode())
        members = members_of(self.sound)
        members["git/objects.pack"] = git_pack([packed_object(*each) for each in (commit, tree, *objects)])
        rows = [row | {"id": id_of(commit)} if row["row"] == "head" else row for row in rows_of(members["views.jsonl"])]
        return self.write(members | {"views.jsonl": lines_of(rows)})

    def refuses(self, path, words, *flags):
        __tracebackhide__ = True
        temporary = self.stage.scratch / "tmp"
        temporary.mkdir(exist_ok=True)
        said = self.clone("unpack", path, *flags, code=1, env={"TMPDIR": temporary}).err
        assert words in said
        assert "nothing was made" in said
        assert [*self.clone.state.glob("*"), *temporary.iterdir(), *(self.stage.scratch / "outside").iterdir()] == []
        assert_same_tree(self.before, self.clone.path)
        return said


def id_of(git_object):
    kind, content = git_object
    return hashlib.sha1(b"%s %d\0%s" % ([b"", b"commit", b"tree", b"blob"][kind], len(content), content)).hexdigest()


def tree_of(*entries):
    return 2, b"".join(f"{mode} {name}\0".encode() + bytes.fromhex(id_of(inner)) for mode, name, inner in entries)


def seven_bits(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + seven_bits(number >> 7)


def packed_object(kind, content, base=b""):
    return bytes([0x80 | kind << 4 | len(content) & 15]) + seven_bits(len(content) >> 4) + base + zlib.compress(content)


def git_pack(objects):
    body = b"PACK" + struct.pack(">II", 2, len(objects)) + b"".join(objects)
    return body + hashlib.sha1(body).digest()


@pytest.fixture
def forger(stage):
    return Forger(stage)


def test_a_path_that_climbs_out_is_refused(forger):
    outside = str(forger.stage.scratch / "outside/file")
    for path in "../outside/file", "d/../../outside/file", outside, "a\0b", "", "d//x":
        forger.refuses(forger.write(forger.members({"path": path})), "climbs out")
    forger.refuses(forger.write(forger.members({"path": "b", "from": "../secret"})), "climbs out")
    forger.refuses(forger.write(forger.members({"row": "base_path", "path": "../x"})), "climbs out")
    for name in "../outside/file", outside:
        forger.refuses(forger.write(forger.members() | {name: b"x"}), "climbs out")
    blob = (3, b"x")
    for name in "..", ".git":
        inner = tree_of((100644, "config", blob))
        forger.refuses(forger.with_commit(tree_of((40000, name, inner)), inner, blob), "git finds unsound")


def test_a_link_that_leads_out_is_refused_unless_it_is_allowed(forger):
    def link(path, target):
        return {"path": path, "type": "symlink", "sha256": None, "target": target}

    for rows in [link("l", "/etc")], [link("d/l", "../..")], [link("d/up", ".."), link("l", "d/up/..")]:
        forger.refuses(forger.write(forger.members(*rows)), "leads out of the workspace")
    forger.refuses(
        forger.write(forger.members(link("l", "d/m/x"), link("d/m", "../exit"))), "leads out of the workspace"
    )
    forger.refuses(forger.write(forger.members(link("l", "d"), {"path": "l/x"})), "behind a symlink")
    forger.refuses(forger.write(forger.members({"path": "exit/file"})), "which here is a symlink")
    for kind in tarfile.SYMTYPE, tarfile.LNKTYPE:
        member = tarfile.TarInfo("files/link")
        member.type, member.linkname = kind, "/etc/passwd"
        forger.refuses(forger.write(forger.members(), extra=[member]), "is a link")
    moved = {"path": "up", "type": "directory", "from": "d/e", "sha256": None}
    forger.refuses(
        forger.write(forger.members(moved, {"path": "d/e", "type": "none", "sha256": None})), "up/l -> ../../a"
    )
    target = (3, b"../elsewhere")
    path = forger.with_commit(tree_of((120000, "l", target)), target)
    forger.refuses(path, "l -> ../elsewhere")
    forger.clone("unpack", path, "--allow-outside-links")


def test_a_base_that_a_pack_carries_is_never_written_through_a_symlink(forger):
    forger.clone.sh("rm exit")  # So that git checks the link out into the base.
    forger.clone("unpack", forger.write(forger.members({"row": "base_path", "path": "exit/file", "mode": 0o644})))
    assert os.listdir(forger.stage.scratch / "outside") == []


def test_gits_own_files_and_unknown_members_are_refused(forger):
    for path in ".git/config", ".git/objects/info/alternates", ".git/refs/heads/main", "d/.GIT/config", ".git":
        forger.refuses(forger.write(forger.members({"path": path})), "no pack may bring")
    forger.refuses(forger.write(forger.members({"path": "tool", "mode": 0o4755})), 'bad "mode"')
    forger.refuses(forger.write(forger.members({"row": "ref", "name": "refs/replace/a", "id": "1" * 40})), "bad")
    forger.refuses(forger.write(forger.members() | {"catalogue.db": b"x"}), "no pack has: catalogue.db")
    members = forger.members()
    members["observations.jsonl"] += lines_of([{"row": "event", "path": "a", "op": "open", "rule": "\x1b[2J"}])
    assert "\x1b" not in forger.refuses(forger.write(members), 'bad "rule"')


def test_a_pack_cannot_move_or_delete_the_receivers_ignored_files(forger):
    forger.clone.sh("mkdir -p .git/info; echo private > .git/info/exclude; echo mine > private")
    forger.before = snapshot(forger.clone.path)
    gone = {"path": "private", "type": "none", "sha256": None}
    forger.refuses(forger.write(forger.members(gone, {"path": "public", "from": "private", "sha256": None})), "private")
    forger.clone("unpack", forger.write(forger.members(gone)))
    forger.clone("apply", "--include-ignored")
    assert (forger.clone.path / "private").read_text() == "mine\n"


def test_a_pack_cannot_pass_a_checkpoint_off_as_reviewed(forger):
    forger.stage("checkpoint", "reviewed")
    forger.stage("pack", "-o", forger.sound)
    forger.clone("unpack", forger.sound)
    assert "has not been reviewed" in forger.clone("apply", "--at", "reviewed", code=1).err


def test_a_wrong_checksum_is_refused(forger):
    members = members_of(forger.sound)
    (file,) = (name for name in members if name.startswith("files/"))
    for name, content in (file, b"WORK\n"), ("notes.jsonl", b'{"row": "guard", "pattern": "a"}\n'):
        forger.refuses(forger.write(members | {name: content}, seals=False), f"{name} has a wrong checksum")
    forger.refuses(forger.write(members | {file: b"WORK\n"}), "wrong checksum")
    forger.refuses(forger.write({n: c for n, c in members.items() if n != file}), "lacks the contents of work")
    forger.refuses(forger.write({n: c for n, c in members.items() if n != "SHA256SUMS"}, seals=False), "no checksums")
    objects = members["git/objects.pack"]
    forger.refuses(forger.write(members | {"git/objects.pack": objects[:-1] + bytes([objects[-1] ^ 1])}), "unsound")
    forger.refuses(forger.with_commit(tree_of((100644, "absent", (3, b"absent")))), "unsound")
    sound = forger.sound.read_bytes()
    damaged = forger.stage.scratch / "damaged.pack"
    flipped = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in (len(sound) // 2, len(sound) - 6)]
    for content in *flipped, sound[: len(sound) // 2], sound[:-1], sound + b"more":
        damaged.write_bytes(content)
        forger.refuses(damaged, "damaged.pack")
    for content in b"", b"diff --git a/a b/a\n" * 100:
        damaged.write_bytes(content)
        forger.refuses(damaged, "is not a pack")


def test_a_newer_format_is_refused_by_name(forger):
    members = members_of(forger.sound)
    header = json.loads(members["pack.json"]) | {"version": 2, "object_format": "other"}
    path = forger.write(members | {"pack.json": json.dumps(header).encode(), "new-kind-of-member": b""})
    assert "use the newer release" in forger.refuses(path, "format version 2, and this release reads up to 1")


def test_more_than_the_stated_size_count_or_ratio_is_refused(forger):
    members = forger.members()
    add_file(members, bytes(20 << 20))
    path = forger.write(members)
    assert "--max-ratio" in forger.refuses(path, "limit of 200 to 1")
    assert "--max-size" in forger.refuses(path, "limit of 1.0 MiB", "--max-size", "1M")
    path = forger.write(forger.members(*({"path": f"f{number}"} for number in range(50))))
    assert "--max-count" in forger.refuses(path, "more paths and checkpoints than the limit of 20", "--max-count", "20")
    forger.refuses(path, "more members than the limit of 3", "--max-count", "3")

    huge = tarfile.TarInfo("files/huge")
    huge.size = 1 << 40
    forger.refuses(forger.write(members_of(forger.sound), extra=[huge]), "limit of 4.0 GiB")
    delta = packed_object(7, seven_bits(1) + seven_bits(1 << 40), base=bytes(20))
    forger.refuses(forger.write(members_of(forger.sound) | {"git/objects.pack": git_pack([delta])}), "limit of 4.0 GiB")
    levels = [(3, b"leaf")]
    for depth in range(12):
        levels.append(tree_of(*((40000 if depth else 100644, name, levels[-1]) for name in "0123456789")))
    forger.refuses(forger.with_commit(*reversed(levels)), "more paths in a commit than the limit of 1,000,000")


def test_a_missing_base_commit_is_named_with_the_fetch_that_brings_it(forger):
    stage = forger.stage
    stage.sh("echo later >> a; git commit -qam later")
    stage.change("echo work > work", name="later")
    stage("-s", "later", "pack", "-o", forger.sound)
    said = forger.refuses(forger.sound, f"is based on commit {stage.git('rev-parse', 'HEAD')}")
    forger.clone.sh(said[said.index("git fetch") :])
    forger.clone("unpack", forger.sound)
    assert forger.clone.kinds("later") == {"work": "added"}
    assert "is not the top of one" in stage("-C", stage.home, "unpack", forger.sound, code=1).err
