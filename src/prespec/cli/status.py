"""`prespec status`: what is done and what is missing."""

from collections import Counter
from collections.abc import Iterator

import click

from prespec.cli.terminal import print_table, scale_option
from prespec.errors import BadInput
from prespec.layout import KEPT
from prespec.plan.workspace import Workspace
from prespec.registry import losses
from prespec.registry.freezing import plan_changes
from prespec.registry.history import History, load_history
from prespec.registry.searches import searches
from prespec.registry.trials import trials
from prespec.running.files import missing_files
from prespec.running.reuse import changes
from prespec.running.workdirs import kept
from prespec.verdict.flags import flags
from prespec.wording import counted, listed

MOST_NAMED = 8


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
    histories = {each: load_history(workspace, *each) for each in wanted}
    rows = ([*each, *_progress(workspace, history)] for each, history in histories.items())
    print_table(["Study", "Scale", "Runs", "State"], rows)
    for (name, each), history in histories.items():
        if notes := list(_notes(workspace, history)):
            click.echo("\n  ".join([f"{name} at scale {each}:", *notes]))
    if folders := kept(workspace.root):
        click.echo(f"The files of {counted(len(folders), 'failed attempt')} are in {KEPT}/.")
    if not wanted:
        click.echo("No study to show. `prespec new NAME` writes one.")


def _progress(workspace: Workspace, history: History) -> tuple[str, str]:
    """How many runs are done, and what remains."""
    try:
        plan = workspace.study(*history.folder.parts[-2:]).plan
    except BadInput as error:
        return "", str(error)
    tried = [f"trials: {len(found)}"] if (found := trials(history)) else []
    if not history.locks:
        return f"0 of {len(plan.runs)}", "; ".join(["not frozen", *tried])
    frozen, planned = history.plan, len(history.plan.runs)
    missing = [f"the search for {each.name}" for each in searches(history) if not each.is_done]
    missing += [f"{arm} seed {seed}" for arm, seed in history.unrun]
    if frozen.compare and not frozen.source and not history.comparison():
        missing.append("the comparison")
    state = [f"missing: {listed(missing, MOST_NAMED)}" if missing else "done"]
    kinds = Counter(
        history.role(r) if r.status == "complete" else r.status for r in history.records
    )
    state += [f"{kind}: {count}" for kind, count in kinds.items() if kind != "counted"] + tried
    if plan_changes(frozen, plan):
        state.append("the study file has changed and needs `prespec amend`")
    return f"{planned - len(history.unrun)} of {planned}", "; ".join(state)


def _notes(workspace: Workspace, history: History) -> Iterator[str]:
    """The verdict's flags, then what is amiss in this clone."""
    if history.locks:
        yield from (f"Flag: {flag.text}" for flag in flags(history) if flag.kind != "missing")
        yield from changes(workspace, history)
    if gone := losses.unadmitted(history):
        yield losses.advice(history, gone)
    if history.locks and (absent := missing_files(workspace, history)):
        yield (
            f"The files of {counted(len(absent), 'run')} are missing here. `prespec sync` brings "
            "them back from DVC's cache, and `dvc pull` from a remote."
        )
