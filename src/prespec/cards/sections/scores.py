"""How the predictions, forecasts and gates came out."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from prespec.cards.dossier import Dossier
from prespec.cards.sections.claims import TICKS, decided, with_values
from prespec.cards.text import (
    Markdown,
    bold,
    code,
    counted,
    escaped,
    italic,
    joined,
    link,
    listed,
    names,
    number,
    stacked,
    table,
)
from prespec.plan.schema import Forecast, Prediction
from prespec.registry.formats import Lock
from prespec.verdict.controls import controls
from prespec.verdict.evaluate import Evaluation
from prespec.verdict.scoring import CheckedGate, Verdict, superseded_verdicts


def brier_sentence(verdict: Verdict, runs_are_missing: bool = False) -> Markdown:
    """The worst case leads for as long as anything is missing."""
    if not verdict.total:
        return Markdown("No probability was stated in advance, so there is no Brier score.")
    mean = number(verdict.mean_brier, 3)
    tally = Counter(each.outcome for each in verdict.scored)
    strict = ""
    if tally["partial"]:
        strict = f" ({number(verdict.strict_brier, 3)} strict, without half credit)"
    if verdict.resolved < verdict.total or runs_are_missing:
        so_far = f" The mean over the resolved ones is {mean}{strict}." if verdict.resolved else ""
        return Markdown(
            f"**Worst-case Brier score {number(verdict.worst_case_brier, 3)}, "
            f"with {verdict.resolved} of {verdict.total} resolved.**{so_far}"
        )
    partly = f", and {tally['partial']} in part" if tally["partial"] else ""
    held = f"{tally['true']} of {counted(verdict.total, 'prediction')} held{partly}"
    return Markdown(f"**{held}. Mean Brier score {mean}{strict}.**")


def findings(d: Dossier) -> list[Markdown]:
    """What a reader should know before trusting the headline, an item each."""
    history, verdict, items = d.history, d.verdict, []
    if missing := d.unrun:
        arms = names(dict.fromkeys(arm for arm, _ in missing))
        items.append(
            f"**Missing:** {len(missing)} of {counted(len(d.plan.slots), 'run')}, in {arms}."
        )
    if diverged := [d.cite(run.label, [run]) for run in d.runs if run.status == "diverged"]:
        items.append(f"**Diverged:** {listed(diverged)}. A diverged run counts as a result.")
    if early := [d.cite(run.label, [run]) for run in d.runs if not run.preregistered]:
        items.append(f"**Not pre-registered:** {listed(early)} started before the lock.")
    items += _by_origin(verdict, bool(d.unrun)) + list(failed_gates(verdict))
    for outcome, words in (("pass", "passed"), ("unresolved", "unresolved")):
        if found := [name for name, each in verdict.gates.items() if each.outcome == outcome]:
            items.append(f"Gates {words}: {listed(found)}.")
    if broken := [each.name for each in controls(history) if not each.holds]:
        items.append(f"**Controls:** the runs differ in {listed(broken)}.")
    if forecasts := [each.outcome for each in verdict.forecasts.values() if not each.post_hoc]:
        tally = joined(
            f"{count} {outcome}" for outcome, count in sorted(Counter(forecasts).items())
        )
        items.append(f"Forecasts: {tally}.")
    inverted = [
        Markdown(code(rung.arm) + " (within seed noise)" * all(g.within_noise for g in beaten))
        for rung in d.ranking
        if (beaten := rung.beaten_by.values())
    ]
    if inverted:
        items.append(f"The predicted order is inverted at {listed(inverted)}.")
    if post_hoc := [name for name, each in verdict.predictions.items() if each.post_hoc]:
        items.append(f"**Post hoc,** and so not scored: {listed(post_hoc)}.")
    items += _second_thoughts(d)
    roles = Counter({role: len(records) for role, records in d.roles.items()})
    events = [
        (len(history.locks) - 1, "amendment", "amendments"),
        (roles["superseded"], "superseded run", "superseded-runs"),
        (roles["attempt"], "failed or stopped attempt", "failed-attempts"),
        (roles["replication"], "replication", "replications"),
    ]
    if kept := [link(counted(n, w), f"#{to}") for n, w, to in events if n]:
        items.append(f"Also on record: {listed(kept)}.")
    return [Markdown(item) for item in items]


def _second_thoughts(d: Dossier) -> Iterable[str]:
    """Replications that disagree, outcomes that an amendment turned, and unproven timing."""
    if apart := [each.repeat for each in d.replications if each.outcome == "different"]:
        yield f"**Did not replicate:** {listed([d.cite(run.label, [run]) for run in apart])}."
    now = {name: each.outcome for name, each in d.verdict.predictions.items()}
    turned = {
        f"{name} from {each.outcome} to {now[name]}": None
        for earlier in superseded_verdicts(d.history).values()
        for name, each in earlier.predictions.items()
        if each.outcome != "unresolved" and now.get(name, each.outcome) != each.outcome
    }
    if turned:
        yield f"**Superseding runs changed the verdict:** {listed(list(turned))}."
    if not d.plan.source and any(run.kind == "reported" and not run.attempt for run in d.runs):
        yield "Figures imported from a table cannot show that they came after the predictions."


def _by_origin(verdict: Verdict, runs_are_missing: bool) -> list[str]:
    """New and transcribed predictions apart, where a study has both."""
    lines = []
    for kind, name in (("own", "New predictions"), ("transcribed", "Transcribed predictions")):
        own = {k: v for k, v in verdict.predictions.items() if v.prediction.origin == kind}
        if (part := replace(verdict, predictions=own)).total:
            lines.append(
                f"{name} alone: {brier_sentence(part, runs_are_missing).replace('**', '')}"
            )
    if {each.prediction.origin for each in verdict.scored} == {"transcribed"}:
        return [
            "Every prediction is transcribed from a source that already gives its own outcomes."
        ]
    return lines if len(lines) > 1 else []


def failed_gates(verdict: Verdict, arm: str = "") -> list[Markdown]:
    """All of them, or those that bear on one arm."""
    items = []
    for name, each in verdict.gates.items():
        if each.outcome == "fail" and (arm in ("", *each.flagged) or not each.flagged):
            flags = f" for {'this arm' if arm else names(each.flagged)}" if each.flagged else ""
            effect = f"voids {listed(each.gate.voids)}" if each.gate.voids else "voids nothing"
            asked = f" The check was: “{escaped(each.gate.says)}”" if each.gate.says else ""
            said = f"**Gate {escaped(name)} failed**{flags}."
            items.append(Markdown(f"{said} It {effect} and removes no arm.{asked}"))
    return items


def predictions(d: Dossier, post_hoc: bool = False) -> Markdown:
    rows = []
    for name, each in d.verdict.predictions.items():
        if each.post_hoc != post_hoc:
            continue
        strict = f"{number(each.strict_brier, 4)} strict" if each.outcome == "partial" else ""
        brier = [number(each.brier, 4), strict]
        if each.brier is None:
            brier = [f"{number(each.worst_brier, 4)} at worst"]
        other = d.beside.verdict.predictions.get(name) if d.beside else None
        notes = "; ".join(filter(None, [origin(each.prediction), _amended(d, name, each.lock)]))
        lines = [line for clause in each.clauses for line in decided(d, clause)]
        why = f"{each.outcome.capitalize()}: {each.reason}." if each.reason else ""
        rows.append(
            [
                name,
                stacked([joined([each.prediction.says, italic(f"({notes})")], " "), *lines, why]),
                number(each.prediction.p),
                bold(each.outcome),
                "" if post_hoc else stacked(brier),
                italic(other.outcome) if other else "",
            ]
        )
    other_name = italic(d.beside.plan.scale) if d.beside else ""
    header = ["#", "Prediction, claim and deciding values", "p", "Outcome", "Brier", other_name]
    return table(header, rows, "llrlrl")


def origin(stated: Prediction | Forecast) -> str:
    kind = "transcribed" if stated.origin == "transcribed" else "new"
    return f"{kind}, {stated.author}" if stated.author else kind


def _amended(d: Dossier, name: str, lock: Lock) -> str:
    """Says so where what is scored is not what the lock in force states."""
    scored, now = ((p.predictions | p.forecasts).get(name) for p in (lock.plan, d.plan))
    if scored == now:
        return ""
    change = "changed" if now else "withdrew"
    return (
        f"scored as in lock {lock.number}, although an amendment {change} it after its runs began"
    )


def forecasts(d: Dossier) -> Markdown:
    rows = []
    for name, each in d.verdict.forecasts.items():
        forecast, found = each.forecast, each.evaluation
        marks = [origin(forecast), "post hoc" * each.post_hoc, _amended(d, name, each.lock)]
        notes = "; ".join(filter(None, marks))
        why = f"{each.outcome.capitalize()}: {each.reason}." if each.reason else ""
        rows.append(
            [
                name,
                stacked(
                    [forecast.says, joined([code(forecast.of), italic(f"({notes})")], " "), why]
                ),
                number(forecast.point),
                " to ".join(map(number, forecast.band)),
                d.cite(number(found.value), found.runs),
                bold(each.outcome),
            ]
        )
    return table(["#", "Forecast of", "Point", "Band", "Found", "Outcome"], rows, "llrrrl")


def gates(d: Dossier, arm: str = "") -> Markdown:
    """Every gate, or the gates as they bear on one arm."""
    rows = []
    for name, each in d.verdict.gates.items():
        if None in each.evaluations:
            lines, outcome = _whole(d, each.evaluations[None]), each.outcome
        elif not arm:
            lines, outcome = list(_by_arm(d, each)), each.outcome
        elif own := each.evaluations.get(arm):
            lines = _whole(d, own)
            outcome = "unresolved" if own.value is None else "pass" if own.value else "fail"
        else:
            continue
        check = stacked([each.gate.says, *lines])
        rows.append([name, check, bold(outcome), joined(each.gate.voids) or "only flags"])
    return table(["Gate", "Check and deciding values", "Outcome", "A failure voids"], rows)


def _whole(d: Dossier, check: Evaluation) -> list[object]:
    return [*decided(d, check), f"Unresolved: {check.lacks}." if check.lacks else ""]


def _by_arm(d: Dossier, gate: CheckedGate) -> Iterable[object]:
    yield code(gate.gate.check)
    for arm in gate.flagged:
        yield joined(
            [TICKS[False], bold(arm), "false:", with_values(d, gate.evaluations[arm])], " "
        )
    for value in (True, None):
        checks = {arm: each for arm, each in gate.evaluations.items() if each.value is value}
        if arms := [d.cite(arm, each.runs) for arm, each in checks.items() if arm]:
            yield joined([TICKS[value], listed(arms)], " ")
