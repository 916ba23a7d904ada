"""Commands that come before the runs: freeze, amend and schema."""

import click

from prespec.cards.folder import refresh_cards
from prespec.cli.terminal import scale_option
from prespec.plan.study import json_schema
from prespec.plan.workspace import Workspace
from prespec.registry.freezing import plan_changes
from prespec.registry.history import History, load_history
from prespec.running import amending, freezing
from prespec.verdict.flags import flags
from prespec.wording import listed

ABOUT_AMENDMENTS = ("post-hoc", "amended-late", "informed", "lost-record")


@click.command()
@click.argument("study")
@scale_option
def freeze(study: str, scale: str | None) -> None:
    """Build STUDY's data and write its lock."""
    workspace = Workspace.find()
    plan = workspace.study(study, scale).plan
    lock, is_new = freezing.freeze(workspace, plan, click.echo)
    click.echo(
        f"{'Froze' if is_new else 'Already frozen:'} {study} at scale {plan.scale} as "
        f"{lock.digest[:12]}, in registry/{study}/{plan.scale}/{lock.path}"
    )
    _say_what_is_scored(load_history(workspace, study, plan.scale))
    refresh_cards(workspace, study)


@click.command()
@click.argument("study")
@click.option("--reason", required=True, help="Why. The cards show it.")
@click.option(
    "--supersede",
    multiple=True,
    metavar="ARM[/SEED]",
    help="Counted runs to set aside. `ARM/search` is an arm's search, and `study` the comparison.",
)
@click.option(
    "--accept", multiple=True, metavar="FILE", help="A changed file whose change does not matter."
)
@click.option("--new-data", is_flag=True, help="Adopt rebuilt pools, superseding the old runs.")
@scale_option
def amend(
    study: str,
    reason: str,
    supersede: tuple[str, ...],
    accept: tuple[str, ...],
    new_data: bool,
    scale: str | None,
) -> None:
    """Lock STUDY as its file now stands. Runs of an arm whose config changed are superseded."""
    workspace = Workspace.find()
    plan = workspace.study(study, scale).plan
    lock = amending.amend(workspace, plan, reason, click.echo, supersede, accept, new_data)
    history = load_history(workspace, study, plan.scale)
    click.echo(f"Amended {study} at scale {plan.scale} as {lock.digest[:12]}.")
    for line in plan_changes(history.before(lock).plan, plan) if lock.previous else ():
        click.echo(f"  {line}")
    for ids, what in (
        (set(lock.supersedes), "Superseded, and still on the card"),
        (set(lock.adopts), "Replications that now count, and need no new run"),
    ):
        if labels := dict.fromkeys(record.label for record in history.records if record.id in ids):
            click.echo(f"{what}: {listed(labels)}.")
    _say_what_is_scored(history)
    refresh_cards(workspace, study)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a study file, for editors."""
    click.echo(json_schema(), nl=False)


def _say_what_is_scored(history: History) -> None:
    for flag in flags(history):
        if flag.kind in ABOUT_AMENDMENTS:
            click.echo(flag.text)
