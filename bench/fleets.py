"""What one report over many packs costs."""

import os
from collections.abc import Iterator

from figures import Figure, ratio
from lab import Lab, Stopwatch
from long_life import EDITED, project

TASK = f"""cat */*/* >/dev/null; date +%N >> {EDITED}; echo x > .envrc
git -c user.name=a -c user.email=a@a commit -qam task"""


def fleet_report(lab: Lab) -> Iterator[Figure]:
    project(lab)
    lab.stage("run", "-b", "task", "--bundle", str(lab.scratch / "task.json"), "--", "sh", "-c", TASK)
    lab.stage("-s", "task", "pack", "-o", str(lab.scratch / "task.pack"))
    few = lab.scaled(100)
    for kind, ending in ("packs", "pack"), ("bundles", "json"):
        watches, peaks = [Stopwatch(), Stopwatch()], [0, 0]
        directories = [lab.scratch / f"{kind}-{count}" for count in (few, few * 10)]
        for directory, count in zip(directories, (few, few * 10), strict=True):
            directory.mkdir()
            for number in range(count):
                os.link(lab.scratch / f"task.{ending}", directory / f"{number}.{ending}")
        for _ in range(lab.rounds):
            for at, directory in enumerate(directories):
                with watches[at]:
                    peaks[at] = peak_kibibytes(
                        lab, "report", "--from", str(directory), "-o", str(lab.scratch / "report.csv")
                    )
        yield ratio(f"report --from: time for {few * 10:,} {kind}, against {few:,}", watches[1], watches[0], 12)
        detail = f"{peaks[1] / 1024:.1f} MiB against {peaks[0] / 1024:.1f} MiB"
        yield Figure(
            f"report --from: memory for {few * 10:,} {kind}, against {few:,}", peaks[1] / peaks[0], 1.25, detail
        )


def peak_kibibytes(lab: Lab, *arguments: str) -> int:
    """A child starts with its parent's peak, so it is run by a small one."""
    script = 'exec /usr/bin/time -f %M -o "$SCRATCH/peak" "$STAGE" -C "$TREE" "$@"'
    lab.run(["bash", "-ec", script, "bash", *arguments])
    return int((lab.scratch / "peak").read_text())


FIGURES = {"fleet-report": fleet_report}
