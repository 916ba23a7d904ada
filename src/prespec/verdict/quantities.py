"""Numbers that carry their noise, so that any sum, ratio or log of results can have an interval."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from prespec.verdict.values import Reading

Seeds = tuple[int | None, ...]


class NoInterval(ValueError):
    """The runs give no estimate of the noise. The message says why, in a few words."""


@dataclass(frozen=True)
class Quantity:
    """An expression's value, and how it depends on the runs.

    Seed by seed it is `offset` plus one term for each set of seeds. Arms that share their seeds
    fall into one term, and so are paired. Terms of different sets are independent.
    """

    value: float  # at the means
    offset: float
    terms: dict[Seeds, list[float]]
    slopes: tuple[tuple[Reading, float], ...]  # the derivative by each result that it reads

    def through(self, function: Callable[[float], float], slope: Callable[[float], float]) -> Any:
        return _curved(function, [(self, slope(self.value))])

    def __add__(self, other: Any) -> Quantity:
        if not isinstance(other, Quantity):
            return Quantity(self.value + other, self.offset + other, self.terms, self.slopes)
        terms = dict(self.terms)
        for seeds, values in other.terms.items():
            mine = terms.get(seeds, [0] * len(seeds))
            terms[seeds] = list(map(operator.add, mine, values, strict=True))
        offset, slopes = self.offset + other.offset, self.slopes + other.slopes
        return Quantity(self.value + other.value, offset, terms, slopes)

    def __mul__(self, other: Any) -> Quantity:
        if isinstance(other, Quantity):
            return _curved(operator.mul, [(self, other.value), (other, self.value)])
        terms = {seeds: [other * x for x in values] for seeds, values in self.terms.items()}
        slopes = tuple((reading, other * slope) for reading, slope in self.slopes)
        return Quantity(other * self.value, other * self.offset, terms, slopes)

    def __truediv__(self, other: Any) -> Quantity:
        if not isinstance(other, Quantity):
            return self * (1 / other)
        slopes = [(self, 1 / other.value), (other, -self.value / other.value**2)]
        return _curved(operator.truediv, slopes)

    def __pow__(self, other: Any) -> Quantity:
        if isinstance(other, Quantity):
            return (other * self.through(math.log, lambda x: 1 / x)).through(math.exp, math.exp)
        return self.through(lambda x: math.pow(x, other), lambda x: other * math.pow(x, other - 1))

    def __neg__(self) -> Quantity:
        return self * -1

    def __sub__(self, other: Any) -> Quantity:
        return self + -other

    def __rsub__(self, other: float) -> Quantity:
        return -self + other

    def __rtruediv__(self, other: float) -> Quantity:
        return self**-1 * other

    def __rpow__(self, other: float) -> Quantity:
        return (self * math.log(other)).through(math.exp, math.exp)

    __radd__ = __add__
    __rmul__ = __mul__


def quantity(reading: Reading) -> Any:
    """A whole reading with its noise: one Quantity, or a list of them for a list of numbers."""
    seeds = tuple(reading.by_seed)

    def one(mean: Any, values: Any) -> Quantity:
        if isinstance(mean, str):
            raise NoInterval(f"{reading.name} is text")
        return Quantity(mean, 0.0, {seeds: list(values)}, ((reading, 1.0),))

    if isinstance(reading.value, list):
        columns = zip(*reading.by_seed.values(), strict=True)
        return list(map(one, reading.value, columns, strict=True))
    return one(reading.value, reading.by_seed.values())


def _curved(function: Callable[..., float], arguments: list[tuple[Quantity, float]]) -> Quantity:
    """A function that is not linear, evaluated seed by seed. Each argument comes with its slope."""
    seeds, *others = {seeds for argument, _ in arguments for seeds in argument.terms}
    if others:
        raise NoInterval("its arms do not share their seeds, and it is no sum or difference")
    columns = [[each.offset + x for x in each.terms[seeds]] for each, _ in arguments]
    return Quantity(
        function(*(each.value for each, _ in arguments)),
        0.0,
        {seeds: list(map(function, *columns, strict=True))},
        tuple((r, outer * inner) for each, outer in arguments for r, inner in each.slopes),
    )
