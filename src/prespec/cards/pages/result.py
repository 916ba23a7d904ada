"""RESULT.md: the answer first, then what limits it, then the evidence. Logs are elsewhere."""

from prespec.cards.blocks import Blocks, Heading, Text, bullets, listed, paragraph, section
from prespec.cards.figures.study import Figure
from prespec.cards.sections import (
    amendments,
    arms,
    controls,
    figures,
    frame,
    gaps,
    gates,
    predictions,
    runs,
    searches,
    verdict,
)
from prespec.cards.typography import in_sentence
from prespec.cards.view import DETAILS, PLAN, RESULT, RUNS, StudyView
from prespec.registry.trials import trials
from prespec.verdict import error_bars
from prespec.wording import counted

MOST_REPEATS = 3


def result_page(view: StudyView, drawn: list[Figure]) -> Blocks:
    lead, others, rest = figures.by_place(drawn)
    yield from frame.opening(view, view.plan.title, RESULT)
    yield from paragraph(view.plan.question)
    yield Heading("Verdict")
    yield from verdict.answer(view)
    yield from paragraph(verdict.score(view))
    yield from verdict.flags(verdict.flag_texts(view))
    if lead:
        yield from figures.captioned(view, lead, titled=True)

    yield from frame.terms(view)
    yield from section("Effects", frame.shortened(view, gaps.effects(view)))
    yield from frame.shortened(view, _arms(view))
    yield from section("Interpretation", view.prose(view.interpretation))
    yield from frame.written(view, view.card.sections)
    limits = [*map(view.inline, view.card.limits), verdict.provenance(view)]
    yield from section("Limits", bullets(limits))

    yield from section("Predictions", predictions.scored(view))
    priced = gaps.gaps_table(view, in_nats=False)
    yield from section(gaps.heading(view), frame.shortened(view, priced))
    yield from section("Ablation against training without", gaps.ablations(view))
    yield from section("Searches", frame.shortened(view, searches.winners(view)))
    more = view.link(counted(len(rest), "more figure"), DETAILS, "More figures")
    pointer = paragraph(("The details have ", more, ".") if rest else "")
    yield from section("Figures", figures.shown(view, others), pointer)
    yield from section("Why runs are missing", frame.shortened(view, runs.why_missing(view), RUNS))
    yield from section("Checks", _checks(view))
    yield from section("Also on record", _on_record(view))
    yield from frame.citation(view)


def _arms(view: StudyView) -> Blocks:
    if ladder := list(arms.ladder(view)):
        yield from section("The ladder", ladder)
        return
    label = in_sentence(view.label(view.plan.results[0]))
    floors = ((f"{name}: {label} ", value, ".") for name, value in arms.floors(view).items())
    notes = paragraph(arms.how_to_read(view), *floors, arms.budget(view))
    yield from section("Arms", arms.described(view), arms.arms_table(view), notes)


def _checks(view: StudyView) -> Blocks:
    yield from gates.in_brief(view)
    yield from controls.in_brief(view)
    yield from paragraph(*error_bars.sentences(view.history, view.verdict))
    yield from paragraph(*(repeat.line for repeat in view.repeats[-MOST_REPEATS:]))
    yield from controls.timing(view)


def _on_record(view: StudyView) -> Blocks:
    def some(count: int, noun: str, page: str, heading: str) -> Text:
        return view.link(counted(count, noun), page, heading) if count else ""

    roles = view.roles
    kept = [
        some(len(view.runs), "counted run", RUNS, "Counted runs"),
        some(len(roles["search"]), "search run", DETAILS, "Searches"),
        some(len(roles["attempt"]), "failed or stopped attempt", RUNS, "Failed attempts"),
        some(len(roles["superseded"]), "superseded run", RUNS, "Superseded runs"),
        some(len(roles["replication"]), "replication", RUNS, "Replications"),
        some(len(view.plan.pilots), "declared pilot", PLAN, "Pilots"),
        some(len(trials(view.history)), "trial run", RUNS, "Trials"),
    ]
    yield from amendments.in_brief(view)
    yield from paragraph(
        any(kept) and ("The registry holds ", listed(filter(None, kept)), ".") or "",
        (view.link("The details", DETAILS), " have every result, gate, control and setting."),
    )
