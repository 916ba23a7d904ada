"""The stages of dvc.yaml that train nothing. They import little, so a no-op is quick."""

from collections.abc import Sequence

import click

from prespec.errors import PrespecError
from prespec.plan.workspace import Workspace
from prespec.registry.history import History, load_history
from prespec.running.data import build_data, make_outputs
from prespec.running.planned import pipeline_plans


@click.command()
@click.argument("name", type=click.Choice(["pools", "streams", "cards"]))
def stage(name: str) -> None:
    """Do one stage's work for every study at the scale in params.yaml."""
    workspace = Workspace.find()
    make_outputs(workspace.root)
    plans = pipeline_plans(workspace)
    if name == "cards":
        _cards(workspace, [(plan.study, plan.scale) for plan in plans])
    else:
        for plan in plans:
            build_data(workspace, plan, streams=name == "streams")


def some(labels: Sequence[str], most: int = 5) -> str:
    return ", ".join(labels[:most]) + f" and {len(labels) - most} more" * (len(labels) > most)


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
        raise PrespecError(f"no counted run of {some(missing)}. `dvc repro` tries them again.")


def _missing(history: History) -> list[str]:
    plan = history.plan
    labels = [f"{arm} seed {seed}" for arm, seed in history.unrun]
    if plan.compare and not labels and not history.comparison():
        labels = ["comparison"]
    return [f"{plan.study}/{label}" for label in labels]
