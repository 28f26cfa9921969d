"""Which workspace a command means, and what its PATH arguments are relative to."""

from pathlib import Path

from support import write_tree


def workspace_of(stage, directory, *flags):
    return Path(stage("status", "--json", *flags, cwd=directory).json()["target"])


def test_without_a_stage_it_is_the_git_top_level_else_the_current_directory(stage):
    stage.write({"a/b/file": ""})
    below = stage.workspace / "a/b"
    assert workspace_of(stage, below) == below
    stage.git("init", "-q")
    assert workspace_of(stage, below) == stage.workspace
    assert workspace_of(stage, below, "-C", "..") == below.parent


def test_the_nearest_ancestor_with_a_stage_wins_up_to_the_git_top_level(stage):
    stage.write({"a/b/c/file": ""})
    below = stage.workspace / "a/b/c"
    stage("run", "true")
    assert workspace_of(stage, below) == stage.workspace
    stage("-C", "a", "run", "true")
    assert workspace_of(stage, below) == stage.workspace / "a"
    stage.git("init", "-q", "a/b")
    assert workspace_of(stage, below) == stage.workspace / "a/b"


def test_home_is_never_picked_from_below(stage):
    write_tree(stage.home, {"project/file": ""})
    stage.git("init", "-q", stage.home)
    stage("run", "true", cwd=stage.home)
    assert workspace_of(stage, stage.home) == stage.home
    assert workspace_of(stage, stage.home / "project") == stage.home / "project"


def test_a_view_picks_workspace_and_stage_unless_flags_do(stage):
    stage.change("echo other > a", name="other")
    view = stage.mount(name="own")
    (view / "a").write_text("own\n")
    assert workspace_of(stage, view) == stage.workspace
    assert stage("show", "a", cwd=view, env={"STAGE_NAME": "other"}).out == "own\n"
    assert stage("show", "a", "-s", "other", cwd=view).out == "other\n"
    assert workspace_of(stage, view, "-C", stage.home) == stage.home


def test_a_path_is_relative_to_the_current_directory_or_with_c_to_the_workspace(stage):
    stage.repository({"sub/keep": ""})
    stage.change("echo top > a; echo below > sub/a")
    below = stage.workspace / "sub"
    assert stage("show", "a", cwd=below).out == "below\n"
    assert stage("show", "a", "-C", "..", cwd=below).out == "top\n"
