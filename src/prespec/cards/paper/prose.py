"""The sentences of a paper that follow from the registry: its method, and what qualifies it."""

from prespec.cards.blocks import Paragraph, plain
from prespec.cards.sections import controls
from prespec.cards.typography import when
from prespec.cards.view import StudyView
from prespec.verdict import error_bars
from prespec.wording import counted, listed


def sentences(view: StudyView) -> dict[str, str]:
    """By their keys in numbers.tex."""
    return {
        "method": _method(view),
        "errorbars": " ".join(error_bars.sentences(view.history, view.verdict)),
        "flags": " ".join(notes(view)) or "No figure is flagged.",
    }


def notes(view: StudyView) -> list[str]:
    """What every table carries with it."""
    return [f"† {flag.text}" for flag in view.flags]


def stamp(view: StudyView) -> list[str]:
    """The same in brief, for the face of a figure."""
    kinds = listed(dict.fromkeys(flag.kind for flag in view.flags), most=2)
    return [f"† Flagged: {kinds}"] if kinds else []


def _method(view: StudyView) -> str:
    plan, (first, *later) = view.plan, view.history.locks
    design = f"The study has {counted(len(plan.arms), 'arm')}"
    if plan.factor and len(plan.arms) > 1:
        design += f", whose factor is {listed(plan.factor)}"
    unshared = listed(dict.fromkeys(key for arm in plan.arms.values() for key in arm.unshared))
    seeds = sorted({len(arm.seeds) for arm in plan.arms.values()})
    fewest = f"{seeds[0]} to " if seeds[1:] else ""
    candidates = sorted({len(search.candidates) for search in plan.searches.values()})
    tuned = listed(dict.fromkeys(key for search in plan.searches.values() for key in search.over))
    cited = "; ".join(view.sources)
    lock = "" if view.anonymous else f", in lock {first.digest[:12]}"
    amended = f" and has {counted(len(later), 'amendment')}" if later else ""
    parts = [
        f"{design}.",
        unshared and f"Some arms also differ in {unshared}, as the plan declares.",
        "" if plan.source else f"The plan gives each arm {fewest}{counted(seeds[-1], 'seed')}.",
        tuned and f"A search of {listed(candidates)} candidates chose {tuned}, on separate seeds.",
        cited and f"Reported figures are from: {cited}.",
        f"The plan was frozen on {when(first.frozen_at)}{lock}{amended}.",
        *(plain(block.words) for block in controls.timing(view) if isinstance(block, Paragraph)),
    ]
    return " ".join(filter(None, parts))
