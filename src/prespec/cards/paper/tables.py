"""A table as booktabs LaTeX and as CSV. Its notes are part of it, so no copy of it loses them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

from prespec.cards.blocks import Lines, Table, Text, plain
from prespec.cards.paper.text import LONGEST_WORD, inline

PAGE_EMS, GAP_EMS, LETTER_EMS = 50, 0.9, 0.53  # a page's width, between columns, and of a letter
NARROWEST = 10  # letters, in a column that wraps
TALLEST = 44  # lines; a taller table runs over pages
_NUMBER = re.compile(r"[-+−]?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?(e[-+−]?\d+)?%?")


def is_long(table: Table) -> bool:
    widths = _widths(table)

    def height(cell: Text, width: int) -> int:
        return sum(math.ceil(len(line) / width) for line in _lines(cell))

    return sum(max(map(height, row, widths, strict=True)) for row in table.rows) > TALLEST


def latex(table: Table, notes: Sequence[str] = (), may_break: bool = False) -> str:
    """One that is too wide for its place shrinks. One that `may_break` is a longtable."""
    widths = _widths(table)
    wraps = [_longest(table, i) > width for i, width in enumerate(widths)]
    ems = [width * LETTER_EMS for width in widths]
    columns = "".join(map(_column, table.align, ems, wraps, strict=True))
    whole = min(max(sum(ems) + GAP_EMS * (len(ems) - 1), 24), PAGE_EMS)
    is_tall = any(wraps) or any(len(_lines(cell)) > 1 for row in table.rows for cell in row)

    def row(cells: Sequence[Text]) -> str:
        return " & ".join(map(_cell, cells, table.align, wraps, strict=True)) + r" \\"

    def note(words: str) -> str:
        column = "@{}" + _column("l", whole, wraps=True) + "@{}"
        return rf"\multicolumn{{{len(ems)}}}{{{column}}}{{\footnotesize {inline(words)}}} \\"

    kind = "longtable" if may_break else "tabular"
    lines = [
        rf"\begin{{{kind}}}{{@{{}}{columns}@{{}}}}",
        r"\toprule",
        row(table.header),
        r"\midrule\endhead" if may_break else r"\midrule",
        ("\n\\addlinespace[2pt]\n" if is_tall else "\n").join(map(row, table.rows)),
        r"\bottomrule",
        *map(note, notes),
        rf"\end{{{kind}}}%",
    ]
    opening, closing = ("", "}") if may_break else (r"\prespecfit{", "}}")
    return "\n".join([rf"{{\small\setlength{{\tabcolsep}}{{4pt}}{opening}%", *lines, closing])


def _column(side: str, ems: float, wraps: bool) -> str:
    ragged = "raggedleft" if side == "r" else "raggedright"
    return rf">{{\{ragged}\arraybackslash}}p{{{ems:.1f}em}}" if wraps else side


def _cell(words: Text, side: str, wraps: bool) -> str:
    if wraps or len(_lines(words)) < 2:
        return inline(words, r"\par{}")
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}" + inline(words, r"\\") + r"\end{tabular}"


def _lines(words: Text) -> list[str]:
    if isinstance(words, Lines):
        return [line for part in words.lines for line in _lines(part)]
    if isinstance(words, tuple) and len(words) == 1:
        return _lines(words[0])
    return [plain(words)]


def _texts(table: Table, column: int) -> list[str]:
    return [line for row in (table.header, *table.rows) for line in _lines(row[column])]


def _longest(table: Table, column: int) -> int:
    return max(1, *map(len, _texts(table, column)))


def _widths(table: Table) -> list[int]:
    """In letters. The widest columns wrap until the table fits a page, but numbers stay whole."""
    columns = range(len(table.header))
    natural = [_longest(table, i) for i in columns]
    words = [max(len(w) for text in _texts(table, i) for w in text.split(" ")) for i in columns]
    least = [max(min(each, LONGEST_WORD) + 1, NARROWEST) for each in words]
    room = (PAGE_EMS - GAP_EMS * (len(natural) - 1)) / LETTER_EMS
    for limit in range(int(room), 0, -1):
        widths = [min(n, max(limit, low)) for n, low in zip(natural, least, strict=True)]
        if sum(widths) <= room:
            return widths
    return list(map(min, natural, least, strict=True))


def csv_rows(table: Table, flags: Sequence[str]) -> list[list[str]]:
    """The flags, if there are any, go in a last column, on every row."""
    header, remark = (["Flags"], [" ".join(flags)]) if flags else ([], [])
    rows = ([*map(plain, row), *remark] for row in table.rows)
    return [[*map(plain, table.header), *header], *rows]


def csv_text(rows: Iterable[Sequence[str]]) -> str:
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(map(_field, row) for row in rows)
    return written.getvalue()


def _field(cell: str) -> str:
    """A number that a spreadsheet reads as one, or text that it will not run as a formula."""
    cell = " ".join(cell.split())
    if _NUMBER.fullmatch(cell):
        return cell.replace("−", "-").replace(",", "")
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
