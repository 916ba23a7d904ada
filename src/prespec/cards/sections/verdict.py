"""The answer in words, the score and the flags: what every place that shows a verdict shows."""

from collections import Counter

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
from prespec.cards.sections import gaps
from prespec.cards.typography import in_sentence, number
from prespec.cards.view import StudyView
from prespec.verdict.scoring import ScoredPrediction, Verdict, brier_sentence

MOST_CAPTIONS = 4  # of predictions or effects, in an answer that nobody wrote
OUTCOMES = {"true": "Held", "false": "Did not hold", "partial": "Held in part"}


def answer(view: StudyView) -> Blocks:
    """The author's finding or, where there is none, what the records say."""
    if view.headline:
        yield from prose.parse(view.headline)
        return
    yield from paragraph(found(view))
    if view.verdict.total <= MOST_CAPTIONS:
        yield from bullets(_caption(each) for each in view.verdict.scored if each.brier is not None)


def _caption(each: ScoredPrediction) -> Text:
    """A test that fails for want of evidence must not read as evidence against."""
    outcome = OUTCOMES[each.outcome] + (", in a close call" if each.close else "")
    findings = {c.finding if c.tested else None for c in each.comparisons}
    if each.outcome == "false" and findings and findings <= {"shown", "inconclusive"}:
        outcome = "Not shown either way"
    claim = each.prediction.says or joined(map(Code, each.prediction.clauses), " and ")
    return sentences(Bold(f"{outcome}:"), claim)


def found(view: StudyView) -> str:
    """The effects that stand above noise, and the headline result across the arms."""
    result = view.plan.results[0]
    values = {arm: view.read(arm, result).value for arm in view.plan.arms}
    if not all(isinstance(value, int | float) for value in values.values()):
        return ""
    low, high = (pick(values, key=values.__getitem__) for pick in (min, max))
    lowest, highest = (view.shown(values[arm], result) for arm in (low, high))
    label = in_sentence(view.label(result))
    if values[low] == values[high]:
        return f"Every arm has {label} {lowest}."
    spread = f"Across the arms, {label} runs from {lowest} ({low}) to {highest} ({high})."
    judged = [each for each in view.effects if each.corrected]
    clear = sorted((e for e in judged if not e.within_noise), key=lambda e: -abs(e.value or 0))
    if not clear:
        return f"No effect can be told from noise. {spread}" if judged else spread
    places = gaps.places(view, judged, result)
    effects = [f"{e.label} ({number(e.value, places, signed=True)})" for e in clear]
    share = f"{len(clear)} of {wording.counted(len(judged), 'effect')} on {label}"
    return f"{share} can be told from noise: {wording.listed(effects, MOST_CAPTIONS)}. {spread}"


def score(view: StudyView) -> Text:
    verdict = view.verdict
    if not verdict.at_stake:
        return sentences(brier_sentence(verdict), _forecasts(verdict))
    close = [name for name, each in verdict.predictions.items() if each.close]
    return sentences(
        Bold(brier_sentence(verdict)),
        "Lower is better, and always saying 50% scores 0.25.",
        _transcribed(verdict),
        ("Close calls, which fresh seeds could turn: ", listed(close), ".") if close else "",
        _forecasts(verdict),
    )


def _transcribed(verdict: Verdict) -> str:
    count = sum(each.prediction.origin == "transcribed" for each in verdict.scored)
    which = "All" if count == verdict.total else f"{count} of them"
    return f"{which} were transcribed from a source that gives their outcomes." if count else ""


def _forecasts(verdict: Verdict) -> str:
    tally = Counter(each.outcome for each in verdict.forecasts.values() if not each.post_hoc)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items()))
    return counts and f"Forecasts: {counts}."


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
        return f"These runs can repeat a pattern of scale {view.card.beside}, not its numbers."
    return ""
