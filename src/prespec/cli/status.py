"""`prespec status`: what is done and what is missing."""

from collections import Counter

import click

from prespec.cli.terminal import print_table, scale_option
from prespec.errors import BadInput
from prespec.plan.workspace import Workspace
from prespec.registry.freezing import plan_changes
from prespec.registry.history import History, load_history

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


def _status(workspace: Workspace, study: str, scale: str) -> list[str]:
    history = load_history(workspace, study, scale)
    try:
        plan = workspace.study(study, scale).plan
    except BadInput as error:
        return [study, scale, "", str(error)]
    if not history.locks:
        return [study, scale, f"0 of {len(plan.runs)}", "not frozen"]
    slots = history.plan.runs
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
