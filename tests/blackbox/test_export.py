"""`stage show` and `stage export`: staged files, without applying them."""

import io
import tarfile

from support import assert_same_tree, snapshot


def names_in(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return tar.getnames()


# A smaller file that is moved owns its bytes from the next checkpoint on.
TOO_LARGE_TO_KEEP = "truncate -s 33M origin"


def test_show_prints_the_staged_bytes_now_or_at_a_checkpoint(stage):
    stage.write({"a": "workspace\n", "old": "moved\n"})
    stage("checkpoint", "start")
    stage.change(r"printf '\0\033one' > a; mv old new; ln -s target link")
    stage("checkpoint", "one")
    stage.change("seq 100000 > a")
    assert stage("show", "a").stdout == stage.sh("seq 100000").stdout
    assert stage("show", "a", "--at", "one").stdout == b"\0\033one"
    assert stage("show", "a", "--at", "start").out == "workspace\n"
    assert stage("show", "new").out == "moved\n"
    assert stage("show", "link").out == "target"
    terminal = stage.terminal("show", "a", "--at", "one")
    assert terminal.finish() == 0
    assert terminal.output == r"\x00\x1bone"


def test_show_names_the_reason_when_there_are_no_bytes(stage):
    stage.write({"same": "", "gone": ""})
    stage.sh(TOO_LARGE_TO_KEEP)
    stage.change("rm gone; mkdir directory; mv origin lost")
    stage.sh("rm origin")
    for path, reason in ("same", "no change"), ("gone", "deleted"), ("directory", "a directory"), ("lost", "are gone"):
        assert reason in stage("show", path, code=1).err


def test_tar_unpacks_an_export_to_what_the_view_shows(stage):
    view = stage.mount()
    script = r"""
        long=$(printf 'n%.0s' {1..200}); mkdir -p $long/$long empty; seq 100000 > $long/$long/file
        ln $long/$long/file hard; ln -s $long/$long link
        mkfifo fifo; echo x > $'\xff\n'$long; chmod 751 hard; setfattr -n user.k -v 0x0001 hard"""
    stage.sh(script, cwd=view)
    stage("export", "-o", "../out.tar")
    stage.sh("mkdir out; tar --xattrs -xpf out.tar -C out", cwd=stage.scratch)
    assert_same_tree(snapshot(view), stage.scratch / "out")
    assert int((stage.scratch / "out/hard").stat().st_mtime) == int((view / "hard").stat().st_mtime)


def test_export_takes_paths_a_checkpoint_and_ignored_files(stage):
    stage.repository({".gitignore": "dist\n", "same": "", "gone": "", "old": ""})
    stage.change("mkdir dist; echo > dist/app; rm gone; mv old new")
    stage("checkpoint", "built")
    stage.change("echo > later")
    result = stage("export", "--at", "built", "--output", "-")
    assert names_in(result.stdout) == ["dist", "dist/app", "new"]
    assert "left out 1 change" in result.err
    assert names_in(stage("export", "dist/app", "later", "-o", "/dev/stdout").stdout) == ["dist/app", "later"]


def test_a_failed_export_leaves_the_old_archive(stage):
    stage.sh(TOO_LARGE_TO_KEEP)
    stage.change("echo > a; mv origin lost")
    stage.sh("rm origin; mkdir ../out; echo old > ../out/x.tar")
    assert "no change" in stage("export", "absent", "-o", "../out/x.tar", code=1).err
    assert "are gone" in stage("export", "-o", "../out/x.tar", code=1).err
    assert {path.name: path.read_text() for path in (stage.scratch / "out").iterdir()} == {"x.tar": "old\n"}
    assert "No such file" in stage("export", "a", "-o", "absent/x.tar", code=1).err
    assert "-o FILE.tar" in stage("export", code=2).err
