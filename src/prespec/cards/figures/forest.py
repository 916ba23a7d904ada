"""The forest plot: a row for each estimate, with its interval, on a scale that suits it."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from prespec.cards.figures.chart import (
    COLOURS,
    INK,
    MUTED,
    PAPER,
    READABLE,
    Panel,
    Spec,
    layer,
    numeric,
)
from prespec.cards.figures.layers import downwards, row_names
from prespec.cards.figures.rows import is_plottable
from prespec.cards.figures.series import span
from prespec.cards.typography import number

LINE, MARKS = 14, 20  # the heights of a line of a row's name, and of its marks
WIDEST_RATIO = 12  # of the largest estimate to the smallest on one axis, intervals included
_IS_ESTIMATE = "isValid(datum.value)"


@dataclass(frozen=True)
class Entry:
    name: str
    value: float
    interval: tuple[float, float]
    is_clear: bool  # of zero, or of a claim's bounds
    bounds: tuple[float | None, float | None] = (None, None)  # between which a claim puts it

    @property
    def lines(self) -> list[str]:
        return textwrap.wrap(self.name, 46, max_lines=3, placeholder="…", break_on_hyphens=False)

    @property
    def reach(self) -> float:
        return max(map(abs, self.interval))

    @property
    def is_plottable(self) -> bool:
        return all(is_plottable(x or 0) for x in (self.value, *self.interval, *self.bounds))


def differences(title: str, unit: str, entries: list[Entry]) -> list[Panel]:
    """Around zero, on one axis or, where one would squash the smaller, on a few."""
    across, panels = numeric(unit), list[Panel]()
    zero = {"data": {"values": [{"value": 0}]}}
    rule = layer("rule", {"color": INK, "strokeDash": [4, 3]}, x=across | {"field": "value"})
    for part in _by_size(entries):
        rows = [{"value": e.value, "low": e.interval[0], "high": e.interval[1]} for e in part]
        name = f"{title}, on a wider axis" if panels else title
        panels.append(_panel(name, part, rows, across, [zero | rule]))
    return panels


def claims(entries: list[Entry]) -> Panel:
    """Claims share no unit, so each row has its own scale, and its figures are printed."""
    scale = {"domain": [-1.15, 1.15], "range": [0, {"expr": "room - 165"}], "padding": 0}
    across = numeric("", False, scale) | {"axis": None}
    down = downwards(_height(entries))
    x, side = across | {"field": "from"}, {"color": COLOURS[2], "opacity": 0.2, "strokeWidth": 14}
    bound = {"color": INK, "orient": "vertical", "size": 14, "thickness": 1.2, "opacity": 1}
    printed = {"x": "width", "align": "right", "fontSize": 11, "color": MUTED}
    beneath = [
        layer("rule", side, _IS_ESTIMATE, x=x, x2={"field": "to"}, y=down),
        layer("tick", bound, "isValid(datum.bound)", x=across | {"field": "bound"}, y=down),
        layer("text", printed, _IS_ESTIMATE, y=down, text={"field": "figures"}),
    ]
    rows = [_scaled(each) for each in entries]
    panel = _panel("Claims", entries, rows, across, beneath)
    for row in [row for row in panel.rows if "value" in row]:
        panel.rows.extend({"at": row["at"], "bound": bound} for bound in row.pop("bounds"))
    return panel


def _scaled(entry: Entry) -> Spec:
    """With the middle of its bounds at zero, and its furthest end at a distance of one."""
    bounds = [bound for bound in entry.bounds if bound is not None]
    middle = sum(bounds) / len(bounds)
    unit = max(abs(x - middle) for x in (*entry.interval, *bounds)) or 1
    value, low, high = ((x - middle) / unit for x in (entry.value, *entry.interval))
    start, end = (
        edge if bound is None else (bound - middle) / unit
        for bound, edge in zip(entry.bounds, (-1.1, 1.1), strict=True)
    )
    return {
        **{"value": value, "low": low, "high": high, "from": start, "to": end},
        **{"bounds": [(bound - middle) / unit for bound in bounds], "figures": _figures(entry, 3)},
    }


def _figures(entry: Entry, digits: int = 17) -> str:
    value, low, high = (float(f"{x:.{digits}g}") for x in (entry.value, *entry.interval))
    return f"{number(value)} ({span(low, high)})"


def _by_size(entries: list[Entry]) -> list[list[Entry]]:
    """Smallest first, in few parts that each fit one axis. Rows keep their order."""
    sizes = sorted({each.reach for each in entries if each.reach})
    if not sizes or sizes[-1] <= WIDEST_RATIO * sizes[0]:
        return [entries]
    jumps = [
        (below, above) for below, above in pairwise(sizes) if sizes[-1] <= WIDEST_RATIO * above
    ]
    final = [(below, above) for below, above in jumps if below <= WIDEST_RATIO * sizes[0]]
    cut, _ = max(final, key=lambda jump: jump[1] / jump[0], default=jumps[0])
    small, large = ([e for e in entries if (e.reach > cut) == big] for big in (False, True))
    return [*_by_size(small), large]


def _height(entries: Sequence[Entry]) -> int:
    return sum(LINE * len(each.lines) + MARKS for each in entries) + 2


def _panel(
    title: str, entries: list[Entry], places: list[Spec], across: Spec, beneath: list[Spec]
) -> Panel:
    rows: list[Spec] = []
    top = 2
    for each, place in zip(entries, places, strict=True):
        for words in each.lines:
            rows.append({"name": words, "at": top + LINE / 2})
            top += LINE
        says = f"{each.name}: {_figures(each)}"
        rows.append(place | {"at": top + MARKS * 0.4, "is_clear": each.is_clear, "says": says})
        top += MARKS
    down = downwards(_height(entries))
    line = READABLE | {"color": COLOURS[0], "strokeWidth": 2}
    dot = READABLE | {"stroke": COLOURS[0], "strokeWidth": 1.5}
    dot["fill"] = {"expr": f"datum.is_clear ? '{COLOURS[0]}' : '{PAPER}'"}
    ends = {"x": across | {"field": "low"}, "x2": {"field": "high"}}
    layers = [
        layer("rule", line, _IS_ESTIMATE, y=down, **ends),
        layer("point", dot, _IS_ESTIMATE, x=across | {"field": "value"}, y=down),
    ]
    return Panel(title, rows, beneath + layers + row_names(down), _height(entries))
