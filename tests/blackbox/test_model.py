"""Random operations in a view and in a native directory, with verbs between them; all results must agree.

tests/blackbox/run test_model.py -k applies --seed 1 --seeds 100 --operations 10000 --timeout 600
"""

import pytest

from model.files import Dice
from model.history import History

QUICK_SEEDS = [1, 2]
QUICK_OPERATIONS = 4000
VIEW_VERBS = {"remount": 3, "crash": 1}
APPLY_VERBS = {"apply": 2, "apply_one": 4, "undo_apply": 3, "discard": 1, "save_beside": 1, "edit_workspace": 1}
HISTORY_VERBS = {"checkpoint": 4, "restore": 3, "fork": 3, "switch": 2, "remove_fork": 1, "gc": 2}
MIXES = {
    "remounts": VIEW_VERBS,
    "applies": VIEW_VERBS | APPLY_VERBS,
    "history": VIEW_VERBS | HISTORY_VERBS,
    "everything": VIEW_VERBS | APPLY_VERBS | HISTORY_VERBS,
}
LINKING = {"link": 9, "rename": 7, "write": 6, "unlink": 5, "open": 2, "pwrite": 2, "read": 2, "mkdir": 2, "chmod": 2}
LINKING |= dict.fromkeys(["utime", "setxattr", "lstat", "same_file", "symlink", "mkfifo", "remove_tree"], 0.8)


def pytest_generate_tests(metafunc):
    seed = metafunc.config.getoption("seed")
    metafunc.parametrize(
        "seed", QUICK_SEEDS if seed is None else range(seed, seed + metafunc.config.getoption("seeds"))
    )


def verb_step(dice, verbs):
    (verb,) = dice.random.choices(list(verbs), list(verbs.values()))
    coin, pick = dice.one_of(False, False, True), dice.salt
    arguments = {
        "apply": [coin],
        "apply_one": [coin, pick],
        "undo_apply": [coin],
        "discard": [coin, coin],
        "restore": [coin, coin, pick],
        "fork": [pick],
        "switch": [pick],
        "save_beside": [pick],
        "edit_workspace": [lambda: list(dice.steps(20))],
    }
    return verb, *(argument() for argument in arguments.get(verb, []))


def script(dice, verbs, operations, *, start=400, stretches=(0, 5, 30, 100, 500)):
    """Lazy, since each step is picked for the tree that the one before left."""
    yield "start", dice.steps(start)
    while operations > 0:
        count = min(operations, dice.random.choice(stretches))
        operations -= count
        yield from dice.steps(count)
        yield verb_step(dice, verbs)
    yield ("remount",)


def play(history, steps):
    try:
        for step in steps:
            history.perform(step)
    finally:
        history.close_handles()
        print("The last steps:", *history.recent, sep="\n")


@pytest.mark.parametrize("mix", MIXES)
def test_the_view_agrees_with_a_native_directory(stage, request, mix, seed):
    history = History(stage)
    dice = Dice(f"{mix} {seed}", history.model)
    play(history, script(dice, MIXES[mix], request.config.getoption("operations") or QUICK_OPERATIONS))


def test_a_few_hard_links_agree_across_many_verbs(stage, request, seed):
    """In a small tree, most verbs meet what the one before left."""
    history = History(stage)
    dice = Dice(seed, history.model, names="abc", deepest=3)
    dice.load(LINKING)
    operations = (request.config.getoption("operations") or QUICK_OPERATIONS) // 20
    play(history, script(dice, MIXES["everything"], operations, start=14, stretches=(0, 1, 3, 6, 10)))
