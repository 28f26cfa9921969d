"""Times workloads natively, on kernel overlayfs (as root), on fuse-overlayfs, on the floor and on stage.

Every result is a ratio within one run, or does not depend on the machine's speed. The output is Markdown.
"""

import argparse
import dataclasses
import json
import os
import platform
from pathlib import Path

import branches
import chart
import first_build
import fleets
import large_files
import locks
import long_life
import workloads
from figures import FIGURES, Figure, of_rows
from lab import (
    FLOOR,
    FUSE_OVERLAYFS,
    LIGHT,
    LIGHT_FLOOR,
    NATIVE,
    OVERLAYFS,
    REPOSITORY,
    STAGE,
    Lab,
    progress,
    stage_contender,
)
from rows import Row, compare, geometric_mean

FIGURES.update(branches.FIGURES)
FIGURES.update(first_build.FIGURES)
FIGURES.update(fleets.FIGURES)
FIGURES.update(large_files.FIGURES)
FIGURES.update(long_life.FIGURES)
NEWER_BINARY = REPOSITORY / "build-newer-libfuse/stage"
# Further contenders for the yardstick's rows, by the name that asks for each.
VARIANTS = {
    "exact": stage_contender("--observe exact", "--observe exact"),
    "light-floor": LIGHT_FLOOR,
    "newer-libfuse": stage_contender("newer libfuse", binary=str(NEWER_BINARY)),
}
COLUMNS = [contender.name for contender in (OVERLAYFS, FUSE_OVERLAYFS, FLOOR, STAGE, LIGHT, *VARIANTS.values())]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="what to measure (default: all); see --list")
    parser.add_argument("--list", action="store_true", help="print the names")
    parser.add_argument("--stage", type=Path, default=REPOSITORY / "build/stage", help="the binary")
    parser.add_argument(
        "--dir", type=Path, default=Path.home() / ".cache/stage-bench", help="keeps about 5 GB of trees"
    )
    parser.add_argument("--rounds", type=int, default=5, help="the median of this many counts")
    parser.add_argument("--scale", type=float, default=1, help="shrinks the workloads, to try the benchmark itself")
    parser.add_argument("--json", type=Path, default=REPOSITORY / "build/bench.json", help="gets every result")
    parser.add_argument("--chart", type=Path, default=REPOSITORY / "build/bench.svg", help="gets the rows as SVG")
    return parser.parse_args()


def measure_rows(lab: Lab, wanted: set[str]) -> dict[str, Row]:
    everyone = [NATIVE, *([OVERLAYFS] if os.geteuid() == 0 else []), FUSE_OVERLAYFS, FLOOR, STAGE, LIGHT]
    variants = [variant for name, variant in VARIANTS.items() if name in wanted]
    plan = [(group, everyone + variants) for group in workloads.yardstick(lab)]
    plan += [(group, everyone) for group in workloads.further(lab)]
    plan.append((workloads.build(lab), [NATIVE, STAGE, LIGHT]))
    rows: dict[str, Row] = {}
    for group, contenders in plan:
        if wanted & group.rows.keys():
            lab.program("floor", "$(pkg-config --cflags --libs fuse3)")
            able = [one for one in contenders if group.only_reads or one not in (FLOOR, LIGHT_FLOOR)]
            rows |= compare(lab, group, able, lab.rounds)
    return rows


def print_table(lines: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for cells in [lines[0], ["-" * width for width in widths], *lines[1:]]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)) + " |")
    print(flush=True)


def cell(row: Row, column: str) -> str:
    if column not in row.seconds:
        return ""
    return f"{row.ratio(column):.2f}" + (f" ±{row.spread(column):.0%}" if len(row.laps[column]) > 1 else "")


def mean_cell(rows: list[Row], column: str) -> str:
    return f"{geometric_mean(rows, column):.2f}" if all(column in row.seconds for row in rows) else ""


