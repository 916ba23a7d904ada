"""`prespec cards`."""

import click

from prespec.cards.folder import verify_cards, write_cards
from prespec.errors import PrespecError
from prespec.plan.workspace import Workspace


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; fail if a card is out of date.")
def cards(check: bool) -> None:
    """Write cards/ from the registry."""
    workspace = Workspace.find()
    if check:
        if out_of_date := verify_cards(workspace):
            raise PrespecError(out_of_date)
        click.echo("The cards are what the registry gives.")
    elif not (changed := write_cards(workspace)):
        click.echo("The cards are up to date." if workspace.frozen() else "No study is frozen yet.")
    else:
        click.echo(f"Files changed under cards/: {len(changed)}. Start at cards/index.html")
