"""Finds values in the lines that a script prints."""

import re
from collections.abc import Iterable

from prespec.importing import cells
from prespec.importing.series import Point
from prespec.plan.collect import value_group
from prespec.plan.command import Script

LONGEST_LINE = 100_000
COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
NUMBER = r"[-+]?(?:\.?\d|nan\b|inf\b)"


class Pattern:
    """The values that one `output` pattern has matched."""

    def __init__(self, pattern: str) -> None:
        self._pattern, self._group = re.compile(pattern), value_group(pattern)
        self._numbers: list[Point] = []
        self._texts: list[Point] = []
        self.fault = ""  # about the last match

    @property
    def points(self) -> list[Point]:
        """Among numbers, a word is no value: it is from a line such as `val loss improved`."""
        return self._numbers or self._texts

    def add(self, lines: Iterable[str]) -> None:
        for line in lines:
            for match in self._pattern.finditer(line):
                self._add(match[self._group] or "", match.groupdict().get("step"))

    def _add(self, text: str, step: str | None) -> None:
        # `(\S+)` also takes the punctuation after a number.
        text = text.strip()
        bare = text if text.startswith("[") else text.strip("'\"(").rstrip(",;:.|)]}'\"")
        try:
            value = cells.value(bare)
        except ValueError:
            self.fault = f"its pattern matched {text!r:.60}, which is not a plain number"
            return
        point = (cells.number(step), value)
        if isinstance(value, str):
            self._texts.append(point)
        elif value is not None:
            self._numbers.append(point)
            self.fault = ""


class Output:
    def __init__(self, script: Script) -> None:
        self._patterns = {
            name: Pattern(each.output)
            for name, each in script.collect.items()
            if each.output and not each.file
        }
        self._mentions = {name: _mention(name) for name in (*script.results, *script.curves)}
        self.mentions: dict[str, re.Match[str]] = {}  # the last time that each name had a number
        self._unfinished = b""

    @property
    def points(self) -> dict[str, list[Point]]:
        return {name: pattern.points for name, pattern in self._patterns.items()}

    @property
    def faults(self) -> dict[str, str]:
        return {name: pattern.fault for name, pattern in self._patterns.items() if pattern.fault}

    def add(self, chunk: bytes) -> None:
        whole, _, rest = (self._unfinished + chunk).replace(b"\r", b"\n").rpartition(b"\n")
        self._unfinished = rest[-LONGEST_LINE:]
        lines = lines_of(whole.decode(errors="replace"))
        for pattern in self._patterns.values():
            pattern.add(lines)
        for name, mention in self._mentions.items():
            if found := next(filter(None, map(mention.search, reversed(lines))), None):
                self.mentions[name] = found


def lines_of(text: str) -> list[str]:
    return [line[:LONGEST_LINE] for line in COLOUR.sub("", text).splitlines()]


def _mention(name: str) -> re.Pattern[str]:
    """A name as people print it, before a number: `val_loss` is in `Validation loss: 2.3`."""
    words = r"[a-z]{0,9}[\W_]{0,3}".join(map(re.escape, filter(None, name.split("_"))))
    lead = rf"(?<![a-z]){words}[a-z]{{0,9}}[^\w\s]{{0,4}}"
    return re.compile(rf"({lead})(\s*(?:[=:|]\s*)?)(?={NUMBER})", re.I)
