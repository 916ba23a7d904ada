"""The rows of the forest plot: the claims, effects and gaps that have an interval."""

import math
from collections import defaultdict
from collections.abc import Iterator

from prespec.cards.figures import forest
from prespec.cards.figures.chart import Chart
from prespec.cards.figures.forest import Entry
from prespec.cards.figures.series import sentences
from prespec.cards.typography import in_sentence, number, unbroken
from prespec.cards.view import StudyView
from prespec.verdict.comparisons import Comparison
from prespec.verdict.intervals import Estimate

MOST_ROWS, MOST_OF_A_CLAIM, MOST_PANELS = 40, 3, 10


def claims_and_gaps(view: StudyView) -> Chart | None:
    claimed, left_out = _claims(view)
    panels = [forest.claims(claimed[:MOST_ROWS])] if claimed else []
    found = [each for each in _differences(view) if each[2].is_plottable]
    groups = defaultdict(list)
    for title, unit, entry in found[:MOST_ROWS]:
        groups[title, unit].append(entry)
    panels += [p for topic, entries in groups.items() for p in forest.differences(*topic, entries)]
    if not panels:
        return None
    is_cut = left_out or max(len(claimed), len(found)) > MOST_ROWS or len(panels) > MOST_PANELS
    guide = sentences(
        f"Each line is a {view.interval_name}; a hollow dot is within noise.",
        claimed and "A claim has its own scale, shaded where it holds.",
        len(found) > 1 and "Gaps and effects are corrected for their number.",
        is_cut and "The tables have more rows.",
    )
    return Chart(panels[:MOST_PANELS], guide, margin=24)


def _claims(view: StudyView) -> tuple[list[Entry], int]:
    """Of a claim with many comparisons, the least certain. Also how many that leaves out."""
    entries, left_out = [], 0
    for name, each in view.verdict.predictions.items():
        known = [(c, c.estimate) for c in each.comparisons if c.estimate]
        weakest = sorted(known, key=lambda pair: _margin(*pair))[:MOST_OF_A_CLAIM]
        left_out += len(known) - len(weakest)
        standing = f"{each.outcome}, post hoc" if each.post_hoc else each.outcome
        entries += [_claimed(f"{name} ({standing})", *pair) for pair in known if pair in weakest]
    return [each for each in entries if each.is_plottable], left_out


def _margin(comparison: Comparison, estimate: Estimate) -> float:
    """In standard errors, how far it lies within its bounds."""
    low = -math.inf if comparison.low is None else comparison.low
    high = math.inf if comparison.high is None else comparison.high
    return min(comparison.value - low, high - comparison.value) / (estimate.se or 1)


def _claimed(name: str, comparison: Comparison, estimate: Estimate) -> Entry:
    low, high = comparison.low, comparison.high
    quantity = comparison.text.replace(" - ", " − ")
    if low is None or high is None:
        bound = f" < {number(high)}" if low is None else f" > {number(low)}"
        stated = quantity + unbroken(bound)
    else:
        stated = f"{number(low)} < {quantity} < {number(high)}"
    is_clear = comparison.finding != "inconclusive"
    return Entry(f"{name}: {stated}", comparison.value, estimate.interval, is_clear, (low, high))


def _differences(view: StudyView) -> Iterator[tuple[str, str, Entry]]:
    """Each with the title of its panel and the label of its axis."""

    def change(result: str) -> str:
        return f"Change in {in_sentence(view.label(result))}"

    for effect in view.effects:
        if effect.corrected and effect.value is not None:
            interval, is_clear = effect.corrected.interval, not effect.within_noise
            entry = Entry(effect.label, effect.value, interval, is_clear)
            if effect.kind == "slope":
                yield "Slope", f"{change(effect.result)} with {effect.keys[0]}", entry
            else:
                yield "Effects", change(effect.result), entry
    for each in view.gaps:
        if each.corrected and (value := each.difference.change) is not None:
            name, is_clear = f"{each.gap.start} → {each.gap.end}", not each.within_noise
            entry = Entry(name, value, each.corrected.interval, is_clear)
            yield "Gaps", change(each.gap.result), entry
