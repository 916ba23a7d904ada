"""Computes the parts of a claim from its readings: on the means, or carrying their noise."""

import ast
import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from prespec.plan.claims import Claim
from prespec.plan.functions import (
    ARITHMETIC,
    COMPARISONS,
    FUNCTIONS,
    ORDERINGS,
    Function,
    Takes,
    called,
)
from prespec.plan.operands import OfArms, Operand
from prespec.verdict.quantities import Quantity, quantity
from prespec.verdict.values import Reading, entries
from prespec.wording import listed

# What a step of a claim raises when it has no value.
NO_VALUE = (ArithmeticError, LookupError, TypeError, ValueError)


class Computer:
    """`statistic` answers the calls that need an interval; with none, numbers carry their noise."""

    def __init__(
        self,
        claim: Claim,
        readings: dict[ast.expr, list[Reading]],
        statistic: Callable[[Function, ast.expr], Any] | None = None,
    ) -> None:
        self.claim, self.readings, self.statistic = claim, readings, statistic

    def behind(self, node: ast.expr) -> list[Reading]:
        return [each for part in self.claim.parts(node) for each in self.readings.get(part, ())]

    def value(self, node: ast.expr) -> Any:
        if node in self.claim.constants:
            return self.claim.constants[node]
        if operand := self.claim.operands.get(node):
            return self._operand(node, operand)
        match node:
            case ast.Constant(value):
                return value
            case ast.List(items):
                return [self.value(item) for item in items]
            case ast.Subscript(value, ast.Slice(lower, upper)):
                ends = [self.value(end) if end else None for end in (lower, upper)]
                return _as_list(self.value(value))[slice(*ends)]
            case ast.Subscript(value, index):
                return _as_list(self.value(value))[self.value(index)]
            case ast.UnaryOp(ast.Not(), inner):
                return each(operator.not_, self.value(inner))
            case ast.UnaryOp(_, inner):
                return each(operator.neg, self._numbers(inner))
            case ast.BinOp(left, op, right):
                apply, sides = ARITHMETIC[type(op)], map(self._numbers, (left, right))
                return each(lambda a, b: apply(_floating(a), _floating(b)), *sides)
            case ast.BoolOp(op, parts):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(lambda a, b: each(join, a, b), [self.value(part) for part in parts])
            case ast.Compare(left, ops, rest):
                held = map(self._link, [left, *rest[:-1]], ops, rest, strict=True)
                return reduce(lambda a, b: each(operator.and_, a, b), held)
            case ast.Call(ast.Name(name), arguments) if function := called(node):
                return self._call(name, function, arguments)
        raise AssertionError(f"parse_claim let {ast.dump(node)} through")

    def _operand(self, node: ast.expr, operand: Operand) -> Any:
        readings = self.readings[node]
        form = operand.form if isinstance(operand, OfArms) else "mean"
        if form == "seeds":
            return list(readings[0].values)
        values = [one.value if self.statistic else quantity(one) for one in readings]
        if form == "each":
            return values
        if len(values) == 1:
            return values[0]
        self._refuse_text(node, values)
        if isinstance(operand, OfArms) and form == "slope":
            add, weights = self._applied(FUNCTIONS["sum"]), operand.weights
            return each(lambda *xs: add(list(map(operator.mul, xs, weights, strict=True))), *values)
        return each(lambda *xs: self._applied(FUNCTIONS["mean"])(list(xs)), *values)

    def _link(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Any:
        sides = [self.value(left), self.value(right)]
        if type(op) in ORDERINGS:
            self._refuse_text(ast.Compare(left, [op], [right]), sides)
        return each(COMPARISONS[type(op)], *sides)

    def _call(self, name: str, function: Function, arguments: list[ast.expr]) -> Any:
        if function.is_statistical and self.statistic:
            return self.statistic(function, arguments[0])
        get = self.value if function.takes is Takes.VALUES else self._numbers
        values = [get(argument) for argument in arguments]
        apply = self._applied(function) if any(map(self.claim.reads, arguments)) else function.apply
        if function.takes is Takes.NUMBER:
            return each(
                lambda x: (apply if isinstance(x, Quantity) else function.apply)(x), *values
            )
        if not (function.between is ast.Eq and len(values) > 1):  # which compares whole lists
            values = [entry for value in values for entry in entries(value)]
        if not values:
            raise ValueError(f"{name} was given an empty list")
        if function.takes is not Takes.VALUES and any(isinstance(v, list) for v in values):
            raise TypeError(f"{name} needs numbers, but was given lists of lists")
        return _finite(apply(values))

    def _applied(self, function: Function) -> Callable[[Any], Any]:
        return function.apply if self.statistic else function.with_noise or function.apply

    def _numbers(self, node: ast.expr) -> Any:
        value = self.value(node)
        self._refuse_text(node, value)
        return value

    def _refuse_text(self, node: ast.expr, value: Any) -> None:
        """Text has no order and no arithmetic: "10.50" would sort before "9.20"."""
        if not _has_text(value):
            return
        found = [f"{r.name} ({r.value!r:.40})" for r in self.behind(node) if _has_text(r.value)]
        names = list(dict.fromkeys(found)) or [f"a constant in `{ast.unparse(node)}`"]
        verb = "is" if len(names) == 1 else "are"
        raise TypeError(f"{listed(names, 3)} {verb} text, which only ==, != and same can compare")


def each(function: Callable[..., Any], *arguments: Any) -> Any:
    """Apply a function to values, or entry by entry where some are lists."""
    lengths = {len(argument) for argument in arguments if isinstance(argument, list)}
    if not lengths:
        return _finite(function(*arguments))
    if len(lengths) > 1:
        raise ValueError(f"its lists have different lengths, {sorted(lengths)}")
    return [
        each(function, *(a[index] if isinstance(a, list) else a for a in arguments))
        for index in range(lengths.pop())
    ]


def _has_text(value: Any) -> bool:
    return any(map(_has_text, value)) if isinstance(value, list) else isinstance(value, str)


def _as_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError("it indexes a value that is not a list")
    return value


def _floating(value: Any) -> Any:
    """Arithmetic is in floating point, so that no power can grow without bound."""
    return value if isinstance(value, Quantity) else float(value)


def _finite(value: Any) -> Any:
    if isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError("a step gives no finite number")
    return value
