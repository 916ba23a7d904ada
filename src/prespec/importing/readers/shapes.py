"""Turns tables of other shapes into the usual one, which has a column for each result."""

import re
from dataclasses import replace

from prespec.importing.cells import label
from prespec.importing.readers.table import Row, Sought, Table
from prespec.plan.matching import plain

METRIC_HEADINGS = ("metric", "metric_name", "key", "tag", "variable", "measure", "result", "name")
VALUE_HEADINGS = ("value", "metric_value", "score")
CHART_COLUMN = re.compile(r"(?P<run>.+) - (?P<metric>.+?)(?P<bound>__MIN|__MAX)?")


def widened(table: Table, sought: Sought) -> Table:
    rows = _from_long(table, sought) or _from_chart(table)
    return replace(table, rows=rows) if rows else table


def _from_long(table: Table, sought: Sought) -> list[Row]:
    """One column names the result, and another has its value."""
    headings = {plain(heading): heading for heading in table.headings}
    value = next((headings[name] for name in VALUE_HEADINGS if name in headings), None)
    for metric in (headings[name] for name in METRIC_HEADINGS if value and name in headings):
        names = set(map(label, table.column(metric)))
        if plain(metric) == "metric" or sought.results_among(names):
            return [_pivoted(row, metric, str(value)) for row in table.rows]
    return []


def _pivoted(row: Row, metric: str, value: str) -> Row:
    cells = {heading: cell for heading, cell in row.cells.items() if heading not in (metric, value)}
    name = label(row.get(metric))
    return Row(row.where, {name: row.get(value)} | cells if name else cells, row.context)


def _from_chart(table: Table) -> list[Row]:
    """The export of a W&B chart has the column `RUN - METRIC` for each line, and its bounds."""
    columns = {heading: CHART_COLUMN.fullmatch(heading) for heading in table.headings}
    if not any(found and found["bound"] for found in columns.values()):
        return []
    rows = []
    for row in table.rows:
        shared = {heading: row.get(heading) for heading, found in columns.items() if not found}
        for heading, found in columns.items():
            if found and not found["bound"] and plain(found["metric"]) != "step":
                cells = {"name": found["run"], found["metric"]: row.get(heading)}
                rows.append(Row(row.where, shared | cells))
    return rows