def print_rows(rows: dict[str, Row], yardstick: list[str]) -> None:
    columns = [name for name in COLUMNS if any(name in row.seconds for row in rows.values())]
    lines = [["times native", "native ms", *columns, "requests counted", "mostly"]]
    for name, row in rows.items():
        ratios = [cell(row, column) for column in columns]
        mostly = ", ".join(f"{count:,} {operation}" for operation, count in list(row.requests.items())[:3])
        lines.append(
            [name, f"{row.seconds[NATIVE.name] * 1000:,.0f}", *ratios, f"{sum(row.requests.values()):,}", mostly]
        )
        if name == yardstick[-1] and set(yardstick) <= rows.keys():
            means = [mean_cell([rows[name] for name in yardstick], column) for column in columns]
            lines.append(["geometric mean", "", *means, "", ""])
    print_table(lines)


def print_figures(figures: list[Figure]) -> None:
    lines = [["figure", "measured", "target", "", "from"]]
    for figure in figures:
        target = f"at {'least' if figure.higher_is_better else 'most'} {figure.target:g}"
        lines.append([figure.what, f"{figure.value:,.3f}", target, "met" if figure.is_met else "MISSED", figure.detail])
    print_table(lines)


def describe_machine(lab: Lab) -> str:
    processor = lab.shell("sed -n 's/^model name.*: //p' /proc/cpuinfo | sort -u").decode().strip()
    file_system = lab.shell("df --output=fstype . | tail -n 1").decode().strip()
    libfuse = lab.shell("basename $(realpath $(ldd \"$STAGE\" | awk '/libfuse/ {print $3}'))").decode().strip()
    return f"{os.cpu_count()} cores of {processor}, Linux {platform.release()}, {file_system}, {libfuse}"


def main() -> None:
    options = parse_arguments()
    lab = Lab(options.dir.resolve(), options.stage.resolve(), options.scale, options.rounds)
    yardstick = [name for group in workloads.yardstick(lab) for name in group.rows]
    further = [name for group in [*workloads.further(lab), workloads.build(lab)] for name in group.rows]
    sets = {"yardstick": yardstick, "rows": yardstick + further, "figures": list(FIGURES)}
    known = {*sets, *sets["rows"], *FIGURES, *VARIANTS, "locks"}
    if options.list or not known.issuperset(options.names):
        print(*(f"{name}: {' '.join(members)}" for name, members in sets.items()), sep="\n")
        print(f"{' '.join(VARIANTS)}: each adds a column to the yardstick's rows")
        print("locks: how long the layer's lock is held for each kind of request")
        raise SystemExit(0 if options.list else 2)
    wanted = {member for name in options.names or known for member in sets.get(name, [name])}
    if "newer-libfuse" in wanted and not NEWER_BINARY.exists():
        progress("leaving out the newer libfuse; ./dev newer-libfuse builds against it")
        wanted.remove("newer-libfuse")
    if wanted <= VARIANTS.keys():
        wanted.update(yardstick)

    machine = describe_machine(lab)
    print(machine + ("" if lab.scale == 1 else f"; every size scaled by {lab.scale:g}"), end="\n\n")
    if rows := measure_rows(lab, wanted):
        print_rows(rows, yardstick)
        options.chart.write_text(chart.draw(rows))
    if "locks" in wanted:
        print_table(locks.measure(lab))
    figures = list(of_rows(rows, yardstick))
    for name, measure in FIGURES.items():
        if name in wanted:
            progress(name)
            figures += measure(lab)
    if figures:
        print_figures(figures)
    results = {
        "machine": machine,
        "scale": lab.scale,
        "rows": {name: dataclasses.asdict(row) for name, row in rows.items()},
        "figures": [dataclasses.asdict(figure) | {"met": figure.is_met} for figure in figures],
    }
    options.json.write_text(json.dumps(results, indent=2) + "\n")
    lab.shell('rm -rf "$SCRATCH"')


if __name__ == "__main__":
    main()
