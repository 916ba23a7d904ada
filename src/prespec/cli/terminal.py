"""What the commands share: the --scale option, and tables in which a user's text stays text."""

import sys
from collections.abc import Iterable, Sequence

import click
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

scale_option = click.option("--scale", help="Default: the scale in params.yaml, or the only one.")

COLOURS = {
    "green": ("true", "pass", "hit", "done"),
    "red": ("false", "fail", "miss"),
    "yellow": ("partial", "unresolved", "void"),
}
STYLES = {word: colour for colour, words in COLOURS.items() for word in words}


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints nothing if there are no rows."""
    columns = [Column(Text(name), overflow="fold") for name in header]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(cell, STYLES.get(cell, "")) for cell in row))
    if table.rows:
        console = Console(width=None if sys.stdout.isatty() else 160)
        console.print(table)
        console.print()
