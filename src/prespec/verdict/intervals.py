"""An estimate with its Student's t interval, and variances that add up to one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from prespec.wording import number

LARGEST = 1e150  # the squares of larger numbers overflow
LONGEST_SERIES = 1000  # degrees of freedom

Method = Literal[
    "paired seeds", "unpaired seeds", "pooled seeds", "items", "clustered items", "seeds and items"
]


@dataclass(frozen=True)
class Variance:
    """One source's share of a squared standard error. A share that was counted twice is below 0."""

    value: float
    freedom: float


def total(shares: Iterable[Variance]) -> Variance:
    """Their sum, with Satterthwaite's degrees of freedom."""
    shares = [share for share in shares if share.value]
    value = math.fsum(share.value for share in shares)
    if not value:
        return Variance(0.0, 1)
    freedom = 1 / math.fsum((share.value / value) ** 2 / share.freedom for share in shares)
    return Variance(value, max(1, round(freedom, 9)))


@dataclass(frozen=True)
class Estimate:
    centre: float
    se: float
    freedom: float
    confidence: float
    method: Method
    among: int = 1  # how many intervals are to hold together

    @property
    def interval(self) -> tuple[float, float]:
        alpha = (1 - self.confidence) / self.among
        reach = t_quantile(1 - alpha / 2, self.freedom) * self.se
        return self.centre - reach, self.centre + reach

    @property
    def words(self) -> str:
        low, high = map(number, self.interval)
        return f"{percent(self.confidence)} interval {low} to {high}"

    def corrected(self, among: int) -> Estimate:
        """Bonferroni's: wide enough that so many intervals all hold at the same confidence."""
        return replace(self, among=among)

    def includes(self, value: float) -> bool:
        low, high = self.interval
        return low <= value <= high

    def p_above(self, bound: float) -> float:
        """The one-sided p of the claim that the truth lies above `bound`."""
        return t_tail((self.centre - bound) / self.se, self.freedom)

    def p_below(self, bound: float) -> float:
        return t_tail((bound - self.centre) / self.se, self.freedom)


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def t_tail(t: float, freedom: float) -> float:
    from scipy.special import stdtr

    return float(stdtr(freedom, -t))


@cache
def t_quantile(probability: float, freedom: float) -> float:
    """For a probability of one half or more.

    Paired seeds have a few whole degrees of freedom. They are solved here, which spares nearly
    every command the quarter of a second that importing scipy takes.
    """
    if freedom > LONGEST_SERIES or freedom % 1:
        from scipy.special import stdtrit

        return float(stdtrit(freedom, probability))
    low, high = 0.0, math.pi / 2
    for _ in range(55):
        angle = (low + high) / 2
        if _central_mass(angle, int(freedom)) < 2 * probability - 1:
            low = angle
        else:
            high = angle
    return math.sqrt(freedom) * math.tan(low)


def _central_mass(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) tan(angle)), a finite series for whole degrees of freedom."""
    odd = freedom % 2
    term, series = math.cos(angle) ** odd, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return 2 / math.pi * (angle + series) if odd else series
