"""The functions of the claim language, in the one table that the checker and the evaluator read.

None is random, and none skips an argument.
"""

import ast
import math
import operator
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from typing import Any


class Shape(Enum):
    VALUE = "a number"  # or a result, which may turn out to be a list
    VALUES = "a list of numbers"
    TRUTH = "one true or false"
    TRUTHS = "a list of comparisons, which all(...) or any(...) would make one"


class Takes(Enum):
    """A function's arguments. Several values and one list of them are the same thing."""

    NUMBER = "one number, or a list to act on entry by entry"
    NUMBERS = "numbers"
    VALUES = "values"  # text too
    TRUTHS = "comparisons"
    COUNT_AND_TRUTHS = "a count, and then comparisons"
    QUANTITY = "one expression, such as ours.acc - base.acc"  # `apply` gets its estimate
    COMPARISON = "one comparison, such as ours.acc > base.acc"  # `apply` gets its links


@dataclass(frozen=True)
class Function:
    takes: Takes
    gives: Shape
    apply: Callable[[Any], Any]
    # The same function of numbers that carry their noise. With none, it has no honest interval.
    with_noise: Callable[[Any], Any] | None = None
    between: type[ast.cmpop] | None = None  # what it asserts of each value and the next

    @property
    def is_statistical(self) -> bool:
        return self.takes in (Takes.QUANTITY, Takes.COMPARISON)


def _smooth(apply: Callable[[float], float], slope: Callable[[float], float]) -> Function:
    return Function(Takes.NUMBER, Shape.VALUE, apply, lambda x: x.through(apply, slope))


def _summary(apply: Callable[[Any], Any], with_noise: Any = None) -> Function:
    return Function(Takes.NUMBERS, Shape.VALUE, apply, with_noise)


def _chain(takes: Takes, link: type[ast.cmpop]) -> Function:
    def holds(values: list[Any]) -> bool:
        return all(COMPARISONS[link](a, b) for a, b in pairwise(values))

    return Function(takes, Shape.TRUTH, holds, between=link)


def _truths(values: list[Any]) -> list[bool]:
    if not all(isinstance(value, bool) for value in values):
        raise TypeError("expected comparisons, but found numbers or text")
    return values


ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
ORDERINGS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
COMPARISONS = ORDERINGS | {ast.Eq: operator.eq, ast.NotEq: operator.ne}

FUNCTIONS = {
    "abs": Function(Takes.NUMBER, Shape.VALUE, abs),
    "log": _smooth(math.log, lambda x: 1 / x),
    "exp": _smooth(math.exp, math.exp),
    "sqrt": _smooth(math.sqrt, lambda x: 0.5 / math.sqrt(x)),
    "min": _summary(min),
    "max": _summary(max),
    "sum": _summary(math.fsum, sum),
    "mean": _summary(statistics.fmean, lambda xs: sum(xs) / len(xs)),
    "median": _summary(statistics.median),
    "sd": _summary(statistics.stdev),
    "cv": _summary(lambda xs: statistics.stdev(xs) / abs(statistics.fmean(xs))),
    "len": Function(Takes.VALUES, Shape.VALUE, len, len),
    "same": _chain(Takes.VALUES, ast.Eq),
    "increasing": _chain(Takes.NUMBERS, ast.Lt),
    "decreasing": _chain(Takes.NUMBERS, ast.Gt),
    "count": Function(Takes.TRUTHS, Shape.VALUE, lambda xs: sum(_truths(xs))),
    "all": Function(Takes.TRUTHS, Shape.TRUTH, lambda xs: all(_truths(xs))),
    "any": Function(Takes.TRUTHS, Shape.TRUTH, lambda xs: any(_truths(xs))),
    "at_least": Function(
        Takes.COUNT_AND_TRUTHS, Shape.TRUTH, lambda xs: sum(_truths(xs[1:])) >= xs[0]
    ),
    "significant": Function(
        Takes.COMPARISON, Shape.TRUTH, lambda links: all(link.is_shown for link in links)
    ),
    "p_value": Function(Takes.COMPARISON, Shape.VALUE, lambda links: max(link.p for link in links)),
    "interval": Function(Takes.QUANTITY, Shape.VALUES, lambda estimate: list(estimate.interval)),
    "se": Function(Takes.QUANTITY, Shape.VALUE, lambda estimate: estimate.se),
}


def called(node: ast.AST) -> Function | None:
    """The function that a node calls, if it is a call of one."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return FUNCTIONS.get(node.func.id)
    return None
