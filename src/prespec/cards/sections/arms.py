"""What the arms scored: the table of arms, figures across arms, and the predicted order."""

from collections.abc import Callable
from functools import partial

from prespec.cards.blocks import (
    Blocks,
    Bold,
    Italic,
    Text,
    bullets,
    listed,
    names,
    paragraph,
    sentences,
    stacked,
    table,
)
from prespec.cards.typography import NOT_GIVEN, in_sentence, number, span, unbroken
from prespec.cards.view import RESULT, StudyView
from prespec.plan.operands import spelt
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.verdict.gaps import Rung, between
from prespec.verdict.values import Reading, read, read_pair, read_study
from prespec.wording import MISSING, counted


def described(view: StudyView) -> Blocks:
    """What each arm is."""
    arms = view.plan.arms.items()
    yield from bullets((Bold(name), ": ", arm.about) for name, arm in arms if arm.about)


def arms_table(view: StudyView, with_beside: bool = True) -> Blocks:
    other, rows = view.beside if with_beside else None, []
    for arm in view.plan.arms:
        name = stacked(Bold(view.arm(arm)), _flagged(view, arm))
        cells = [view.cell(view.read(arm, column)) for column in view.columns]
        rows.append([name, kind_of(view, arm), *cells])
        if other and any(figures := [beside(view, arm, column) for column in view.columns]):
            rows.append(["", beside_name(view), *figures])
    yield from table(["Arm", "Source", *map(view.label, view.columns)], rows, "llr")


def _flagged(view: StudyView, arm: str) -> str:
    gates = [name for name, gate in view.verdict.gates.items() if arm in gate.flagged]
    return f"flagged by {', '.join(gates)}" if gates else ""


def kind_of(view: StudyView, arm: str) -> str:
    runs, planned = view.history.runs(arm), len(view.plan.arms[arm].seeds)
    if not runs:
        if any(record.key.is_arm and record.arm == arm for record in view.history.records):
            return "no attempt counts"
        return "not run" if view.plan.is_runnable else "not reported"
    kinds = " and ".join(dict.fromkeys(run.kind for run in runs))
    if runs[0].seed is None:
        return kinds
    seeds = unbroken(counted(planned, "seed"))
    return f"{kinds}, {seeds}" if len(runs) == planned else f"{kinds}, {len(runs)} of {seeds}"


def how_to_read(view: StudyView, briefly: bool = False) -> Text:
    means = "A figure is the mean over seeds, ± their standard deviation." if view.has_seeds else ""
    cited = "" if view.plan.source else "; ".join(view.sources)
    return sentences(
        means, cited and f"Reported figures are from: {cited}.", _about_beside(view, briefly)
    )


def _about_beside(view: StudyView, briefly: bool) -> Text:
    """Briefly, a link to the other scale stands for its citations."""
    if not (other := view.beside):
        return ""
    cited = "; ".join(other.sources)
    origin = f"reported in: {cited}" if cited else "measured at that scale"
    if cited and briefly and other.folder is not None:
        origin = "reported elsewhere"
    scale = Italic(other.link(other.plan.scale, RESULT))
    return ("Figures marked ", scale, f" are {origin}. They enter no claim or gap here.")


def beside(view: StudyView, arm: str, result: str) -> Text:
    """The same figure at the scale that is set beside this one."""
    if not (view.beside and arm in view.beside.plan.arms):
        return ""
    return _aside(view, lambda history: read(history, arm, result))


def _aside(view: StudyView, reader: Callable[[History], Reading]) -> Text:
    if not view.beside or (reading := reader(view.beside.history)).value is None:
        return ""
    return Italic(view.beside.cite(view.shown(reading.value, reading.result), reading.runs))


def beside_name(view: StudyView) -> Text:
    return Italic(view.beside.plan.scale) if view.beside else ""


def results_table(view: StudyView, arm: str, results: list[str]) -> Blocks:
    rows = [
        [view.label(name), view.cell(view.read(arm, name)), beside(view, arm, name)]
        for name in results
    ]
    yield from table(["Result", "Value", beside_name(view)], rows, "lr")


def further_results(view: StudyView, arm: str) -> list[str]:
    """What an arm reports beyond the table of arms."""
    found = [name for run in view.history.runs(arm) for name in run.results]
    every = dict.fromkeys([*view.plan.arms[arm].results, *found])
    return [name for name in every if name not in view.columns]


def study_results(view: StudyView) -> Blocks:
    found = [name for record in view.history.about_study() for name in record.results]
    rows = []
    for name in dict.fromkeys([*view.plan.study_results, *found]):
        reader = partial(read_study, result=name)
        rows.append([view.label(name), view.cell(reader(view.history)), _aside(view, reader)])
    yield from table(["Result", "Value", beside_name(view)], rows, "lr")


