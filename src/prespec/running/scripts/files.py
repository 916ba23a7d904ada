"""Reads results from the files that a script leaves, with the readers that `import` uses."""

from pathlib import Path
from typing import Any

from prespec.errors import BadInput, unknown
from prespec.importing import cells
from prespec.importing.readers import read_logs, read_table
from prespec.importing.readers.logs import is_log
from prespec.importing.readers.table import NoReader, Row, Sought, Table, step_heading
from prespec.importing.series import Point
from prespec.plan.collect import Collect
from prespec.plan.command import Script
from prespec.plan.matching import results_named, settings_named
from prespec.running.scripts.output import Pattern, lines_of
from prespec.running.scripts.places import Places, stamp
from prespec.wording import listed

LARGEST_BYTES = 1_000_000_000
MOST_KEYS_SHOWN = 30

Scores = tuple[list[Any], list[Any], list[Any] | None]  # what `ctx.items` takes


class LeftFiles:
    def __init__(self, script: Script, places: Places) -> None:
        self._places = places
        self._wanted = {name: each for name, each in script.collect.items() if each.file}
        keys = [each.key or name for name, each in self._wanted.items()]
        self._sought = Sought(keys, largest_bytes=LARGEST_BYTES)
        self._tables: dict[tuple[Path, ...], tuple[list[Any], Table]] = {}
        self._points: dict[str, list[Point]] = {name: [] for name in self._wanted}
        self.faults: dict[str, str] = {}  # by name, why it has no result
        self.items: dict[str, Scores] = {}
        self.parameters: dict[str, str] = {}  # a W&B run's config

    def read(self, is_final: bool) -> dict[str, list[Point]]:
        """Until the end a file may be half written, and then its earlier values stand."""
        for name, collect in self._wanted.items():
            self.items.pop(name, None)
            try:
                self._points[name] = self._read(name, collect)
            except NoReader:
                raise  # at once, and not after the training
            except (BadInput, OSError) as error:
                if is_final:
                    self.faults[name] = str(error).replace(str(self._places.dir), "{dir}")
        return self._points

    def _read(self, name: str, collect: Collect) -> list[Point]:
        files = self._files(collect)
        if collect.output:
            pattern = Pattern(collect.output)
            pattern.add(lines_of(files[0].read_text(encoding="utf-8", errors="replace")))
            if pattern.fault or not pattern.points:
                raise BadInput(pattern.fault or f"its pattern matches no line of {files[0]}")
            return pattern.points
        table = self._table(files, str(collect.file))
        heading = _heading(table, collect.key or name)
        rows = [row for row in table.rows if not cells.is_empty(row.cells.get(heading))]
        if not rows:
            raise BadInput(f"{heading} is empty in {table.name}")
        values = [_value(table, row, heading) for row in rows]
        if scores := _scores(table, rows, values):
            self.items[name] = scores
            return []
        step = step_heading(table.own_headings) or ""
        return [(cells.number(row.get(step)), v) for row, v in zip(rows, values, strict=True)]

    def _files(self, collect: Collect) -> tuple[Path, ...]:
        files = self._places.written(str(collect.file))
        if not files:
            raise BadInput(f"it wrote no {collect.file}")
        if not files[1:] or (all(map(is_log, files)) and not collect.run):
            return tuple(files)
        if not collect.run:
            raise BadInput(
                f"{listed(files, 3)} all match {collect.file}. Name one, or add `run: last` for "
                "the one that was written last"
            )
        files.sort(key=lambda file: file.stat().st_mtime_ns)
        return (files[-1 if collect.run == "last" else 0],)

    def _table(self, files: tuple[Path, ...], name: str) -> Table:
        stamps = list(map(stamp, files))
        if files not in self._tables or self._tables[files][0] != stamps:
            is_logs = is_log(files[0])
            table = read_logs(files, name) if is_logs else read_table(files[0], self._sought)
            self._tables[files] = stamps, table
            context = table.rows[-1].context if is_logs and table.rows else {}
            self.parameters |= {
                key.removeprefix("config."): str(value)
                for key, value in context.items()
                if key.startswith("config.")
            }
        return self._tables[files][1]


def _heading(table: Table, key: str) -> str:
    headings = table.own_headings
    found = [key] if key in headings else results_named(key, headings)
    if not found:
        near = [each for each in headings if key in each]
        raise BadInput(
            f"in {table.name}, {unknown('key', key, near or headings[:MOST_KEYS_SHOWN])}"
        )
    if any(table.column(other) != table.column(found[0]) for other in found[1:]):
        raise BadInput(
            f"{listed(found)} of {table.name} could each be {key}. Give one as the `key`"
        )
    return found[0]


def _value(table: Table, row: Row, heading: str) -> Any:
    try:
        return cells.value(row.cells[heading])
    except ValueError as error:
        found = f"found {row.cells[heading]!r:.60}"
        raise BadInput(f"{table.name}, {row.where}: {heading}: {error}; {found}") from None


def _scores(table: Table, rows: list[Row], values: list[Any]) -> Scores | None:
    """Rows that each name an `item` are test items, and no curve."""
    item, cluster = (settings_named(name, table.own_headings)[:1] for name in ("item", "cluster"))
    if not item or cells.is_empty(rows[0].get(item[0])):
        return None
    clusters = [row.get(cluster[0]) for row in rows] if cluster else None
    return [row.get(item[0]) for row in rows], values, clusters
