"""The index's charts: how good the stated probabilities were."""

from collections import Counter
from collections.abc import Mapping, Sequence

from prespec.cards.figures.bars import bars
from prespec.cards.figures.chart import (
    BY_SERIES,
    CHANCE,
    MOST,
    READABLE,
    Chart,
    Panel,
    Series,
    Spec,
    layer,
    numeric,
)
from prespec.cards.figures.rows import Row
from prespec.cards.figures.series import Style
from prespec.cards.typography import number
from prespec.plan.presentation import Bars
from prespec.verdict.calibration import Pair, reliability

HIGHEST_PILE = 6


def brier(scores: Mapping[str, Mapping[str, float]]) -> Chart | None:
    """Worst-case Brier scores, by the predictions' origin and then by study."""
    rows: list[Row] = [
        {"study": study, "origin": origin, "score": score}
        for origin, by_study in scores.items()
        for study, score in list(by_study.items())[: MOST["categories"]]
    ]
    label = "Worst-case Brier score (lower is better)"
    figure = Bars(kind="bars", x="study", y=["score"], panels="origin", y_label=label)
    return bars(figure, rows, Style([], {}), {"always saying 50%": 0.25})


def calibration(predictions: Mapping[str, Sequence[Pair]]) -> Chart | None:
    """Each resolved prediction's probability and whether it held, by the predictions' origin."""
    scale = {"domain": [0, 1], "padding": 0}
    x = numeric("Stated probability", False, scale, grid=False) | {"field": "p"}
    tall = {"domain": [-0.15, 1.15], "padding": 0}
    y = numeric("Share that held", False, tall) | {"field": "held"}
    diagonal = {"data": {"values": [{"p": 0, "held": 0}, {"p": 1, "held": 1}]}}
    looks = {"color": BY_SERIES, "shape": BY_SERIES}
    interval = {"y": y | {"field": "low"}, "y2": {"field": "high"}}
    count = {"dx": 7, "dy": 10, "align": "left", "fontSize": 11}
    layers = [
        diagonal | layer("line", {"color": CHANCE, "strokeDash": [4, 3]}, x=x, y=y),
        layer("rule", {"opacity": 0.5}, "datum.count", x=x, color=BY_SERIES, **interval),
        layer("line", {}, "datum.count", x=x, y=y, color=BY_SERIES),
        layer("point", READABLE, x=x, y=y, **looks),
        layer("text", count, "datum.count", x=x, y=y, text={"field": "count"}),
    ]
    panels = [
        Panel(origin, _each(found) + _binned(found), layers, 240)
        for origin, found in predictions.items()
        if found
    ]
    series = [Series("one prediction", 0), Series("share that held, and of how many", 1)]
    guide = "Well-calibrated probabilities follow the diagonal. A bar is a 95% Wilson interval."
    return Chart(panels, guide, series) if panels else None


def _each(found: Sequence[Pair]) -> list[Spec]:
    """Equal predictions pile outwards."""
    piles, rows = Counter[tuple[int, bool]](), []
    for p, held in found:
        place = round(p * 50), bool(held)
        if piles[place] < HIGHEST_PILE:
            lift = 0.018 * (piles[place] + 2)
            says = f"{number(p)}, and it {'held' if held else 'failed'}"
            rows.append({"series": 0, "p": p, "held": 1 + lift if held else -lift, "says": says})
        piles[place] += 1
    return rows


def _binned(found: Sequence[Pair]) -> list[Spec]:
    rows = []
    for each in reliability(found):
        low, high = each.interval
        held = f"{round(each.held * each.count)} of {each.count} held"
        says = f"stated at {number(each.p, 2)}, {held} ({number(low, 2)} to {number(high, 2)})"
        place = {"p": each.p, "held": each.held, "low": low, "high": high}
        rows.append(place | {"series": 1, "count": each.count, "says": says})
    return rows
