"""`prespec verify`. It imports no study's code, and contacts nothing."""

from pathlib import Path

import click

from prespec.cards.folder import verify_cards
from prespec.errors import PrespecError
from prespec.plan.workspace import Workspace
from prespec.registry.history import load_history
from prespec.registry.verifying import faults, known_scales
from prespec.stamps.checking import examine
from prespec.stamps.proof import proof_from
from prespec.stamps.trust import Trust, load_trust


@click.command()
@click.option(
    "--trust",
    "trusted",
    multiple=True,
    metavar="CERTIFICATE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A timestamp authority's root certificate, or a beacon's JSON, beside the public ones.",
)
def verify(trusted: tuple[Path, ...]) -> None:
    """Check every lock, record, stamp and drawn seed, and that the cards are what they give."""
    workspace = Workspace.find()
    trust, scales = load_trust(trusted), known_scales(workspace)
    _fail_on([f for study, scale in scales for f in faults(workspace.registry / study / scale)])
    lines = _about_time(workspace, trust)
    out_of_date = verify_cards(workspace)
    for file in trusted:
        if file.resolve().is_relative_to(workspace.root):
            lines.append(
                f"Warning: {file} lies in the workspace. If it came with it, the author could "
                "have made it, and nothing that rests on it is proved."
            )
    for line in lines:
        click.echo(line)
    checked = "lock and record" if out_of_date else "lock, record and card"
    click.echo(f"Verified every {checked}. Frozen scales: {len(scales)}. {out_of_date}".strip())


def _about_time(workspace: Workspace, trust: Trust) -> list[str]:
    """Check the stamps and the seeds, and say what they prove to this reader."""
    lines, found, unstamped = [], [], 0
    for study, scale in workspace.frozen():
        history = load_history(workspace, study, scale)
        findings = examine(history, trust)
        found += findings.faults
        lines += [f"{line}, and proves nothing. See --trust." for line in findings.unknown]
        if findings.earliest or findings.unknown:
            shown = proof_from(history, findings, trust)
            lines.append(f"{study} at scale {scale}: {shown.proved} {shown.unproved}")
        else:
            unstamped += 1
    _fail_on(found)
    if unstamped:
        lines.append(f"Scales with no timestamp, where nothing about time is proved: {unstamped}.")
    return lines


def _fail_on(found: list[str]) -> None:
    if found:
        raise PrespecError("the registry does not verify:\n" + "\n".join(f"  {f}" for f in found))
