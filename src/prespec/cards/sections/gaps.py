"""What separates two arms, what a grid's factors do, and what an ablation claims that it does."""

import math
from collections.abc import Iterable, Sequence

from prespec.cards.blocks import (
    Blocks,
    Bold,
    Code,
    Italic,
    Text,
    bullets,
    paragraph,
    stacked,
    table,
)
from prespec.cards.sections.arms import beside_name
from prespec.cards.typography import in_sentence, number, span, unbroken
from prespec.cards.view import StudyView
from prespec.plan.schema import Gap
from prespec.verdict.contrasts import Corrected
from prespec.verdict.gaps import AblationCost, Difference, PricedGap, ablation_costs, between
from prespec.wording import MISSING

EFFECTS = {
    "main": "A main effect is the change between two levels, averaged over the other factors.",
    "interaction": "An interaction (×) is how much the first change grows when the second is made.",
}


def heading(view: StudyView) -> str:
    return "What each gap prices" if any(gap.prices for gap in view.plan.gaps) else "Gaps"


def gaps_table(view: StudyView, arm: str = "", in_nats: bool = True) -> Blocks:
    """Every gap, or those that an arm is one end of."""
    priced = [each for each in view.gaps if arm in ("", each.gap.start, each.gap.end)]
    if not priced:
        return
    digits = {
        result: places(view, (each for each in priced if each.gap.result == result), result)
        for result in {each.gap.result for each in priced}
    }
    is_one_result = len(digits) == 1
    rows = []
    for each in priced:
        gap, difference = each.gap, each.difference
        rows.append(
            [
                stacked(gap.prices and Bold(gap.prices), f"{gap.start} → {gap.end}"),
                "" if is_one_result else view.label(gap.result),
                _cited(view, number(difference.change, digits[gap.result], True), difference),
                difference.lacks or _noise(each, digits[gap.result]),
                _relative(difference),
                _nats(each) if in_nats and _is_perplexity(view, gap) else "",
                _beside(view, gap),
            ]
        )
    of = f" in {in_sentence(view.label(priced[0].gap.result))}" if is_one_result else ""
    header = ["Gap", "Result", f"Change{of}", view.interval_name, "Relative", "Nats"]
    yield from table([*header, beside_name(view)], rows, "llr")
    yield from paragraph("Each gap is the second arm minus the first.", _corrected(priced, "gap"))


def effects(view: StudyView) -> Blocks:
    if not view.effects:
        return
    digits = places(view, view.effects, view.plan.results[0])
    rows = [
        [
            each.label,
            view.cite(number(each.value, digits, signed=True), each.runs),
            each.lacks or _noise(each, digits),
        ]
        for each in view.effects
    ]
    change = f"Change in {in_sentence(view.label(view.plan.results[0]))}"
    yield from table(["Effect", change, view.interval_name], rows, "lr")
    kinds = {each.kind for each in view.effects}
    meanings = (meaning for kind, meaning in EFFECTS.items() if kind in kinds)
    yield from paragraph(*meanings, _corrected(view.effects, "effect"))


def _corrected(judged: Sequence[Corrected], noun: str) -> str:
    among = max((each.among for each in judged if each.corrected), default=0)
    if not among:
        return f"With no interval, no {noun} here is judged against noise."
    return f"The intervals are corrected for {among} {noun}s." if among > 1 else ""


def places(view: StudyView, judged: Iterable[Corrected], result: str) -> int | None:
    """The column's decimal places or, by default, two figures of the narrowest interval."""
    column = view.card.columns.get(result)
    if column and column.digits is not None:
        return column.digits
    intervals = [each.corrected.interval for each in judged if each.corrected]
    narrowest = min((high - low for low, high in intervals), default=0) / 2
    return max(0, 1 - math.floor(math.log10(narrowest))) if 1e-6 < narrowest < 1e15 else None


