"""The tidy rows behind a figure: which are kept, and how they are grouped."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from prespec.cards.text import number
from prespec.errors import BadInput, unknown

Row = Mapping[str, Any]
LARGEST_PLOTTED = 1e100  # beyond it an axis's own arithmetic could overflow


def is_plottable(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < LARGEST_PLOTTED


def name_of(value: object) -> str:
    """A cell as the name of a series, a panel or a category."""
    return value if isinstance(value, str) else number(value)


def require(rows: Sequence[Row], columns: Iterable[str]) -> None:
    present = dict.fromkeys(column for row in rows for column in row)
    for column in columns:
        if rows and column and column not in present:
            raise BadInput(unknown("column", column, present))


def grouped(rows: Iterable[Row], columns: Sequence[str]) -> dict[tuple[str, ...], list[Row]]:
    """Rows by the names in some columns, in order of appearance."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(name_of(row.get(column, "")) for column in columns)].append(row)
    return groups


def matching(rows: list[Row], where: Mapping[str, Any]) -> list[Row]:
    """The rows that pass every filter. `first` and `last` are judged within each run."""
    require(rows, where)
    for column, wanted in where.items():
        kept = []
        for run in grouped(rows, ["arm", "seed"]).values():
            numbers = [row[column] for row in run if is_plottable(row.get(column))]
            ends = {"first": min(numbers), "last": max(numbers)} if numbers else {}
            values = [ends.get(v, v) for v in (wanted if isinstance(wanted, list) else [wanted])]
            kept += [row for row in run if row.get(column) in values]
        rows = kept
    return rows


def first_seed(rows: list[Row]) -> list[Row]:
    """The rows of each arm's first seed, for what cannot be averaged: text and coordinates."""
    return [
        row
        for of_arm in grouped(rows, ["arm"]).values()
        for row in of_arm
        if row.get("seed") == of_arm[0].get("seed")
    ]


def melted(rows: list[Row], columns: Sequence[str]) -> list[Row]:
    """One row for each plottable value, as `_value`, with its column's name as `measure`."""
    return [
        {"measure": column, **row, "_value": row[column]}
        for row in rows
        for column in columns
        if is_plottable(row.get(column))
    ]


def levels(rows: Iterable[Row], column: str) -> list[str]:
    """The names in a column: numbers in rising order, anything else in order of appearance."""
    values = [row.get(column, "") for row in rows]
    if all(map(is_plottable, values)):
        values.sort()
    return list(dict.fromkeys(map(name_of, values)))
