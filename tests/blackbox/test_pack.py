"""A stage goes from one clone to another as a pack, and is there what it was here."""

import os

import pytest

from support import assert_same_tree, need_program, new_git, snapshot, write_tree
from support.branches import LINES
from support.landing import Agent, both_kinds
from support.packs import Clone, add_file, lines_of, members_of, write_pack

PROJECT = {
    ".gitignore": "node_modules/\n*.o\n.env\n",
    "a": LINES,
    "b": LINES,
    "gone": "gone\n",
    "old": LINES,
    "d/x": "x\n",
    "d/y": "y\n",
    "logo.bin": b"\0old",
}
WORK = r"""
sed -i 's/^1$/one/' a; git mv old new; git commit -qam 'edit and rename'
mv d e; printf '\0new\377' > logo.bin; rm gone; git add -A; git commit -qm 'move, binary and delete'
"""
HOOK = "mkdir -p .git/hooks; echo 'touch ran' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"


def packed(stage, *flags, name="fix"):
    """Gives the file, and what `pack` said."""
    path = stage.scratch / f"{name}.pack"
    return path, stage("-s", name, "pack", "-o", path, *flags).err


def all_bytes(stage, path):
    """Of the members, and of git's objects once they are inflated."""
    members = members_of(path)
    if "git/objects.pack" not in members:
        return b"".join(members.values())
    objects = stage.scratch / "objects.git"
    stage.git("init", "-q", "--bare", "--template=", objects)
    stage.git("index-pack", "--stdin", cwd=objects, input=members["git/objects.pack"])
    inflated = stage.execute("git", "cat-file", "--batch-all-objects", "--batch", cwd=objects).stdout
    return b"".join(members.values()) + inflated


@both_kinds
def test_a_stage_is_reviewed_applied_and_landed_in_a_clone_that_has_moved_on(stage, kind):
    stage.repository(PROJECT)
    clone = Clone(stage)
    clone.sh("sed -i 's/^20$/twenty/' a old; echo later > later; git add -A; git commit -qm later")
    agent = Agent(stage, kind)
    agent.sh(WORK)
    agent("checkpoint", "committed")
    agent.sh(f"echo draft > draft; cat b > /dev/null; {HOOK}")
    path, said = packed(stage)
    assert "2 commits, 4 checkpoints and 3 runs" in said
    before = snapshot(clone.path)

    assert "unpacked as stage 'fix'" in clone("unpack", path).err
    assert_same_tree(before, clone.path)

    changes = clone.changes("fix")
    assert {path: (change["kind"], change.get("old_path")) for path, change in changes.items()} == {
        ".git/hooks": ("added", None),
        ".git/hooks/pre-commit": ("added", None),
        "a": ("modified", None),
        "draft": ("added", None),
        "e": ("renamed", "d"),
        "e/x": ("renamed", "d/x"),
        "e/y": ("renamed", "d/y"),
        "gone": ("deleted", None),
        "logo.bin": ("modified", None),
        "new": ("renamed", "old"),
    }
    assert changes[".git/hooks/pre-commit"]["guarded"]
    assert not any(change.get("conflict") for change in changes.values())
    base = clone("-s", "fix", "status", "--json").json()["base"]
    assert (base["kind"], base["commit"], base["behind"]) == ("commit", stage.git("rev-parse", "main"), 1)
    for question in ["diff", "--binary"], ["diff", "--commits"], ["diff", "--to", "committed"], ["bundle"]:
        assert clone("-s", "fix", *question).stdout == agent(*question).stdout
    logs = [who("-s", "fix", "log", "--json").json() for who in (stage, clone)]
    here, there = ([(e["id"], e["label"], e["time_unix_ms"], e.get("run")) for e in log] for log in logs)
    assert there == here
    here, there = (who("-s", "fix", "report", "--json", "--events").json() for who in (stage, clone))
    assert there["paths"]["b"]["open"]["succeeded"] >= 1
    for report in here, there, here["home"], there["home"]:
        del report["workspace"]
    assert there == here

    tip = agent.sh("git rev-parse HEAD")
    clone("-s", "fix", "land")
    assert clone.sh("git fsck --no-dangling --no-progress 2>&1; git rev-parse fix") == tip
    clone("-s", "fix", "undo")
    assert clone.sh("git branch --list fix") == ""

    files = snapshot(clone.path, skip=[".git"])
    clone("-s", "fix", "apply", code=4)
    assert (clone.path / "a").read_text() == LINES.replace("1\n", "one\n", 1).replace("20", "twenty")
    assert (clone.path / "new").read_text() == LINES.replace("20", "twenty")
    assert (clone.path / "logo.bin").read_bytes() == b"\0new\xff"
    assert sorted(os.listdir(clone.path)) == [".git", ".gitignore", "a", "b", "draft", "e", "later", "logo.bin", "new"]
    assert not (clone.path / ".git/hooks/pre-commit").exists()
    clone("-s", "fix", "undo")
    assert snapshot(clone.path, skip=[".git"]) == files

    assert clone.inside("git fsck --no-dangling --no-progress 2>&1; git status -s", "fix") == "?? draft\n"
    clone("-s", "fix", "apply", "--rebase", code=None)
    assert clone.sh("git log --format=%s").splitlines() == [
        "move, binary and delete",
        "edit and rename",
        "later",
        "first",
    ]


