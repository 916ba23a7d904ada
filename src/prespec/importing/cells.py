"""What a table's cell means: a number, a list of numbers, text, or nothing.

A decimal comma or a thousands separator is read only where the table leaves no doubt.
"""

import math
import re
from collections.abc import Iterable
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
UNGROUPED = {mark: str.maketrans(mark, ".", groups) for mark, groups in GROUPING.items()}
# "12%", "76.6M", "2.3 ± 0.1", "(4)" and "#DIV/0!" were meant as figures, and must not pass as text.
NEARLY_A_NUMBER = re.compile(r"[#=].*|[(<>~≈$€£ +-]*[.,]?\d[\d.,' ]*([^\w-].*|[g-zG-ZB]{1,3})?")
# A number as PyTorch, NumPy, JAX and TensorFlow print one: `tensor(2.5, device='cuda:0')`.
WRAPPED = re.compile(
    r"(?:tensor|array|tf\.Tensor|(?:np|numpy)\.\w+)\((?:\[([^][,]*)\]|(\[.*?\])|([^,()]*))(?:[,)].*)?",
    re.I | re.S,
)
LARGEST = 1.79e308  # MLflow stores infinity as the largest float, and its exports show that


def decimal_mark(cells: Iterable[tuple[str, str]], delimiter: str) -> str:
    """The mark that the table's (place, text) cells use."""
    proof: dict[str, tuple[str, str]] = {}
    doubtful: dict[str, tuple[str, str]] = {}
    for place, text in cells:
        if text.isdigit() or ("." in proof and "," not in text and text.count(".") < 2):
            continue  # it cannot prove a decimal comma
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
    """A cell that names something, as it was typed. A workbook holds 7 as 7.0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).strip()


def is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().casefold() in MISSING)


def value(cell: Any, mark: str = ".") -> Any:
    """A result, or None if the cell is empty. Raises ValueError with what was expected."""
    if not isinstance(cell, str):
        return _typed(cell)
    text = cell.strip()
    if text.casefold() in MISSING:
        return None
    if wrapped := WRAPPED.fullmatch(text):
        text, mark = (wrapped[1] or wrapped[2] or wrapped[3] or "[]").strip(), "."
    if text.startswith("["):
        return _list(text)
    if (parsed := _number(text, mark)) is not None:
        return _typed(parsed)
    if NEARLY_A_NUMBER.fullmatch(text):
        raise ValueError(f"expected a plain number such as 0{mark}25, with no unit or range")
    return {"true": 1, "false": 0}.get(text.casefold(), text)


def number(cell: Any, mark: str = ".") -> float | None:
    """The finite number in a cell, or None whatever else it holds."""
    try:
        found = finite(value(cell, mark))
    except ValueError:
        return None
    return found if isinstance(found, int | float) else None


def finite(value: Any) -> Any:
    """A value as a record stores it."""
    if isinstance(value, list):
        return [finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _list(text: str) -> list[int | float]:
    """JSON's and Python's lists have commas, and NumPy's have spaces."""
    entries = re.split(r"\s*,\s*|\s+", text[1:-1].strip()) if text[1:-1].strip() else []
    numbers = [_number(entry, ".") for entry in entries]
    if not text.endswith("]") or None in numbers:
        raise ValueError("expected a list of numbers such as [1.5, 2]")
    return list(map(_typed, numbers))


def _typed(cell: Any) -> Any:
    if isinstance(cell, bool):
        return int(cell)
    if isinstance(cell, int | float) and abs(cell) >= LARGEST:
        return math.inf if cell > 0 else -math.inf
    if cell is None or isinstance(cell, int | float):
        return cell
    if isinstance(cell, list) and all(isinstance(entry, int | float) for entry in cell):
        return list(map(_typed, cell))
    raise ValueError("expected a number, a list of numbers or text")


def _number(text: str, mark: str) -> int | float | None:
    text = text.replace("\u2212", "-")
    if NON_FINITE.fullmatch(text):
        return float(text)
    if len(text) > 40 or not NUMBER[mark].fullmatch(text):
        return None
    plain = text.translate(UNGROUPED[mark])
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain)
