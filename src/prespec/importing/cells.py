"""What a table's cell means: a number, a list of numbers, text, or nothing.

A decimal comma or a thousands separator is read only where the table leaves no doubt.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from prespec.errors import BadInput

MISSING = {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "null", "none"}
NON_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.I)
GROUPING = {".": ",' \u2019\u00a0\u202f", ",": ".' \u2019\u00a0\u202f"}
NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=\D?\d)(\d*|[1-9]\d{{0,2}}([{groups}])\d{{3}}(\2\d{{3}})*)"
        rf"([{mark}]\d*)?([eE][+-]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, groups in GROUPING.items()
}
# "12%", "76.6M", "2.3 ± 0.1", "(4)" and "#DIV/0!" were meant as figures, and must not pass as text.
NEARLY_A_NUMBER = re.compile(r"[#=].*|[(<>~≈$€£ +-]*[.,]?\d[\d.,' ]*([^\w-].*|[g-zG-ZB]{1,3})?")


@dataclass(frozen=True)
class Cell:
    """The text of a CSV cell, and the table's decimal mark."""

    text: str
    mark: str


def decimal_mark(cells: Iterable[tuple[str, str]], delimiter: str) -> str:
    """The mark that the table's (place, text) cells use."""
    proof: dict[str, tuple[str, str]] = {}
    doubtful: dict[str, tuple[str, str]] = {}
    for place, text in cells:
        marks = [mark for mark in NUMBER if _number(text, mark) is not None]
        if len(marks) == 1:
            proof.setdefault(marks[0], (place, text))
        elif marks and (shown := set(text) & set(NUMBER)):
            doubtful.setdefault(shown.pop(), (place, text))
    if len(proof) == 2:
        (place, text), (other_place, other) = proof[","], proof["."]
        raise BadInput(
            f"{place}: {text!r} has a decimal comma, but {other!r} on {other_place} has a decimal "
            "point. Use one mark throughout."
        )
    if proof:
        return next(iter(proof))
    usual = "," if delimiter == ";" else "."
    for mark, (place, text) in doubtful.items():
        if mark != usual:
            raise BadInput(
                f"{place}: in {text!r} the {mark!r} may mark decimals or thousands. Say which is "
                "the decimal mark, with `--decimal .` or `--decimal ,`."
            )
    return usual


def label(cell: Any) -> str:
    """A cell that names something, as it was typed."""
    return cell.text if isinstance(cell, Cell) else "" if cell is None else str(cell).strip()


def value(cell: Any) -> Any:
    """A result, or None if the cell is empty. Raises ValueError with what was expected."""
    if isinstance(cell, str):
        cell = Cell(cell.strip(), ".")
    if not isinstance(cell, Cell):
        return _from_json(cell)
    if cell.text.casefold() in MISSING:
        return None
    if cell.text.startswith("["):
        try:
            return _from_json(json.loads(cell.text))
        except (ValueError, RecursionError):
            raise ValueError("expected a list of numbers such as [1.5, 2]") from None
    if (number := _number(cell.text, cell.mark)) is not None:
        return number
    if NEARLY_A_NUMBER.fullmatch(cell.text):
        raise ValueError(f"expected a plain number such as 0{cell.mark}25, with no unit or range")
    return {"true": 1, "false": 0}.get(cell.text.casefold(), cell.text)


def _from_json(cell: Any) -> Any:
    if isinstance(cell, bool):
        return int(cell)
    numbers = cell if isinstance(cell, list) else [cell]
    if cell is None or all(isinstance(number, int | float) for number in numbers):
        return cell
    raise ValueError("expected a number, a list of numbers or text")


def _number(text: str, mark: str) -> int | float | None:
    text = text.replace("\u2212", "-")
    if NON_FINITE.fullmatch(text):
        return float(text)
    if len(text) > 40 or not NUMBER[mark].fullmatch(text):
        return None
    plain = re.sub(f"[{GROUPING[mark]}]", "", text).replace(mark, ".")
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain)
