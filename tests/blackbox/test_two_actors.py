"""A user and an agent work on the same few files and one repository, with verbs between. model/actors has the laws.

tests/blackbox/run --as user test_two_actors.py --seed 1 --seeds 200
"""

import pytest

from model.actors import replay, steps
from model.actors.dice import Dice
from model.actors.pinned.dice import OWN_BRANCH
from model.actors.pinned.dice import Dice as PinnedDice
from support import new_git

pytestmark = pytest.mark.unprivileged
QUICK_SEEDS = range(1, 8)
QUICK_OPERATIONS = 40
FORMATS = ["plain", "reftable", "plain", "split-index", "plain", "sha256", "plain", "many-files"]
ON_BRANCH = "-b", OWN_BRANCH
PINS = [
    ON_BRANCH,
    ON_BRANCH,
    ("--base", "now"),
    ON_BRANCH,
    ("--base", "HEAD"),
    ON_BRANCH,
    (*ON_BRANCH, "--base", "topic"),
]


def pytest_generate_tests(metafunc):
    seed = metafunc.config.getoption("seed")
    metafunc.parametrize(
        "seed", QUICK_SEEDS if seed is None else range(seed, seed + metafunc.config.getoption("seeds"))
    )


def play(stage, request, seed, dice_type, pin=()):
    setting = steps.Setting(FORMATS[seed % len(FORMATS)], pin)
    if setting.git_format in ("reftable", "many-files"):
        new_git()

    def random_steps(story):
        dice = dice_type(seed, story)
        return (dice.next_step() for _ in range(request.config.getoption("operations") or QUICK_OPERATIONS))

    story, broken = replay.play(stage, setting, random_steps)
    if broken and request.config.getoption("shrink"):
        story, broken = replay.shrink(stage, setting, story, broken)
    if broken:
        script = steps.script(setting, story.steps)
        pytest.fail(f"seed {seed} ({setting.git_format}): {broken}\n\n{script}\n\n{story.said}", pytrace=False)


def test_nothing_is_lost_hidden_or_reverted_while_both_work(stage, request, seed):
    play(stage, request, seed, Dice)


def test_a_pinned_stage_holds_still_and_loses_nothing(stage, request, seed):
    play(stage, request, seed, PinnedDice, PINS[seed % len(PINS)])
