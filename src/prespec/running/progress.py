"""What a user sees while runs train: live bars on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Hashable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

LINE_INTERVAL_SECONDS = 15


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Ctrl-C also ends a `| tee`, and the runs must still be sealed."""
        self.quiet = True


class Display(Progress):
    def __init__(self) -> None:
        console = _Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        super().__init__(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TextColumn("{task.fields[note]}", markup=False),
            console=console,
            transient=True,
            refresh_per_second=2,
            disable=not console.is_terminal,
        )
        self._bars: dict[Hashable, TaskID] = {}
        self._printed_at = time.monotonic()

    def stop(self) -> None:
        if not self.disable:  # rich would print an empty line
            super().stop()

    def say(self, text: str) -> None:
        with suppress(OSError):  # the terminal has gone
            self.console.print(text)

    def show(self, rows: Mapping[str, tuple[float | None, str]]) -> None:
        """Draw one row for each label, from the fraction done, if known, and a note."""
        if self.disable:
            if time.monotonic() - self._printed_at >= LINE_INTERVAL_SECONDS:
                self._printed_at = time.monotonic()
                self.say("\n".join(f"  {label}: {note}" for label, (_, note) in rows.items()))
            return
        for gone in self._bars.keys() - rows.keys():
            self.remove_task(self._bars.pop(gone))
        for label, (fraction, note) in rows.items():
            if label not in self._bars:
                self._bars[label] = self.add_task(label, total=None, note=note)
            total = None if fraction is None else 1
            self.update(self._bars[label], total=total, completed=fraction or 0, note=note)


def describe(values: Mapping[str, Any]) -> str:
    """`loss 2.31, tokens/s 12,400`."""
    return ", ".join(f"{name.replace('_per_s', '/s')} {_short(v)}" for name, v in values.items())


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


def _short(value: Any) -> str:
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)
