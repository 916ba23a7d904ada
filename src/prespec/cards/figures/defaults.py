"""The figures of a study whose card declares none."""

from typing import Any

from prespec.cards.figures.chart import COLOURS
from prespec.cards.figures.designs import axis_first, is_dose, suits_log_axis
from prespec.cards.figures.sources import settings_of
from prespec.cards.typography import in_sentence
from prespec.cards.view import StudyView
from prespec.plan.presentation import Bars, Curves, Figure, Lines
from prespec.wording import listed

MOST_BARS, MOST_CURVES = 40, 4


def of_results(view: StudyView) -> dict[str, Figure]:
    """The headline result: by the grid's keys, and by arm unless all arms are its cells."""
    plan, headline = view.plan, view.plan.results[0]
    cells = [name for name, arm in plan.arms.items() if arm.cell]
    found: dict[str, Figure] = {}
    if len(plan.grid) > 1:
        found["interaction"] = _against(view, plan.grid, cells)
    if len(plan.grid) < 2 or len(cells) < len(plan.arms):
        by_arm = _first_arms(view, f"{view.label(headline)} by arm", MOST_BARS)
        found["headline"] = Bars(kind="bars", y=[headline], **by_arm)
    if len(plan.grid) < 2 and len(plan.factor) == 1:
        key, arms = plan.factor[0], cells or list(plan.arms)
        levels = [settings_of(view, arm).get(key) for arm in arms]
        if is_dose(levels) and len(set(levels)) == len(arms):
            found["dose"] = _against(view, {key: levels}, arms)
    return found


def of_curves(view: StudyView) -> dict[str, Figure]:
    shown = list(view.plan.arms)[: len(COLOURS)]
    firsts = [run for arm in shown for run in view.history.runs(arm)[:1]]
    logged = dict.fromkeys(name for run in firsts for name in view.evidence(run).curves)
    found: dict[str, Figure] = {}
    for i, name in enumerate((view.plan.curves or list(logged))[:MOST_CURVES], 1):
        by_step = _first_arms(view, f"{view.label(name)} by step", len(shown))
        found[f"curve_{i}"] = Curves(kind="curves", y=[name], on_model_cards=True, **by_step)
    return found


def _first_arms(view: StudyView, title: str, most: int) -> dict[str, Any]:
    """Nobody asked for these figures, so they show fewer arms rather than fail or blur."""
    arms = list(view.plan.arms)
    note = f"The first {most} arms of {len(arms):,}." if len(arms) > most else ""
    return {"title": title, "arms": arms[:most], "note": note}


def _against(view: StudyView, keys: dict[str, list[Any]], arms: list[str]) -> Lines:
    """The first key is on the axis, the second has a line a level, and the third a panel."""
    headline = view.plan.results[0]
    x, *others = axis_first(keys)
    names = listed(in_sentence(view.label(key)) for key in (x, *others))
    return Lines(
        kind="lines",
        title=f"{view.label(headline)} by {names}",
        note="Lines that are not parallel suggest an interaction." if others else "",
        arms=arms,
        x=x,
        y=[headline],
        series=others[:1],
        panels=others[1] if others[1:] else "",
        log_x=suits_log_axis(keys[x]),
    )
