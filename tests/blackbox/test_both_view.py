"""In a mounted view, whatever is no change of the stage's follows the workspace."""

import contextlib
import os

import pytest

from support import BINARY, assert_same_tree, require, snapshot, wait_for

# The promise is one second. A stale cache lasts far longer than this, which leaves room for a loaded machine.
PATIENCE = 4
FILES = {name: f"{name}\n" for name in ["a", "b", "src/a", "src/b", "src/deep/c"]}


def wait_for_output(stage, view, script, wanted):
    __tracebackhide__ = True

    def output():
        return stage.sh(script, cwd=view, code=None).out.split()

    with contextlib.suppress(AssertionError):
        wait_for(lambda: output() == wanted.split(), seconds=PATIENCE)
    assert output() == wanted.split()


def assert_view_follows(stage, view):
    __tracebackhide__ = True
    wanted = snapshot(stage.workspace)

    def has_followed():
        with contextlib.suppress(OSError, AssertionError):
            return snapshot(view) == wanted

    with contextlib.suppress(AssertionError):
        wait_for(has_followed, seconds=PATIENCE)
    assert_same_tree(wanted, snapshot(view), "the view is stale")


# What the agent does, how it takes that back, and what the user does.
TAKEN_BACK = {
    "edit": ("echo try >> a", "echo a > a", "echo user > a"),
    "edit-saved-over": ("echo try >> a", "echo a > tmp; mv tmp a", "echo user > tmp; mv tmp a"),
    "edit-then-deleted": ("echo try >> a", "echo a > a", "rm a"),
    "edit-then-directory": ("echo try >> a", "echo a > a", "rm a; mkdir a; echo x > a/x"),
    "delete": ("rm src/a", "echo src/a > src/a", "echo user >> src/a"),
    "mode": ("chmod 700 a", "chmod 644 a", "chmod 600 a"),
    "directory-mode": ("chmod 700 src", "chmod 755 src", "chmod 750 src"),
    "symlink": ("ln -sfn b link", "ln -sfn a link", "ln -sfn src link"),
    "file-moved": ("mv a away", "mv away a", "rm a"),
    "directory-moved": ("mv src away; stage checkpoint", "mv away src", "echo new > src/new; rm -r src/b src/deep"),
    "directory-remade": ("mv src/deep c; rm -r c", "mkdir src/deep; echo src/deep/c > src/deep/c", "touch src/deep/d"),
    "directory-copied": ("true", "mv src away; cp -a away src; rm -r away", "echo user | tee src/a src/deep/new"),
}


@pytest.mark.parametrize("order", ["user-last", "user-between", "user-while-unmounted"])
@pytest.mark.parametrize("case", TAKEN_BACK)
def test_a_change_that_was_taken_back_follows_the_workspace(stage, case, order):
    change, take_back, user = TAKEN_BACK[case]
    stage.write(FILES)
    stage.sh("chmod 644 a; chmod 755 src; ln -s a link")
    view = stage.mount()
    stage.sh(change, cwd=view)
    snapshot(view)
    if order == "user-between":
        stage.sh(user)
    stage.sh(take_back, cwd=view)
    snapshot(view)
    if order == "user-while-unmounted":
        stage.unmount()
        stage.sh(user)
        assert_same_tree(stage.workspace, stage.mount())
    elif order == "user-last":
        stage.sh(user)
    assert_view_follows(stage, view)
    stage.sh("find . -type f -exec sh -c 'echo again >> $0' {} ';'")
    assert_view_follows(stage, view)
    assert stage.changes() == {}


def test_a_directory_borrows_once_a_moved_one_has_stopped(stage):
    stage.write(FILES)
    view = stage.mount()
    stage.sh("mv src away; mkdir src; ls src; sleep 0.3; rm -r away; ls src", cwd=view)
    stage.sh("touch src/new")
    wait_for_output(stage, view, "ls src", "new")


def test_a_real_change_stays_whatever_the_user_does(stage):
    stage.write(FILES)
    view = stage.mount()
    stage.sh("echo A > a; chmod 700 b", cwd=view)
    stage.sh("echo A > a; echo user > a; echo user > b; echo last > last")
    wait_for_output(stage, view, "cat last a b; stat -c %a b", "last A user 700")


