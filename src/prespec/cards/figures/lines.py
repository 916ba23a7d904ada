"""Curves, and columns against another: a line for each series, with its own chance level."""

import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import median_low
from typing import Any

from prespec.cards.figures.chart import (
    BY_SERIES,
    CHANCE,
    IS_PICKED,
    READABLE,
    Chart,
    Panel,
    Spec,
    layer,
    limited,
    numeric,
)
from prespec.cards.figures.marks import NOT_LOGARITHMIC, all_positive, reference_lines
from prespec.cards.figures.rows import (
    Row,
    grouped,
    is_numeric,
    is_plottable,
    key_of,
    levels,
    melted,
    name_of,
)
from prespec.cards.figures.series import Point, Style, sentences, span
from prespec.errors import BadInput
from prespec.plan.presentation import Curves, Lines

MOST_POINTS = 160  # on a line; neighbours are pooled beyond it
FEW_POINTS = 12  # up to so many, each has a marker and a tick, and there is nothing to zoom
CROWDED = 0.1  # lines that end within this share of their axis from the middle one get a close-up
_LEVEL = "format(datum.value, abs(datum.value) < 1e4 ? '.4~g' : '.4~s')"
_HEIGHTS = ("y", "low", "high", "chance_low", "chance_high")


def lines(
    figure: Lines | Curves, rows: list[Row], style: Style, marks: Mapping[str, float]
) -> Chart | None:
    x, chance = (figure.x, figure.chance) if isinstance(figure, Lines) else ("step", [])
    rows = [row for row in melted(rows, figure.y) if _has_place(row, x, style)]
    if not rows:
        return None
    values, x_label = levels(rows, x), figure.x_label or style.label(x)
    places, across, x_is_as_asked = _across(figure, values, x_label, x in style.factors)
    columns = style.series_columns(figure, rows, x)
    keys = list(grouped(rows, columns))
    content = [
        (title, _lines(grouped(of_panel, columns), keys, x, places, x_label, chance))
        for title, of_panel in style.panels(rows, figure.panels)
    ]
    drawn = [row for _, of_panel in content for row in of_panel]
    log_y = figure.log_y and all_positive([*_heights(drawn), *marks.values()])
    up = numeric(style.value_label(figure), log_y)
    layers = _layers(across, up, drawn) + reference_lines(marks, "y", up)
    panels = [Panel(title, of_panel, layers) for title, of_panel in content]
    is_shared = figure.panels != "measure" and len(panels) > 1
    closer = [_closer(p) if isinstance(figure, Curves) and not is_shared else None for p in panels]
    guide = sentences(
        any(len(Point.of(found).seeds) > 1 for found in grouped(rows, ["arm"]).values())
        and "A line is the mean over the seeds that have run, and its shading spans them.",
        any(row.get("is_pooled") for row in drawn)
        and "Neighbouring points are averaged, and the shading reaches their extremes.",
        chance and "A dotted line is the chance level of the line in its colour.",
        (log_y != figure.log_y or not x_is_as_asked) and NOT_LOGARITHMIC,
    )
    zoom = sorted({row["x"]: row["place"] for row in drawn}.items())
    for row in drawn:
        del row["place"]
        row.pop("is_pooled", None)
    return Chart(
        [each for pair in zip(panels, closer, strict=True) for each in pair if each],
        guide,
        style.series(keys, columns),
        shared="y" if is_shared else "",
        keep=f"{IS_PICKED} && (!zoom || inrange(datum.x, zoom))",
        params={"zoom": None, "ticks": [] if is_numeric(values) else _ticks(values, x, style)},
        zoom=zoom[:: math.ceil(len(zoom) / MOST_POINTS)][:-1] + zoom[-1:]
        if is_numeric(values) and len(zoom) > FEW_POINTS
        else (),
    )


def _has_place(row: Row, x: str, style: Style) -> bool:
    """A setting may be null, but a measured null has no place on an axis."""
    return row.get(x) is not None or (x in style.factors and x in row)


def _ticks(values: list[Any], x: str, style: Style) -> list[str]:
    return [style.name(x, value) for value in values]


def _across(
    figure: Lines | Curves, values: list[Any], label: str, is_setting: bool
) -> tuple[dict, Spec, bool]:
    """Each value's place, the axis, and whether it is logarithmic if that was asked."""
    wants_log = isinstance(figure, Lines) and figure.log_x
    if is_numeric(values):
        log, ticks = wants_log and all_positive(values), dict[str, Any]()
        if (is_setting or log) and len(values) <= FEW_POINTS:
            ticks = {"values": values, "tickCount": len(values), "labelExpr": _LEVEL}
        elif all(isinstance(value, int) for value in values):
            ticks = {"tickMinStep": 1}
        axis = numeric(label, log, grid=False, **ticks)
        return {value: value for value in values}, axis, log == wants_log
    if wants_log:
        raise BadInput(f"`log_x` cannot apply: {label} is not a number in every row")
    positions = list(range(len(limited(values, "categories"))))
    scale = {"domain": [-0.5, len(values) - 0.5], "padding": 0}
    ticks = {"values": positions, "tickCount": len(values), "labelExpr": "ticks[datum.value]"}
    axis = numeric(label, False, scale, grid=False, **ticks)
    return dict(zip(values, positions, strict=True)), axis, True


