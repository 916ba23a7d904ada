"""Tables of lines and cells: CSV and TSV as spreadsheets save them, Markdown, and workbooks."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from prespec.errors import BadInput, unknown
from prespec.importing.cells import label
from prespec.importing.readers.table import (
    LARGEST_BYTES,
    Row,
    Sought,
    Table,
    refuse_large,
    require,
)
from prespec.wording import listed

DELIMITERS = ",;\t|"
TITLE_LINES = 50
INDEX = "index"  # the name given to a first column that has none
RULE = re.compile(r":?-{3,}:?|:-+:?|-+:|```\w*")  # under a typed table's header, or around it

Line = tuple[str, Sequence[Any]]  # where it is, and its cells


def delimited(text: str, sought: Sought) -> Table:
    if not text.strip():
        return Table([])
    csv.field_size_limit(LARGEST_BYTES)
    top = list(islice(io.StringIO(text), TITLE_LINES))
    splits = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(top)
        for delimiter in DELIMITERS
    ]
    above, delimiter, _ = max(splits, key=lambda split: _fit(split[2], sought, split[0]))
    file = io.StringIO(text)
    file.read(sum(map(len, top[:above])))
    return Table(_rows(_lines(file, delimiter, above)), delimiter=delimiter)


def markdown(text: str, sought: Sought) -> Table:
    from markdown_it import MarkdownIt

    tables: dict[str, list[tuple[str, list[str]]]] = {}
    cells = None
    for token in MarkdownIt("commonmark").enable("table").parse(text):
        if token.type == "table_open":
            lines = tables[str(len(tables) + 1)] = []
        elif token.type == "tr_open" and token.map:
            cells = list[str]()
            lines.append((f"line {token.map[0] + 1}", cells))
        elif token.type == "tr_close":
            cells = None
        elif token.type == "inline" and cells is not None:
            words = (each for each in token.children or () if each.type != "html_inline")
            cells.append("".join(word.content for word in words))
    return _chosen(tables, sought, "table") if tables else delimited(text, sought)


def workbook(path: Path, sought: Sought) -> Table:
    require("python_calamine", "workbooks", "workbooks")
    from python_calamine import CalamineError, CalamineWorkbook

    refuse_large(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            has_merges = path.suffix.lower() != ".ods"  # calamine cannot read that format's
            sheets = {name: _sheet(book, name, has_merges) for name in book.sheet_names}
    except CalamineError as error:
        raise BadInput(f"this workbook cannot be read: {error}.") from None
    return _chosen(sheets, sought, "sheet")


def _sheet(book: Any, name: str, has_merges: bool) -> list[Line]:
    """A label that is merged down several rows, as an arm's is over its seeds, is on each."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    lines = [list(map(_whole, line)) for line in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for line in lines[top + 1 : bottom + 1]:
            if left < len(line) and isinstance(lines[top][left], str):
                line[left] = lines[top][left]
    return [(f"row {number}", line) for number, line in enumerate(lines, 1)]


def _whole(cell: Any) -> Any:
    """A workbook holds every number as a float."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if is_whole else cell


def _chosen(grids: Mapping[str, Sequence[Line]], sought: Sought, kind: str) -> Table:
    """The one sheet, or table of a document, that has results."""
    if sought.sheet is not None and sought.sheet not in grids:
        raise BadInput(f"--sheet: {unknown(kind, sought.sheet, grids)}")
    tables = {}
    for name, lines in grids.items():
        if lines and sought.sheet in (None, name):
            top = range(min(len(lines), TITLE_LINES))
            tables[name] = lines[max(top, key=lambda at: _fit(lines[at][1], sought, at)) :]
    with_results = [
        name for name, lines in tables.items() if sought.results_among(map(label, lines[0][1]))
    ]
    if with_results[1:]:
        raise BadInput(
            f"the {kind}s {listed(map(repr, with_results))} all have results. Choose one with "
            f"`--sheet {with_results[0]!r}`."
        )
    best = max(tables.values(), key=lambda lines: _fit(lines[0][1], sought, 0), default=[])
    return Table(_rows(tables[with_results[0]] if with_results else best))


def _fit(line: Sequence[Any], sought: Sought, number: int) -> tuple[int, int, int]:
    """How much a line looks like the header: by what it names, then by its width and place."""
    texts = [text for text in map(label, line) if text]
    return sought.found_among(texts), len(texts), -number


def _lines(file: io.StringIO, delimiter: str, above: int) -> Iterator[Line]:
    reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
    where = f"line {above + 1}"
    try:
        for cells in reader:
            yield where, cells
            where = f"line {above + reader.line_num + 1}"
    except csv.Error as error:
        raise BadInput(f"{where}: {error}. Check this line's quotes and separators.") from None


def _rows(lines: Iterable[Line]) -> list[Row]:
    """The first line is the header. Blank lines, rules and repeats of the header are no rows."""
    lines, rows = iter(lines), []
    header = [label(cell) for cell in next(lines, ("", ()))[1]]
    headings = _named(header)
    for where, line in lines:
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in line]
        filled = (cell for cell in cells if cell != "")
        if cells == header or all(isinstance(c, str) and RULE.fullmatch(c) for c in filled):
            continue
        row = {}
        for heading, cell in zip_longest(headings, cells, fillvalue=""):
            if heading:
                row[heading] = cell
            elif cell != "":
                raise BadInput(
                    f"{where}: {cell!r:.60} is under no heading. Give its column one, or put "
                    "quotes around a cell that holds the separator."
                )
        rows.append(Row(where, row))
    return rows


def _named(header: list[str]) -> list[str]:
    """Tell apart headings that repeat, and name the row labels that pandas and R leave bare."""
    seen, headings = Counter[str](), []
    for place, heading in enumerate(header):
        if not any(header[: place + 1]):
            heading = INDEX
        seen[heading] += 1
        headings.append(f"{heading} #{seen[heading]}" if heading and seen[heading] > 1 else heading)
    return headings
