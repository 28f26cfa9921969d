"""A branch stage beside `git worktree add`, and beside a live stage."""

from collections.abc import Iterator

import workloads
from figures import Figure, ratio
from lab import STAGE, Lab, Stopwatch, stage_contender
from rows import Row, compare, geometric_mean

BRANCH_STAGE = stage_contender("branch stage", "-s default -b bench")


def kibibytes_beyond_tree(lab: Lab, path: str) -> int:
    """du counts a hard link only under the first directory that has it."""
    return int(lab.shell(f'du -sk "$TREE" {path} | tail -n 1').split()[0])


def branch_stage(lab: Lab) -> Iterator[Figure]:
    # Debian's copy of Linux ignores all of itself.
    recipe = (
        f"{workloads.LINUX}; sed -i '/^\\/\\*$/d' .gitignore; {workloads.COMMIT}; git gc -q; sleep 1; git status -s"
    )
    tree = lab.tree("linux-repository", recipe)
    pinned, worktree = Stopwatch(), Stopwatch()
    for _ in range(lab.rounds):
        lab.reset(tree)
        with pinned:
            lab.stage("run", "-b", "bench", "--", "true")
        own = kibibytes_beyond_tree(lab, '"$STAGE_HOME"')
        lab.reset(tree)
        lab.tidy_later(tree, 'rm -rf "$SCRATCH/worktree"; git worktree prune; git branch -qD bench')
        with worktree:
            lab.shell('git worktree add -q -b bench "$SCRATCH/worktree"', tree)
        theirs = kibibytes_beyond_tree(lab, '"$SCRATCH/worktree"')
    lab.reset(tree)
    yield ratio("a branch stage of Linux and run -- true, against git worktree add", pinned, worktree, 0.15)
    yield Figure(
        "its room on disk, against the worktree's", own / theirs, 0.03, f"{own >> 10} MiB against {theirs >> 10:,} MiB"
    )


def branch_yardstick(lab: Lab) -> Iterator[Figure]:
    rows: dict[str, Row] = {}
    for group in workloads.yardstick(lab):
        rows |= compare(lab, group, [STAGE, BRANCH_STAGE], lab.rounds)
    ratios = {name: row.ratio(BRANCH_STAGE.name, STAGE.name) for name, row in rows.items()}
    mean = geometric_mean(list(rows.values()), BRANCH_STAGE.name, STAGE.name)
    detail = ", ".join(f"{name} {value:.2f}" for name, value in ratios.items())
    yield Figure("the yardstick's mean on a branch stage, against a live one", mean, 1.0, detail)


FIGURES = {"branch-stage": branch_stage, "branch-yardstick": branch_yardstick}
