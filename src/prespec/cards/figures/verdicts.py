"""The rows of the forest plot: the claims and gaps that have an interval."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prespec.cards.figures.chart import Chart
from prespec.cards.figures.forest import Estimate, forest

if TYPE_CHECKING:
    from prespec.cards.view import StudyView


def claims_and_gaps(view: StudyView) -> Chart | None:
    rows = [
        Estimate(f"{each.gap.start} → {each.gap.end}", "Gaps", unit, change, interval)
        for each in view.gaps
        for unit in [f"Change in {view.label(each.gap.result)}"]
        if (change := each.difference.change) is not None
        if (interval := each.difference.interval)
    ]
    return forest(rows, "Each line is a 95% interval over seeds.")
