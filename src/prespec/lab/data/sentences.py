"""Cuts a document into sentences without changing it: joined, they are the document.

A sentence starts with the white space before it, as a token does.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from sentencex import segment

from prespec.lab.data.cleaning import cut

PARAGRAPH = re.compile(r"(?<=\S)(?=[^\S\n]*+\n[^\S\n]*+\n\s*+\S)")
PAIRS = ('""', "“”", "«»", "()", "[]", "「」")
ANY_MARK = re.compile(f"[{re.escape(''.join(PAIRS))}]")


def sentences(chunks: Iterable[str], language: str) -> Iterator[list[str]]:
    """The sentences of each paragraph. There are none if the document is only white space."""
    held: list[str] = []
    blank = ""
    for paragraph in _paragraphs(chunks):
        if not paragraph.strip():
            blank += paragraph
            continue
        if held:
            yield held
        text, blank = blank + paragraph, ""
        held = [text[a:b] for a, b in pairwise([0, *_ends(text, language), len(text)])]
    if held:
        yield [*held[:-1], held[-1] + blank]


def _paragraphs(chunks: Iterable[str]) -> Iterator[str]:
    """One without end is cut, so that memory and time stay in proportion."""
    rest = ""
    for chunk in chunks:
        text = rest + chunk
        *whole, rest = PARAGRAPH.split(text) if "\n" in text else [text]
        for paragraph in whole:
            yield from cut(paragraph)
        *whole, rest = cut(rest)
        yield from whole
    yield rest


def _ends(text: str, language: str) -> Iterator[int]:
    """Where each sentence but the last ends. None does within `torch.Tensor`."""
    view = text
    if ANY_MARK.search(text):
        view = "\n".join(map(_without_strays, text.split("\n")))
    view = view.replace("\n", " ").replace("\r", " ")
    last, stop = 0, len(text.rstrip())
    for end in accumulate(map(len, segment(language, view))):
        before = text[last:end]
        if before[-1:] in '"“«([「' and before[-2:-1].isspace():  # a stray that opens the next
            before = before[:-1]
        end = last + len(before.rstrip())
        if last < end < stop and (text[end].isspace() or not text[end - 1].isascii()):
            yield (last := end)


def _without_strays(line: str) -> str:
    """The splitter never cuts within quotes, so a mark with no partner would join many lines."""
    for opening, closing in map(list, PAIRS):
        if opening == closing:
            is_stray = bool(line.count(opening) % 2)
        else:
            is_stray = line.count(opening) != line.count(closing)
        if is_stray:
            line = line.replace(opening, " ").replace(closing, " ")
    return line
