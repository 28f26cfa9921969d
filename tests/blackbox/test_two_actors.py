"""A user and an agent work on the same few files and one repository, with verbs between. model/actors has the laws.

tests/blackbox/run --as user test_two_actors.py --seed 1 --seeds 200
"""

import pytest

from model.actors import replay, steps
from model.actors.dice import Dice
from support import new_git

QUICK_SEEDS = range(1, 8)
QUICK_OPERATIONS = 40
FORMATS = ["plain", "reftable", "plain", "split-index", "plain", "sha256", "plain", "many-files"]


def pytest_generate_tests(metafunc):
    seed = metafunc.config.getoption("seed")
    metafunc.parametrize(
        "seed", QUICK_SEEDS if seed is None else range(seed, seed + metafunc.config.getoption("seeds"))
    )


def test_nothing_is_lost_hidden_or_reverted_while_both_work(stage, request, seed):
    git_format = FORMATS[seed % len(FORMATS)]
    if git_format in ("reftable", "many-files"):
        new_git()

    def random_steps(story):
        dice = Dice(seed, story)
        return (dice.next_step() for _ in range(request.config.getoption("operations") or QUICK_OPERATIONS))

    story, broken = replay.play(stage, git_format, random_steps)
    if broken and request.config.getoption("shrink"):
        story, broken = replay.shrink(stage, git_format, story, broken)
    if broken:
        script = steps.script(git_format, story.steps)
        pytest.fail(f"seed {seed} ({git_format}): {broken}\n\n{script}\n\n{story.said}", pytrace=False)
