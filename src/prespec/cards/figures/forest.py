"""The forest plot: a row for each estimate, with its interval, on a scale that suits it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from prespec.cards.figures.chart import (
    COLOURS,
    INK,
    PAPER,
    READABLE,
    Chart,
    Panel,
    Spec,
    downwards,
    layer,
    numeric,
    row_names,
)
from prespec.cards.figures.rows import is_plottable, number
from prespec.cards.figures.series import sentences, span

PITCH = 34
MOST_ROWS, MOST_PANELS = 60, 12
WIDEST_RATIO = 12  # of the largest estimate to the smallest on one axis, intervals included


@dataclass(frozen=True)
class Estimate:
    name: str
    topic: str  # estimates of one topic and unit share a panel
    unit: str  # the axis's label
    value: float
    interval: tuple[float, float]

    @property
    def reach(self) -> float:
        return max(map(abs, self.interval))

    @property
    def is_clear(self) -> bool:
        return not self.interval[0] <= 0 <= self.interval[1]


def forest(estimates: Sequence[Estimate], guide: str) -> Chart | None:
    known = [e for e in estimates if all(map(is_plottable, (e.value, *e.interval)))]
    groups = defaultdict(list)
    for each in known[:MOST_ROWS]:
        groups[each.topic, each.unit].append(each)
    panels = []
    for (topic, unit), found in groups.items():
        for i, part in enumerate(_by_size(found)):
            panels.append(_panel(f"{topic}, on a wider axis" if i else topic, unit, part))
    panels = panels[:MOST_PANELS]
    shown = sum("value" in row for panel in panels for row in panel.rows)
    left_out = shown < len(known) and f"It shows {shown} of {len(known):,}; the tables have all."
    hollow = "A hollow dot marks an interval that includes zero."
    return Chart(panels, sentences(guide, hollow, left_out)) if panels else None


def _by_size(estimates: list[Estimate]) -> list[list[Estimate]]:
    """Smallest first, in as few parts as leave each row readable. Rows keep their order."""
    sizes = sorted({each.reach for each in estimates if each.reach})
    if not sizes or sizes[-1] <= WIDEST_RATIO * sizes[0]:
        return [estimates]
    cut, _ = max(zip(sizes, sizes[1:], strict=False), key=lambda pair: pair[1] / pair[0])
    small, large = ([e for e in estimates if (e.reach > cut) == big] for big in (False, True))
    return _by_size(small) + _by_size(large)


def _panel(title: str, unit: str, estimates: list[Estimate]) -> Panel:
    rows: list[Spec] = []
    for i, each in enumerate(estimates):
        low, high = each.interval
        figures = f"{number(each.value, signed=True)} ({span(low, high, signed=True)})"
        rows.append({"name": each.name, "at": i * PITCH + 10})
        rows.append(
            {"at": i * PITCH + 24, "value": each.value, "low": low, "high": high}
            | {"is_clear": each.is_clear, "says": f"{each.name}: {figures}"}
        )
    height = PITCH * len(estimates) + 2
    across, down = numeric(unit), downwards(height)
    y, is_estimate = down | {"field": "at"}, "isValid(datum.value)"
    zero = {"data": {"values": [{"value": 0}]}}
    dot = READABLE | {"stroke": COLOURS[0], "strokeWidth": 1.5}
    dot["fill"] = {"expr": f"datum.is_clear ? '{COLOURS[0]}' : '{PAPER}'"}
    line = READABLE | {"color": COLOURS[0], "strokeWidth": 2}
    layers = [
        zero | layer("rule", {"color": INK, "strokeDash": [4, 3]}, x=across | {"field": "value"}),
        layer("rule", line, is_estimate, x=across | {"field": "low"}, x2={"field": "high"}, y=y),
        layer("point", dot, is_estimate, x=across | {"field": "value"}, y=y),
        *row_names(down),
    ]
    return Panel(title, rows, layers, height)
