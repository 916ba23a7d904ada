"""What every reader is asked for, and what it gives back."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from prespec.errors import BadInput
from prespec.plan.matching import SETTING_PREFIX, results_named, settings_named

LARGEST_BYTES = 50_000_000
# In order of preference. An `epoch` counts as the step only where there is nothing finer.
STEPS = ("step", "global_step", "iteration", "iter", "training_iteration", "epoch")


class NoReader(BadInput):
    """The extra that reads a kind of file is not installed."""


@dataclass(slots=True)
class Row:
    where: str  # such as "line 7"
    cells: dict[str, Any]  # by heading: text as it was typed, or a value of JSON or a workbook
    context: Mapping[str, Any] = field(default_factory=dict)  # what is known of its whole run

    def get(self, heading: str) -> Any:
        return self.cells[heading] if heading in self.cells else self.context.get(heading)


@dataclass
class Table:
    rows: list[Row]
    name: str = ""
    delimiter: str = ""
    is_log: bool = False  # a tool's own log of one run, in the order in which it was written

    @cached_property
    def own_headings(self) -> list[str]:
        return _keys(row.cells for row in self.rows)

    @cached_property
    def context_headings(self) -> list[str]:
        return _keys({id(row.context): row.context for row in self.rows}.values())

    @cached_property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(self.context_headings + self.own_headings))

    def column(self, heading: str) -> list[Any]:
        return [row.get(heading) for row in self.rows]


@dataclass(frozen=True)
class Sought:
    """What the caller hopes to find. It tells a header from a title, and one sheet from another."""

    results: Collection[str]
    labels: Collection[str] = ()  # other headings, such as `arm` and config keys
    arms: Collection[str] = ()
    encoding: str = "utf-8"
    sheet: str | None = None
    largest_bytes: int = LARGEST_BYTES

    def results_among(self, texts: Iterable[str]) -> int:
        texts = list(texts)
        return sum(bool(results_named(name, texts)) for name in self.results)

    def found_among(self, texts: Collection[str]) -> int:
        labels = [*self.labels, *STEPS, "value"]
        return self.results_among(texts) + sum(bool(settings_named(k, texts)) for k in labels)

    def text_of(self, path: Path) -> str:
        refuse_large(path, self.largest_bytes)
        try:
            text = path.read_text(self.encoding).removeprefix("\ufeff")
        except LookupError:
            raise BadInput(f"--encoding: unknown encoding {self.encoding!r}. Try cp1252.") from None
        except UnicodeError:
            text = "\0"
        if "\0" in text:
            raise BadInput(
                f"this is not {self.encoding} text. Save it as UTF-8, or name its encoding, such "
                "as `--encoding cp1252` or `--encoding utf-16`."
            )
        return text


def step_heading(headings: Iterable[str]) -> str | None:
    headings = [heading for heading in headings if not SETTING_PREFIX.match(heading)]
    found = (settings_named(name, headings, any_prefix=True) for name in STEPS)
    return next((each[0] for each in found if each), None)


def _keys(mappings: Iterable[Mapping[str, Any]]) -> list[str]:
    found: dict[str, Any] = {}
    for mapping in mappings:
        found |= mapping
    return list(found)


def refuse_large(path: Path, largest: int = LARGEST_BYTES) -> None:
    if path.stat().st_size > largest:
        raise BadInput(f"it is over the limit of {largest:,} bytes. Split it into several files.")


def require(module: str, extra: str, what: str) -> None:
    if not find_spec(module):
        raise NoReader(f"to read {what}, run: pip install 'prespec[{extra}]'")
