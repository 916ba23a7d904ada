"""Numbers and words as the cards print them. Text that a user wrote stays text."""

import math
import re
from collections.abc import Iterable, Sequence
from html import escape as escape_html
from typing import Any

from markdown_it import MarkdownIt

MISSING = "missing"
BREAK = "<br>"
LONGEST_LIST = 12  # of values or names; the rest are counted

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_SPECIAL = re.compile(r"[\\`*\[\]~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\{)[{%]")
_SPACES = re.compile(r"[ \t\r\n\u2028\u2029]+")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")
_DIGEST = re.compile(r"(?:[a-z0-9]+:)?([0-9a-f]{24,})(?:-\d+)*")
_TAG = re.compile(r"<(?=[A-Za-z/!?])")


class Markdown(str):
    """Text that is already Markdown, and so is not escaped again."""


def escaped(value: object) -> Markdown:
    """Any value as one line of Markdown that reads as the value, in a table cell or outside."""
    if isinstance(value, Markdown):
        return value
    words = _SPECIAL.sub(lambda m: "\\" + m[0], one_line(str(value)))
    return Markdown(_LIST_NUMBER.sub(r"\1\\\2", escape_html(words, quote=False)))


def one_line(words: str) -> str:
    return _SPACES.sub(" ", _CONTROL.sub("\ufffd", words)).strip()


def prose(source: str) -> Markdown:
    """An author's Markdown, with any HTML in it turned to text."""
    clean = _CONTROL.sub("\ufffd", source.strip())
    blocks = MarkdownIt().enable("table").parse(clean) if "<" in clean else []
    kinds = {token.type for block in blocks for token in [block, *(block.children or [])]}
    return Markdown(_TAG.sub("&lt;", clean) if kinds & {"html_block", "html_inline"} else clean)


def code(value: object) -> Markdown:
    words = one_line(str(value)) or " "
    ticks = "`" * (_longest_ticks(words) + 1)
    space = " " if "`" in words else ""
    return Markdown(f"{ticks}{space}{words}{space}{ticks}")


def fenced(source: str, language: str = "") -> Markdown:
    ticks = "`" * max(3, _longest_ticks(source) + 1)
    return Markdown(f"{ticks}{language}\n{_CONTROL.sub(' ', source.strip())}\n{ticks}")


def _longest_ticks(words: str) -> int:
    return max(map(len, re.findall("`+", words)), default=0)


def bold(value: object) -> Markdown:
    return Markdown(f"**{escaped(value)}**")


def italic(value: object) -> Markdown:
    return Markdown(f"*{escaped(value)}*")


def link(value: object, target: str) -> Markdown:
    """A link, or the bare words where there is nothing to link to."""
    return Markdown(f"[{escaped(value)}]({target})") if target else escaped(value)


def anchor(heading: str) -> str:
    """As GitHub names it."""
    return re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))


def joined(values: Iterable[object], between: str = ", ") -> Markdown:
    return Markdown(between.join(escaped(value) for value in values if value != ""))


def stacked(lines: Iterable[object]) -> Markdown:
    """Lines of one table cell."""
    return joined(lines, BREAK)


def first_few(lines: Sequence[object], most: int) -> Markdown:
    return stacked([*lines[:most], f"and {len(lines) - most:,} more" * (len(lines) > most)])


def item(words: Markdown) -> Markdown:
    """Prose on one line, so that it stays within its item of a list."""
    return prose(one_line(words))


def listed(values: Iterable[object]) -> Markdown:
    """`a`, `a and b`, or `a, b and c`."""
    items = list(values)
    if len(items) > LONGEST_LIST + 1:
        items[LONGEST_LIST:] = [f"{len(items) - LONGEST_LIST:,} more"]
    return joined([joined(items[:-1]), *items[-1:]], " and ")


def names(values: Iterable[object]) -> Markdown:
    """Names in a sentence, set as code: an arm may be called `none`."""
    return listed(map(code, values))


def unbroken(words: str) -> str:
    return words.replace(" ", "\N{NO-BREAK SPACE}")


def span(low: str, high: str) -> str:
    return unbroken(f"{low} to {high}")


def in_sentence(label: str) -> str:
    """A label without its capital, unless that belongs to an abbreviation."""
    return label[:1].lower() + label[1:] if label[1:2].islower() else label


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def table(header: Sequence[object], rows: Iterable[Sequence[object]], right: str = "") -> Markdown:
    """A table without its empty columns. `right` has an `r` for each right-aligned column, and
    its last letter stands for the remaining ones."""
    body = [[_cell(value) for value in row] for row in rows]
    if not body:
        return Markdown("")
    kept = [i for i in range(len(header)) if any(row[i] for row in body)]
    rule = ["--:" if (right[i : i + 1] or right[-1:]) == "r" else "---" for i in range(len(header))]
    lines = [[_cell(value) for value in header], rule, *body]
    return Markdown("\n".join("| " + " | ".join(line[i] for i in kept) + " |" for line in lines))


def _cell(value: object) -> str:
    return one_line(escaped(value)).replace("|", "\\|")  # a bar ends a cell even inside code


def number(value: Any, digits: int | None = None, signed: bool = False) -> str:
    """A result: four significant figures unless `digits` gives the decimal places."""
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and not (digits or signed) and 0 <= value < 10**15:
        return f"{value:,}"
    if isinstance(value, list | tuple):
        shown = [number(item, digits) for item in value[:LONGEST_LIST]]
        more = [f"… {len(value)} in all"] if len(value) > LONGEST_LIST else []
        return f"[{', '.join(shown + more)}]"
    if not isinstance(value, int | float):
        digest = _DIGEST.fullmatch(str(value))
        return f"{digest[1][:10]}…" if digest else str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return "not finite"
    size, sign = abs(value), "+" if signed else ""
    if size >= 1e15:
        return f"{value:{sign}.3e}"
    if digits is None:
        if 0 < size < 1e-4:
            return f"{value:{sign}.1e}".replace("e-0", "e-").replace(".0e", "e")
        exponent = int(f"{size:.3e}".partition("e")[2])
        digits = max(0, 3 - exponent if size >= 0.01 else 2 - exponent)
        while digits and round(value, digits - 1) == round(value, 12):  # 0.5, not 0.5000
            digits -= 1
    return f"{value:{sign}z,.{digits}f}".replace("-", "−")


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def size(count: int) -> str:
    for unit, name in ((10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if count >= unit:
            return unbroken(f"{count / unit:.1f} {name}")
    return unbroken(f"{count} B")