def _lines(
    by_series: Mapping[tuple, list[Row]],
    keys: list[tuple],
    x: str,
    places: Mapping[Any, float],
    x_label: str,
    chance: list[str],
) -> list[Spec]:
    drawn = []
    for key, rows in by_series.items():
        series = keys.index(key)
        at = sorted(grouped(rows, [x]).items(), key=lambda each: places[each[0][0]])
        size = math.ceil(len(at) / MOST_POINTS)
        pools = [at[start : start + size] for start in range(0, len(at), size)]
        stride = 1 if len(pools) <= FEW_POINTS else len(pools) // 5
        for i, pool in enumerate(pools):
            found = [row for _, of_place in pool for row in of_place]
            ends = dict.fromkeys(key_of(row, x) for row in (found[0], found[-1]))
            point = _point(found, f"{x_label} {' to '.join(map(name_of, ends))}", chance, size > 1)
            point |= {"series": series, "x": sum(places[end] for end in ends) / len(ends)}
            if (len(pools) - 1 - i) % stride == series * stride // 7 % stride:  # staggered
                point["has_marker"] = True
            drawn.append(point)
    return drawn


def _point(rows: list[Row], place: str, chance: list[str], is_pooled: bool) -> Spec:
    point = Point.of(rows)
    drawn: Spec = {"y": point.mean, "place": place, "says": f"{place}: {point.says}"}
    spread = [row["_value"] for row in rows] if is_pooled else list(point.seeds.values())
    if len(spread) > 1:
        drawn |= {"low": min(spread), "high": max(spread), "is_pooled": is_pooled}
    known = {bound: [row for row in rows if is_plottable(row.get(bound))] for bound in chance}
    if bounds := [Point.of(found, bound).mean for bound, found in known.items() if found]:
        drawn |= {"chance_low": min(bounds), "chance_high": max(bounds)}
        drawn["says"] += f"; chance {span(min(bounds), max(bounds))}"
    return drawn


def _heights(rows: list[Spec]) -> list[float]:
    return [row[name] for row in rows for name in _HEIGHTS if name in row]


def _layers(across: Spec, up: Spec, rows: list[Spec]) -> list[Spec]:
    def at(height: str) -> Spec:
        return {"x": across | {"field": "x"}, "y": up | {"field": height}}

    layers = []
    has_chance, is_band = "isValid(datum.chance_low)", False
    if any("chance_low" in row for row in rows):
        is_band = any(row.get("chance_low") != row.get("chance_high") for row in rows)
        if is_band:
            band = {**at("chance_low"), "y2": {"field": "chance_high"}, "detail": BY_SERIES}
            layers.append(layer("area", {"color": CHANCE, "opacity": 0.12}, has_chance, **band))
        dotted = READABLE | {"strokeWidth": 1.3, "strokeDash": [1.5, 2.5]}
        for edge in ["chance_low", "chance_high"] if is_band else ["chance_low"]:
            layers.append(layer("line", dotted, has_chance, color=BY_SERIES, **at(edge)))
    if any("low" in row for row in rows):
        spread = {**at("low"), "y2": {"field": "high"}, "color": BY_SERIES}
        layers.append(layer("area", {"opacity": 0.14}, "isValid(datum.low)", **spread))
    stroke = READABLE | {"strokeWidth": 1.7, "strokeJoin": "round"}
    return [
        *layers,
        layer("line", stroke, color=BY_SERIES, strokeDash=BY_SERIES, **at("y")),
        layer("point", READABLE, "datum.has_marker", color=BY_SERIES, shape=BY_SERIES, **at("y")),
    ]


def _closer(panel: Panel) -> Panel | None:
    """The second half of the curves that end too close together to be told apart."""
    xs = sorted({row["x"] for row in panel.rows})
    ends = {row["series"]: row["y"] for row in panel.rows}
    middle, whole = median_low(ends.values()), _extent(panel.rows)
    crowd = {series for series, end in ends.items() if abs(end - middle) <= CROWDED * whole}
    late = [r for r in panel.rows if r["series"] in crowd and r["x"] >= xs[len(xs) // 2]]
    if len(crowd) <= max(1, len(ends) / 2) or len(xs) < 6 or not 0 < 3 * _extent(late) < whole:
        return None
    which = f" of {len(crowd)} lines" if len(crowd) < len(ends) else ""
    title = f"{panel.title}: close-up{which}" if panel.title else f"Close-up{which}"
    return replace(panel, title=title, rows=late)


def _extent(rows: list[Spec]) -> float:
    heights = _heights(rows)
    return max(heights, default=0) - min(heights, default=0)
