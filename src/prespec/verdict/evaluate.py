"""Gives a claim its value. Every operand is read first, so a missing one is never skipped."""

import ast
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from prespec.plan.claims import ARITHMETIC, COMPARISONS, Claim, Shape, parse_claim
from prespec.plan.functions import ELEMENTWISE, SUMMARIES, TESTS
from prespec.plan.schema import Plan
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.verdict.values import Reading, read


@dataclass(frozen=True)
class Term:
    """One side of a comparison, or one argument of a test, with the runs behind it."""

    text: str
    value: Any
    runs: tuple[Record, ...]


@dataclass(frozen=True)
class Evaluation:
    text: str
    value: Any  # None when unresolved
    lacks: str  # why it is unresolved
    terms: tuple[Term, ...]  # the values that decided it
    runs: tuple[Record, ...]


def evaluate(
    history: History, text: str, plan: Plan | None = None, arm: str | None = None
) -> Evaluation:
    """Evaluate an expression under `plan`, or under the lock in force."""
    claim = parse_claim(text, plan or history.plan, arm)
    readings = {
        node: [read(history, subject, operand.result, plan=plan) for subject in operand.subjects]
        for node, operand in claim.operands.items()
    }
    evaluator = _Evaluator(claim, readings)
    runs = evaluator.runs(claim.tree)
    lacks = list(dict.fromkeys(r.lacks for each in readings.values() for r in each if r.lacks))
    if len({run.kind for run in runs}) > 1:
        lacks.append("it would mix measured and reported figures")
    if lacks:
        return Evaluation(text, None, "; ".join(lacks), (), runs)
    try:
        value = evaluator.value(claim.tree)
        if claim.shape is Shape.TRUTH and not isinstance(value, bool):
            raise TypeError("it compares a list; wrap that in all(...) or any(...)")
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        return Evaluation(text, None, f"it has no value: {error}", (), runs)
    return Evaluation(text, value, "", tuple(evaluator.terms.values()), runs)


class _Evaluator:
    def __init__(self, claim: Claim, readings: dict[ast.expr, list[Reading]]) -> None:
        self.claim, self.readings = claim, readings
        self.terms: dict[str, Term] = {}

    def runs(self, node: ast.expr) -> tuple[Record, ...]:
        inside = set(ast.walk(node))
        readings = [r for each, found in self.readings.items() if each in inside for r in found]
        return tuple({run.id: run for reading in readings for run in reading.runs}.values())

    def value(self, node: ast.expr) -> Any:
        if node in self.claim.constants:
            return self.claim.constants[node]
        if operand := self.claim.operands.get(node):
            readings = self.readings[node]
            if operand.per_seed:
                return list(readings[0].values)
            return [r.value for r in readings] if operand.is_group else readings[0].value
        match node:
            case ast.Constant(value=value):
                return value
            case ast.List(elts=items):
                return [self.value(item) for item in items]
            case ast.Subscript(value, ast.Slice(lower, upper)):
                ends = [self.value(end) if end else None for end in (lower, upper)]
                return _as_list(self.value(value))[slice(*ends)]
            case ast.Subscript(value, index):
                return _as_list(self.value(value))[self.value(index)]
            case ast.UnaryOp(op, inner):
                negate = operator.not_ if isinstance(op, ast.Not) else operator.neg
                return _each(negate, self.value(inner))
            case ast.BinOp(left, op, right):
                apply = ARITHMETIC[type(op)]
                sides = self.value(left), self.value(right)
                return _each(lambda a, b: apply(_number(a), _number(b)), *sides)
            case ast.BoolOp(op, parts):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(lambda a, b: _each(join, a, b), [self.value(p) for p in parts])
            case ast.Compare(left, ops, rest):
                values = [self._noted(side) for side in (left, *rest)]
                links = zip(ops, values, values[1:], strict=False)
                held = [_each(COMPARISONS[type(op)], a, b) for op, a, b in links]
                return reduce(lambda a, b: _each(operator.and_, a, b), held)
            case ast.Call(ast.Name(id=name), [argument]) if name in ELEMENTWISE:
                return _each(ELEMENTWISE[name], self.value(argument))
            case ast.Call(ast.Name(id=name), arguments):
                get = self._noted if name in ("same", "increasing", "decreasing") else self.value
                items = [get(argument) for argument in arguments]
                whole_lists = name == "same" and len(items) > 1
                items = items if whole_lists else [v for item in items for v in _spread(item)]
                if not items:
                    raise ValueError(f"{name} was given an empty list")
                if name not in ("same", "len") and any(isinstance(v, list | str) for v in items):
                    raise TypeError(f"{name} needs numbers, but was given text or lists of lists")
                return _finite((SUMMARIES | TESTS)[name](items))
        raise AssertionError(f"parse_claim let {ast.dump(node)} through")

    def _noted(self, node: ast.expr) -> Any:
        value = self.value(node)
        if any(isinstance(inner, ast.Attribute) for inner in ast.walk(node)):
            self.terms[ast.unparse(node)] = Term(ast.unparse(node), value, self.runs(node))
        return value


def _each(function: Callable[..., Any], *arguments: Any) -> Any:
    """Apply a function to values, or entry by entry where some are lists."""
    lengths = {len(argument) for argument in arguments if isinstance(argument, list)}
    if not lengths:
        return _finite(function(*arguments))
    if len(lengths) > 1:
        raise ValueError(f"its lists have different lengths, {sorted(lengths)}")
    return [
        _each(function, *(a[index] if isinstance(a, list) else a for a in arguments))
        for index in range(lengths.pop())
    ]


def _spread(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError(f"{value!r} is not a list")
    return value


def _number(value: Any) -> float:
    """Arithmetic is in floating point, so that no power can grow without bound."""
    if isinstance(value, str):
        raise TypeError(f"{value!r} is text, not a number")
    return float(value)


def _finite(value: Any) -> Any:
    if isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError("a step gives no finite number")
    return value
