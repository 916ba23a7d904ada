"""How the predictions and forecasts came out."""

from collections.abc import Iterator
from dataclasses import replace

from prespec.cards.blocks import (
    Blocks,
    Bold,
    Code,
    Italic,
    Text,
    first_few,
    joined,
    listed,
    paragraph,
    section,
    sentences,
    stacked,
    table,
)
from prespec.cards.sections.arms import beside_name
from prespec.cards.sections.claims import decided
from prespec.cards.sections.design import origin
from prespec.cards.typography import number, span
from prespec.cards.view import StudyView
from prespec.registry.formats import Lock, Record
from prespec.verdict import calibration
from prespec.verdict.scoring import ScoredForecast, ScoredPrediction, Verdict, brier_sentence


def scored(view: StudyView) -> Blocks:
    """All that was stated, with how it is scored."""
    verdict = view.verdict
    if verdict.total:
        skill = calibration.skill(calibration.outcomes(verdict.scored))
        yield from predictions(view)
        yield from paragraph(
            "Only the claim is scored; its sentence is a caption.",
            "The Brier score is (p − outcome)².",
            _shared_origin(view) and f"Every prediction is {_shared_origin(view)}.",
            *_by_origin(verdict),
            "The worst case counts each unresolved or void prediction as wrong as it could be."
            if verdict.resolved < verdict.total
            else "",
            skill.sentence if skill else "",
        )
    yield from section("Earlier outcomes", earlier(view), level=3)
    if verdict.total < len(verdict.predictions):
        why = "These were stated after results that they read had been seen, and are not scored."
        yield from section("Post hoc", paragraph(why), predictions(view, post_hoc=True), level=3)
    yield from section("Forecasts", forecasts(view), level=3)


def _by_origin(verdict: Verdict) -> Iterator[str]:
    """New and transcribed predictions apart, where a study has both."""
    if len({each.prediction.origin for each in verdict.scored}) == 1:
        return
    for kind, name in (("own", "New"), ("transcribed", "Transcribed")):
        own = {k: v for k, v in verdict.predictions.items() if v.prediction.origin == kind}
        yield f"{name} ones alone: {brier_sentence(replace(verdict, predictions=own))}"


def predictions(view: StudyView, post_hoc: bool = False) -> Blocks:
    rows = []
    for name, each in view.verdict.predictions.items():
        if each.post_hoc != post_hoc:
            continue
        other = view.beside.verdict.predictions.get(name) if view.beside else None
        stated = "" if _shared_origin(view) and not post_hoc else origin(view, each.prediction)
        claim = stacked(
            sentences(each.prediction.says, _aside(stated, _amended(view, name, each.lock))),
            *decided(view, each.clauses),
            *each.notes[len(each.comparisons) :],  # `decided` has given those of the comparisons
            _why(each),
            each.post_hoc_reason and f"Post hoc: {each.post_hoc_reason}.",
        )
        outcome = stacked(Bold(each.outcome), "close call" if each.close else "")
        brier = "" if post_hoc else _brier(each)
        there = Italic(other.outcome) if other else ""
        rows.append([name, claim, number(each.prediction.p), outcome, brier, there])
    header = ["#", "Prediction, claim and deciding values", "p", "Outcome", "Brier"]
    yield from table([*header, beside_name(view)], rows, "llrlrl")


def _shared_origin(view: StudyView) -> str:
    origins = {origin(view, each.prediction) for each in view.verdict.scored}
    return origins.pop() if len(origins) == 1 else ""


def _aside(*notes: str) -> Text:
    words = joined(notes, "; ")
    return words and Italic(("(", words, ")"))


def _why(each: ScoredPrediction | ScoredForecast) -> str:
    return each.reason and f"{each.outcome.capitalize()}: {each.reason}."


def _brier(each: ScoredPrediction) -> Text:
    return stacked(
        f"{number(each.worst_brier, 4)} at worst" if each.worst_brier != each.brier else "",
        number(each.brier, 4) if each.brier is not None else "",
        f"{number(each.strict_brier, 4)} strict" if each.outcome == "partial" else "",
    )


def _amended(view: StudyView, name: str, lock: Lock) -> str:
    """Says so where what is scored is not what the lock in force states."""
    then, now = ((p.predictions | p.forecasts).get(name) for p in (lock.plan, view.plan))
    if then == now:
        return ""
    change = "changed" if now else "withdrew"
    return (
        f"scored as in lock {lock.number}, although an amendment {change} it after its runs began"
    )


def earlier(view: StudyView) -> Blocks:
    """The results that do not count, but that gave a prediction another outcome."""
    rows = [
        [name, Bold(e.outcome), number(e.brier, 4), e.why, first_few([*_results(view, e.runs)], 6)]
        for name, each in view.verdict.predictions.items()
        for e in each.earlier
    ]
    if rows:
        yield from paragraph(
            "A second try never pays: the worst-case score takes each prediction's worst outcome",
            "over the runs that count and these, which were seen but do not count.",
        )
        yield from table(["#", "Outcome", "Brier", "From", "Results"], rows, "llrl")


def _results(view: StudyView, runs: tuple[Record, ...]) -> Iterator[Text]:
    for run in runs:
        names = [name for name in view.plan.results if name in run.results] or run.results
        found = (f"{view.label(name)} {view.shown(run.results[name], name)}" for name in names)
        yield (view.cite(run.label, [run]), ": ", listed(found) or run.status)


def forecasts(view: StudyView) -> Blocks:
    rows = []
    for name, each in view.verdict.forecasts.items():
        forecast, found = each.forecast, each.evaluation
        late = "post hoc" if each.post_hoc else ""
        aside = _aside(origin(view, forecast), late, _amended(view, name, each.lock))
        interval = span(*map(number, found.estimate.interval)) if found.estimate else ""
        rows.append(
            [
                name,
                stacked(forecast.says, sentences(Code(forecast.of), aside), _why(each)),
                number(forecast.point),
                span(*map(number, forecast.band)),
                view.cite(number(found.value), found.runs),
                interval,
                Bold(each.outcome),
            ]
        )
    header = ["#", "Forecast of", "Point", "Band", "Found", view.interval_name, "Outcome"]
    yield from table(header, rows, "llrrrrl")
