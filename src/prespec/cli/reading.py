"""Commands that read the registry: status, score, cards and verify. None imports a study's code."""

import json
from collections import Counter

import click

from prespec.cards.folder import card_drift, write_cards
from prespec.cli.terminal import print_table, scale_option
from prespec.errors import BadInput, PrespecError
from prespec.plan.workspace import Workspace
from prespec.registry.freezing import plan_changes
from prespec.registry.history import History, load_history
from prespec.registry.verifying import faults
from prespec.verdict import scoring
from prespec.verdict.controls import controls
from prespec.verdict.evaluate import Evaluation
from prespec.verdict.gaps import Difference, gaps
from prespec.verdict.prose import show
from prespec.verdict.summary import summary
from prespec.verdict.values import read

MOST_RESULTS_SHOWN = 6
MOST_RUNS_NAMED = 8


@click.command()
@click.argument("study", required=False)
@scale_option
def status(study: str | None, scale: str | None) -> None:
    """Show what is done and what is missing, for STUDY or for all."""
    workspace = Workspace.find()
    if study and scale:
        wanted = [(study, workspace.scale(study, scale))]
    else:
        frozen = workspace.frozen()
        wanted = [
            (name, each)
            for name in ([study] if study else workspace.studies())
            for each in workspace.scales(name)
            if each == (scale or workspace.pipeline_scale(name))
            or (not scale and (name, each) in frozen)
        ]
    print_table(["Study", "Scale", "Runs", "State"], (_status(workspace, *w) for w in wanted))
    if not wanted:
        click.echo("No study to show. `prespec new NAME` writes one.")


@click.command()
@click.argument("study")
@scale_option
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as JSON.")
def score(study: str, scale: str | None, as_json: bool) -> None:
    """Show STUDY's verdict, from its locks and records alone."""
    workspace = Workspace.find()
    history = load_history(workspace, study, workspace.scale(study, scale))
    if as_json:
        click.echo(json.dumps(summary(history), indent=1))
        return
    plan, verdict = history.plan, scoring.score(history)
    click.echo(f"{plan.title} ({study}, scale {plan.scale})\n")
    results = plan.results[:MOST_RESULTS_SHOWN]
    print_table(
        ["Arm", *results],
        (
            [arm, *(f"{show(read(history, arm, r).value):.20}" for r in results)]
            for arm in plan.arms
        ),
    )
    print_table(
        ["Gap", "Result", "Change"],
        (
            [f"{g.gap.start} -> {g.gap.end}", g.gap.result, _gap(g.difference)]
            for g in gaps(history)
        ),
    )
    print_table(
        ["Gate", "Outcome", "Check", "Flags"],
        ([n, g.outcome, g.gate.check, ", ".join(g.flagged)] for n, g in verdict.gates.items()),
    )
    print_table(
        ["Forecast", "Outcome", "Of", "Band", "Value"],
        (
            [n, f.outcome, f.forecast.of, show(list(f.forecast.band)), show(f.evaluation.value)]
            for n, f in verdict.forecasts.items()
        ),
    )
    print_table(
        ["Prediction", "p", "Outcome", "Brier", "Claim"],
        (
            [
                name + " (post hoc)" * each.post_hoc,
                show(each.prediction.p),
                each.outcome,
                "" if each.brier is None else f"{each.brier:.4f}",
                "\n".join([*map(_clause, each.clauses), each.reason]).strip(),
            ]
            for name, each in verdict.predictions.items()
        ),
    )
    if flags := [each.name for each in controls(history) if not each.holds]:
        click.echo(f"Flag: the counted runs differ in {', '.join(flags)}.")
    click.echo(_brier(verdict))


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; fail if a card is out of date.")
def cards(check: bool) -> None:
    """Write cards/ from the registry."""
    workspace = Workspace.find()
    if check:
        _fail_on_drift(workspace)
        click.echo("The cards are what the registry gives.")
    elif not (changed := write_cards(workspace)):
        click.echo("The cards are up to date." if workspace.frozen() else "No study is frozen yet.")
    else:
        click.echo(f"Files changed under cards/: {len(changed)}. Start at cards/README.md")


def _fail_on_drift(workspace: Workspace) -> None:
    if drift := card_drift(workspace):
        lines = "".join(f"  {line}\n" for line in drift)
        raise PrespecError(f"the cards have drifted:\n{lines}`prespec cards` writes them again")


@click.command()
def verify() -> None:
    """Check every lock, record and evidence file, and that the cards are what they give."""
    workspace = Workspace.find()
    scales = workspace.frozen()
    found = [
        fault for study, scale in scales for fault in faults(workspace.registry / study / scale)
    ]
    if found:
        raise PrespecError("the registry does not verify:\n" + "\n".join(f"  {f}" for f in found))
    _fail_on_drift(workspace)
    click.echo(f"Verified every lock, record and card. Frozen scales: {len(scales)}.")


def _status(workspace: Workspace, study: str, scale: str) -> list[str]:
    history = load_history(workspace, study, scale)
    try:
        plan = workspace.study(study, scale).plan
    except BadInput as error:
        return [study, scale, "", str(error)]
    if not history.locks:
        return [study, scale, f"0 of {len(plan.slots)}", "not frozen"]
    slots = history.plan.slots
    missing = [f"{arm} seed {seed}" for arm, seed in history.unrun]
    done = f"{len(slots) - len(missing)} of {len(slots)}"
    if history.plan.compare and not history.plan.source and not history.comparison():
        missing.append("the comparison")
    if len(missing) > MOST_RUNS_NAMED:
        missing[MOST_RUNS_NAMED:] = [f"{len(missing) - MOST_RUNS_NAMED} more"]
    notes = [f"missing: {', '.join(missing)}" if missing else "done", *_other_attempts(history)]
    if plan_changes(history.plan, plan):
        notes.append("the study file has changed and needs `prespec amend`")
    return [study, scale, done, "; ".join(notes)]


def _other_attempts(history: History) -> list[str]:
    kinds = Counter(
        r.status if r.status != "complete" else history.role(r) for r in history.records
    )
    return [f"{kind}: {count}" for kind, count in kinds.items() if kind != "counted"]


def _gap(difference: Difference) -> str:
    if difference.change is None:
        return difference.lacks
    if difference.interval is None:
        return f"{difference.change:+.4g}, one seed"
    low, high = difference.interval
    noise = ", within seed noise" * bool(difference.within_noise)
    return f"{difference.change:+.4g}, 95% interval {low:+.3g} to {high:+.3g}{noise}"


def _clause(clause: Evaluation) -> str:
    values = "".join(f"\n  {term.text} = {show(term.value)}" for term in clause.terms)
    return clause.text + values


def _brier(verdict: scoring.Verdict) -> str:
    if not verdict.total:
        return "No prediction is scored."
    resolved = f"{verdict.resolved} of {verdict.total} resolved"
    if verdict.resolved < verdict.total:
        mean = f"; their mean is {verdict.mean_brier:.3f}" if verdict.resolved else ""
        return f"Worst-case Brier score {verdict.worst_case_brier:.3f} ({resolved}{mean})."
    halved = verdict.strict_brier != verdict.mean_brier
    strict = f"; {verdict.strict_brier:.3f} without half credit" * halved
    return f"Mean Brier score {verdict.mean_brier:.3f} ({resolved}{strict})."
