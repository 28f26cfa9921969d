"""A checkpoint changes no outcome, and stays good across the applies that it outlives."""

import shutil

import pytest

from support import assert_same_tree, snapshot

TEXT = "".join(f"{line}\n" for line in range(1, 21))
FILES = {"d/a": TEXT, "d/sub/b": "b\n", "d/empty/": "", "f": TEXT, "g": "g\n"}


def fill(stage):
    stage.write(FILES)
    stage.sh("ln -s a d/link; ln g h")


@pytest.mark.parametrize(
    ("agent", "user", "result"),
    [
        ("mv d e", "echo mine > d/new; mkdir d/sub/deep", "grep -q mine e/new && [ -d e/sub/deep -a ! -e d ]"),
        ("mv d e", "rm -r d/a d/link d/empty", '[ "$(ls e)" = sub ]'),
        ("mv d e", "mv d/a d/sub/c", "[ -f e/sub/c -a ! -e e/a ]"),
        ("mv d e", "rm d/a; mkdir d/a", "[ -d e/a ]"),
        ("mv d e; mv e d", "rm d/a; echo > d/new", "[ -f d/new -a ! -e d/a ]"),
        ("mv d e", "mkdir e; echo > e/mine", "[ -f e/mine -a -f e/a ]"),
        ("echo more >> g", "rm h", "grep -q more g && [ ! -e h ]"),
        ("echo more >> g", "mv h i", "grep -q more i && [ ! -e h -a g -ef i ]"),
        ("echo more >> g", "ln h i", "grep -q more i && [ g -ef i -a g -ef h ]"),
        ("echo more >> g", "echo mine > new; mv new h", "grep -q more g && grep -qx mine h"),
        ("echo x >> f; sed -i '$d' f", "rm f", "[ ! -e f ]"),
    ],
)
@pytest.mark.parametrize("checkpoint", [False, True])
def test_the_outcome_is_the_same_with_a_checkpoint(stage, agent, user, result, checkpoint):
    fill(stage)
    with stage.mounted() as view:
        stage.sh(f"{agent}; {'stage checkpoint' if checkpoint else ''}", cwd=view)
        stage.sh(user)
        stage("apply")
        stage.sh(result)
        assert_same_tree(stage.workspace, view)


def history(stage, steps):
    """Checkpoints c0, c1 and so on. Returns the view at each."""
    trees = []
    with stage.mounted() as view:
        for number, step in enumerate(steps):
            stage.sh(f"{step}; stage checkpoint c{number}", cwd=view)
            trees.append(snapshot(view))
    return trees


SWAP = "mv f t; mv g f; mv t g"


@pytest.mark.parametrize(
    "steps",
    [
        ["sed -i 1s/^/x/ f", "sed -i 1s/x// f", "sed -i 1s/^/y/ f"],
        ["echo > new", "rm new", "mkdir new"],
        ["echo 1 >> g", "echo 2 >> h", "rm g"],
        ["ln f l", "echo 1 >> l", "rm f"],
        [SWAP, "mv g third", "echo more >> third"],
        [SWAP, SWAP, "chmod 600 f"],
        ["mv d e", "mv e d", "mv d/sub sub"],
        ["mv d e; echo > e/new", "mv e/sub d", "rm -r e"],
        ["rm -r d; echo > d", "rm d; mkdir -p d/sub", "chmod 700 d"],
    ],
    ids="; ".join,
)
@pytest.mark.parametrize("keeps_history", [True, False])
def test_checkpoints_are_applied_one_after_another(stage, steps, keeps_history):
    fill(stage)
    trees = [snapshot(stage.workspace), *history(stage, steps)]
    with stage.mounted() as view:
        for number in range(len(steps)):
            stage("apply", "--at", f"c{number}")
            assert_same_tree(trees[number + 1], stage.workspace, f"the workspace at c{number}")
            assert_same_tree(trees[-1], view, f"the view at c{number}")
            if not keeps_history:  # as once its entries have expired
                shutil.rmtree(stage.directory() / "undo")
                stage("gc")
        assert stage.changes() == {}
        for number in reversed(range(len(steps)) if keeps_history else []):
            stage("undo")
            assert_same_tree(trees[number], stage.workspace, f"the workspace before c{number}")
            assert_same_tree(trees[-1], view, f"the view before c{number}")


@pytest.mark.parametrize("back", ["stage restore start", "stage discard"])
@pytest.mark.parametrize("work", ["echo > new", "mv d e", "mkdir -p x/y; echo > x/y/z", "echo more >> g; rm f"])
def test_a_checkpoint_that_the_stage_has_gone_back_from_is_applied_for_good(stage, back, work):
    fill(stage)
    stage("checkpoint", "start")
    (tree,) = history(stage, [work])
    stage.sh(f"{back}; stage apply --at c0")
    assert stage.changes() == {}
    assert_same_tree(tree, stage.workspace)


def test_a_checkpoint_keeps_all_of_a_moved_directory_that_an_apply_has_deleted(stage):
    fill(stage)
    trees = history(stage, ["mv d e", "rm -r e"])
    stage.sh("stage apply; stage gc; stage restore c0")
    with stage.mounted() as view:
        assert_same_tree(trees[0], view)


def test_a_restored_checkpoint_merges_from_the_one_that_was_applied(stage):
    fill(stage)
    trees = history(stage, ["sed -i 1s/^/a/ f", "sed -i 1s/^/b/ f", "sed -i 1s/^/c/ f"])
    stage.sh("stage apply --at c0; stage restore c1; stage apply")
    assert_same_tree(trees[1], stage.workspace)


def test_a_restore_stages_the_way_back_from_an_apply_and_keeps_the_users_later_edit(stage):
    fill(stage)
    history(stage, ["sed -i 1s/^/good/ f", "sed -i 1s/^/bad/ f; echo > later"])
    stage.sh("stage apply; sed -i 20s/^/user/ f; stage restore c0; stage apply; [ -e later ]")
    assert (stage.workspace / "f").read_text() == "good" + TEXT.replace("20", "user20")


def test_a_stage_from_before_the_users_edit_does_not_take_it_back(stage):
    fill(stage)
    stage.change("stage checkpoint empty; sed -i 1s/^/old/ f; stage checkpoint old; stage restore empty")
    stage.sh("sed -i 10s/^/user/ f")
    stage.change("echo one >> f; stage checkpoint one; stage restore old")
    stage.sh("stage apply --at one; stage apply; grep -q user10 f; grep -q old1 f")


def test_work_that_the_user_only_tried_out_stays_staged(stage):
    stage.repository({"f": TEXT})
    stage.change("echo work >> f")
    stage.sh("stage diff | git apply; stage status; stage checkpoint")
    stage.change("cat f")
    stage.git("checkout", "f")
    assert stage("show", "f").out == TEXT + "work\n"


def test_a_rename_that_the_user_only_tried_out_stays_staged(stage):
    stage.write({"f": TEXT})
    stage.change("mv f g")
    for move in "mv f g", "mv g f":
        stage.sh(move)
        assert stage.change("ls; cat g").out == "g\n" + TEXT
    assert stage.changes() == {"g": "renamed"}


def test_an_undo_entry_keeps_its_work_without_a_mark(stage):
    stage.write({"f": TEXT})
    stage.change("seq 100000 > large; echo more >> f")
    stage.sh("stage apply f; stage discard; stage gc --older-than 0s; stage undo; stage undo")
    assert (stage("show", "large").out.split()[-1], stage("show", "f").out) == ("100000", TEXT + "more\n")
