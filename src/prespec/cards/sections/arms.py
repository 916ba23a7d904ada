"""What the arms scored: the table of arms, the predicted order, gaps and ablations."""

from prespec.cards.dossier import NOT_GIVEN, Dossier
from prespec.cards.text import (
    MISSING,
    Markdown,
    bold,
    code,
    counted,
    italic,
    joined,
    listed,
    number,
    stacked,
    table,
)
from prespec.plan.claims import STUDY, spelt
from prespec.verdict.gaps import Difference, Rung, ablation_costs, between, gaps, ranking
from prespec.verdict.values import Reading


def arms_table(d: Dossier) -> Markdown:
    rows = []
    for arm in d.plan.arms:
        flags = [name for name, gate in d.verdict.gates.items() if arm in gate.flagged]
        name = stacked([bold(d.arm(arm)), f"flagged by {', '.join(flags)}" if flags else ""])
        rows.append([name, kind_of(d, arm), *(d.cell(d.read(arm, c)) for c in d.columns)])
        if d.beside and arm in d.beside.plan.arms and d.beside.history.runs(arm):
            rows.append(["", italic(d.beside.plan.scale), *(beside(d, arm, c) for c in d.columns)])
    return table(["Arm", "Source", *map(d.label, d.columns)], rows, "llr")


def kind_of(d: Dossier, arm: str) -> str:
    runs, planned = d.history.runs(arm), len(d.plan.arms[arm].seeds)
    if not runs:
        return "not reported" if d.plan.source else "not run"
    kinds = " and ".join(dict.fromkeys(run.kind for run in runs))
    if runs[0].seed is None:
        return kinds
    seeds = counted(planned, "seed").replace(" ", "\N{NO-BREAK SPACE}")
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
    return table(["Result", "Value", _beside_name(d)], rows, "lr")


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
    result, rows = d.plan.ranking.result, []
    for rung in ranking(d.history):
        name = bold(f"{rung.arm} (this arm)") if rung.arm == this else d.arm(rung.arm)
        ratio = rung.against_first.ratio
        rows.append(
            [
                name,
                stacked([d.plan.arms[rung.arm].about, _inversion(rung)]),
                d.cell(rung.against_first.end),
                "" if ratio is None else number(ratio, 3),
                _forecasts(d, rung.arm, result),
                beside(d, rung.arm, result),
            ]
        )
    if result == d.plan.results[0]:
        rows += [[label, "A floor.", value, "", "", ""] for label, value in floors(d).items()]
    header = ["Arm", "What it changes", d.label(result), "Ratio", "Forecast", _beside_name(d)]
    return table(header, rows, "llr")


def floors(d: Dossier) -> dict[str, Markdown]:
    found = {label: d.evaluated(of, "floors") for label, of in d.card.floors.items()}
    return {k: d.cite(d.shown(v.value, d.plan.results[0]), v.runs) for k, v in found.items()}


def _inversion(rung: Rung) -> Markdown:
    names = [
        arm + " (within seed noise)" * bool(g.within_noise) for arm, g in rung.beaten_by.items()
    ]
    return Markdown(f"**Inversion:** beaten by {listed(names)}." if names else "")


def _forecasts(d: Dossier, arm: str, result: str) -> Markdown:
    lines = []
    for each in d.verdict.forecasts.values():
        if each.forecast.of.strip() == f"{spelt(arm)}.{result}":
            low, high = map(number, each.forecast.band)
            band = f"{number(each.forecast.point)} ({low} to {high})"
            lines.append(italic(band.replace(" ", "\N{NO-BREAK SPACE}")))
            lines.append(each.outcome + ", post hoc" * each.post_hoc)
    return stacked(lines)


