"""The tables of arms, gaps and effects, from the same figures as the macros.

They are barer than a card's, as a paper's are, and their CSV has one whole number in each cell.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from prespec.cards import blocks
from prespec.cards.blocks import Table, Text
from prespec.cards.paper.numbers import Number, arm_key, effect_key, gap_key
from prespec.cards.sections.arms import kind_of
from prespec.cards.typography import in_sentence, unbroken
from prespec.cards.view import StudyView

Numbers = Mapping[str, Number]


@dataclass(frozen=True)
class Tabled:
    name: str  # of its files
    caption: Text
    table: Table
    rows: Sequence[Sequence[str]]  # of its CSV, the header first


def results(view: StudyView, numbers: Numbers) -> Iterator[Tabled]:
    yield _arms(view, numbers)
    gaps = [
        ([each.gap.start, each.gap.end], each.gap.result, gap_key(each.gap), each.within_noise)
        for each in view.gaps
    ]
    effects = [([e.label], e.result, effect_key(e), e.within_noise) for e in view.effects]
    if gaps:
        caption = "Gaps between arms: the second less the first."
        yield _differences(view, numbers, "gaps", caption, ["From", "To"], gaps)
    if effects:
        caption = "Effects of the grid's keys, each averaged over the others."
        yield _differences(view, numbers, "effects", caption, ["Effect"], effects)


def _arms(view: StudyView, numbers: Numbers) -> Tabled:
    kinds = {arm: kind_of(view, arm) for arm in view.plan.arms}
    is_uniform = len(set(kinds.values())) == 1
    shown, rows = [], []
    for arm, kind in kinds.items():
        found = [
            [numbers.get(arm_key(arm, column) + part) for part in ("", "/sd")]
            for column in view.columns
        ]
        shown.append([arm, "" if is_uniform else kind, *(_mean(*each) for each in found)])
        known = [each for pair in found for each in pair]
        rows.append([arm, kind, *(each.exact if each else "" for each in known), _flags(known)])
    (table,) = blocks.table(["Arm", "Source", *map(view.label, view.columns)], shown, "llr")
    assert isinstance(table, Table)
    caption = blocks.sentences(
        f"The arms ({next(iter(kinds.values()))})." if is_uniform else "The arms.",
        "A figure is the mean over seeds ± their standard deviation." if view.has_seeds else "",
    )
    names = [name for column in view.columns for name in (column, f"{column}_sd")]
    return Tabled("arms", caption, table, [["arm", "source", *names, "flags"], *rows])


def _mean(mean: Number | None, sd: Number | None) -> str:
    if mean is None:
        return "–"
    if mean.value is None or not (sd and sd.value):
        return mean.marked
    return unbroken(f"{mean.shown} ± {sd.marked}")


def _differences(
    view: StudyView,
    numbers: Numbers,
    name: str,
    caption: str,
    header: list[str],
    found: Sequence[tuple[list[str], str, str, bool | None]],
) -> Tabled:
    """Each of `found` has its names, its result, its key, and whether it is within noise."""
    labels = list(dict.fromkeys(view.label(result) for _, result, _, _ in found))
    shown, rows = [], []
    for names, result, key, is_noise in found:
        change, low, high, both = (numbers[key + p] for p in ("", "/low", "/high", "/interval"))
        interval = "none" if both.value is None else unbroken(both.marked)
        noise = "within noise" if is_noise else ""
        shown.append(
            [*names, view.label(result) if labels[1:] else "", change.marked, interval, noise]
        )
        rows.append([*names, result, change.exact, low.exact, high.exact, _flags([change])])
    change_in = "Change" if labels[1:] else f"Change in {in_sentence(labels[0])}"
    align = "l" * (len(header) + 1) + "rrl"
    (table,) = blocks.table([*header, "Result", change_in, view.interval_name, ""], shown, align)
    assert isinstance(table, Table)
    is_corrected = len(found) > 1 and any(is_noise is not None for *_, is_noise in found)
    corrected = f"Intervals are corrected for the {len(found)} rows." if is_corrected else ""
    columns = [*map(str.lower, header), "result", "change", "low", "high", "flags"]
    return Tabled(name, blocks.sentences(caption, corrected), table, [columns, *rows])


def _flags(found: Sequence[Number | None]) -> str:
    return " ".join(dict.fromkeys(flag for each in found if each for flag in each.flags))
