"""`prespec verify`. It imports no study's code."""

import click

from prespec.cli.cards import fail_on_drift
from prespec.errors import PrespecError
from prespec.plan.workspace import Workspace
from prespec.registry.verifying import faults


@click.command()
def verify() -> None:
    """Check every lock, record and evidence file, and that the cards are what they give."""
    workspace = Workspace.find()
    scales = workspace.frozen()
    found = [
        fault for study, scale in scales for fault in faults(workspace.registry / study / scale)
    ]
    if found:
        raise PrespecError("the registry does not verify:\n" + "\n".join(f"  {f}" for f in found))
    fail_on_drift(workspace)
    click.echo(f"Verified every lock, record and card. Frozen scales: {len(scales)}.")