def test_ordinary_tools_list_and_check_a_pack_that_went_through_a_pipe(stage):
    stage.repository(PROJECT)
    clone = Clone(stage)
    stage.change("echo new > file")
    listed = stage.sh(
        """stage pack -o - | tee ../pack | tar tz
        mkdir ../out; cd ../out; tar xf ../pack; sha256sum --quiet -c SHA256SUMS; cat files/*"""
    ).out.split()
    assert (listed[0], listed[-2:]) == ("pack.json", ["SHA256SUMS", "new"])
    clone.sh(f"cat {stage.scratch}/pack | stage -s piped unpack -")
    assert clone("-s", "piped", "show", "file").out == "new\n"
    assert "already a stage named 'piped'" in clone("-s", "piped", "unpack", stage.scratch / "pack", code=1).err


def test_every_kind_of_file_travels_from_a_mounted_stage_without_git(stage):
    files = {
        "keep": "keep\n",
        "to-dir": "file\n",
        "to-file/inner": "inner\n",
        "tool": "tool\n",
        "empty/": "",
        "m": "m\n",
    }
    other = stage.scratch / "other"
    stage.write(files)
    stage.sh(f"cp -a . {other}")
    view = stage.mount()
    stage.sh(
        r"""rm -r to-dir to-file empty; mkdir -p to-dir/hollow; echo file > to-file; chmod 700 tool to-dir
        echo linked > one; ln one two; ln -s ../keep to-dir/link; : > $'odd\n\xff'; mv m n; echo more >> n
        head -c 300000 /dev/urandom > large; setfattr -n user.note -v 0x00ff large; mkfifo pipe""",
        cwd=view,
    )
    path, said = packed(stage, name="default")
    assert "left out pipe" in said
    (view / "pipe").unlink()
    stage("-C", other, "unpack", path)
    assert stage("-C", other, "diff", "--name-status").out == stage("diff", "--name-status").out
    stage("-C", other, "apply")
    assert_same_tree(snapshot(view), other)


def test_a_live_stage_merges_from_the_senders_uncommitted_version(stage):
    stage.repository(PROJECT)
    clone = Clone(stage)
    stage.sh("sed -i 's/^1$/mine/' a b")
    stage.change(r"sed -i 's/^10$/agent/' a; printf '\0agent' > logo.bin; git commit -qm mine b")
    stage.write({"logo.bin": b"\0saved since"})
    assert (
        "its base is not the commit's in 1 file, as the sender had them: a"
        in clone("unpack", packed(stage, name="default")[0]).err
    )
    assert clone.inside("git status -s") == " M a\n M logo.bin\n"
    clone("apply")
    assert (clone.path / "a").read_text() == LINES.replace("10\n", "agent\n")
    assert (clone.path / "b").read_text().startswith("mine\n")
    assert (clone.path / "logo.bin").read_bytes() == b"\0agent"


