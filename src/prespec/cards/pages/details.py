"""DETAILS.md: the long listings that the result and the arms' cards leave out."""

from collections import defaultdict

from prespec.cards.blocks import Blocks, bullets, paragraph, section
from prespec.cards.figures.study import Figure
from prespec.cards.sections import (
    arms,
    controls,
    design,
    figures,
    frame,
    gaps,
    gates,
    runs,
    searches,
)
from prespec.cards.view import DETAILS, StudyView

CODE = "The models' code"


def details_page(view: StudyView, drawn: list[Figure]) -> Blocks:
    return frame.with_contents(view, f"Details: {view.plan.title}", DETAILS, _body(view, drawn))


def _body(view: StudyView, drawn: list[Figure]) -> Blocks:
    yield from section("Arms", arms.arms_table(view), paragraph(arms.how_to_read(view)))
    yield from section("Across arms", arms.study_results(view), arms.pair_results(view))
    yield from section("Further results", *(_further(view, arm) for arm in view.plan.arms))
    yield from section("The ladder", arms.ladder(view) if _is_long(view) else ())
    yield from section("Effects", gaps.effects(view))
    yield from section(gaps.heading(view), gaps.gaps_table(view))
    yield from section("Searches", searches.winners(view), searches.candidates(view))
    yield from section("Gates", gates.gates(view))
    if not view.plan.source:
        yield from section("Controls", controls.in_full(view))
        yield from section("Settings", settings(view))
    yield from section(CODE, _code(view))
    rest = figures.by_place(drawn)[2]
    yield from section("More figures", figures.shown(view, rest), figures.empty(drawn))


def further_heading(arm: str) -> str:
    return f"More of {arm}"


def _further(view: StudyView, arm: str) -> Blocks:
    results = arms.results_table(view, arm, arms.further_results(view, arm))
    yield from section(further_heading(arm), results, level=3)


def _code(view: StudyView) -> Blocks:
    """Each import closure once, with the runs that have it."""
    closures = defaultdict(list)
    for run in view.runs:
        if run.model and run.model.code:
            closures[tuple(run.model.code)].append(run)
    for paths, found in closures.items():
        yield from paragraph(("Loading ", arms.who(view, found), " imports these files:"))
        yield from runs.by_folder(paths)


def _is_long(view: StudyView) -> bool:
    return len(view.plan.arms) + len(view.card.floors) > frame.MOST_ROWS


def settings(view: StudyView) -> Blocks:
    shared, unshared = view.protocol
    yield from section("Shared by all arms", bullets(design.settings(shared)), level=3)
    yield from section("Not shared", design.not_shared(unshared), level=3)
