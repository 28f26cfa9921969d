"""mount and unmount: their flags, and bad input."""

import errno
import os
import resource
import signal

import pytest

from support import BINARY, assert_same_tree, is_alive, mounts_under, require, snapshot, wait_for


def assert_refused(stage, result, *words):
    """One message with a remedy, no result, and nothing mounted."""
    __tracebackhide__ = True
    message, *remedy = result.err.splitlines()
    assert message.startswith("stage: "), result.err
    assert remedy and all(line.startswith("  ") for line in remedy), result.err
    assert all(word in result.err for word in words), result.err
    assert result.out == ""
    assert mounts_under(stage.scratch) == []


def test_mount_prints_the_path_of_a_view_that_answers(stage):
    stage.write({"file": "old\n"})
    (stage.scratch / "view").mkdir()
    assert stage("mount", "../view").out == f"{stage.scratch}/view\n"
    assert (stage.scratch / "view/file").read_text() == "old\n"
    server = stage.server_pid()
    assert stage("unmount").out == ""
    assert mounts_under(stage.scratch) == []
    wait_for(lambda: not is_alive(server), "the server to end")


def test_mount_without_a_directory_picks_one_outside_the_workspace(stage):
    stage.write({"file": "old\n"})
    view = stage("mount").out.removesuffix("\n")
    assert os.listdir(view) == os.listdir(stage.workspace) == ["file"]
    stage("unmount")


def test_odd_characters_in_the_paths_do_not_matter(stage):
    odd = stage.scratch / "a b,c=d\\e\t\xe9"
    for name in "workspace", "view":
        (odd / name).mkdir(parents=True)
    options = {"cwd": odd / "workspace", "env": {"STAGE_HOME": odd / ("long" * 40)}}
    view = stage.mount(at=odd / "view", **options)
    (view / "new").write_text("x")
    assert stage.changes(cwd=view) == {"new": "added"}
    stage.unmount(**options)


def test_mount_says_so_when_it_resumes_a_stage_with_changes(stage):
    assert "resum" not in stage("mount").err.lower()
    stage("unmount")
    stage.change("echo x > new")
    assert "resum" in stage("mount").err.lower()
    stage("unmount")


def test_stages_of_one_workspace_are_mounted_side_by_side(stage):
    stage.write({"file": "old"})
    one, other = stage.mount(name="one"), stage.mount(name="other")
    (one / "file").write_text("one")
    assert (other / "file").read_text() == "old"
    assert stage("status", "--json", env={"STAGE_NAME": "one"}).json()["state"] == "staged"
    assert stage("status", "--json", cwd=other).json()["state"] == "clean"


def test_new_mounts_a_fresh_stage_each_time(stage):
    stage.change("echo x > new")
    views = {stage("mount", "--new").out.strip() for _ in range(2)}
    assert [os.listdir(view) for view in views] == [[], []]
    for view in views:
        stage("-C", view, "unmount")


def test_the_state_is_private_and_never_shows_in_a_view(stage):
    stage.write({"dir/file": ""})
    inside = {"STAGE_HOME": stage.workspace / "dir/state"}
    view = stage.mount(env=inside)
    assert inside["STAGE_HOME"].stat().st_mode & 0o777 == 0o700
    assert os.listdir(view / "dir") == ["file"]
    assert not (view / "dir/state").exists()
    assert stage.changes(env=inside) == {}


def test_the_state_defaults_to_xdg_state_home(stage):
    with stage.mounted(env={"STAGE_HOME": None, "XDG_STATE_HOME": stage.scratch / "xdg"}):
        assert list(stage.scratch.glob("xdg/stage/*/stages/default"))


def test_a_foreground_server_stays_until_unmount(stage):
    server = stage.spawn("mount", "--foreground")
    assert os.path.ismount(server.stdout.readline().strip())
    assert stage.server_pid() == server.pid
    stage("unmount")
    assert server.wait() == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGHUP], ids=lambda how: how.name)