def test_a_file_that_is_open_for_writing_waits_until_it_is_closed(stage):
    stage.write(FILES)
    view = stage.mount()
    with open(view / "a", "wb", buffering=0) as writer:
        writer.write(b"a\n")
        stage.sh("echo user > a; echo last > last")
        wait_for_output(stage, view, "cat last", "last")
        writer.write(b"more\n")
    assert (view / "a").read_text() == "a\nmore\n"


REPLACING = {
    "by-git": "git -c filter.slow.smudge='sleep 1.2; cat' checkout -q -- src/deep/c",
    "by-a-tool": "for _ in $(seq 30); do rm src/deep/c; sleep 0.03; echo $RANDOM > src/deep/c; done",
}


@pytest.mark.parametrize("how", REPLACING)
def test_a_directory_that_the_user_deleted_stays_while_its_last_file_is_replaced(stage, how):
    stage.repository(FILES | {".gitattributes": "c filter=slow\n"})
    with stage.mounted() as view:
        stage.sh("echo committed >> src/deep/c; git commit -qam more; echo later >> src/deep/c", cwd=view)
        stage.sh("rm -r src")
        wait_for_output(stage, view, "ls src", "deep")
        stage.sh(REPLACING[how], cwd=view)
        assert "later" not in (view / "src/deep/c").read_text()
        (view / "src/deep/c").unlink()
        wait_for_output(stage, view, "ls", "a b")


def test_a_reader_keeps_the_bytes_that_it_opened(stage):
    stage.write({"a": b"a" * 300_000})
    view = stage.mount()
    (view / "a").write_bytes(b"a" * 300_000)
    with open(view / "a", "rb", buffering=0) as reader:
        stage.sh("echo user > tmp; mv tmp a")
        wait_for_output(stage, view, "head -c 5 a", "user")
        assert reader.read() == b"a" * 300_000


@pytest.mark.parametrize("mounted", [True, False])
def test_directories_that_both_sides_made_are_one(stage, mounted):
    view = stage.mount()
    stage.sh("mkdir -p d/e/f; touch d/{theirs,e/theirs,e/f/theirs}; ! ls d/mine d/e/f/mine", cwd=view)
    if not mounted:
        stage.unmount()
    stage.sh("mkdir -p d/e; touch d/{mine,e/mine}")
    if not mounted:
        stage.mount()
    wait_for_output(stage, view, "ls d/mine d/e/mine", "d/e/mine d/mine")
    stage.sh("mkdir d/e/f; touch d/e/f/mine")
    wait_for_output(stage, view, "ls d/e/f", "mine theirs")
    assert {path for path in stage.changes() if "mine" in path} == set()
    stage("apply")
    assert_view_follows(stage, view)
    assert sorted(os.listdir(stage.workspace / "d/e/f")) == ["mine", "theirs"]


def test_a_program_inside_a_made_directory_sees_the_users_files_arrive(stage):
    view = stage.mount()
    stage.sh("mkdir -p d/e; touch d/e/theirs", cwd=view)
    inside = os.open(view / "d/e", os.O_RDONLY)
    try:
        number = os.stat(inside).st_ino
        assert os.listdir(inside) == ["theirs"]
        stage.sh("mkdir -p d/e; touch d/e/mine")
        wait_for(lambda: sorted(os.listdir(inside)) == ["mine", "theirs"], "both files", PATIENCE)
        os.mkdir("later", dir_fd=inside)
        assert (view / "d/e/later").is_dir() and (view / "d/e").stat().st_ino == number
    finally:
        os.close(inside)


def test_a_directory_moved_to_a_name_that_the_user_then_makes_shows_both(stage):
    stage.write(FILES)
    view = stage.mount()
    stage.sh("mv src lib; ls -R", cwd=view)
    stage.sh("mkdir -p lib/deep; touch lib/mine lib/deep/mine")
    wait_for_output(stage, view, "ls lib lib/deep; cat lib/deep/c", "lib: a b deep mine lib/deep: c mine src/deep/c")


def test_objects_of_both_sides_share_a_directory(stage):
    stage.repository(FILES)
    view = stage.mount()
    store = "mkdir ../{0}; for n in $(seq 150); do echo {0} $n > ../{0}/$n; done; git hash-object -w ../{0}/*"
    theirs, mine = stage.sh(store.format("theirs"), cwd=view).out, stage.sh(store.format("mine")).out
    assert {name[:2] for name in theirs.split()} & {name[:2] for name in mine.split()}

    def has_all():
        return "missing" not in stage.git("cat-file", "--batch-check", input=theirs + mine, cwd=view)

    wait_for(has_all, "the objects of both sides", PATIENCE)


