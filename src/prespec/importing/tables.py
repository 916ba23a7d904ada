"""Reads a table of results: CSV or TSV as spreadsheets save them, JSON, or JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from prespec.errors import BadInput
from prespec.importing.cells import Cell, decimal_mark

KEY = "arm"
DELIMITERS = ",;\t|"
TITLE_LINES = 50
LARGEST_BYTES = 50_000_000


@dataclass(frozen=True)
class Row:
    where: str  # "line 7", or "item 7" of a JSON list
    cells: dict[str, Any]  # by heading: a Cell of a CSV file, or a JSON value


def column_key(heading: str) -> str:
    """What headings are compared by, so that `Val Loss` and `val/loss` are `val_loss`."""
    return re.sub(r"[\s_/.-]+", "_", heading.strip()).casefold()


def read_table(path: Path, encoding: str = "utf-8", decimal: str | None = None) -> list[Row]:
    """The rows that are not blank. The header is the first line that has an `arm` column."""
    text = _text(path, encoding)
    try:
        if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
            rows = list(_json_rows(text))
        else:
            rows = _delimited_rows(text, decimal)
    except BadInput as error:
        raise BadInput(f"{path}, {error}") from None
    if not rows:
        raise BadInput(f"{path} has no rows. Expected an `{KEY}` column and a row for each run.")
    return rows


def _text(path: Path, encoding: str) -> str:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers", ".parquet"):
        raise BadInput(f"{path}: expected CSV, TSV, JSON or JSON Lines. Save it as CSV (UTF-8).")
    try:
        if path.stat().st_size > LARGEST_BYTES:
            raise BadInput(f"{path} is over {LARGEST_BYTES:,} bytes. Import it in parts.")
        text = path.read_text(encoding).removeprefix("\ufeff")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}.") from None
    except LookupError:
        raise BadInput(f"--encoding: unknown encoding {encoding!r}. Try cp1252.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise BadInput(
            f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding, such as "
            "`--encoding cp1252` or `--encoding utf-16`."
        )
    return text


def _delimited_rows(text: str, decimal: str | None) -> list[Row]:
    if not text.strip():
        return []
    file = io.StringIO(text)
    above, header, delimiter = _header(file)
    _refuse_repeats([heading for heading in header if heading], f"line {above}")
    reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
    lines, where = {}, f"line {above + 1}"
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells) and cells != header:
                lines[where] = _by_heading(header, cells, delimiter)
            where = f"line {above + reader.line_num + 1}"
    except csv.Error as error:
        raise BadInput(f"{where}: {error}. Check this line's quotes and separators.") from None
    figures = [
        (where, text)
        for where, cells in lines.items()
        for heading, text in cells.items()
        if column_key(heading) != KEY
    ]
    mark = decimal or decimal_mark(figures, delimiter)
    return [
        Row(where, {heading: Cell(text, mark) for heading, text in cells.items()})
        for where, cells in lines.items()
    ]


def _header(file: io.StringIO) -> tuple[int, list[str], str]:
    """The header's line number, its headings and the delimiter that it shows."""
    for number, line in enumerate(islice(file, TITLE_LINES), 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
            headings = [cell.strip() for cell in cells]
            if KEY in map(column_key, headings) and sum(map(bool, headings)) > 1:
                return number, headings, delimiter
    first = file.getvalue().strip().partition("\n")[0]
    raise BadInput(
        f"header: expected a column `{KEY}` and one for each result, such as `{KEY},seed,loss`; "
        f"the file begins {first[:60]!r}."
    )


def _by_heading(header: list[str], cells: list[str], delimiter: str) -> dict[str, str]:
    first_named = next(place for place, heading in enumerate(header) if heading)
    pairs = list(zip_longest(header, cells, fillvalue=""))[first_named:]  # after any row numbers
    for heading, cell in pairs:
        if cell and not heading:
            raise csv.Error(
                f"{cell!r} is under no heading (a cell with {delimiter!r} in it needs quotes)"
            )
    return {heading: cell for heading, cell in pairs if heading}


def _refuse_repeats(headings: list[str], where: str) -> None:
    seen = set()
    for heading in headings:
        if column_key(heading) in seen:
            raise BadInput(f"{where}: the column {heading!r} appears twice. Remove one.")
        seen.add(column_key(heading))


def _json_rows(text: str) -> Iterator[Row]:
    """Objects one after another, or in one list. A row's place is the line where it starts."""

    def checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        _refuse_repeats([key for key, _ in pairs], where)
        return {key.strip(): value for key, value in pairs}

    decoder, gap = json.JSONDecoder(object_pairs_hook=checked), re.compile(r"[\s,]*")
    body, listed = text.rstrip(), text.lstrip().startswith("[")
    if listed and not body.endswith("]"):
        raise BadInput("end: the JSON list is not closed. Is the file cut short?")
    position, end = (body.index("[") + 1, len(body) - 1) if listed else (0, len(body))
    line, counted, item = 1, 0, 0
    while (position := gap.match(body, position).end()) < end:  # type: ignore[union-attr]
        line, counted, item = line + body.count("\n", counted, position), position, item + 1
        where = f"line {line}, item {item}" if listed else f"line {line}"
        try:
            row, position = decoder.raw_decode(body, position)
        except json.JSONDecodeError as error:
            raise BadInput(f"line {error.lineno}: this is not JSON ({error.msg}).") from None
        except RecursionError:
            row = None
        if not isinstance(row, dict) or KEY not in map(column_key, row):
            raise BadInput(f'{where}: expected an object such as {{"{KEY}": "cold", "loss": 2.3}}.')
        yield Row(where, row)
