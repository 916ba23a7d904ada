"""What the arms scored: the table of arms, figures across arms, and the predicted order."""

from prespec.cards.dossier import NOT_GIVEN, Dossier
from prespec.cards.text import (
    Markdown,
    bold,
    code,
    counted,
    italic,
    listed,
    number,
    span,
    stacked,
    table,
    unbroken,
)
from prespec.plan.claims import STUDY, spelt
from prespec.verdict.gaps import Rung, between


def arms_table(d: Dossier) -> Markdown:
    rows = []
    for arm in d.plan.arms:
        flags = [name for name, gate in d.verdict.gates.items() if arm in gate.flagged]
        name = stacked([bold(d.arm(arm)), f"flagged by {', '.join(flags)}" if flags else ""])
        rows.append([name, kind_of(d, arm), *(d.cell(d.read(arm, c)) for c in d.columns)])
        if d.beside and arm in d.beside.plan.arms and d.beside.history.runs(arm):
            figures = [beside(d, arm, column) for column in d.columns]
            rows += [["", beside_name(d), *figures]] * any(figures)
    return table(["Arm", "Source", *map(d.label, d.columns)], rows, "llr")


def kind_of(d: Dossier, arm: str) -> str:
    runs, planned = d.history.runs(arm), len(d.plan.arms[arm].seeds)
    if not runs:
        if any(record.subject == arm for record in d.history.records):
            return "no attempt counts"
        return "not run" if d.plan.is_runnable else "not reported"
    kinds = " and ".join(dict.fromkeys(run.kind for run in runs))
    if runs[0].seed is None:
        return kinds
    seeds = unbroken(counted(planned, "seed"))
    return f"{kinds}, {seeds}" if len(runs) == planned else f"{kinds}, {len(runs)} of {seeds}"


def beside(d: Dossier, subject: str, result: str) -> Markdown:
    """The same figure at the scale that is set beside this one, in italics."""
    other = d.beside
    if not other or not (subject in other.plan.arms or subject == STUDY or ":" in subject):
        return Markdown("")
    reading = other.read(subject, result)
    if reading.value is None:
        return Markdown("")
    return italic(other.cite(d.shown(reading.value, result), reading.runs))


def results_table(d: Dossier, subject: str, names: list[str]) -> Markdown:
    rows = [[d.label(n), d.cell(d.read(subject, n)), beside(d, subject, n)] for n in names]
    return table(["Result", "Value", beside_name(d)], rows, "lr")


def own_results(d: Dossier) -> Markdown:
    """The results that only some arms are asked for."""
    rows = [
        [d.arm(name), d.label(result), d.cell(d.read(name, result)), beside(d, name, result)]
        for name, arm in d.plan.arms.items()
        for result in arm.results
        if result not in d.plan.results and result not in d.columns
    ]
    return table(["Arm", "Further result", "Value", beside_name(d)], rows, "llr")


def study_results(d: Dossier) -> Markdown:
    found = [name for record in d.history.about_study() for name in record.results]
    return results_table(d, STUDY, list(dict.fromkeys([*d.plan.study_results, *found])))


def pair_results(d: Dossier) -> Markdown:
    pairs = {pair: names for r in d.history.about_study() for pair, names in r.pairs.items()}
    names = d.plan.pair_results or list({name: None for each in pairs.values() for name in each})

    def cell(pair: str, name: str) -> Markdown:
        own = d.cell(d.read(pair, name)) if name in pairs[pair] else NOT_GIVEN
        return stacked([own, beside(d, pair, name)])

    rows = [[pair.replace(":", " and "), *(cell(pair, name) for name in names)] for pair in pairs]
    return table(["Pair", *map(d.label, names)], rows, "lr")


def ladder(d: Dossier, this: str = "") -> Markdown:
    """The arms in their predicted order, with the floors below them."""
    if not d.plan.ranking:
        return Markdown("")
    result, order, rows = d.plan.ranking.result, d.plan.ranking.order, []
    notes = {rung.arm: _inversion(rung) for rung in d.ranking}
    for arm in dict.fromkeys([*order, *d.plan.arms]):
        against_first = between(d.history, order[0], arm, result)
        ratio = against_first.ratio
        rows.append(
            [
                stacked([bold(arm), "(this arm)"]) if arm == this else d.arm(arm),
                stacked(
                    [d.plan.arms[arm].about, notes.get(arm, italic("No place was predicted."))]
                ),
                d.cell(against_first.end),
                "" if ratio is None else number(ratio, 3),
                _forecasts(d, arm, result),
                beside(d, arm, result),
            ]
        )
    if result == d.plan.results[0]:
        rows += [[label, "A floor.", value, "", "", ""] for label, value in floors(d).items()]
    header = ["Arm", "What it changes", d.label(result), "Ratio", "Forecast", beside_name(d)]
    return table(header, rows, "llr")


def floors(d: Dossier) -> dict[str, Markdown]:
    found = {label: d.evaluated(of, "floors") for label, of in d.card.floors.items()}
    return {
        k: d.cite(d.shown(v.value, d.plan.results[0]), () if v.lacks else v.runs)
        for k, v in found.items()
    }


def _inversion(rung: Rung) -> Markdown:
    names = [
        Markdown(code(arm) + " (within seed noise)" * bool(gap.within_noise))
        for arm, gap in rung.beaten_by.items()
    ]
    return Markdown(f"**Inversion:** beaten by {listed(names)}." if names else "")


def _forecasts(d: Dossier, arm: str, result: str) -> Markdown:
    lines: list[str] = []
    for each in d.verdict.forecasts.values():
        if each.forecast.of.strip() == f"{spelt(arm)}.{result}":
            band = span(*map(number, each.forecast.band))
            lines.append(italic(unbroken(f"{number(each.forecast.point)} ({band})")))
            lines.append(each.outcome + ", post hoc" * each.post_hoc)
    return stacked(lines)


def beside_name(d: Dossier) -> Markdown:
    return italic(d.beside.plan.scale) if d.beside else Markdown("")
