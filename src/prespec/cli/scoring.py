"""`prespec score`: a verdict, from locks and records alone."""

import json

import click

from prespec.cli.terminal import print_table, scale_option
from prespec.plan.workspace import Workspace
from prespec.registry.history import History, load_history
from prespec.verdict import scoring
from prespec.verdict.calibration import outcomes, skill
from prespec.verdict.contrasts import Corrected
from prespec.verdict.effects import effects
from prespec.verdict.flags import flags
from prespec.verdict.gaps import gaps
from prespec.verdict.intervals import percent
from prespec.verdict.repeats import repeats
from prespec.verdict.summary import summary
from prespec.verdict.values import read
from prespec.wording import number

MOST_NOTES_SHOWN = 6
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
    _print_results(history)
    print_table(
        ["Gate", "Outcome", "Check", "Flags"],
        ([n, g.outcome, g.gate.check, ", ".join(g.flagged)] for n, g in verdict.gates.items()),
    )
    print_table(
        ["Forecast", "Outcome", "Of", "Band", "Value"],
        (
            [n, f.outcome, f.forecast.of, number(f.forecast.band), number(f.evaluation.value)]
            for n, f in verdict.forecasts.items()
        ),
    )
    print_table(
        ["Prediction", "p", "Outcome", "Brier", "Claim"],
        (_prediction(name, each) for name, each in verdict.predictions.items()),
    )
    for repeat in repeats(history):
        click.echo(repeat.line)
    for flag in flags(history, verdict):
        click.echo(f"Flag: {flag.text}")
    click.echo(scoring.brier_sentence(verdict))
    if (found := skill(outcomes(verdict.scored))) and found.interval:
        click.echo(found.sentence)


def _print_results(history: History) -> None:
    plan = history.plan
    results = plan.results[:MOST_RESULTS_SHOWN]
    print_table(
        ["Arm", *results],
        (
            [arm, *(f"{number(read(history, arm, r).value):.20}" for r in results)]
            for arm in plan.arms
        ),
    )
    tables: dict[str, list[tuple[str, str, Corrected]]] = {
        "Gap": [(f"{g.gap.start} -> {g.gap.end}", g.gap.result, g) for g in gaps(history)],
        "Effect": [(each.label, each.result, each) for each in effects(history)],
    }
    for kind, rows in tables.items():
        corrected = f", corrected for {len(rows)}" if len(rows) > 1 else ""
        print_table(
            [kind, "Result", "Change", f"{percent(plan.confidence)} interval{corrected}"],
            ([label, result, *_change(row)] for label, result, row in rows),
        )


def _change(row: Corrected) -> list[str]:
    if row.contrast.lacks:
        return ["unresolved", row.contrast.lacks]
    ends = [number(end, signed=True) for end in row.corrected.interval] if row.corrected else []
    noise = ", ".join(filter(None, [" to ".join(ends), row.noise_words]))
    return [number(row.contrast.value, signed=True), noise]


def _prediction(name: str, scored: scoring.ScoredPrediction) -> list[str]:
    lines = []
    for clause in scored.clauses:
        lines += [clause.text, *(f"  {term.text} = {number(term.value)}" for term in clause.terms)]
    briers = [] if scored.brier is None else [f"{scored.brier:.4f}"]
    if scored.earlier:
        briers.append(f"{scored.worst_brier:.4f} at worst")
    notes = scored.notes
    if len(notes) > MOST_NOTES_SHOWN + 1:
        notes[MOST_NOTES_SHOWN:] = [f"and {len(notes) - MOST_NOTES_SHOWN} more, in --json"]
    return [
        f"{name} (post hoc)" if scored.post_hoc else name,
        number(scored.prediction.p),
        f"{scored.outcome} (close call)" if scored.close else scored.outcome,
        "\n".join(briers),
        "\n".join([*lines, *(f"  {note}" for note in notes), scored.reason]).strip(),
    ]
