"""The options of `prespec import`. Each settles something that a file can leave open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

ALL_SEEDS = "all"


@dataclass(frozen=True)
class Options:
    arm: str | None = None  # of every row
    seed: str | None = None  # of every row, or ALL_SEEDS
    columns: Mapping[str, str] = field(default_factory=dict)  # a heading by name; "" for none
    rename: Mapping[str, str] = field(default_factory=dict)  # "ARM" or "ARM/SEED" by a run's name
    skip_unplanned: bool = False
    nested: bool = False
    repeats: Literal["join", "separate"] | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    timezone: str | None = None
    dates: Literal["dmy", "mdy"] | None = None
