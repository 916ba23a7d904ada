"""Reference lines, and whether an axis can be logarithmic."""

from collections.abc import Iterable, Mapping

from prespec.cards.figures.chart import INK, Spec, layer
from prespec.cards.figures.rows import number

NOT_LOGARITHMIC = "An axis is linear, since not all of its values are positive."
_DASHES = [[4, 3], [9, 3], [7, 3, 1.5, 3], [1.5, 2.5]]


def all_positive(values: Iterable[float]) -> bool:
    return all(value > 0 for value in values)


def reference_lines(marks: Mapping[str, float], channel: str, axis: Spec) -> list[Spec]:
    """A labelled rule at each value on the axis `channel`. Upright ones are named on top."""
    layers = []
    for i, (label, value) in enumerate(marks.items()):
        data = {"data": {"values": [{"level": value, "label": f"{label} ({number(value)})"}]}}
        at = {channel: axis | {"field": "level"}}
        if channel == "x":
            place = {"y": 0, "dy": -7 - 14 * i, "align": "center"}
        else:
            place = {"x": "width" if i % 2 == 0 else 4, "dy": -7, "align": ("right", "left")[i % 2]}
        words = place | {"fontSize": 11, "limit": {"expr": "room"}}
        rule = {"color": INK, "strokeDash": _DASHES[i % len(_DASHES)]}
        layers.append(data | layer("rule", rule, "", **at))
        layers.append(data | layer("text", words, "", text={"field": "label"}, **at))
    return layers
