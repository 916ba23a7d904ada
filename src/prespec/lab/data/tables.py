"""Reads the texts of a table, a row at a time: JSON, JSON Lines, CSV, TSV and Parquet."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import IO, Any

import pyarrow as pa

from prespec.errors import BadInput, unknown
from prespec.lab.data.corpus import Source
from prespec.lab.data.files import open_text, plain_name
from prespec.lab.data.recipe import PoolRecipe

LONGEST_JSON_CHARS = 1 << 28  # of one that is not JSON Lines, and so is read whole
LONGEST_ROW_CHARS = 1 << 24
HEADER_LINES = 20
TURN_KEYS = (("role", "content"), ("from", "value"))
SURROGATE = re.compile("[\ud800-\udfff]")  # JSON can spell half of a pair, which is no character


def find_column(wanted: str, names: Iterable[str], where: object) -> str:
    """The name that a table gives the wanted column, which may differ in case and spaces."""
    names = list(names)
    for name in sorted(names, key=lambda name: name != wanted):
        if name.strip().casefold() == wanted.casefold():
            return name
    raise BadInput(
        f"{where}: {unknown('column', wanted, names)} Set `column` in the pool's recipe."
    )


def as_text(value: object, where: object, column: str) -> str:
    """A conversation becomes its turns, each on a new line after its speaker: `user: Hello`."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list) and all(turns := [_turn(item) for item in value]):
        return "\n".join(turns)
    raise BadInput(
        f"{where}: expected text or a conversation in {column!r}, found {type(value).__name__}. "
        "Set `column` in the pool's recipe to the one that holds the text."
    )


def _turn(item: Any) -> str:
    for speaker, words in TURN_KEYS if isinstance(item, dict) else ():
        said = item.get(words) or ""
        if isinstance(said, list) and all(isinstance(p, dict) and "text" in p for p in said):
            said = "".join(str(part["text"]) for part in said)
        if item.get(speaker) and words in item and isinstance(said, str):
            return f"{item[speaker]}: {said}"
    return ""


def _json(source: Source, recipe: PoolRecipe, dropped: Counter[str]) -> Iterator[str]:
    column = recipe.column
    for place, row in _json_rows(source, column):
        where = f"{source.path}, {place}"
        if isinstance(row, dict):
            row = row[column if column in row else find_column(column, row, where)]
        text = as_text(row, where, column)
        if not text.isascii():
            text, count = SURROGATE.subn("", text)
            dropped["lone_surrogates"] += count
        yield text


def _json_rows(source: Source, column: str) -> Iterator[tuple[str, Any]]:
    """A `.json` file is one value, unless its first line is a whole row and others follow."""
    with open_text(source) as file:
        lines = filter(str.strip, iter(lambda: file.readline(LONGEST_ROW_CHARS), ""))
        first, has_more = next(lines, ""), bool(next(lines, ""))
    is_row = has_more and isinstance(_parsed(first), dict)
    with open_text(source) as file:
        if plain_name(source).suffix == ".json" and first and not is_row:
            rows = _whole_json(file, source, column)
            yield from ((f"item {number}", row) for number, row in enumerate(rows, 1))
            return
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            if not isinstance(row := _parsed(line), dict):
                raise BadInput(
                    f"{source.path}, line {number}: expected one JSON object a line (JSON Lines), "
                    f'such as {{"{column}": "..."}}; found {line.strip()[:40]!r}.'
                )
            yield f"line {number}", row


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError, RecursionError:
        return None


def _whole_json(file: IO[str], source: Source, column: str) -> list[Any]:
    text = "".join(islice(iter(lambda: file.read(1 << 20), ""), LONGEST_JSON_CHARS >> 20))
    if file.read(1):
        raise BadInput(
            f"{source.path} is one JSON value of over {LONGEST_JSON_CHARS:,} characters. "
            "Save it as JSON Lines, which is read a row at a time."
        )
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{source.path} is neither JSON nor JSON Lines: {error}.") from None
    rows = _rows_in(value, column) if isinstance(value, dict) else value
    return rows if isinstance(rows, list) else [value]


