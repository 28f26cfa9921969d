"""Plays each of tests/scenes: a short story of a user and an agent, which exits 0 if the outcome is right.

A line such as `# Needs: make, new git` names the programs without which the scene is skipped.
"""

import re

import pytest

from support import REPOSITORY, need_program, new_git

SCENES = REPOSITORY / "tests/scenes"


def meet_needs(scene):
    for line in re.findall(r"^# Needs: (.*)", scene.read_text(), re.MULTILINE):
        for need in line.split(", "):
            if need == "new git":
                new_git()
            else:
                need_program(need)


@pytest.mark.parametrize("scene", sorted(SCENES.glob("*.sh")), ids=lambda scene: scene.stem)
def test_a_scene_ends_as_it_should(stage, scene):
    meet_needs(scene)
    # The sandbox does not pass on the variables that name the author.
    (stage.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    # To a file, since a server that a failed scene leaves behind could hold a pipe open.
    log = stage.scratch / "scene.log"
    script = 'exec >"$2" 2>&1; . "$0"/prelude.bash; . "$1"'
    done = stage.execute("bash", "-c", script, SCENES, scene, log, env={"T": stage.scratch, "LC_ALL": "C"}, code=None)
    if done.code != 0:
        pytest.fail(log.read_text(errors="replace")[-4000:], pytrace=False)