def test_a_signal_to_a_foreground_server_unmounts(stage, how):
    server = stage.spawn("mount", "--foreground")
    view = os.fsdecode(server.stdout.readline().strip())
    stage.sh("echo x > new", cwd=view)
    server.send_signal(how)
    server.wait()
    assert mounts_under(stage.scratch) == []
    assert stage.changes() == {"new": "added"}


def test_a_view_outlives_the_terminal_that_mounted_it(stage):
    stage.write({"file": ""})
    terminal = stage.terminal("mount")
    assert terminal.finish() == 0
    terminal.close()
    assert os.listdir(terminal.output.splitlines()[-1]) == ["file"]
    stage("unmount")


def test_a_read_only_view_shows_the_stage_and_refuses_each_change(stage):
    stage.write({"file": "old\n", "dir/": ""})
    stage.change("echo staged > new")
    view = stage.mount("--mode", "read-only")
    assert (view / "new").read_text() == "staged\n"
    for change in [
        lambda: (view / "file").write_text("x"),
        (view / "other").touch,
        (view / "new").unlink,
        lambda: (view / "dir").rename(view / "moved"),
        lambda: (view / "file").chmod(0o600),
        lambda: os.setxattr(view / "file", "user.a", b""),
    ]:
        with pytest.raises(OSError) as refusal:
            change()
        assert refusal.value.errno == errno.EROFS
    assert stage.changes() == {"new": "added"}


@pytest.mark.root
def test_other_users_get_in_only_with_allow_other(stage):
    stage.write({"file": "x"})
    stage.scratch.chmod(0o755)
    for flags, code in ([], 1), (["--allow-other"], 0):
        with stage.mounted(*flags) as view:
            stage.execute("cat", view / "file", user=1001, group=1001, code=code)


def test_a_busy_view_is_refused_naming_the_process(stage):
    view = stage.mount()
    holder = stage.spawn(program="cat", cwd=view)
    refusal = stage("unmount", code=1).err
    assert all(word in refusal for word in (str(holder.pid), "cat", "--force")), refusal
    (view / "still-works").touch()
    holder.communicate()


def test_force_detaches_a_busy_view_and_keeps_what_was_written(stage):
    view = stage.mount()
    with open(view / "new", "wb", buffering=0) as file:
        file.write(b"kept")
        stage.unmount("--force")
        assert mounts_under(stage.scratch) == []
        assert (stage.mount() / "new").read_bytes() == b"kept"


def test_an_unmount_by_hand_ends_the_server_cleanly(stage):
    view = stage.mount()
    (view / "new").touch()
    server = stage.server_pid()
    stage.execute("fusermount3", "-u", view)
    wait_for(lambda: not is_alive(server), "the server to end")
    assert stage.changes() == {"new": "added"}


def test_unmounting_what_is_not_mounted_is_nothing_to_do(stage):
    stage.change("touch new")
    assert "not mounted" in stage("unmount").err