def _rows_in(value: dict[str, Any], column: str) -> list[Any] | None:
    """The rows of a whole table: a list for each column, or `{"data": [rows]}`."""
    if column in value:
        cells = value[column]
        cells = list(cells.values()) if isinstance(cells, dict) and "0" in cells else cells
        return cells if isinstance(cells, list) and cells and isinstance(cells[0], str) else None
    lists = [each for each in value.values() if isinstance(each, list) and each]
    tables = [rows for rows in lists if isinstance(rows[0], dict) and column in rows[0]]
    return tables[0] if len(tables) == 1 else None


def _delimited(source: Source, recipe: PoolRecipe, dropped: Counter[str]) -> Iterator[str]:
    """The header is the first row that names the column; it also shows the delimiter."""
    csv.field_size_limit(2**31 - 1)
    with open_text(source) as file:
        above, heading, delimiter = _header(file, recipe.column, source)
        header = _cells(heading, delimiter)
        place = header.index(find_column(recipe.column, header, source.path))
        quoted = recipe.quoted
        if quoted is None:
            is_tsv = delimiter == "\t" and '"' not in heading
            quoted = not is_tsv or _has_quoted_cells(source, above, len(header))
        rows = csv.reader(
            file,
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            strict=True,
            skipinitialspace=f"{delimiter} " in heading,
        )
        try:
            for row in rows:
                if "".join(row[len(header) :]).strip():
                    raise csv.Error(f"expected {len(header)} cells, found {len(row)}")
                if row == header:
                    dropped["repeated_headers"] += 1
                elif "".join(row).strip():
                    yield row[place] if place < len(row) else ""
        except csv.Error as error:
            raise BadInput(
                f"{source.path}, line {above + rows.line_num}: {error}. Put text that holds "
                f"{delimiter!r} or a line break in double quotes, and double the quotes inside it. "
                "`quoted` in the pool's recipe says whether the file does so."
            ) from None


def _header(file: IO[str], column: str, source: Source) -> tuple[int, str, str]:
    """Its line's number and text, and the delimiter."""
    delimiters = "\t,;|" if plain_name(source).suffix == ".tsv" else ",;\t|"
    first = ""
    for number, line in enumerate(islice(file, HEADER_LINES), 1):
        for delimiter in delimiters:
            if column.casefold() in (cell.strip().casefold() for cell in _cells(line, delimiter)):
                return number, line, delimiter
        first = first or line.strip()
    return 0, first, delimiters[0]


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _has_quoted_cells(source: Source, above: int, width: int) -> bool:
    """Whether a TSV file quotes cells as CSV does. In most, a quotation mark is only text.

    The first mark decides: a program quotes only a cell that needs it, and doubles the marks in it.
    """
    with open_text(source) as file:
        lines = chain(filter(str.strip, islice(file, above, None)), [""])
        line, following = next((pair for pair in pairwise(lines) if '"' in pair[0]), ("", ""))
    if whole := re.match(r'(?:[^"]*\t)?"((?:[^"]|"")*+)"[\t\r\n]', line + "\n"):
        return '"' in whole[1] or line.count("\t") >= width
    if not (following and re.fullmatch(r'(?:[^"]*\t)?"(?:[^"]|"")*+', line)):
        return False
    if width == 1:
        raise BadInput(
            f"{source.path}: {line.strip()[:40]!r} is either a row or the start of a quoted cell. "
            "Set `quoted: false` or `quoted: true` in the pool's recipe."
        )
    return min(line.count("\t"), following.count("\t")) < width - 1


def _parquet(source: Source, recipe: PoolRecipe, dropped: Counter[str]) -> Iterator[str]:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(source.path, buffer_size=1 << 20, pre_buffer=False) as file:
            name = find_column(recipe.column, file.schema_arrow.names, source.path)
            for batch in file.iter_batches(1024, columns=[name]):
                yield from (as_text(text, source.path, name) for text in batch[0].to_pylist())
    except (OSError, pa.ArrowException) as error:
        raise BadInput(f"{source.path} cannot be read as Parquet: {error}") from None


TABLES = {
    ".jsonl": _json,
    ".ndjson": _json,
    ".json": _json,
    ".csv": _delimited,
    ".tsv": _delimited,
    ".parquet": _parquet,
}