def gaps_table(d: Dossier, arm: str = "") -> Markdown:
    """Every gap, or those that an arm is one end of."""
    priced = [each for each in gaps(d.history) if arm in ("", each.gap.start, each.gap.end)]
    several = len({each.gap.result for each in priced}) > 1
    rows = []
    for each in priced:
        gap, difference = each.gap, each.difference
        in_nats = d.card.perplexity and gap.result == d.plan.results[0]
        other = ""
        if d.beside and {gap.start, gap.end} <= d.beside.plan.arms.keys():
            there = between(d.beside.history, gap.start, gap.end, gap.result)
            words = _percent(there) if in_nats else _change(d, there)
            other = "" if there.lacks else italic(d.beside.cite(words, _runs(there)))
        rows.append(
            [
                f"{gap.start} → {gap.end}",
                gap.prices,
                d.label(gap.result) * several,
                d.cite(_change(d, difference), [] if difference.lacks else _runs(difference)),
                _noise(d, difference),
                _percent(difference),
                _nats(difference) if in_nats else "",
                other,
            ]
        )
    change = "Change" if several or not priced else f"Change in {d.label(priced[0].gap.result)}"
    header = ["Gap", "What it prices", "Result", change, "95% interval", "Relative", "Nats"]
    return table([*header, _beside_name(d)], rows, "lllr")


def _change(d: Dossier, difference: Difference) -> str:
    return d.shown(difference.change, difference.end.result, signed=True)


def _percent(difference: Difference) -> str:
    ratio = difference.ratio
    if ratio is None:
        return ""
    return f"{number(100 * (ratio - 1), 1, signed=True)}%" if ratio < 10 else f"{number(ratio)}×"


def _nats(difference: Difference) -> Markdown:
    if difference.log_ratio is None:
        return Markdown("")
    ends = [number(end, 3, signed=True) for end in difference.log_interval or ()]
    return stacked(
        [number(difference.log_ratio, 3, signed=True), f"({' to '.join(ends)})" * bool(ends)]
    )


def _noise(d: Dossier, difference: Difference) -> Markdown:
    if difference.lacks:
        return Markdown("")
    if difference.interval is None:
        return Markdown("none: one seed")
    low, high = (d.shown(end, difference.end.result, signed=True) for end in difference.interval)
    notes = [
        "within seed noise" * bool(difference.within_noise),
        "unpaired" * (not difference.paired),
    ]
    return stacked([f"{low}\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}{high}", *notes])


def _runs(difference: Difference) -> list:
    return list({run.id: run for run in difference.start.runs + difference.end.runs}.values())


def ablations(d: Dossier) -> Markdown:
    rows = []
    for name, cost in ablation_costs(d.history).items():
        off, without = cost.switched_off, cost.trained_without
        over = [MISSING]
        if cost.overstatement_ratio is not None:
            over = [f"{number(cost.overstatement_ratio, 2)}× in ratio"]
            if without.within_noise:
                over.append("training without costs nothing beyond seed noise")
            elif d.card.perplexity and cost.overstatement_log is not None:
                over.append(f"{number(cost.overstatement_log, 1)}× in nats")
        rows.append(
            [
                stacked([code(name), cost.ablation.says]),
                _rung(d, off.start),
                stacked([d.cell(off.end, spread=False), _cost(d, off)]),
                stacked([_rung(d, without.end), _cost(d, without)]),
                stacked(over),
            ]
        )
    header = ["Mechanism", "Intact", "Ablated at inference", "Trained without", "Overstatement"]
    return table(header, rows, "lr")


def _rung(d: Dossier, reading: Reading) -> Markdown:
    return joined([d.cell(reading, spread=False), f"({reading.subject})"], " ")


def _cost(d: Dossier, difference: Difference) -> str:
    if difference.ratio is None:
        return "" if difference.lacks else _change(d, difference)
    nats = f", {number(difference.log_ratio, 3, signed=True)} nats" * d.card.perplexity
    return f"{number(difference.ratio, 2)}×{nats}"


def _beside_name(d: Dossier) -> Markdown:
    return italic(d.beside.plan.scale) if d.beside else Markdown("")