def pair_results(view: StudyView) -> Blocks:
    pairs = {pair: found for r in view.history.about_study() for pair, found in r.pairs.items()}
    results = view.plan.pair_results or list({n: None for each in pairs.values() for n in each})

    def cell(pair: str, name: str) -> Text:
        first, _, second = pair.partition(":")
        reader = partial(read_pair, first=first, second=second, result=name)
        own = view.cell(reader(view.history)) if name in pairs[pair] else NOT_GIVEN
        return stacked(own, _aside(view, reader))

    rows = [[pair.replace(":", " and "), *(cell(pair, n) for n in results)] for pair in pairs]
    yield from table(["Pair", *map(view.label, results)], rows, "lr")


def ladder(view: StudyView, this: str = "") -> Blocks:
    """The arms in their predicted order, with the floors below them."""
    if not (stated := view.verdict.ranking) or not (predicted := stated.lock.plan.ranking):
        return
    result, rows = predicted.result, []
    order = [arm for arm in predicted.order if arm in view.plan.arms]
    inversions = {rung.arm: _inversion(rung) for rung in view.ranking if rung.beaten_by}
    for arm in dict.fromkeys([*order, *view.plan.arms]):
        against_first = between(view.history, (order or [arm])[0], arm, result)
        ratio = against_first.ratio
        name = stacked(Bold(arm), "(this arm)") if arm == this else view.arm(arm)
        rows.append(
            [
                stacked(name, _flagged(view, arm)),
                stacked(view.plan.arms[arm].about, inversions.get(arm, "")),
                view.cell(against_first.end),
                "" if ratio is None else number(ratio, 3),
                _forecasts(view, arm, result),
                beside(view, arm, result),
            ]
        )
    if result == view.plan.results[0]:
        rows += [[label, "A floor.", value, "", "", ""] for label, value in floors(view).items()]
    header = ["Arm", "What it changes", view.label(result), "Ratio", "Forecast", beside_name(view)]
    yield from table(header, rows, "llr")
    which = "The rows" if len(order) == len(view.plan.arms) else f"The first {len(order)} rows"
    whose = "an order stated post hoc" if stated.post_hoc else "their predicted order"
    yield from paragraph(
        f"{which} are in {whose}, best first. Ratios are to the first row.",
        "An inversion compares means; the gaps say what stands above noise." if inversions else "",
        "A forecast is a point and its band." if view.verdict.forecasts else "",
        how_to_read(view, briefly=bool(this)),
        budget(view),
    )


def floors(view: StudyView) -> dict[str, Text]:
    found = {label: view.evaluated(of, "floors") for label, of in view.card.floors.items()}
    return {
        label: view.cite(view.shown(v.value, view.plan.results[0]), () if v.lacks else v.runs)
        for label, v in found.items()
    }


def _inversion(rung: Rung) -> Text:
    return (Bold("Inversion:"), " beaten by ", names(rung.beaten_by), ".")


def _forecasts(view: StudyView, arm: str, result: str) -> Text:
    lines: list[Text] = []
    for each in view.verdict.forecasts.values():
        if each.forecast.of.strip() == f"{spelt(arm)}.{result}":
            band = span(*map(number, each.forecast.band))
            lines.append(Italic(unbroken(f"{number(each.forecast.point)} ({band})")))
            lines.append(f"{each.outcome}, post hoc" if each.post_hoc else each.outcome)
    return stacked(*lines)


def budget(view: StudyView) -> Text:
    """Whether all runs consumed the same, from what each of them recorded."""
    groups = dict(view.by_budget)
    unknown, unit = groups.pop(MISSING, []), in_sentence(view.label(view.card.budget))
    amounts = [sentences(view.cite(amount, runs), unit) for amount, runs in groups.items()]
    said: Text
    if not groups:
        return ""
    if len(groups) > 1:
        each = zip(amounts, groups.values(), strict=True)
        spent = listed((amount, " for ", who(view, runs)) for amount, runs in each)
        said = (Bold("The budgets differ:"), " ", spent, ".")
    elif any(run.kind == "reported" for run in view.runs):
        said = ("The reported budget is ", amounts[0], " an arm.")
    elif unknown or view.history.unrun:
        said = ("Each run that has a budget on record consumed exactly ", amounts[0], ".")
    else:
        said = ("Every run consumed exactly ", amounts[0], ", so no gap is a difference in budget.")
    return sentences(said, ("None is on record for ", who(view, unknown), ".") if unknown else "")


def who(view: StudyView, runs: list[Record]) -> Text:
    """Arms by name where all their runs are meant, and otherwise single runs."""
    ids = {run.id for run in runs}
    arms = {run.arm for run in runs} & view.plan.arms.keys()
    whole = {arm for arm in arms if all(run.id in ids for run in view.history.runs(arm))}
    return names(dict.fromkeys(run.arm if run.arm in whole else run.label for run in runs))
