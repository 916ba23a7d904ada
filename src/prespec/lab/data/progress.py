"""Progress of a build, on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterable, Iterator

LOG_INTERVAL_SECONDS = 5


def track[T](items: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            yield from bar.track(items, total, description=doing)
        return
    logged = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - logged > LOG_INTERVAL_SECONDS:
            logged = time.monotonic()
            print(f"{doing}: {done:,}" + (f" of {total:,}" if total else ""), file=sys.stderr)