def test_the_view_follows_where_there_is_no_watch(stage):
    """The limit is lowered in a user namespace of the test's own, so all that uses the view runs in there."""
    namespace = ["unshare", "--user", "--map-root-user", "--mount"]
    require(stage.execute(*namespace, "mount", "-t", "tmpfs", "x", stage.home, code=None).code == 0, "user namespaces")
    stage.write(FILES)
    script = f"""set -e
        await() {{ tries=0; until eval "$1"; do ((++tries < {PATIENCE * 10})) || exit 1; sleep 0.1; done; }}
        echo 0 > /proc/sys/user/max_inotify_instances
        workspace=$PWD view=$("$0" mount)
        trap 'cd "$workspace"; "$0" unmount' EXIT
        cd "$view"; echo try > a; echo a > a; mkdir -p d/e made third; cat a; ls made; cd d/e; ls
        (cd "$workspace"; echo user > a; mkdir -p d/e made; touch d/e/mine made/mine)
        await '[ "$(ls)" = mine ]'
        await '[ "$(cat "$view/a")" = user ] && [ -e "$view/made/mine" ]'
        cd "$view/third"; [ ! -e mine ]; mkdir "$workspace/third"; touch "$workspace/third/mine"
        await '[ -e mine ]'"""
    stage.execute(*namespace, "bash", "-c", script, BINARY)


@pytest.mark.parametrize("agent", ["rm a", "mv a moved", "echo agent > tmp; mv tmp a", "chmod 700 a"])
@pytest.mark.parametrize("user", ["echo user >> a", "echo user > tmp; mv tmp a"])
def test_a_file_that_was_only_touched_is_no_conflict_later(stage, user, agent):
    stage.write(FILES)
    view = stage.mount()
    stage.sh("touch a", cwd=view)
    stage.sh(user)
    wait_for_output(stage, view, "tail -1 a", "user")
    stage.sh(agent, cwd=view)
    wanted = snapshot(view)
    stage("apply")
    assert_same_tree(wanted, stage.workspace)


@pytest.mark.parametrize("user", ["rm a", "echo user > tmp; mv tmp a"])
@pytest.mark.parametrize("agent", ["rm a", "touch a", "chmod 700 a", "chmod 700 a; stage checkpoint"])
def test_the_other_names_of_a_link_keep_their_inode(stage, agent, user):
    stage.write({"a": "old\n", "far/": ""})
    stage.sh("ln a b; ln a far/c")
    view = stage.mount()
    stage.sh(f"cat a b far/c; {agent}; cat b", cwd=view)
    stage.sh(f"{user}; echo more >> b")
    wait_for_output(stage, view, "cat b far/c", "old more old more")
    stage.unmount()
    assert stage.change("cat far/c b").out.split() == ["old", "more"] * 2


@pytest.mark.parametrize("between", [":", "stage checkpoint"])
def test_a_link_shows_the_workspace_again_once_the_user_replaces_the_edited_name(stage, between):
    stage.sh("mkdir d; echo old > a; ln a d/b")
    with stage.mounted() as view:
        stage.sh(f"echo agent >> d/b; grep -q agent a; {between}", cwd=view)
        stage.sh("echo user > new; mv new d/b")
        wait_for_output(stage, view, "cat a d/b", "old old agent")
        assert stage.changes().keys() == {"d/b"}


def test_the_count_of_links_follows_the_users_ln_and_rm(stage):
    stage.write({"a": "old\n"})
    stage.sh("ln a b; ln a c")
    view = stage.mount()
    stage.sh("touch a; rm c", cwd=view)
    for user, count in ("true", "2"), ("ln a d", "3"), ("rm c", "3"), ("rm b d", "1"):
        stage.sh(user)
        wait_for_output(stage, view, "stat -c %h a", count)


def test_an_open_sees_a_write_through_a_link_outside_the_workspace(stage):
    stage.write(FILES)
    view = stage.mount()
    assert (view / "a").read_text() == "a\n"
    stage.sh("ln a ../outside; echo more >> ../outside")
    wait_for_output(stage, view, "cat a; stat -c %h a", "a more 2")
