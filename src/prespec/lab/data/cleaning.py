"""`clean: prose`: turns raw text into sentences that are unwrapped, in NFC, with single spaces."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from sentencex import segment

LONGEST_PARAGRAPH_CHARS = 1 << 16
LETTER = re.compile(r"[^\W\d_]")
CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f-\x9f]")  # terminal colours too
PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
STAGE_DIRECTION = re.compile(r" ?(\[[^][]{0,200}\]|\((?i:applause|laughter)[^()]{0,40}\))")
# Chinese, Japanese and Thai put no space between words, so a wrapped line must not gain one.
UNSPACED = "[\u0e00-\u0e7f\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]"
UNSPACED_WRAP = re.compile(f"\\n(?<={UNSPACED}\\n)(?={UNSPACED})")
LICENCE_HEADER_CHARS = 50_000
GUTENBERG_START = re.compile(
    r"^(\*{3} ?START OF TH(E|IS) PROJECT GUTENBERG[^*]*\*{3}|\*END\*.?THE SMALL PRINT).*\n"
    r"(\s*(Produced|E-?text prepared|Transcribed) (by|from).*\n(.+\n)*)?",  # the volunteers' credit
    re.M,
)
GUTENBERG_END = re.compile(r"^(\*{3} ?END|End) (OF|of) (?i:(the |this )?Project Gutenberg)", re.M)


def without_licence(chunks: Iterator[str], dropped: Counter[str]) -> Iterator[str]:
    """A text file, without Project Gutenberg's licence header and footer if it has them."""
    first = next(chunks, "")
    start = GUTENBERG_START.search(first, 0, LICENCE_HEADER_CHARS) if "*" in first else None
    if start is None:
        yield from chain([first], chunks)
        return
    dropped["licence_characters"] += start.end()
    for chunk in chain([first[start.end() :]], chunks):
        if end := GUTENBERG_END.search(chunk):
            dropped["licence_characters"] += len(chunk) - end.start() + sum(map(len, chunks))
            yield chunk[: end.start()]
            return
        yield chunk


def sentences(
    chunks: Iterable[str], language: str, dropped: Counter[str], *, transcript: bool
) -> Iterator[list[str]]:
    """The sentences of each paragraph. A transcript loses stage directions and table rules."""
    for paragraph in _paragraphs(chunks):
        if not paragraph.isascii():
            paragraph = unicodedata.normalize("NFC", paragraph.replace("\ufeff", ""))
            paragraph = UNSPACED_WRAP.sub("", paragraph)
        if "  " in paragraph or not paragraph.isprintable():  # only " " is printable white space
            paragraph = " ".join(paragraph.split())
            if not paragraph.isprintable():
                paragraph, count = CONTROL.subn("", paragraph)
                paragraph = " ".join(paragraph.split())
                dropped["control_codes"] += count
        if transcript and ("[" in paragraph or "(" in paragraph):
            paragraph, count = STAGE_DIRECTION.subn("", paragraph)
            dropped["stage_directions"] += count
        found = list(filter(None, map(str.strip, segment(language, paragraph))))
        if transcript:
            worded = list(filter(LETTER.search, found))
            dropped["sentences_without_a_letter"] += len(found) - len(worded)
            found = worded
        if found:
            yield found


def _paragraphs(chunks: Iterable[str]) -> Iterator[str]:
    """Text between blank lines. One without end is cut, so memory and time stay in proportion."""
    rest = ""
    for chunk in chunks:
        *whole, rest = PARAGRAPH_BREAK.split(rest + chunk)
        for paragraph in whole:
            yield from cut(paragraph)
        *whole, rest = cut(rest)
        yield from whole
    yield rest


def cut(text: str) -> list[str]:
    """Pieces of bounded length that make up the text, ending with a sentence where they can."""
    pieces, start = [], 0
    while len(text) - start > LONGEST_PARAGRAPH_CHARS:
        limit = start + LONGEST_PARAGRAPH_CHARS
        cuts = (text.rfind(mark, start + 1, limit) + 1 for mark in (".\n", ". ", "。", "\n", " "))
        stop = next(filter(None, cuts), limit)
        pieces.append(text[start:stop])
        start = stop
    return [*pieces, text[start:]]
