"""The tidy rows behind a figure: which are kept, and how they are grouped."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from prespec.cards.typography import number

Row = Mapping[str, Any]
LARGEST_PLOTTED = 1e100  # beyond it an axis's own arithmetic could overflow


def is_plottable(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < LARGEST_PLOTTED


def is_numeric(values: Iterable[object]) -> bool:
    """Whether a column belongs on a numeric axis. A switch is a category."""
    return all(is_plottable(value) and not isinstance(value, bool) for value in values)


def all_positive(values: Iterable[float]) -> bool:
    return all(value > 0 for value in values)


def name_of(value: object) -> str:
    """A cell as the name of a series, a panel or a category."""
    if value is None:
        return "none"
    return value if isinstance(value, str) else number(value)


def key_of(row: Row, column: str) -> Any:
    """A cell as something to group by. Numbers that print alike stay apart."""
    value = row.get(column, "")
    return value if isinstance(value, str) or is_plottable(value) else name_of(value)


def grouped(rows: Iterable[Row], columns: Sequence[str]) -> dict[tuple[Any, ...], list[Row]]:
    """Rows by their cells in some columns, in order of appearance."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple([key_of(row, column) for column in columns])].append(row)
    return groups


def levels(rows: Iterable[Row], column: str) -> list[Any]:
    """A column's values: numbers in rising order, anything else in order of appearance."""
    values = list(dict.fromkeys(key_of(row, column) for row in rows))
    return sorted(values) if all(map(is_plottable, values)) else values


def matching(rows: list[Row], where: Mapping[str, Any]) -> list[Row]:
    """The rows that pass every filter. `first` and `last` are judged within each run."""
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
