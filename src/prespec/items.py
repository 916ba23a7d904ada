"""A score for each test item, as a run or a table reports them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from prespec.errors import BadInput

MAX_ITEMS = 1_000_000  # for one result of one run


@dataclass
class ItemScores:
    """One result's items, by id. Ids and clusters are compared as text, so 7 and "7" are one."""

    result: str
    scores: dict[str, float] = field(default_factory=dict)
    clusters: dict[str, str] = field(default_factory=dict)  # empty if the items have none

    @property
    def mean(self) -> float:
        """The result. It is NaN unless every score is finite."""
        if not all(map(math.isfinite, self.scores.values())):
            return math.nan
        return math.fsum(self.scores.values()) / len(self.scores)

    def add(
        self, ids: Iterable[Any], scores: Iterable[Any], clusters: Iterable[Any] | None = None
    ) -> None:
        """Add a batch. An id of an earlier batch takes its new score, as after a resume."""
        names = self._labels("id", ids)
        values = self._numbers(scores)
        groups = None if clusters is None else self._labels("cluster", clusters)
        for kind, column in (("scores", values), ("clusters", groups)):
            if column is not None and len(column) != len(names):
                raise self._refusal(f"there are {len(names):,} ids but {len(column):,} {kind}")
        if not names:
            raise self._refusal("there is no item")
        if self.scores and bool(self.clusters) != bool(groups):
            raise self._refusal("give clusters for all of the items, or for none")
        positions = {name: position for position, name in enumerate(names)}
        if len(positions) < len(names):
            first = next(place for place, name in enumerate(names) if positions[name] != place)
            raise self._refusal(
                f"items {first + 1} and {positions[names[first]] + 1} have the same id. "
                "Average an item's repeats, or give them ids of their own and one cluster"
            )
        if len(self.scores) + sum(name not in self.scores for name in names) > MAX_ITEMS:
            raise self._refusal(f"a result is limited to {MAX_ITEMS:,} items in one run")
        self.scores.update(zip(names, values, strict=True))
        self.clusters.update(zip(names, groups or (), strict=False))

    def _labels(self, kind: str, column: Iterable[Any]) -> list[str]:
        labels: list[str] = []
        for value in self._listed(f"{kind}s", column):
            if isinstance(value, float) and value.is_integer():
                value = int(value)  # a spreadsheet's 7.0
            if not isinstance(value, str | int) or value == "":
                found = "empty" if value in ("", None) else f"a {type(value).__name__}"
                place = f"the {kind} of item {len(labels) + 1}"
                raise self._refusal(f"{place} is {found}; expected text or a whole number")
            labels.append(str(value))
        return labels

    def _numbers(self, column: Iterable[Any]) -> list[float]:
        values = self._listed("scores", column)
        for position, value in enumerate(values, 1):
            if not isinstance(value, int | float):
                found = type(value).__name__
                raise self._refusal(f"the score of item {position} is a {found}, not a number")
        return [float(value) for value in values]

    def _listed(self, kind: str, column: Any) -> list[Any]:
        """Arrays, tensors and their entries become Python's own values."""
        column = _plain(column)
        if isinstance(column, str | dict) or not isinstance(column, Iterable):
            raise self._refusal(f"the {kind} are one {type(column).__name__}; expected a list")
        values = []
        for value in column:
            values.append(_plain(value))
            if len(values) > MAX_ITEMS:
                raise self._refusal(f"a result is limited to {MAX_ITEMS:,} items in one run")
        return values

    def _refusal(self, cause: str) -> BadInput:
        return BadInput(f"the items of {self.result}: {cause}")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
