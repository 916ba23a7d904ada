"""`prespec stamp`."""

import click

from prespec.cards.folder import refresh_cards
from prespec.errors import BadInput, PrespecError
from prespec.plan.addresses import check_address
from prespec.plan.workspace import Workspace
from prespec.registry.history import load_history
from prespec.stamps import stamping


@click.command()
@click.argument("study")
@click.option(
    "--authority",
    "authorities",
    multiple=True,
    metavar="URL",
    help="An RFC 3161 authority. Default: `authorities` in params.yaml.",
)
@click.option("--scale", help="Default: every frozen scale.")
def stamp(study: str, authorities: tuple[str, ...], scale: str | None) -> None:
    """Have a timestamp authority sign the digest of each of STUDY's locks. Only that is sent."""
    workspace = Workspace.find()
    try:
        urls = [check_address(url) for url in authorities] or workspace.params.authorities
    except ValueError as error:
        raise BadInput(f"--authority: {error}") from None
    if not urls:
        raise BadInput("name an authority with --authority URL, or in params.yaml's `authorities`")
    frozen = [each for name, each in workspace.frozen() if name == study and scale in (None, each)]
    if not frozen:
        scale = workspace.scale(study, scale)
        raise BadInput(f"{study} is not frozen. Run `prespec freeze {study} --scale {scale}`")
    histories = [load_history(workspace, study, each) for each in frozen]
    are_whole = [stamping.stamp(history, urls, click.echo) for history in histories]
    refresh_cards(workspace, study)
    if not all(are_whole):
        raise PrespecError("some locks are still unstamped")
    click.echo(f"Every lock of {study} is stamped. Commit registry/{study}/.")
