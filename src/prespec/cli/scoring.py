"""`prespec score`: a verdict, from locks and records alone."""

import json

import click

from prespec.cli.terminal import print_table, scale_option
from prespec.plan.workspace import Workspace
from prespec.registry.history import load_history
from prespec.verdict import scoring
from prespec.verdict.controls import controls
from prespec.verdict.evaluate import Evaluation
from prespec.verdict.gaps import Difference, gaps
from prespec.verdict.prose import show
from prespec.verdict.summary import summary
from prespec.verdict.values import read

MOST_RESULTS_SHOWN = 6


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
