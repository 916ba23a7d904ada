"""The functions of the claim language. None is random, and none skips an argument."""

import math
import statistics
from collections.abc import Callable
from itertools import pairwise
from typing import Any


def _cv(values: list[float]) -> float:
    return statistics.stdev(values) / abs(statistics.fmean(values))


def _truths(values: list[Any]) -> list[bool]:
    if not all(isinstance(value, bool) for value in values):
        raise TypeError("expected comparisons, but found numbers or text")
    return values


# These take one list, or several values that stand for one.
SUMMARIES: dict[str, Callable[[list[Any]], Any]] = {
    "min": min,
    "max": max,
    "sum": math.fsum,
    "mean": statistics.fmean,
    "median": statistics.median,
    "sd": statistics.stdev,
    "cv": _cv,
    "len": len,
    "count": lambda values: sum(_truths(values)),
}
TESTS: dict[str, Callable[[list[Any]], bool]] = {
    "same": lambda values: all(value == values[0] for value in values),
    "increasing": lambda values: all(a < b for a, b in pairwise(values)),
    "decreasing": lambda values: all(a > b for a, b in pairwise(values)),
    "all": lambda values: all(_truths(values)),
    "any": lambda values: any(_truths(values)),
    "at_least": lambda values: sum(_truths(values[1:])) >= values[0],
}
# These take one number, or act on each number of a list.
ELEMENTWISE: dict[str, Callable[[float], float]] = {
    "abs": abs,
    "log": math.log,
    "exp": math.exp,
    "sqrt": math.sqrt,
}
