"""Commands that start something: init and new."""

from pathlib import Path

import click

from prespec.plan.workspace import Workspace
from prespec.starter.scaffold import make_study, make_workspace


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--example", "examples", multiple=True, metavar="NAME", help="Copy in a shipped study."
)
def init(folder: Path, examples: tuple[str, ...]) -> None:
    """Make FOLDER a workspace: git, DVC, MLflow and registry/. No file is overwritten."""
    from prespec.tracking.database import file_store_warning, open_store

    for line in make_workspace(folder.resolve(), examples):
        click.echo(line)
    open_store(folder.resolve(), say=click.echo)
    if warning := file_store_warning(folder.resolve()):
        click.echo(warning)
    there = "" if folder == Path() else f"cd {folder} && "
    click.echo(f"Next: {there}{'dvc repro' if examples else 'prespec new NAME'}")


@click.command()
@click.argument("name")
def new(name: str) -> None:
    """Write a commented study called NAME, with an entry that runs as it stands."""
    for path in make_study(Workspace.find(), name):
        click.echo(f"wrote {path}")
    click.echo(f"Next: edit them, then `prespec check {name}` and `prespec run {name}`")
