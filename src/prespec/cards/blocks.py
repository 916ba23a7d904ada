"""What a card says, as data. Markdown, HTML and LaTeX each render it, and each escapes it.

A `str` is always plain text, whoever wrote it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from prespec.wording import LONGEST_LIST

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_SPACES = re.compile(r"[ \t\r\n\u2028\u2029]+")


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Math:
    tex: str


@dataclass(frozen=True)
class Bold:
    words: Text


@dataclass(frozen=True)
class Italic:
    words: Text


@dataclass(frozen=True)
class Link:
    words: Text
    target: str
    """A path from the page as it lies in Markdown, such as `RUNS.md#replications`."""


@dataclass(frozen=True)
class AuthorsLink(Link):
    """One in an author's prose, whose target is no page of ours."""


@dataclass(frozen=True)
class Lines:
    """The lines of one table cell."""

    lines: tuple[Text, ...]


Text = str | Code | Math | Bold | Italic | Link | Lines | tuple["Text", ...]
"""A tuple is its parts one after another, with nothing between them."""


@dataclass(frozen=True)
class Heading:
    words: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    words: Text


@dataclass(frozen=True)
class Bullets:
    items: tuple[Text, ...]
    numbered: bool = False


@dataclass(frozen=True)
class Flags(Bullets):
    """What qualifies a verdict: a list that is set apart."""


@dataclass(frozen=True)
class Navigation(Bullets):
    """Links to other pages, on one line."""


@dataclass(frozen=True)
class Quote:
    words: Text


@dataclass(frozen=True)
class Listing:
    """Source code or a command, printed as it stands."""

    source: str
    language: str = ""


@dataclass(frozen=True)
class Equation:
    tex: str


@dataclass(frozen=True)
class Table:
    header: tuple[Text, ...]
    rows: tuple[tuple[Text, ...], ...]
    align: str
    """An `l` or an `r` for each column."""


@dataclass(frozen=True)
class Picture:
    """A figure: an image file in Markdown, and live in HTML. An author's own has no key."""

    key: str
    title: str
    path: str


Block = Heading | Paragraph | Bullets | Quote | Listing | Equation | Table | Picture
Blocks = Iterator[Block]


def joined(parts: Iterable[Text], between: str = ", ") -> Text:
    """The parts that are not empty."""
    return tuple(each for part in parts if part for each in (between, part))[1:]


def sentences(*parts: Text) -> Text:
    return joined(parts, " ")


def listed(parts: Iterable[Text]) -> Text:
    """`a`, `a and b`, or `a, b and c`."""
    items = list(parts)
    if len(items) > LONGEST_LIST + 1:
        items[LONGEST_LIST:] = [f"{len(items) - LONGEST_LIST:,} more"]
    return joined([joined(items[:-1]), *items[-1:]], " and ")


def names(words: Iterable[str]) -> Text:
    """Names in a sentence, set as code: an arm may be called `none`."""
    return listed(map(Code, words))


def stacked(*lines: Text) -> Text:
    """The lines that are not empty."""
    kept = tuple(filter(None, lines))
    return Lines(kept) if len(kept) > 1 else kept


def first_few(lines: Sequence[Text], most: int) -> Text:
    if len(lines) <= most:
        return stacked(*lines)
    return stacked(*lines[:most], f"and {len(lines) - most:,} more")


def link(words: Text, target: str) -> Text:
    """A link, or the bare words where there is nothing to link to."""
    return Link(words, target) if target else words


def paragraph(*parts: Text) -> Blocks:
    """Sentences as one paragraph, or nothing if all are empty."""
    if words := sentences(*parts):
        yield Paragraph(words)


def bullets(items: Iterable[Text]) -> Blocks:
    if kept := tuple(filter(None, items)):
        yield Bullets(kept)


def table(header: Sequence[Text], rows: Iterable[Sequence[Text]], align: str = "l") -> Blocks:
    """A table without its empty columns, or nothing if it has no rows. The last letter of `align`
    stands for the remaining columns."""
    body = list(rows)
    kept = [i for i in range(len(header)) if any(row[i] for row in body)]
    if kept:
        sides = align.ljust(len(header), align[-1])
        cells = tuple(tuple(row[i] for i in kept) for row in body)
        yield Table(tuple(header[i] for i in kept), cells, "".join(sides[i] for i in kept))


def section(heading: str, *parts: Iterable[Block], level: int = 2) -> Blocks:
    """Blocks under a heading, or nothing if there are none."""
    if body := [block for part in parts for block in part]:
        yield Heading(heading, level)
        yield from body


def plain(words: Text) -> str:
    """The words alone, as for a CSV cell or a terminal."""
    match words:
        case str():
            return words
        case Code():
            return words.text
        case Math():
            return words.tex
        case Bold() | Italic() | Link():
            return plain(words.words)
        case Lines():
            return "; ".join(map(plain, words.lines))
    return "".join(map(plain, words))


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def single_spaced(text: str) -> str:
    return _SPACES.sub(" ", printable(text))


def anchor(heading: str) -> str:
    """As GitHub names it."""
    return re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))
