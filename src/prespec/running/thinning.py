"""Bounds the curves and tables that go into git. The whole of each joins the run's files."""

import csv
import json
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from prespec.registry.outline import MOST_POINTS, outline
from prespec.running.ending import shortened
from prespec.running.journal import Curve

WHOLE_CURVES, WHOLE_TABLES = "whole-curves.csv", "whole-tables.jsonl"
POINTS_IN_ALL = 50_000
FEWEST_POINTS = 10  # so curves past the 5,000th are only among the files
MOST_ROWS = 5000  # of one table
TABLE_BYTES_IN_ALL = 2_000_000

Row = dict[str, Any]


def thin_curves(
    curves: Mapping[str, Curve], declared: Sequence[str], files: Path
) -> tuple[dict[str, list[tuple[float, float]]], dict[str, int]]:
    """The points to keep, and the whole length of each curve that lost some."""
    names = sorted(curves, key=lambda name: name not in declared)[: POINTS_IN_ALL // FEWEST_POINTS]
    shares = _shares({name: min(len(curves[name]), MOST_POINTS) for name in names}, POINTS_IN_ALL)
    kept = {
        name: [(curve.step(i), curve.points[i]) for i in outline(curve.points, shares[name])]
        for name, curve in curves.items()
        if name in shares
    }
    thinned = {name: len(curves[name]) for name in kept if len(kept[name]) < len(curves[name])}
    if thinned or len(kept) < len(curves):
        with (files / WHOLE_CURVES).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["curve", "step", "value"])
            for name, curve in curves.items():
                writer.writerows((name, *point) for point in zip(curve, curve.points, strict=True))
    return kept, thinned


def thin_tables(
    tables: Mapping[str, list[Row]],
) -> tuple[dict[str, list[Row]], dict[str, int]]:
    """The rows to keep, and the whole length of each table that lost some or had a cell cut."""
    drawn = {name: _draw(len(rows)) for name, rows in tables.items()}
    rows = {name: [_short(tables[name][i]) for i in drawn[name]] for name in tables}
    sizes = {name: [len(json.dumps(row)) for row in rows[name]] for name in tables}
    shares = _shares({name: sum(sizes[name]) for name in tables}, TABLE_BYTES_IN_ALL)
    kept = {}
    for name in tables:
        room, chosen = shares[name], {}
        for index, row, size in zip(drawn[name], rows[name], sizes[name], strict=True):
            if (room := room - size) >= 0:
                chosen[index] = row
        kept[name] = [chosen[index] for index in sorted(chosen)]
    return kept, {name: len(whole) for name, whole in tables.items() if kept[name] != whole}


def write_whole_tables(tables: Mapping[str, list[Row]], files: Path) -> None:
    with (files / WHOLE_TABLES).open("w", encoding="utf-8") as file:
        for name, rows in tables.items():
            file.writelines(json.dumps({"table": name, "row": row}) + "\n" for row in rows)


def _shares(wanted: Mapping[str, int], room: int) -> dict[str, int]:
    """Each gets what it wants or an equal share of what the smaller ones leave."""
    shares: dict[str, int] = {}
    for name in sorted(wanted, key=wanted.__getitem__):
        shares[name] = min(wanted[name], room // (len(wanted) - len(shares)))
        room -= shares[name]
    return shares


def _draw(rows: int) -> list[int]:
    """At random, since every nth row of a table could all be of one kind."""
    return random.Random(0).sample(range(rows), min(rows, MOST_ROWS))


def _short(row: Row) -> Row:
    return {key: shortened(cell) if isinstance(cell, str) else cell for key, cell in row.items()}
