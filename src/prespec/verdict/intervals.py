"""Student's t over seeds. Written out because importing scipy would double `score`'s time."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist, fmean, stdev, variance

LEVEL = 0.95
POWER = 0.8


def paired_interval(start: Sequence[float], end: Sequence[float]) -> tuple[float, float]:
    """For the mean of end - start, where entries at one position share a seed."""
    gaps = [b - a for a, b in zip(start, end, strict=True)]
    return _around(fmean(gaps), stdev(gaps) / math.sqrt(len(gaps)), len(gaps) - 1)


def welch_interval(start: Sequence[float], end: Sequence[float]) -> tuple[float, float]:
    """For arms with different seeds. The degrees of freedom round down, which widens it."""
    shares = [(variance(values) / len(values), len(values) - 1) for values in (start, end)]
    total = sum(share for share, _ in shares)
    freedom = total**2 / sum(share**2 / n for share, n in shares) if total else 1
    return _around(fmean(end) - fmean(start), math.sqrt(total), max(1, int(freedom + 1e-9)))


def detectable_gap(sd: float, seeds: int) -> float | None:
    """About the smallest gap that `seeds` seeds show with probability POWER; None for one seed.

    It takes the two arms' noise as independent, so shared seeds can only do better.
    """
    if seeds < 2:
        return None
    reach = t_quantile((1 + LEVEL) / 2, seeds - 1) + t_quantile(POWER, seeds - 1)
    return reach * sd * math.sqrt(2 / seeds)


@cache
def t_quantile(probability: float, freedom: int) -> float:
    """For a probability of one half or more."""
    if freedom > 1000:
        z = NormalDist().inv_cdf(probability)
        return z + (z**3 + z) / (4 * freedom)
    low, high = 0.0, math.pi / 2
    for _ in range(55):
        angle = (low + high) / 2
        if _central_mass(angle, freedom) < 2 * probability - 1:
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


def _around(centre: float, error: float, freedom: int) -> tuple[float, float]:
    reach = t_quantile((1 + LEVEL) / 2, freedom) * error
    return centre - reach, centre + reach
