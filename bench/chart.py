"""Draws the rows as SVG: a mark for each contender, on a logarithmic scale of multiples of native time."""

import math
from html import escape

from rows import Row

# A shape as well as a colour, so that the chart can be read without colours.
MARKS = {
    "overlayfs": ("#7a7a7a", "M-4-4h8v8h-8z"),
    "fuse-overlayfs": ("#d9730d", "M0-6l6 10h-12z"),
    "floor": ("#222222", "M-1.5-8h3v16h-3z"),
    "light": ("#2a9d4b", "M0-6l6 6l-6 6l-6-6z"),
    "stage": ("#1f6fd0", "M-5.5 0a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0"),
}
LEFT, RIGHT, TOP, LINE = 120, 730, 84, 22


def mark(name: str, x: float, y: float) -> str:
    colour, shape = MARKS[name]
    return f'<path d="{shape}" fill="{colour}" transform="translate({x:.1f} {y:.1f})"/>'


def text(words: str, x: float, y: float, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="{colour}"/>'


def draw(rows: dict[str, Row]) -> str:
    ratios = {name: {who: row.ratio(who) for who in MARKS if who in row.seconds} for name, row in rows.items()}
    powers = [math.log2(value) for values in ratios.values() for value in values.values()]
    lowest, highest = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    bottom = TOP + LINE * len(rows)

    def x_of(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(value) - lowest) / (highest - lowest)

    parts = [text("Time, as a multiple of native time; further left is faster", LEFT, 18)]
    for place, who in enumerate(who for who in reversed(MARKS) if any(who in values for values in ratios.values())):
        parts += [mark(who, LEFT + 6 + 125 * place, 42), text(who, LEFT + 18 + 125 * place, 42)]
    for tick in (2.0**power for power in range(lowest, highest + 1)):
        parts.append(line(x_of(tick), TOP - 8, x_of(tick), bottom, "#555" if tick == 1 else "#ddd"))
        parts.append(text("native" if tick == 1 else f"{tick:g}", x_of(tick), TOP - 18, "middle"))
    for place, (name, values) in enumerate(ratios.items()):
        y = TOP + LINE * (place + 0.5)
        parts += [text(name, LEFT - 12, y, "end"), line(LEFT, y, RIGHT, y, "#eee")]
        parts += [mark(who, x_of(value), y) for who, value in values.items()]
    size = f'width="{RIGHT + 30}" height="{bottom + 14}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#222">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])