def _noise(judged: Corrected, digits: int | None) -> Text:
    if not judged.corrected:
        return judged.noise_words
    ends = (number(end, digits, signed=True) for end in judged.corrected.interval)
    noise = f"within noise; up to {number(judged.still_possible, digits)} is possible"
    return stacked(span(*ends), noise if judged.within_noise else "")


def _is_perplexity(view: StudyView, gap: Gap) -> bool:
    return view.card.perplexity and gap.result == view.plan.results[0]


def _cited(view: StudyView, words: str, difference: Difference) -> Text:
    return view.cite(words, () if difference.lacks else difference.start.runs + difference.end.runs)


def _change(view: StudyView, difference: Difference) -> str:
    return view.shown(difference.change, difference.end.result, signed=True)


def _relative(difference: Difference) -> str:
    ratio = difference.ratio
    if ratio is None:
        return ""
    return f"{number(100 * (ratio - 1), 1, signed=True)}%" if ratio < 10 else f"{number(ratio)}×"


def _nats(priced: PricedGap) -> Text:
    if (nats := priced.difference.log_ratio) is None:
        return ""
    ends = [number(end, 3, signed=True) for end in priced.corrected_log_interval or ()]
    return stacked(number(nats, 3, signed=True), span(*ends) if ends else "")


def _beside(view: StudyView, gap: Gap) -> Text:
    """Perplexities of two scales share no unit, so theirs is given as a relative change."""
    if not (view.beside and {gap.start, gap.end} <= view.beside.plan.arms.keys()):
        return ""
    there = between(view.beside.history, gap.start, gap.end, gap.result)
    words = _relative(there) if _is_perplexity(view, gap) else _change(view, there)
    return Italic(_cited(view.beside, words, there)) if words and not there.lacks else ""


def ablations(view: StudyView, arm: str = "") -> Blocks:
    """All of them, or those that an arm takes part in."""
    costs = {
        name: cost
        for name, cost in ablation_costs(view.history).items()
        if arm in ("", cost.ablation.arm, cost.ablation.without)
    }
    if not costs:
        return
    rows = []
    for name, cost in costs.items():
        off, without = cost.switched_off, cost.trained_without
        trained = view.cell(without.end, spread=False)
        rows.append(
            [
                stacked(Code(name), view.label(cost.ablation.result)),
                stacked(view.cell(off.start, spread=False), Code(cost.ablation.arm)),
                stacked(view.cell(off.end, spread=False), _cost(view, off)),
                stacked(trained, _cost(view, without), Code(cost.ablation.without)),
                _overstatement(view, cost),
            ]
        )
    header = ["Mechanism", "Intact", "Ablated at inference", "Trained without", "Overstatement"]
    yield from table(header, rows, "lr")
    yield from paragraph(
        "Ablation shows how much a trained model leans on a mechanism. Only training without it",
        "prices it, so no ablated figure enters a claim or a gap.",
        "The overstatement is the first cost over the second.",
    )
    said = ((name, cost.ablation.says) for name, cost in costs.items())
    yield from bullets((Code(name), ": ", says) for name, says in said if says)


def _overstatement(view: StudyView, cost: AblationCost) -> Text:
    """A ratio of two costs in nats means nothing when the second may be zero."""
    without = cost.trained_without
    if cost.overstatement_ratio is None:
        return MISSING if cost.switched_off.lacks or without.lacks else ""
    ratio = f"{number(cost.overstatement_ratio, 2)}× in ratio"
    if without.within_noise:
        return stacked(ratio, "the second cost is within noise")
    if cost.overstatement_log is None:
        return stacked(ratio, "training without cost nothing")
    nats = f"{number(cost.overstatement_log, 1)}× in nats" if view.card.perplexity else ""
    return stacked(ratio, nats)


def _cost(view: StudyView, difference: Difference) -> str:
    if difference.ratio is None:
        return "" if difference.lacks else _change(view, difference)
    nats = f", {number(difference.log_ratio, 3, signed=True)} nats" if view.card.perplexity else ""
    return unbroken(f"{number(difference.ratio, 3)}×{nats}")
