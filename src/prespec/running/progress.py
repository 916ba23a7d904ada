"""What a user sees while runs train: live bars on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from prespec.wording import number

LINE_INTERVAL_SECONDS = 15
BAR_WIDTH = 14


class Row(NamedTuple):
    label: str
    fraction: float | None  # done, where that is known
    time: str
    values: str = ""


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Ctrl-C also ends a `| tee`, and the runs must still be sealed."""
        self.quiet = True


class Display:
    """Bars are drawn only inside its context."""

    def __init__(self) -> None:
        self._console = _Console(markup=False, highlight=False, emoji=False)
        self._live = Live(console=self._console, transient=True, auto_refresh=False)
        self._printed_at = time.monotonic()

    def __enter__(self) -> None:
        if self._console.is_interactive:
            self._live.start()

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._live.stop()

    def say(self, text: str) -> None:
        with suppress(OSError):  # the terminal has gone
            self._console.print(text, soft_wrap=True)

    def show(self, rows: Sequence[Row]) -> None:
        if self._live.is_started:
            width = max((len(row.label) for row in rows), default=0)
            with suppress(OSError):
                self._live.update(Group(*(_bar(row, width) for row in rows)), refresh=True)
        elif rows and time.monotonic() - self._printed_at >= LINE_INTERVAL_SECONDS:
            self._printed_at = time.monotonic()
            for row in rows:
                self.say(f"  {row.label}: {', '.join(filter(None, [row.time, row.values]))}")


def _bar(row: Row, width: int) -> RenderableType:
    total = None if row.fraction is None else 1
    line = Table.grid(padding=(0, 1))
    bar = ProgressBar(total, row.fraction or 0, BAR_WIDTH)
    line.add_row(Text(row.label.ljust(width)), bar, Text(row.time, no_wrap=True))
    values = Text(f"  {row.values}", "dim", no_wrap=True, overflow="ellipsis")
    return Group(line, values) if row.values else line


def describe(values: Mapping[str, Any]) -> str:
    """`loss 2.31, tokens/s 12,400`."""
    return ", ".join(f"{name.replace('_per_s', '/s')} {number(v)}" for name, v in values.items())
