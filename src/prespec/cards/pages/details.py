"""DETAILS.md: the long listings that the result and the arms' cards leave out."""

from prespec.cards.blocks import Blocks, bullets, paragraph, section
from prespec.cards.figures.study import Figure
from prespec.cards.sections import arms, controls, design, figures, frame, gaps, gates, searches
from prespec.cards.view import DETAILS, StudyView


def details_page(view: StudyView, drawn: list[Figure]) -> Blocks:
    yield from frame.opening(view, f"Details: {view.plan.title}", DETAILS)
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
    rest = figures.by_place(drawn)[2]
    yield from section("More figures", figures.shown(view, rest), figures.empty(drawn))


def further_heading(arm: str) -> str:
    return f"More of {arm}"


def _further(view: StudyView, arm: str) -> Blocks:
    results = arms.results_table(view, arm, arms.further_results(view, arm))
    yield from section(further_heading(arm), results, level=3)


def _is_long(view: StudyView) -> bool:
    return len(view.plan.arms) + len(view.card.floors) > frame.MOST_ROWS


def settings(view: StudyView) -> Blocks:
    shared, unshared = view.protocol
    yield from section("Shared by all arms", bullets(design.settings(shared)), level=3)
    yield from section("Not shared", design.not_shared(unshared), level=3)
