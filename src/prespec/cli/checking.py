"""`prespec check`: whether a study is valid, what it plans, and what it can detect."""

import click

from prespec.cli.planning import check_entries
from prespec.cli.terminal import print_table, scale_option
from prespec.plan.rules import changes
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import freezing
from prespec.registry.history import load_history
from prespec.verdict.intervals import LEVEL, POWER, detectable_gap
from prespec.verdict.prose import check_prose, show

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
    check_entries(workspace, plan)
    click.echo(f"{plan.title}\n{study} is valid at scale {plan.scale}.\n")
    print_table(
        ["Arm", "Parent", "Differences", "Seeds"],
        (
            [name, arm.parent or "", _differences(plan, name), ", ".join(map(str, arm.seeds))]
            for name, arm in plan.arms.items()
        ),
    )
    counts = {"runs": plan.runs, "predictions": plan.predictions, "gates": plan.gates}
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


def _differences(plan: Plan, arm: str) -> str:
    lines = [f"{key}: {old!r} -> {new!r}" for key, (old, new) in changes(plan, arm).items()]
    if len(lines) > MOST_CHANGES_SHOWN:
        lines[MOST_CHANGES_SHOWN:] = [f"and {len(lines) - MOST_CHANGES_SHOWN} more"]
    lines += [f"not shared, {key}: {why}" for key, why in plan.arms[arm].unshared.items()]
    return "\n".join(lines) or "none"