def test_what_the_receiver_has_changed_on_the_same_lines_or_ignores_is_never_overwritten(stage):
    stage.repository(PROJECT)
    clone = Clone(stage)
    clone.sh(r"sed -i 's/^1$/theirs/' a; printf '\0theirs' > logo.bin; echo mine > x.o; mkdir -p .git/hooks")
    clone.sh("echo own > .git/hooks/pre-commit; git commit -qam theirs")
    stage.change(rf"sed -i 's/^1$/ours/' a; rm logo.bin; echo built > x.o; {HOOK}")
    clone("unpack", packed(stage, "--include-ignored", name="default")[0])
    before = snapshot(clone.path)
    for path in "a", "logo.bin", "x.o", ".git/hooks/pre-commit":
        assert path in clone("apply", "--include-guarded", "--include-ignored", path, code=3).err
    assert_same_tree(before, clone.path)


def test_secrets_ignored_files_and_gits_settings_stay_out_unless_asked_for(stage):
    stage.repository(PROJECT | {".env": "TOKEN=swordfish\n", "notes.txt": "kingfisher\n"})
    clone = Clone(stage)
    (stage.scratch / "script").write_text(
        """cat .env; echo marlin >> .env; echo halibut > .npmrc; mv notes.txt moved.txt
        mkdir node_modules; echo turbot > node_modules/m.js; git config remote.x.url https://haddock@x
        echo fine >> a; git commit -qm fine a; git add .npmrc; git commit -qm careless
        echo more >> b; git commit -qm more b"""
    )
    identity = [f"--env=GIT_{role}_{part}" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")]
    flags = ["--ro", stage.scratch / "script", "--warn", "/notes.txt", "--bundle", stage.scratch / "bundle.json"]
    stage("-s", "fix", "run", *identity, *flags, "--", "bash", "-e", stage.scratch / "script")
    words = [b"swordfish", b"marlin", b"halibut", b"kingfisher", b"turbot", b"haddock"]

    path, said = packed(stage)
    assert [word for word in words if word in all_bytes(stage, path)] == []
    for text in said, clone("unpack", path).err:
        for part in ".npmrc, moved.txt: it is a secret", "2 commits", "2 ignored files", ".git/config", "printed":
            assert part in text
    assert clone.kinds("fix") == {"a": "modified", "b": "modified"}
    assert clone.inside("git log --format=%s; git status -s", "fix") == "fine\nfirst\n M b\n"
    clone.sh("stage -s fix bundle > ../bundle.json; stage bundle --verify ../bundle.json")

    path, said = packed(stage, "--include-secrets", "--include-ignored")
    assert [word for word in words if word in all_bytes(stage, path)] == words[:3] + [b"turbot"]
    clone("-s", "all", "unpack", path)
    assert clone.inside("git log --format=%s; cat moved.txt node_modules/m.js", "all").split() == [
        *("more", "careless", "fine", "first"),
        *("kingfisher", "turbot"),
    ]


def test_the_home_layer_travels_only_if_both_sides_ask_and_never_with_a_login(stage):
    stage.repository(PROJECT)
    clone = Clone(stage)
    write_tree(stage.home, {".bashrc": "sender\n", ".old": "old\n", "project/Makefile": ""})
    stage("run", "--", "sh", "-c", "cd; rm .old; for f in .bashrc project/.env project/new; do echo $f >> $f; done")
    path, said = packed(stage, name="default")
    assert f"left out {stage.home}/project" in said
    assert "home.jsonl" not in members_of(path)

    path, said = packed(stage, "--include-home", name="default")
    assert "~/project/.env: it is a secret" in said
    members = members_of(path)
    login = {"row": "path", "path": ".claude/.credentials.json", "type": "file", "sha256": add_file(members, b"{}")}
    write_pack(path, members | {"home.jsonl": members["home.jsonl"] + lines_of([login])})
    home = stage.scratch / "other-home"
    write_tree(home, {".bashrc": "receiver\n", ".old": "old\n"})
    before = snapshot(home)
    look = ["run", "--quiet", "--", "sh", "-c", "cd; find . -type f | sort | xargs cat"]
    assert "unpack with --include-home" in clone("-s", "without", "unpack", path, env={"HOME": home}).err
    assert clone("-s", "without", *look, env={"HOME": home}).out == "receiver\nold\n"
    assert "~/.claude/.credentials.json: logins" in clone("unpack", "--include-home", path, env={"HOME": home}).err
    assert clone(*look, env={"HOME": home}).out == "sender\n.bashrc\nproject/new\n"
    assert_same_tree(before, home)


def test_the_receivers_guards_judge_a_pack_and_the_senders_only_add_to_them(stage):
    stage.repository(PROJECT)
    clone = Clone(stage)
    clone.sh("""echo '{"guard": ["/b"]}' > .stage.json""")
    with stage.mounted("--no-default-policy", "--guard", "/a") as view:
        stage.sh("echo x | tee -a a b .envrc plain; git add .envrc; git commit -qm guarded", cwd=view)
    clone("unpack", packed(stage, name="default")[0])
    assert {path for path, change in clone.changes().items() if change.get("guarded")} == {"a", "b", ".envrc"}
    assert ".envrc" in clone("land", "work", code=3).err


def test_checkpoints_keep_their_own_bases_and_commits(stage):
    stage.repository(PROJECT)
    agent = Agent(stage, "pinned")
    agent.sh("mkdir node_modules; echo m > node_modules/m; echo early >> a; git add -f .; git commit -qm early")
    agent("checkpoint", "early")
    early = agent.sh("git rev-parse HEAD")
    stage.sh("echo upstream >> b; git commit -qam upstream")
    agent("sync")
    agent.sh("echo late >> a; git stash -q; git tag -am note v1; git branch side; echo added > c; git add c")
    clone = Clone(stage)
    path, _ = packed(stage)
    clone("unpack", path)
    look = "git status -s; git log --format=%H; git stash show -p; git rev-parse v1 side; cat a b"
    assert clone.inside(look, "fix") == agent.sh(look)
    clone("-s", "fix", "restore", "early")
    assert clone.inside("git rev-parse HEAD; git status -s; tail -n1 b; cat node_modules/m", "fix") == f"{early}20\nm\n"

    shallow = Clone(stage, "--depth=1", name="shallow")
    assert "earlier checkpoints: this repository lacks their base" in shallow("unpack", path).err
    assert shallow("-s", "fix", "show", "c").out == "added\n"


@pytest.mark.parametrize("layout", ["linked worktrees", "reftable", "sha256"])
def test_commits_arrive_in_the_receivers_own_layout(stage, layout):
    if layout == "reftable":
        new_git()
    if layout == "sha256":
        stage.git("init", "-q", "-b", "main", "--template=", "--object-format=sha256")
    stage.write(PROJECT)
    stage.sh("[[ -e .git ]] || git init -q -b main --template=; git add -A; git commit -qm first")
    clone = Clone(stage, *["--ref-format=reftable"] * (layout == "reftable"))
    if layout == "linked worktrees":
        clone.sh("git worktree add -q ../linked")
        stage.git("worktree", "add", "-q", "../sender")
        clone.path, stage.workspace = clone.path.with_name("linked"), stage.scratch / "sender"
    agent = Agent(stage, "pinned")
    agent.sh(WORK + HOOK.replace(".git/", "$(git rev-parse --git-common-dir)/"))
    clone("unpack", packed(stage)[0])
    assert "hooks/pre-commit" in clone("-s", "fix", "status").out
    clone("-s", "fix", "land")
    assert clone.sh("git fsck --no-dangling --no-progress 2>&1; git rev-parse fix") == agent.sh("git rev-parse HEAD")


def test_lfs_objects_travel_and_what_cannot_is_named(stage):
    need_program("git-lfs")
    stage.sh("git lfs install --skip-repo")
    stage.repository({".gitattributes": "*.big filter=lfs -text\n", "a": "a\n"})
    clone = Clone(stage)
    agent = Agent(stage, "pinned")
    agent.sh(
        """seq 1000 > data.big; git add .; git commit -qm data; git init -q inner; echo i > inner/i
        git switch -qc side main; echo side > a; git commit -qam side; git switch -q fix; echo fix > a
        git commit -qam fix; ! git merge side; git notes add -m note"""
    )
    said = clone("unpack", packed(stage)[0]).err
    for part in "inner/.git", "the merge or rebase that is under way", "refs/notes/commits":
        assert part in said
    assert (
        clone.inside("git status -s; head -c7 a; git log -1 --format=%s side", "fix")
        == " M a\n?? inner/\n<<<<<<<side\n"
    )
    clone("-s", "fix", "land")
    assert clone.sh("git switch -q fix; wc -l < data.big") == "1000\n"


@pytest.mark.parametrize("then", [":", "git reset -q", "git commit -qm careless"])
def test_a_secret_does_not_travel_as_an_lfs_object(stage, then):
    need_program("git-lfs")
    stage.sh("git lfs install --skip-repo")
    stage.repository({".gitattributes": "*.big filter=lfs -text\n.env filter=lfs -text\n"})
    agent = Agent(stage, "pinned")
    agent.sh(f"seq 7001 7002 > data.big; git add .; git commit -qm data; seq 9001 9002 > .env; git add .env; {then}")
    agent.sh("rm data.big")
    held = all_bytes(stage, packed(stage)[0])
    assert (b"7001\n7002" in held, b"9001\n9002" in held) == (True, False)


@pytest.mark.parametrize("damage", ["rm -rf .git", "rm -f .git/objects/$(git rev-parse HEAD:new | sed 's|..|&/|')"])
def test_a_task_that_wrecks_its_repository_still_leaves_its_files(stage, damage):
    stage.repository(PROJECT)
    clone = Clone(stage)
    stage.change(f"echo work > new; git add new; git commit -qm work; {damage}")
    assert "left out the stage's commits" in clone("unpack", packed(stage, name="default")[0]).err
    assert clone.kinds() == {"new": "added"}
    assert clone.inside("git fsck --no-dangling --no-progress 2>&1; git status -s") == "?? new\n"


def test_an_unpacked_stage_can_be_synced_verified_and_packed_again(stage):
    stage.repository(PROJECT)
    stage.git("switch", "-q", "--detach")
    clone = Clone(stage)
    clone.sh("git switch -qC main; sed -i 's/^20$/twenty/' a; git commit -qam later")
    stage.change(WORK + "echo draft > draft", name="fix")
    clone("unpack", packed(stage)[0])
    clone("-s", "fix", "sync")
    clone("-s", "fix", "verify")
    clone("-s", "fix", "pack", "-o", "../again.pack")
    stage.git("fetch", "-q", clone.path, "main")
    stage("-s", "back", "unpack", clone.path.with_name("again.pack"))
    stage("-s", "back", "land")
    assert stage.git("log", "--format=%s", "back").splitlines()[1:] == ["edit and rename", "later", "first"]
    assert stage("-s", "back", "show", "draft").out == "draft\n"


def test_a_pack_of_zeros_stays_within_the_ratio_that_a_reader_takes(stage):
    stage.change("truncate -s 40M zeros")
    path, _ = packed(stage, name="default")
    stage("-s", "copy", "unpack", path)
    assert stage.sh("stage -s copy show zeros | wc -c").out == f"{40 << 20}\n"


def test_a_killed_unpack_leaves_no_stage_of_that_name_and_gc_clears_up(stage):
    stage.repository(PROJECT)
    clone = Clone(stage)
    stage.change("echo new > file")
    path, _ = packed(stage, name="default")
    assert clone("unpack", path, env={"STAGE_FAULT": "unpacked", "TMPDIR": stage.scratch}, code=None).code != 0
    clone("gc")
    assert clone("list", "--json").json() == []
    clone("unpack", path)
    assert clone.kinds() == {"file": "added"}
