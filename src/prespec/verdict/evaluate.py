"""Gives a claim its value. Every operand is read first, so a missing one is never skipped."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from prespec.plan.claims import parse_claim
from prespec.plan.functions import Shape, called
from prespec.plan.schema import Plan
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.verdict.comparisons import Comparer, Comparison
from prespec.verdict.computing import NO_VALUE
from prespec.verdict.intervals import Estimate
from prespec.verdict.noise import Noise
from prespec.verdict.quantities import NoInterval
from prespec.verdict.values import read_operand, runs_of, why_incomparable


@dataclass(frozen=True)
class Term:
    """One side of a comparison, or one argument of a test, with the runs behind it."""

    text: str
    value: Any
    runs: tuple[Record, ...]


@dataclass(frozen=True)
class Evaluation:
    """A claim's value. Its terms and intervals are worked out only when they are asked for."""

    text: str
    value: Any  # None when unresolved
    lacks: str  # why it is unresolved
    runs: tuple[Record, ...]
    _comparer: Comparer | None = field(default=None, compare=False, repr=False)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The values that decided it."""
        if self._comparer is None:
            return ()
        claim, means = self._comparer.claim, self._comparer.means
        sides = {ast.unparse(side): side for side in _compared(claim.tree)}
        return tuple(
            Term(text, means.value(side), runs_of(means.behind(side)))
            for text, side in sides.items()
            if any(isinstance(part, ast.Attribute) for part in ast.walk(side))
        )

    @cached_property
    def comparisons(self) -> tuple[Comparison, ...]:
        if self._comparer is None:
            return ()
        return tuple(dict.fromkeys(self._comparer.comparisons(self._comparer.claim.tree)))

    @cached_property
    def estimate(self) -> Estimate | None:
        """The interval of an expression whose value is one number, if it has one."""
        if self._comparer is None or isinstance(self.value, bool):
            return None
        try:
            return self._comparer.estimate(self._comparer.claim.tree)
        except NoInterval:
            return None


def evaluate(
    history: History, text: str, plan: Plan | None = None, arm: str | None = None
) -> Evaluation:
    """Evaluate an expression under `plan`, or under the lock in force."""
    plan = plan or history.plan
    # A history never changes, and every prediction asks again about its gates and its family.
    memo, key = vars(history).setdefault("evaluations", {}), (id(plan), text, arm)
    if key not in memo:
        memo[key] = _evaluate(history, text, plan, arm), plan  # which keeps the plan's id its own
    return memo[key][0]


def _evaluate(history: History, text: str, plan: Plan, arm: str | None) -> Evaluation:
    claim = parse_claim(text, plan, arm)
    readings = {node: read_operand(history, plan, each) for node, each in claim.operands.items()}
    read = [reading for found in readings.values() for reading in found]
    runs = runs_of(read)
    if lacks := why_incomparable(history, read):
        return Evaluation(text, None, lacks, runs)
    comparer = Comparer(claim, readings, Noise(history, plan).estimate)
    try:
        value = comparer.means.value(claim.tree)
        if claim.shape is Shape.TRUTH and not isinstance(value, bool):
            raise TypeError("it compares a list; wrap that in all(...) or any(...)")
    except NoInterval as error:
        return Evaluation(text, None, f"there is no noise estimate ({error})", runs)
    except NO_VALUE as error:
        return Evaluation(text, None, f"it has no value: {error}", runs)
    return Evaluation(text, value, "", runs, comparer)


def _compared(node: ast.AST) -> Iterator[ast.expr]:
    """The sides of an expression's comparisons, the inner ones first."""
    function = called(node)
    has_sides = isinstance(node, ast.Compare) or (function and function.between)
    for child in ast.iter_child_nodes(node):
        yield from _compared(child)
        if has_sides and isinstance(child, ast.expr):
            yield child
