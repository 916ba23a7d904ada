"""The figures of a study whose card declares none."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from prespec.cards.figures.chart import COLOURS
from prespec.plan.presentation import Bars, Curves, Figure

if TYPE_CHECKING:
    from prespec.cards.view import StudyView

MOST_BARS, MOST_CURVES = 40, 4


def figures(view: StudyView) -> dict[str, Figure]:
    """Nobody asked for these, so they show fewer arms rather than fail or blur."""
    headline, arms = view.plan.results[0], list(view.plan.arms)

    def common(title: str, most: int) -> dict[str, Any]:
        note = f"The first {most} arms of {len(arms):,}." if len(arms) > most else ""
        return {"title": title, "arms": arms[:most], "note": note}

    by_arm = common(f"{view.label(headline)} by arm", MOST_BARS)
    found: dict[str, Figure] = {"headline": Bars(kind="bars", y=[headline], **by_arm)}
    firsts = [run for arm in arms[: len(COLOURS)] for run in view.history.runs(arm)[:1]]
    logged = dict.fromkeys(name for run in firsts for name in view.evidence(run).curves)
    for i, name in enumerate((view.plan.curves or list(logged))[:MOST_CURVES], 1):
        by_step = common(f"{view.label(name)} by step", len(COLOURS))
        found[f"curve_{i}"] = Curves(kind="curves", y=[name], on_model_cards=True, **by_step)
    return found
