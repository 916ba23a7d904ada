"""`prespec check`: whether a study is valid, what it plans, and what it can detect."""

from typing import Any

import click

from prespec.cli.power import power_options, print_power
from prespec.cli.terminal import print_table, scale_option
from prespec.plan.rules import changes
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import freezing
from prespec.registry.history import load_history
from prespec.running.freezing import check_entries, present
from prespec.verdict.prose import check_prose

MOST_CHANGES_SHOWN = 6


@click.command()
@click.argument("study")
@click.option(
    "--estimate/--no-estimate",
    default=None,
    help="Time a few steps of each arm, and estimate the cost. Default: only at scale `paper`.",
)
@power_options
@scale_option
def check(study: str, estimate: bool | None, scale: str | None, **expected: Any) -> None:
    """Validate STUDY, and show each arm's differences, the planned runs and their power."""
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
    print_power(plan, **expected)
    history = load_history(workspace, study, plan.scale)
    if not history.locks:
        click.echo("Not frozen yet.")
    elif changed := [
        *freezing.plan_changes(history.plan, plan),
        *freezing.input_changes(history.lock, present(workspace, plan)),
    ]:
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
