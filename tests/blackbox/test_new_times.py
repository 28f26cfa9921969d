"""A file that a verb gives other bytes is newer than whatever was built from its old ones."""

import os

import pytest

from support import need_program

MAKEFILE = "out: a b\n\tcat a b > out\n"
PROJECT = {"Makefile": MAKEFILE, ".gitignore": "out\n", "a": "a\n", "b": "b\n"}
LONG_AGO = "touch -d @1000000000"


@pytest.fixture
def project(stage):
    need_program("make")
    stage.repository(PROJECT)
    stage.sh(f"{LONG_AGO} a b")
    return stage


def built(stage, cwd=None):
    return stage.sh("make -s; cat out", cwd=cwd).out


@pytest.mark.parametrize("change", ["echo new > a", "echo new > c; mv c a", "mv a t; mv b a; mv t b", "ln -f b a"])
def test_the_workspace_is_built_anew_after_an_apply_and_after_its_undo(project, change):
    wanted = project.change(f"{change}; {LONG_AGO} a b; cat a b").out
    assert built(project) == "a\nb\n"
    project("apply")
    assert built(project) == wanted
    project("undo")
    assert built(project) == "a\nb\n"
    project("apply")
    assert built(project) == wanted


def test_a_build_that_missed_a_file_is_made_anew(project):
    project.write({"Makefile": "out: $(wildcard *.c)\n\tcat *.c > out\n", "a.c": "a\n", "b.c": "b\n"})
    assert project.change(f"{LONG_AGO} *.c; rm b.c; make -s; cat out").out == "a\n"
    project("discard", "b.c")
    assert project.change("make -s; cat out; mv a c.c").out == "a\nb\n"
    assert built(project) == "a\nb\n"
    project("apply")
    assert built(project) == "a\nb\na\n"


def test_a_staged_build_is_not_taken_for_one_of_the_users_later_sources(project):
    project.change("echo new > a; make -s")
    project.sh("echo mine > b")
    project("apply", "--all")
    assert built(project) == "new\nmine\n"


def test_applied_files_keep_their_order(stage):
    stage.change("echo > newer; echo > older; touch -d @5 older; touch -d @9 newer")
    stage("apply")
    older, newer = (os.stat(stage.workspace / name).st_mtime_ns for name in ("older", "newer"))
    assert 9 * 10**9 < older < newer


def test_keep_times_keeps_the_staged_times_and_the_old_ones(project):
    project.change("echo new > a; touch -d @5 a")
    project("apply", "--keep-times")
    assert os.stat(project.workspace / "a").st_mtime == 5
    project("undo", "--keep-times")
    assert os.stat(project.workspace / "a").st_mtime == 10**9


def test_a_renamed_file_that_a_later_undo_has_given_a_new_time_is_still_moved_back(project):
    project.change("mv a c")
    project("apply")
    project.change("echo new > c")
    project("apply")
    project("undo")
    project("undo")
    assert (project.workspace / "a").read_text() == "a\n"


@pytest.mark.parametrize("mounted", [True, False])
@pytest.mark.parametrize(
    ("verbs", "wanted"),
    [
        ("stage discard a", "a\nb\n"),
        ("stage discard a; stage apply", "a\nb\n"),
        ("stage restore first", "first\nb\n"),
        ("echo mine > WORKSPACE/a; touch -d @7 WORKSPACE/a; stage apply --on-conflict workspace", "mine\nb\n"),
    ],
)
def test_the_view_is_built_anew_after_a_verb_and_after_its_undo(project, mounted, verbs, wanted):
    view = project.mount()
    project.sh(f"echo first > a; {LONG_AGO} a; stage checkpoint first; echo second > a; {LONG_AGO} a", cwd=view)

    def built_after(script):
        if not mounted:
            project.unmount()
        project.sh(script.replace("WORKSPACE", str(project.workspace)))
        return built(project, view if mounted else project.mount())

    assert built(project, view) == "second\nb\n"
    assert built_after(verbs) == wanted
    if "restore" not in verbs:  # There the build is a later edit, which undo would lose.
        assert built_after("stage undo") == "second\nb\n"
