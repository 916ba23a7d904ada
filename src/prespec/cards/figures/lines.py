"""Curves, and columns against another: a line for each series, with its own chance level."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

from prespec.cards.figures.chart import IS_PICKED, Chart, Panel, Spec, limited, numeric
from prespec.cards.figures.layers import NOT_LOGARITHMIC, line_layers, reference_lines
from prespec.cards.figures.rows import (
    Row,
    all_positive,
    grouped,
    is_numeric,
    is_plottable,
    levels,
    melted,
)
from prespec.cards.figures.series import Point, Style, has_seeds, sentences, span
from prespec.errors import BadInput
from prespec.plan.presentation import Curves, Lines

MOST_POINTS = 160  # on a line; neighbours are pooled beyond it
FEW_POINTS = 12  # up to so many, each has a marker, and there is nothing to zoom
CROWDED = 0.1  # lines that end within this share of their axis from the middle one get a close-up
_LEVEL = "format(datum.value, abs(datum.value) < 1e4 ? '.4~g' : '.4~s')"
_HEIGHTS = ("y", "low", "high", "chance_low", "chance_high")


@dataclass(frozen=True)
class _Across:
    """The horizontal axis."""

    column: str
    label: str
    places: Mapping[Any, float]  # of the column's values, in order
    style: Style
    axis: Spec
    ticks: Sequence[str] = ()  # if the values are categories

    def name(self, *ends: Any) -> str:
        names = dict.fromkeys(self.style.name(self.column, end) for end in ends)
        return f"{self.label} {' to '.join(names)}"

    @property
    def zoom(self) -> list[tuple[float, str]]:
        values = list(self.places)
        if self.ticks or len(values) <= FEW_POINTS:
            return []
        stops = [*values[: -1 : math.ceil(len(values) / 50)], values[-1]]
        return [(value, self.name(value)) for value in stops]


def lines(
    figure: Lines | Curves, rows: list[Row], style: Style, marks: Mapping[str, float]
) -> Chart | None:
    """A row's `_remark`, if it has one, rings its point."""
    x, chance = (figure.x, figure.chance) if isinstance(figure, Lines) else ("step", [])
    log_x = isinstance(figure, Lines) and figure.log_x
    is_setting = x in style.factors  # which may be null, where a measured null has no place
    rows = [r for r in melted(rows, figure.y) if r.get(x) is not None or (is_setting and x in r)]
    if not rows:
        return None
    across = _across(x, figure.x_label or style.label(x), levels(rows, x), log_x, style)
    columns = style.series_columns(figure, rows, x)
    keys = list(limited(grouped(rows, columns), "series"))
    content = [
        (title, [p for key, line in found for p in _line(line, keys.index(key), across, chance)])
        for title, of_panel in style.panels(rows, figure.panels)
        for found in [grouped(of_panel, columns).items()]
    ]
    drawn = [point for _, points in content for point in points]
    log_y = figure.log_y and all_positive([*_heights(drawn), *marks.values()])
    up = numeric(style.value_label(figure), log_y)
    references = reference_lines(marks, "y", up)
    panels = [Panel(t, at, line_layers(across.axis, up, at) + references) for t, at in content]
    is_shared = figure.panels != "measure" and len(panels) > 1
    if isinstance(figure, Curves) and not is_shared:
        panels = [each for panel in panels for each in (panel, _close_up(panel)) if each]
    guide = sentences(
        has_seeds(rows) and "A line is the mean of the seeds that ran; shading spans them.",
        any(point.get("is_pooled") for point in drawn)
        and "Neighbouring points are averaged, and the shading reaches their extremes.",
        len(panels) > len(content) and "A close-up shows the end of the lines that lie together.",
        chance and "Dotted lines are chance, grey if shared and else in their line's colour.",
        (log_y != figure.log_y or (log_x and not all_positive(across.places))) and NOT_LOGARITHMIC,
    )
    return Chart(
        panels,
        guide,
        style.series(keys, columns),
        shared="y" if is_shared else "",
        keep=f"{IS_PICKED} && (!zoom || inrange(datum.x, zoom))",
        params={"zoom": None, "ticks": across.ticks},
        zoom=across.zoom,
    )


