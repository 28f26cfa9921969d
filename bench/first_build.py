"""The processor time of a build from nothing, against that of release 0.1.0."""

import resource
from collections.abc import Iterator

from figures import Figure
from lab import REPOSITORY, Lab

RELEASED_COMMIT = (REPOSITORY / "tests/released/commit").read_text().strip()


def _minutes_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) / 60


def _minutes_to_build(lab: Lab, commit: str) -> float:
    """The tree stays, so its binary can serve as STAGE_BENCH_RELEASED."""
    tree = lab.root / f"build-{commit}"
    lab.shell(f'rm -rf "{tree}"; mkdir "{tree}"; git -C "{REPOSITORY}" archive {commit} | tar -x -C "{tree}"')
    before = _minutes_of_children()
    lab.shell('export CCACHE_DISABLE=1; meson setup build; ninja -j "$(nproc)" -C build stage', tree)
    return _minutes_of_children() - before


def first_build(lab: Lab) -> Iterator[Figure]:
    now, released = _minutes_to_build(lab, "HEAD"), _minutes_to_build(lab, RELEASED_COMMIT)
    detail = f"{now:.1f} against {released:.1f} minutes"
    yield Figure("processor time of a first build, against release 0.1.0", now / released, 0.5, detail)


FIGURES = {"first-build": first_build}
