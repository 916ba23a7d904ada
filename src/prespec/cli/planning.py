"""Commands that come before the runs: check, freeze, amend and schema."""

import click

from prespec.cards.folder import refresh_cards
from prespec.cli.terminal import print_table, scale_option
from prespec.plan.rules import changes
from prespec.plan.schema import Plan
from prespec.plan.study import json_schema
from prespec.plan.workspace import Workspace
from prespec.registry import freezing
from prespec.registry.history import load_history
from prespec.running.closure import check_entry
from prespec.verdict.intervals import LEVEL, POWER, detectable_gap
from prespec.verdict.prose import check_prose, show
from prespec.verdict.standing import standings

MOST_CHANGES_SHOWN = 6


@click.command()
@click.argument("study")
@click.option(
    "--estimate/--no-estimate",
    default=None,
    help="Time a few steps of each arm, and estimate the cost. Default: only at scale `paper`.",
)
@scale_option
def check(study: str, estimate: bool | None, scale: str | None) -> None:
    """Validate STUDY, and show each arm's differences and the planned runs."""
    workspace = Workspace.find()
    written = workspace.study(study, scale)
    plan = written.plan
    check_prose(plan, written.interpretation)
    _check_entries(workspace, plan)
    click.echo(f"{plan.title}\n{study} is valid at scale {plan.scale}.\n")
    print_table(
        ["Arm", "Parent", "Differences", "Seeds"],
        (
            [name, arm.parent or "", _differences(plan, name), ", ".join(map(str, arm.seeds))]
            for name, arm in plan.arms.items()
        ),
    )
    counts = {"runs": plan.slots, "predictions": plan.predictions, "gates": plan.gates}
    click.echo("Planned " + ", ".join(f"{name}: {len(each)}" for name, each in counts.items()))
    seeds = max(len(arm.seeds) for arm in plan.arms.values())
    for result, sd in plan.seed_band.items():
        if (gap := detectable_gap(sd, seeds)) is None:
            click.echo(f"{result}: with one seed, no gap can be told from noise.")
        else:
            click.echo(
                f"{result}: with a seed band of {show(sd)}, {seeds} seeds detect a gap of "
                f"{show(gap)} or more ({LEVEL:.0%} interval, {POWER:.0%} power)."
            )
    history = load_history(workspace, study, plan.scale)
    if not history.locks:
        click.echo("Not frozen yet.")
    elif changed := freezing.plan_changes(history.plan, plan):
        click.echo("Changed since it was frozen, so it needs `prespec amend`:")
        click.echo("\n".join(f"  {line}" for line in changed))
    else:
        click.echo(f"Frozen as {history.lock.digest[:12]}.")
    if estimate or (estimate is None and plan.scale == "paper"):
        from prespec.cli.costs import print_costs

        print_costs(workspace, plan)


@click.command()
@click.argument("study")
@scale_option
def freeze(study: str, scale: str | None) -> None:
    """Build STUDY's data and write its lock."""
    workspace = Workspace.find()
    plan = workspace.study(study, scale).plan
    _check_entries(workspace, plan)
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
    _check_entries(workspace, plan)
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


def _check_entries(workspace: Workspace, plan: Plan) -> None:
    """A plan may be frozen before its module is written, but not with a misspelt function."""
    for entry in filter(None, (plan.entry, plan.compare)):
        check_entry(entry, [workspace.root])


def _differences(plan: Plan, arm: str) -> str:
    lines = [f"{key}: {old!r} -> {new!r}" for key, (old, new) in changes(plan, arm).items()]
    if len(lines) > MOST_CHANGES_SHOWN:
        lines[MOST_CHANGES_SHOWN:] = [f"and {len(lines) - MOST_CHANGES_SHOWN} more"]
    lines += [f"not shared, {key}: {why}" for key, why in plan.arms[arm].unshared.items()]
    return "\n".join(lines) or "none"


def _data(workspace: Workspace, plan: Plan) -> freezing.DataDigests:
    def digests() -> dict[str, str]:
        if not plan.pools:
            return {}
        from prespec.running.data import build_data

        return build_data(workspace, plan)

    return digests
