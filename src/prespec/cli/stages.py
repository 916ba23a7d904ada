"""The stages of dvc.yaml that train nothing. They import little, so a no-op is quick."""

import os

import click

from prespec.errors import PrespecError
from prespec.layout import UNVERSIONED
from prespec.plan.workspace import Workspace
from prespec.registry.history import History, load_history
from prespec.running.data import build_data, make_outputs
from prespec.running.planned import pipeline_plans
from prespec.running.temporary import refuse_temporary
from prespec.wording import listed


@click.command()
@click.argument("name", type=click.Choice(["pools", "streams", "cards"]))
def stage(name: str) -> None:
    """Do one stage's work for every study at the scale in params.yaml."""
    workspace = Workspace.find()
    refuse_temporary(workspace.root)
    make_outputs(workspace.root)
    plans = pipeline_plans(workspace)
    if name == "cards":
        if "DVC_STAGE" in os.environ:  # so DVC has just committed the runs' files
            (workspace.root / UNVERSIONED).unlink(missing_ok=True)
        _cards(workspace, [(plan.study, plan.scale) for plan in plans])
    else:
        for plan in plans:
            build_data(workspace, plan, streams=name == "streams")


def _cards(workspace: Workspace, scales: list[tuple[str, str]]) -> None:
    from prespec.cards.folder import write_cards
    from prespec.running.metrics import write_metrics

    histories = [history for each in scales if (history := load_history(workspace, *each)).locks]
    write_metrics(workspace.root, histories)
    if write_cards(workspace):
        from prespec.tracking.sync import describe_models

        describe_models(workspace, scales, click.echo)
    click.echo("The cards are in cards/; start at cards/README.md")
    if missing := [label for history in histories for label in _missing(history)]:
        raise PrespecError(f"no counted run of {listed(missing, 5)}. `dvc repro` tries them again.")


def _missing(history: History) -> list[str]:
    plan = history.plan
    labels = [f"{arm} seed {seed}" for arm, seed in history.unrun]
    if plan.compare and not labels and not history.comparison():
        labels = ["comparison"]
    return [f"{plan.study}/{label}" for label in labels]
