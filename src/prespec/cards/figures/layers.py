"""Vega-Lite layers for lines, for reference lines, and for the names of rows."""

from collections import defaultdict
from collections.abc import Mapping

from prespec.cards.figures.chart import BY_SERIES, CHANCE, HALO, INK, READABLE, Spec, layer
from prespec.cards.typography import number

NOT_LOGARITHMIC = "An axis is linear, since not all of its values are positive."
_DASHES = [[4, 3], [9, 3], [7, 3, 1.5, 3], [1.5, 2.5]]


def line_layers(across: Spec, up: Spec, rows: list[Spec]) -> list[Spec]:
    """Only those that some row needs, since each takes time to draw."""
    x = across | {"field": "x"}
    at = {"x": x, "y": up | {"field": "y"}, "color": BY_SERIES}
    layers = _chance(x, up, [row for row in rows if "chance_low" in row])
    if any("low" in row for row in rows):
        spread = at | {"y": up | {"field": "low"}, "y2": {"field": "high"}}
        layers.append(layer("area", {"opacity": 0.14}, "isValid(datum.low)", **spread))
    stroke = READABLE | {"strokeWidth": 1.7, "strokeJoin": "round"}
    layers.append(layer("line", stroke, "", strokeDash=BY_SERIES, **at))
    layers.append(layer("point", READABLE, "datum.has_marker", shape=BY_SERIES, **at))
    if any("is_ringed" in row for row in rows):
        ring = {"filled": False, "size": 220, "color": INK, "strokeWidth": 1.2}
        layers.append(layer("point", ring, "datum.is_ringed", x=x, y=at["y"]))
    return layers


def _chance(x: Spec, up: Spec, rows: list[Spec]) -> list[Spec]:
    """Each line's own, in its colour. A level that they all share is grey."""
    if not rows:
        return []
    levels = defaultdict(list)
    for row in rows:
        levels[row["series"]].append((row["x"], row["chance_low"], row["chance_high"]))
    is_shared = len(set(map(tuple, levels.values()))) == 1
    where, layers, edges = "isValid(datum.chance_low)", [], ["chance_low"]
    if any(row["chance_low"] != row["chance_high"] for row in rows):
        band = {"y": up | {"field": "chance_low"}, "y2": {"field": "chance_high"}}
        fill = {"color": CHANCE, "opacity": 0.2 / len(levels)}
        layers.append(layer("area", fill, where, x=x, detail=BY_SERIES, **band))
        edges.append("chance_high")
    dotted = READABLE | {"color": CHANCE, "strokeWidth": 1.5, "strokeDash": [1.5, 2.5]}
    apart = {"detail" if is_shared else "color": BY_SERIES}
    return layers + [
        layer("line", dotted, where, x=x, y=up | {"field": edge}, **apart) for edge in edges
    ]


def reference_lines(marks: Mapping[str, float], channel: str, axis: Spec) -> list[Spec]:
    """A labelled rule at each value on the axis `channel`. Upright ones are named on top."""
    layers = []
    for i, (label, value) in enumerate(marks.items()):
        data = {"data": {"values": [{"level": value, "label": f"{label} ({number(value)})"}]}}
        at = {channel: axis | {"field": "level"}}
        if channel == "x":
            place = {"y": 0, "dy": -7 - 14 * i, "align": "center"}
        elif i % 2:
            place = {"x": 4, "dy": -7, "align": "left"}
        else:
            place = {"x": "width", "dy": -7, "align": "right"}
        words = place | {"fontSize": 11, "limit": {"expr": "room * 0.6"}}
        rule = {"color": INK, "strokeDash": _DASHES[i % len(_DASHES)]}
        layers.append(data | layer("rule", rule, "", **at))
        layers.append(data | layer("text", words, "", text={"field": "label"}, **at))
    return layers


def downwards(height: float, label: str = "") -> Spec:
    """A vertical axis in pixels from the top, for charts that name each row above its marks."""
    bare = {"labels": False, "ticks": False, "grid": False}
    scale = {"domain": [height, 0], "nice": False}
    axis = {"type": "quantitative", "title": label or None, "scale": scale, "axis": bare}
    return axis | {"field": "at"}


def row_names(down: Spec) -> list[Spec]:
    """Each on a halo, which keeps rules from striking it through."""
    style = {"align": "left", "x": 6, "limit": {"expr": "room"}}
    at = {"y": down, "text": {"field": "name"}}
    return [layer("text", each, "datum.name", **at) for each in (style | HALO, style)]
