"""The answer in words, the score and the flags: what every place that shows a verdict shows."""

from collections import Counter
from dataclasses import replace

from prespec import wording
from prespec.cards import prose
from prespec.cards.blocks import (
    Blocks,
    Bold,
    Code,
    Flags,
    Text,
    bullets,
    joined,
    listed,
    paragraph,
    sentences,
)
from prespec.cards.typography import in_sentence
from prespec.cards.view import StudyView
from prespec.verdict.scoring import Verdict, brier_sentence

MOST_CAPTIONS = 4  # of predictions or effects, in an answer that nobody wrote
OUTCOMES = {"true": "Held", "false": "Did not hold", "partial": "Held in part"}


def answer(view: StudyView) -> Blocks:
    """The author's finding or, where there is none, what the records say."""
    if view.headline:
        yield from prose.parse(view.headline)
        return
    yield from paragraph(found(view))
    predictions = view.verdict.predictions
    if len(predictions) <= MOST_CAPTIONS:
        yield from bullets(
            sentences(
                Bold(f"{OUTCOMES[each.outcome]}{', in a close call' if each.close else ''}:"),
                each.prediction.says or joined(map(Code, each.prediction.clauses), " and "),
            )
            for each in view.verdict.scored
            if each.outcome in OUTCOMES
        )


def found(view: StudyView) -> str:
    """The headline result across the arms, and the main effects that stand above noise."""
    result = view.plan.results[0]
    values = {arm: view.read(arm, result).value for arm in view.plan.arms}
    if not all(isinstance(value, int | float) for value in values.values()):
        return ""
    low, high = (pick(values, key=values.__getitem__) for pick in (min, max))
    lowest, highest = (view.shown(values[arm], result) for arm in (low, high))
    label = view.label(result)
    if values[low] == values[high]:
        return f"Every arm has {in_sentence(label)} {lowest}."
    said = (
        f"Across the arms, {in_sentence(label)} runs from {lowest} ({low}) to {highest} ({high})."
    )
    judged = [each for each in view.effects if each.kind != "slope" and each.corrected]
    clear = sorted((e for e in judged if not e.within_noise), key=lambda e: -abs(e.value or 0))
    effects = [f"{e.label} ({view.shown(e.value, result, signed=True)})" for e in clear]
    if clear:
        return f"{said} Effects that stand above noise: {wording.listed(effects, MOST_CAPTIONS)}."
    return f"{said} No effect stands above noise." if judged else said


def score(view: StudyView) -> Text:
    verdict = view.verdict
    if not verdict.total:
        return sentences(brier_sentence(verdict), _forecasts(verdict))
    close = [name for name, each in verdict.predictions.items() if each.close]
    return sentences(
        Bold(brier_sentence(verdict)),
        "Lower is better, and always saying 50% scores 0.25.",
        *_by_origin(verdict),
        close and ("Close calls, which fresh seeds could turn: ", listed(close), "."),
        _forecasts(verdict),
    )


def _forecasts(verdict: Verdict) -> str:
    tally = Counter(each.outcome for each in verdict.forecasts.values() if not each.post_hoc)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items()))
    return counts and f"Forecasts: {counts}."


def _by_origin(verdict: Verdict) -> list[str]:
    """New and transcribed predictions apart, where a study has both."""
    origins = {each.prediction.origin for each in verdict.scored}
    if origins == {"own"}:
        return []
    if origins == {"transcribed"}:
        return ["Every prediction is transcribed from a source that gives its own outcomes."]
    lines = []
    for kind, name in (("own", "New"), ("transcribed", "Transcribed")):
        own = {k: v for k, v in verdict.predictions.items() if v.prediction.origin == kind}
        lines.append(f"{name} ones alone: {brier_sentence(replace(verdict, predictions=own))}")
    return lines


def flags(texts: list[str]) -> Blocks:
    if texts:
        yield Flags(tuple(texts))


def flag_texts(view: StudyView, arm: str = "") -> list[str]:
    """All of them. For an arm's card, those that name it come first."""
    return [flag.text for flag in sorted(view.flags, key=lambda flag: arm not in flag.arms)]


def provenance(view: StudyView) -> Text:
    """What kind of evidence this scale is."""
    if source := view.identifying(view.plan.source or ""):
        return f"Nothing was run at this scale: its figures are reported in {source.rstrip('. ')}."
    if view.card.beside not in ("", view.plan.scale):
        return f"A run at this scale can repeat a pattern of scale {view.card.beside}, not its numbers."
    return ""
