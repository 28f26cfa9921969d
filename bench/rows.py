"""Times groups of rows on several contenders, which take turns."""

import collections
import statistics
import sys
from dataclasses import dataclass, field

from lab import NATIVE, STAGE, Contender, Lab, Stopwatch, progress
from workloads import Group


@dataclass
class Row:
    seconds: dict[str, float] = field(default_factory=dict)  # the median, by contender
    laps: dict[str, list[float]] = field(default_factory=dict)
    requests: dict[str, int] = field(default_factory=dict)  # those that stage counted, by operation

    def ratio(self, name: str, base: str = NATIVE.name) -> float:
        return self.seconds[name] / self.seconds[base]

    def spread(self, name: str) -> float:
        """Half the distance between the quartiles of its rounds, as a share of their median."""
        lower, _, upper = statistics.quantiles(self.laps[name], method="inclusive")
        return (upper - lower) / 2 / self.seconds[name]


def geometric_mean(rows: list[Row], name: str, base: str = NATIVE.name) -> float:
    return statistics.geometric_mean(row.ratio(name, base) for row in rows)


def compare(lab: Lab, group: Group, contenders: list[Contender], rounds: int) -> dict[str, Row]:
    """Each turn starts on a fresh mount with the host's cache warm, and must print what the others printed."""
    progress(" ".join(group.rows))
    tree = group.tree()
    lab.reset(tree)
    lab.shell("tar c . | wc -c", tree)
    rows = {name: Row() for name in group.rows}
    watches: dict[tuple[str, str], Stopwatch] = collections.defaultdict(Stopwatch)
    answers: dict[str, bytes] = {}

    def take_turn(contender: Contender, with_requests: bool) -> None:
        lab.reset(tree)
        if contender == NATIVE:
            lab.tidy_later(tree, group.tidy)
        counted: collections.Counter[str] = collections.Counter()
        with lab.mounted(contender) as directory:
            for name, command in group.rows.items():
                with watches[name, contender.name]:
                    answer = lab.shell(command, directory)
                if answers.setdefault(name, answer) != answer:
                    sys.exit(f"{name} on {contender.name} printed {answer[:80]!r}, not {answers[name][:80]!r}")
                if with_requests:
                    before, counted = counted, lab.requests()
                    rows[name].requests = dict((counted - before).most_common())

    for turn in range(1 if group.is_long else rounds):
        first = turn % len(contenders)  # whoever goes first pays for fresh memory
        for contender in contenders[first:] + contenders[:first]:
            take_turn(contender, with_requests=turn == 0 and contender == STAGE)
    for (name, contender_name), watch in watches.items():
        rows[name].seconds[contender_name] = watch.median
        rows[name].laps[contender_name] = watch.laps
    return rows
