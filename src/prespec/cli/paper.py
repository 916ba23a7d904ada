"""`prespec paper`."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click
from rich.console import Console
from rich.progress import track

from prespec.cards.paper.folder import Paper
from prespec.cards.paper.manuscript import MAIN
from prespec.cli.terminal import scale_option
from prespec.errors import PrespecError
from prespec.plan.workspace import Workspace
from prespec.wording import counted


@click.command()
@click.argument("study")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@scale_option
@click.option("--anonymous", is_flag=True, help="Name no author, and add a report for reviewers.")
@click.option("--check", is_flag=True, help="Write nothing; fail if a file is out of date.")
def paper(study: str, folder: Path, scale: str | None, anonymous: bool, check: bool) -> None:
    """Write a study's numbers, tables and figures to DIR, for LaTeX."""
    workspace = Workspace.find()
    scale = workspace.scale(study, scale)
    files = Paper(workspace, study, scale, folder)
    if check:
        if drift := files.drift(anonymous):
            lines = "".join(f"  {line}\n" for line in drift)
            raise PrespecError(f"the paper has drifted:\n{lines}Run this again without --check")
        click.echo(f"The files in {folder} are what the registry gives.")
        return
    changed = files.write(anonymous, _progress)
    click.echo(f"Changed {counted(len(changed), 'file')} in {folder}.")
    if files.has_own_main():
        click.echo(f"{folder / MAIN} is yours, and is left as it is.")


def _progress(paths: list[str]) -> Iterable[str]:
    console = Console(stderr=True)
    return track(paths, "Drawing", console=console, transient=True, disable=not sys.stderr.isatty())
