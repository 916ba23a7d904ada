"""Commands that come before the runs: freeze, amend and schema."""

import click

from prespec.cards.folder import refresh_cards
from prespec.cli.terminal import scale_option
from prespec.plan.schema import Plan
from prespec.plan.study import json_schema
from prespec.plan.workspace import Workspace
from prespec.registry import freezing
from prespec.registry.history import load_history
from prespec.running.code.closure import check_entry
from prespec.verdict.standing import standings


@click.command()
@click.argument("study")
@scale_option
def freeze(study: str, scale: str | None) -> None:
    """Build STUDY's data and write its lock."""
    workspace = Workspace.find()
    plan = workspace.study(study, scale).plan
    check_entries(workspace, plan)
    lock, is_new = freezing.freeze(workspace, plan, _data(workspace, plan))
    click.echo(
        f"{'Froze' if is_new else 'Already frozen:'} {study} at scale {plan.scale} as "
        f"{lock.digest[:12]}, in registry/{study}/{plan.scale}/{lock.path}"
    )
    refresh_cards(workspace, study)


@click.command()
@click.argument("study")
@click.option("--reason", required=True, help="Why. The cards show it.")
@click.option(
    "--supersede",
    multiple=True,
    metavar="ARM[/SEED]",
    help="Counted runs to set aside; `study` means the figures about the whole study.",
)
@scale_option
def amend(study: str, reason: str, supersede: tuple[str, ...], scale: str | None) -> None:
    """Lock STUDY as its file now stands. Runs of an arm whose config changed are superseded."""
    workspace = Workspace.find()
    plan = workspace.study(study, scale).plan
    check_entries(workspace, plan)
    lock = freezing.amend(workspace, plan, reason, _data(workspace, plan), supersede)
    history = load_history(workspace, study, plan.scale)
    click.echo(f"Amended {study} at scale {plan.scale} as {lock.digest[:12]}.")
    for line in freezing.plan_changes(history.before(lock).plan, plan):
        click.echo(f"  {line}")
    if labels := [record.label for record in history.records if record.id in lock.supersedes]:
        click.echo(f"Superseded, and still on the card: {', '.join(dict.fromkeys(labels))}.")
    for name, standing in standings(history).items():
        if standing.post_hoc:
            click.echo(f"{name} is post hoc: it is shown, but kept out of the Brier score.")
        elif standing.lock.plan.predictions.get(name) != plan.predictions.get(name):
            click.echo(f"{name} is scored as it stood before the first run that it reads.")
    refresh_cards(workspace, study)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a study file, for editors."""
    click.echo(json_schema(), nl=False)


def check_entries(workspace: Workspace, plan: Plan) -> None:
    """A plan may be frozen before its module is written, but not with a misspelt function."""
    for entry in filter(None, (plan.entry, plan.compare)):
        check_entry(entry, [workspace.root])


def _data(workspace: Workspace, plan: Plan) -> freezing.DataDigests:
    def digests() -> dict[str, str]:
        if not plan.pools:
            return {}
        from prespec.running.data import build_data

        return build_data(workspace, plan)

    return digests
