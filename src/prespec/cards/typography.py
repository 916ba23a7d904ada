"""The shared wording of numbers and names, set as a page sets it."""

import re
from datetime import UTC, datetime
from typing import Any

from prespec import wording

NOT_GIVEN = "–"


def number(value: Any, digits: int | None = None, signed: bool = False) -> str:
    return wording.number(value, digits, signed, minus="−")


def minus(sentence: str) -> str:
    """With true minus signs before its negative numbers."""
    return re.sub(r"(?<![\w-])-(?=\d)", "−", sentence)


def unbroken(words: str) -> str:
    return words.replace(" ", "\N{NO-BREAK SPACE}")


def span(low: str, high: str) -> str:
    return unbroken(f"{low} to {high}")


def when(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def in_sentence(label: str) -> str:
    """A label without its capital, unless that belongs to an abbreviation."""
    return label[:1].lower() + label[1:] if label[1:2].islower() else label


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"
