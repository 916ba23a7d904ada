"""What separates two arms, and what an ablation claims that it does."""

from prespec.cards.dossier import Dossier
from prespec.cards.sections.arms import beside_name
from prespec.cards.text import (
    MISSING,
    Markdown,
    bold,
    code,
    in_sentence,
    italic,
    number,
    span,
    stacked,
    table,
    unbroken,
)
from prespec.plan.schema import Gap
from prespec.verdict.gaps import AblationCost, Difference, PricedGap, ablation_costs, between


def of_arm(d: Dossier, arm: str = "") -> list[PricedGap]:
    """Every gap, or those that an arm is one end of."""
    return [each for each in d.gaps if arm in ("", each.gap.start, each.gap.end)]


def gaps_table(d: Dossier, priced: list[PricedGap]) -> Markdown:
    several = len({each.gap.result for each in priced}) > 1
    rows = []
    for each in priced:
        gap, difference = each.gap, each.difference
        rows.append(
            [
                stacked([f"{gap.start} → {gap.end}", bold(gap.prices) if gap.prices else ""]),
                d.label(gap.result) * several,
                _cited(d, _change(d, difference), difference),
                _noise(d, difference),
                _relative(difference),
                _nats(difference) if _is_perplexity(d, gap) else "",
                _beside(d, gap),
            ]
        )
    change = "Change" if several else f"Change in {in_sentence(d.label(priced[0].gap.result))}"
    header = ["Gap", "Result", change, "95% interval", "Relative", "Nats"]
    return table([*header, beside_name(d)], rows, "llr")


def _is_perplexity(d: Dossier, gap: Gap) -> bool:
    return d.card.perplexity and gap.result == d.plan.results[0]


def _cited(d: Dossier, words: str, difference: Difference) -> Markdown:
    return d.cite(words, () if difference.lacks else difference.start.runs + difference.end.runs)


def _change(d: Dossier, difference: Difference) -> str:
    return d.shown(difference.change, difference.end.result, signed=True)


def _relative(difference: Difference) -> str:
    ratio = difference.ratio
    if ratio is None:
        return ""
    return f"{number(100 * (ratio - 1), 1, signed=True)}%" if ratio < 10 else f"{number(ratio)}×"


def _nats(difference: Difference) -> Markdown:
    if difference.log_ratio is None:
        return Markdown("")
    ends = [number(end, 3, signed=True) for end in difference.log_interval or ()]
    return stacked([number(difference.log_ratio, 3, signed=True), span(*ends) if ends else ""])


def _noise(d: Dossier, difference: Difference) -> Markdown:
    if difference.lacks:
        return Markdown("")
    if difference.interval is None:
        return Markdown("one seed")
    ends = (d.shown(end, difference.end.result, signed=True) for end in difference.interval)
    noise = "within seed noise" if difference.within_noise else ""
    return stacked([span(*ends), noise, "" if difference.paired else "unpaired"])


def _beside(d: Dossier, gap: Gap) -> Markdown:
    """Perplexities of two scales share no unit, so theirs is given as a relative change."""
    if not (d.beside and {gap.start, gap.end} <= d.beside.plan.arms.keys()):
        return Markdown("")
    there = between(d.beside.history, gap.start, gap.end, gap.result)
    words = _relative(there) if _is_perplexity(d, gap) else _change(d, there)
    return italic(_cited(d.beside, words, there)) if words and not there.lacks else Markdown("")


def ablations(d: Dossier) -> Markdown:
    rows = []
    for name, cost in ablation_costs(d.history).items():
        off, without = cost.switched_off, cost.trained_without
        rows.append(
            [
                stacked([code(name), d.label(cost.ablation.result)]),
                stacked([d.cell(off.start, spread=False), code(off.start.subject)]),
                stacked([d.cell(off.end, spread=False), _cost(d, off)]),
                stacked(
                    [
                        d.cell(without.end, spread=False),
                        _cost(d, without),
                        code(without.end.subject),
                    ]
                ),
                _overstatement(d, cost),
            ]
        )
    header = ["Mechanism", "Intact", "Ablated at inference", "Trained without", "Overstatement"]
    return table(header, rows, "lr")


def _overstatement(d: Dossier, cost: AblationCost) -> Markdown:
    """A ratio of two costs in nats means nothing when the second may be zero."""
    without = cost.trained_without
    if cost.overstatement_ratio is None:
        return Markdown(MISSING if cost.switched_off.lacks or without.lacks else "")
    lines = [f"{number(cost.overstatement_ratio, 2)}× in ratio"]
    if without.within_noise:
        lines.append("the cost of training without is within seed noise")
    elif cost.overstatement_log is None:
        lines.append("training without cost nothing")
    elif d.card.perplexity:
        lines.append(f"{number(cost.overstatement_log, 1)}× in nats")
    return stacked(lines)


def _cost(d: Dossier, difference: Difference) -> str:
    if difference.ratio is None:
        return "" if difference.lacks else _change(d, difference)
    nats = f", {number(difference.log_ratio, 3, signed=True)} nats" * d.card.perplexity
    return unbroken(f"{number(difference.ratio, 3)}×{nats}")