def test_a_tree_larger_than_the_descriptor_limit_can_be_read_and_edited(stage):
    stage.write({f"d{n}/sub/file": "old\n" for n in range(600)})
    view = stage.mount(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
    stage.sh("cat */sub/file; for f in */sub/file; do printf '%9999s\\n' >> $f; done; cat */sub/file", cwd=view)
    assert len(stage.changes()) == 600


def test_the_server_gives_its_descriptors_back(stage):
    def descriptors():
        return len(os.listdir(f"/proc/{server}/fd"))

    stage.write({f"old{n}": "x" * 100_000 for n in range(20)})
    view, server = stage.mount(), stage.server_pid()
    work = "mkdir d; for n in {1..100}; do cat old* > d/$n; rm d/$n; done; rmdir d; stage status"
    stage.sh(work, cwd=view)
    settled = descriptors()
    stage.sh(work, cwd=view)
    wait_for(lambda: descriptors() <= settled + 5, "the server to close its files")


def test_a_directory_that_a_restore_moves_back_has_its_old_entries(stage):
    view = stage.mount()
    stage.sh("mkdir a; touch a/old; stage checkpoint c; mv a b; mv b/old b/new; ls -R; stage restore c", cwd=view)
    assert not (view / "a/new").exists()
    assert os.listdir(view / "a") == ["old"]


def test_a_missing_workspace_is_refused(stage):
    assert_refused(stage, stage("-C", "absent", "mount", code=1), "absent")
    assert not list(stage.state.glob("*"))


def test_a_file_as_the_workspace_is_refused(stage):
    stage.write({"file": ""})
    assert_refused(stage, stage("-C", "file", "mount", code=1), "file")


def test_a_mount_point_that_is_not_empty_is_refused(stage):
    stage.sh("mkdir ../full; echo mine > ../full/file")
    assert_refused(stage, stage("mount", "../full", code=1), "full", "empty")
    assert (stage.scratch / "full/file").read_text() == "mine\n"


def test_a_file_as_the_mount_point_is_refused(stage):
    (stage.scratch / "plain").touch()
    assert_refused(stage, stage("mount", "../plain", code=1), "plain")


@pytest.mark.parametrize("place", [".", "empty", "absent", "../alias", "../alias/absent"])
def test_a_mount_point_inside_the_workspace_is_refused(stage, place):
    stage.sh("mkdir empty; ln -s workspace/empty ../alias")
    before = snapshot(stage.workspace)
    result = stage("mount", place, code=2)
    assert_refused(stage, result, "workspace")
    assert_same_tree(before, stage.workspace)


def test_a_mount_point_that_holds_another_view_is_refused(stage):
    with stage.mounted(name="first") as view:
        result = stage("-s", "second", "mount", view, code=1)
        assert len(mounts_under(stage.scratch)) == 1
    assert_refused(stage, result, str(view))


def test_a_second_mount_of_a_stage_is_refused_and_leaves_the_first(stage):
    (stage.scratch / "second").mkdir()
    with stage.mounted() as view:
        result = stage("mount", "../second", code=1)
        (view / "still-works").touch()
    assert_refused(stage, result, str(view))


def test_of_racing_mounts_exactly_one_wins(stage):
    rivals = [stage.spawn("mount") for _ in range(4)]
    assert sorted(rival.wait() for rival in rivals) == [0, 1, 1, 1]
    assert len(mounts_under(stage.scratch)) == 1
    stage("unmount")


@pytest.mark.parametrize("name", ["../x", "a/b", "", ".", "..", "a b", "\x1b[2J", "x" * 300], ids=lambda n: repr(n[:6]))
def test_a_bad_stage_name_is_wrong_usage(stage, name):
    result = stage("-s", name, "mount", code=2)
    assert_refused(stage, result, "name")
    assert "\x1b" not in result.err
    assert not list(stage.state.glob("*"))


@pytest.mark.parametrize(
    "flags",
    ["--mode write", "--observe all", "--max-size lots", "--max-size -1", "--max-size 99999999999T", "--nope", "a b"],
)
def test_a_bad_flag_is_wrong_usage(stage, flags):
    assert_refused(stage, stage("mount", *flags.split(), code=2))


def test_a_bad_policy_is_wrong_usage_with_its_file_and_line(stage):
    stage.write({".stage.json": '{\n"dney": ["x"]\n}\n'})
    assert_refused(stage, stage("mount", code=2), ".stage.json", "2", "dney")


def test_a_state_directory_that_cannot_be_made_is_refused(stage):
    (stage.scratch / "plain").touch()
    result = stage("mount", env={"STAGE_HOME": stage.scratch / "plain/state"}, code=1)
    assert "plain" in result.err
    assert mounts_under(stage.scratch) == []


def test_a_machine_without_dev_fuse_is_told_the_remedy(stage):
    without_devices = ["bwrap", "--bind", "/", "/", "--dev", "/dev"]
    require(stage.execute(*without_devices, "true", code=None).code == 0, "user namespaces")
    assert_refused(stage, stage.execute(*without_devices, BINARY, "mount", code=1), "/dev/fuse")
