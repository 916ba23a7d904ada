"""Prints what a scale would cost, for `prespec check`."""

import click

from prespec.cli.terminal import print_table
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.running.estimate import Estimate, estimates
from prespec.running.planned import select
from prespec.wording import duration, size


def print_costs(workspace: Workspace, plan: Plan) -> None:
    select(plan)  # refuses a scale at which nothing runs
    device = workspace.params.device
    click.echo(f"\nTiming a few steps of each arm on {device}. --no-estimate skips this.")
    found: list[Estimate] = []
    for each in estimates(workspace, plan):
        click.echo(f"  timed {each.arm} ({len(found) + 1} of {len(plan.arms)})")
        found.append(each)
    runs = [each for each in found for _ in plan.arms[each.arm].seeds]
    tokens, seconds, disk_bytes = (_sum(runs, name) for name in ("tokens", "seconds", "disk_bytes"))
    total = Estimate(f"all {len(runs)} runs", tokens, seconds, disk_bytes)
    print_table(["One run of", "Tokens", "Time", "Disk", "Note"], map(_row, [*found, total]))
    click.echo(
        f"Times are for one process on {device} with `threads: {plan.threads}`, without "
        "evaluations and probes.\nDVC caches a second copy of each file, and a run in progress "
        "keeps checkpoints of three times its weights."
    )


def _sum(runs: list[Estimate], name: str) -> int | None:
    values = [getattr(each, name) for each in runs]
    return None if None in values else round(sum(values))


def _row(each: Estimate) -> list[str]:
    return [
        each.arm,
        "" if each.tokens is None else f"{each.tokens:,}",
        "" if each.seconds is None else duration(each.seconds),
        "" if each.disk_bytes is None else size(each.disk_bytes),
        each.note,
    ]
