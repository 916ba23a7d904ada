"""What a grid shows: main effects, interactions of two keys, slopes, and each level's mean.

An effect compares only cells that match in the grid's other keys, so one that was left out
drops its partners too and biases nothing.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, Literal

from prespec.errors import BadInput, unknown
from prespec.plan.operands import is_number, slope_weights
from prespec.plan.schema import Plan
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.verdict.contrasts import Contrast, Corrected
from prespec.verdict.intervals import Estimate
from prespec.verdict.noise import Noise
from prespec.verdict.values import Reading, read

Kind = Literal["main", "interaction", "slope"]
Weights = dict[str, float]  # by arm


@dataclass(frozen=True)
class Effect(Corrected):
    kind: Kind
    label: str
    keys: tuple[str, ...]
    result: str

    @property
    def value(self) -> float | None:
        return self.contrast.value

    @property
    def lacks(self) -> str:
        return self.contrast.lacks

    @property
    def runs(self) -> tuple[Record, ...]:
        return self.contrast.runs


@dataclass(frozen=True)
class LevelMean:
    """The mean of the cells that have these levels."""

    levels: tuple[Any, ...]
    value: float | None
    estimate: Estimate | None
    by_seed: dict[Any, float]  # empty unless those cells share their seeds
    runs: tuple[Record, ...]


def effects(history: History, result: str | None = None) -> list[Effect]:
    """Each level against its key's first, on the headline result unless another is given."""
    plan = history.plan
    result = result or plan.results[0]
    planned, readings = list(planned_effects(plan)), _cells(history, result)
    noise = Noise(history, plan)
    return [
        Effect(_contrast(weights, readings, noise), len(planned), kind, label, keys, result)
        for kind, label, keys, weights in planned
    ]


def level_means(history: History, *keys: str, result: str | None = None) -> list[LevelMean]:
    """One key gives a dose-response curve, and two an interaction plot."""
    plan = history.plan
    if wrong := [key for key in keys if key not in plan.grid]:
        raise BadInput(unknown("key of the grid", wrong[0], plan.grid))
    readings, noise = _cells(history, result or plan.results[0]), Noise(history, plan)
    strata = _strata(plan, keys)
    places = [at for at in product(*(range(len(plan.grid[k])) for k in keys)) if _has(strata, at)]
    strata = [cells for cells in strata if len(cells) == len(places)] or strata
    means = []
    for place in places:
        arms = [cells[place] for cells in strata if place in cells]
        mean = _contrast(dict.fromkeys(arms, 1 / len(arms)), readings, noise)
        terms = {} if mean.lacks else mean.quantity.terms
        by_seed = dict(zip(*terms.popitem(), strict=True)) if len(terms) == 1 else {}
        levels = tuple(plan.grid[key][index] for key, index in zip(keys, place, strict=True))
        means.append(LevelMean(levels, mean.value, mean.estimate, by_seed, mean.runs))
    return means


def is_numeric(plan: Plan, key: str) -> bool:
    return all(map(is_number, plan.grid[key]))


def planned_effects(plan: Plan) -> Iterator[tuple[Kind, str, tuple[str, ...], Weights]]:
    """Each effect's kind, label, keys and weights."""
    kinds: dict[int, Kind] = {1: "main", 2: "interaction"}
    for order, kind in kinds.items():
        for keys in combinations(plan.grid, order):
            strata = _strata(plan, keys)
            for ends in product(*(range(1, len(plan.grid[key])) for key in keys)):
                if weights := _differences(strata, ends):
                    steps = (_step(plan, key, end) for key, end in zip(keys, ends, strict=True))
                    yield kind, " × ".join(steps), keys, weights
    for key, levels in plan.grid.items():
        if len(levels) > 2 and is_numeric(plan, key):
            yield from _slope(plan, key)


def _slope(plan: Plan, key: str) -> Iterator[tuple[Kind, str, tuple[str, ...], Weights]]:
    """For each doubling if the levels lie more evenly on a log scale, and else for each unit."""
    levels = sorted(plan.grid[key])
    log = levels[0] > 0 and _unevenness(list(map(math.log, levels))) < _unevenness(levels)
    try:
        weights = slope_weights(plan, key, {}, log)
    except BadInput:
        return  # so many cells are left out that none differ in this key alone
    unit, name = (math.log(2), "doubling") if log else (1, "unit")
    yield "slope", f"{key}: slope per {name}", (key,), {a: w * unit for a, w in weights.items()}


def _unevenness(ordered: Sequence[float]) -> float:
    steps = [b - a for a, b in zip(ordered, ordered[1:], strict=False)]
    return max(steps) / sum(steps)


def _strata(plan: Plan, keys: Sequence[str]) -> list[dict[tuple[int, ...], str]]:
    """For each setting of the other keys, its cells by the places of their levels of `keys`."""
    strata: dict[tuple[int, ...], dict[tuple[int, ...], str]] = defaultdict(dict)
    for name, arm in plan.arms.items():
        if arm.cell is not None:
            place = {key: levels.index(arm.cell[key]) for key, levels in plan.grid.items()}
            others = tuple(index for key, index in place.items() if key not in keys)
            strata[others][tuple(place[key] for key in keys)] = name
    return list(strata.values())


def _has(strata: list[dict[tuple[int, ...], str]], place: tuple[int, ...]) -> bool:
    return any(place in cells for cells in strata)


def _differences(strata: list[dict[tuple[int, ...], str]], ends: tuple[int, ...]) -> Weights:
    """From the first levels to `ends`: a difference, or for two keys a difference of two."""
    signs = {corner: (-1) ** corner.count(0) for corner in product(*((0, end) for end in ends))}
    whole = [cells for cells in strata if signs.keys() <= cells.keys()]
    return {cells[corner]: sign / len(whole) for cells in whole for corner, sign in signs.items()}


def _step(plan: Plan, key: str, end: int) -> str:
    levels = (plan.grid[key][index] for index in (0, end))
    return f"{key}: " + " → ".join(x if isinstance(x, str) else json.dumps(x) for x in levels)


def _cells(history: History, result: str) -> dict[str, Reading]:
    cells = (name for name, arm in history.plan.arms.items() if arm.cell is not None)
    return {name: read(history, name, result) for name in cells}


def _contrast(weights: Weights, readings: Mapping[str, Reading], noise: Noise) -> Contrast:
    return Contrast(tuple((readings[arm], weight) for arm, weight in weights.items()), noise)
