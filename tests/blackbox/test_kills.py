"""The server is killed at random moments under a writing load.

tests/blackbox/run test_kills.py --kills 200 --timeout 7200
"""

import os
import random
from concurrent.futures import ThreadPoolExecutor

from model.files import Dice, Files
from support import assert_same_tree, snapshot, wait_for

QUICK_KILLS = 15
WRITERS = 3
DEAD = ("ENOTCONN", "ECONNABORTED")
# Each makes one change, so a kill leaves it done or not done.
KINDS = ("open", "pwrite", "ftruncate", "mkdir", "symlink", "link", "unlink", "rmdir", "rename", "chmod", "setxattr")
SECTOR = 512


class Writer:
    """Works in a directory of its own until the view dies, and repeats each acknowledged step natively."""

    def __init__(self, stage, name, seed):
        self.model = Files(stage.scratch / f"native-{name}")
        self.view = Files(stage.scratch / "view" / name)
        self.dice = dice = Dice(f"{name} {seed}", self.model)
        self.acknowledged = 0
        stage.execute("mkdir", self.model.root)
        for step in dice.steps(300):
            self.model.perform(step)
        self.model.close_all()
        stage.execute("cp", "-a", self.model.root, stage.workspace / name)
        dice.kinds = {kind: dice.kinds[kind] for kind in KINDS}
        # The kernel may split a write that crosses a page.
        within_a_sector = [lambda: dice.size() // SECTOR * SECTOR, dice.salt, lambda: dice.size() % SECTOR]
        dice.kinds["pwrite"] = 20, [dice.slot, *within_a_sector]
        # An append lands wherever the file ends, and so may cross one too.
        weight, [*where, flags] = dice.kinds["open"]
        dice.kinds["open"] = weight, [*where, lambda: flags() & ~os.O_APPEND]

    def work(self):
        """Returns the step that was in flight."""
        try:
            while True:
                for step in self.dice.steps(100):
                    if (outcome := self.view.perform(step)) in DEAD:
                        return step
                    assert outcome == self.model.perform(step), step
                    self.acknowledged += 1
        finally:
            self.view.close_all()

    def assert_nothing_lost(self, in_flight):
        found = snapshot(self.view.root)
        if found != snapshot(self.model.root):
            self.model.perform(in_flight)
        self.model.close_all()
        assert_same_tree(self.model.root, found, f"with {in_flight} in flight")


def kill_under_load(stage, writers, steps):
    goal = sum(writer.acknowledged for writer in writers) + steps
    with ThreadPoolExecutor(len(writers)) as pool:
        jobs = [pool.submit(writer.work) for writer in writers]
        try:
            wait_for(lambda: sum(w.acknowledged for w in writers) >= goal or any(job.done() for job in jobs))
        finally:
            stage.kill_server()
    return [job.result() for job in jobs]


def test_kills_under_load_lose_no_acknowledged_operation(stage, request):
    seed = request.config.getoption("seed") or 0
    moments = random.Random(seed)
    writers = [Writer(stage, f"writer-{n}", seed) for n in range(WRITERS)]
    workspace = snapshot(stage.workspace)
    stage.mount()
    for _ in range(request.config.getoption("kills") or QUICK_KILLS):
        in_flight = kill_under_load(stage, writers, moments.randrange(1, 1500))
        stage.mount()
        for writer, step in zip(writers, in_flight, strict=True):
            writer.assert_nothing_lost(step)
    assert_same_tree(workspace, stage.workspace)
    print(sum(writer.acknowledged for writer in writers), "operations were acknowledged")