def _across(column: str, label: str, values: list[Any], wants_log: bool, style: Style) -> _Across:
    ticks: Spec = {"grid": False}
    if is_numeric(values):
        log = wants_log and all_positive(values)
        if (log or column in style.factors) and len(values) <= FEW_POINTS:
            ticks |= {"values": values, "tickCount": len(values), "labelExpr": _LEVEL}
        elif all(isinstance(value, int) for value in values):
            ticks["tickMinStep"] = 1
        return _Across(column, label, {v: v for v in values}, style, numeric(label, log, **ticks))
    if wants_log:
        raise BadInput(f"`log_x` cannot apply, since {column} is not a number in every row")
    places = {value: i for i, value in enumerate(limited(values, "categories"))}
    ticks |= {"values": [*places.values()], "tickCount": len(values)}
    scale = {"domain": [-0.5, len(values) - 0.5], "padding": 0}
    axis = numeric(label, False, scale, labelExpr="ticks[datum.value]", **ticks)
    return _Across(column, label, places, style, axis, [style.name(column, v) for v in values])


def _line(rows: list[Row], series: int, across: _Across, chance: list[str]) -> list[Spec]:
    at = {value: found for (value,), found in grouped(rows, [across.column]).items()}
    values = sorted(at, key=across.places.__getitem__)
    size = math.ceil(len(values) / MOST_POINTS)
    pools = [values[start : start + size] for start in range(0, len(values), size)]
    stride = 1 if len(pools) <= FEW_POINTS else len(pools) // 5
    offset = series * stride // 7 % stride  # so that markers of close lines do not pile up
    points = []
    for i, pool in enumerate(pools):
        found = [row for value in pool for row in at[value]]
        point = _point(found, across.name(pool[0], pool[-1]), chance, is_pooled=size > 1)
        point |= {"series": series, "x": (across.places[pool[0]] + across.places[pool[-1]]) / 2}
        if (len(pools) - 1 - i) % stride == offset:
            point["has_marker"] = True
        points.append(point)
    return points


def _point(rows: list[Row], place: str, chance: list[str], is_pooled: bool) -> Spec:
    point = Point.of(rows)
    drawn: Spec = {"y": point.mean, "says": f"{place}: {point.says}"}
    spread = [row["_value"] for row in rows] if is_pooled else list(point.seeds.values())
    if len(spread) > 1:
        drawn |= {"low": min(spread), "high": max(spread)}
    if is_pooled:
        drawn["is_pooled"] = True
    known = {bound: [row for row in rows if is_plottable(row.get(bound))] for bound in chance}
    if bounds := [Point.of(found, bound).mean for bound, found in known.items() if found]:
        drawn |= {"chance_low": min(bounds), "chance_high": max(bounds)}
        drawn["says"] += f"; chance {span(min(bounds), max(bounds))}"
    if remark := rows[0].get("_remark"):
        drawn |= {"is_ringed": True, "says": f"{drawn['says']}; {remark}"}
    return drawn


def _close_up(panel: Panel) -> Panel | None:
    """The second half of the curves that end too close together to be told apart."""
    xs = sorted({row["x"] for row in panel.rows})
    ends = {row["series"]: row["y"] for row in panel.rows}
    middle, whole = median_low(ends.values()), _extent(panel.rows)
    crowd = {series for series, end in ends.items() if abs(end - middle) <= CROWDED * whole}
    late = [r for r in panel.rows if r["series"] in crowd and r["x"] >= xs[len(xs) // 2]]
    if len(crowd) <= max(1, len(ends) / 2) or len(xs) < 6 or not 0 < 3 * _extent(late) < whole:
        return None
    return replace(
        panel, title=f"{panel.title}, close up" if panel.title else "Close up", rows=late
    )


def _heights(rows: list[Spec]) -> list[float]:
    return [row[name] for row in rows for name in _HEIGHTS if name in row]


def _extent(rows: list[Spec]) -> float:
    heights = _heights(rows)
    return max(heights, default=0) - min(heights, default=0)
