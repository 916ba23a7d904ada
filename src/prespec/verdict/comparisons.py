"""The comparisons in a claim, each as one quantity with its interval and the bounds claimed."""

import ast
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal

from prespec.plan.claims import Claim
from prespec.plan.functions import ORDERINGS, Function, Takes, called
from prespec.plan.operands import OfArms, spelt
from prespec.verdict.computing import NO_VALUE, Computer, each
from prespec.verdict.intervals import Estimate
from prespec.verdict.quantities import NoInterval, Quantity
from prespec.verdict.values import Reading, entries
from prespec.wording import number

Finding = Literal["shown", "the opposite is shown", "inconclusive"]


@dataclass(frozen=True)
class Comparison:
    """The claim that a quantity lies above `low` and below `high`. None is an open end."""

    text: str
    value: float  # on the means
    low: float | None
    high: float | None
    estimate: Estimate | None
    no_interval: str = ""  # why there is no estimate
    tested: bool = False  # the interval decides it, and not the means
    quantity: Quantity | None = field(default=None, compare=False, repr=False)

    @property
    def finding(self) -> Finding | None:
        if self.estimate is None:
            return None
        least, most = self.estimate.interval
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        if low < least and most < high:
            return "shown"
        return "the opposite is shown" if most < low or high < least else "inconclusive"

    @property
    def is_shown(self) -> bool:
        return self.finding == "shown"

    @property
    def close(self) -> bool | None:
        """Whether the means decided it although its interval includes a bound."""
        return None if self.estimate is None else not self.tested and self.finding == "inconclusive"

    @property
    def p(self) -> float:
        """One-sided. With two bounds it is the larger of the two."""
        if self.estimate is None:
            raise NoInterval(self.no_interval)
        above = 0 if self.low is None else self.estimate.p_above(self.low)
        return max(above, 0 if self.high is None else self.estimate.p_below(self.high))

    @property
    def words(self) -> str:
        stated = f"{self.text} = {number(self.value)}"
        if self.estimate is None:
            return f"{stated}, no interval: {self.no_interval}"
        if self.close:
            return f"{stated}, {self.estimate.words}: a close call"
        remark = f": {self.finding}" if self.tested and not self.is_shown else ""
        return f"{stated}, {self.estimate.words}{remark}"


@dataclass(frozen=True)
class _Side:
    """One number that is compared."""

    node: ast.expr
    value: Any
    noisy: Any  # a Quantity, a constant, or text that says why it has no interval


class Comparer:
    """A claim on its readings: its values on the means, and its comparisons against the noise."""

    def __init__(
        self,
        claim: Claim,
        readings: dict[ast.expr, list[Reading]],
        estimator: Callable[[Quantity], Estimate],
    ) -> None:
        self.claim, self._estimator = claim, estimator
        self.means = Computer(claim, readings, self._statistic)
        self._noisy = Computer(claim, readings)

    def comparisons(self, node: ast.expr) -> Iterator[Comparison]:
        """Every ordering of results within an expression that has a value."""
        if node in self.claim.operands:
            return
        function = called(node)
        if isinstance(node, ast.Call) and function and function.takes is Takes.COMPARISON:
            yield from self._tested(node.args[0])
            return
        if isinstance(node, ast.Compare):
            yield from self.links(node)
        elif isinstance(node, ast.Call) and function and function.between in ORDERINGS:
            sides = [side for argument in node.args for side in entries(self._sides(argument))]
            yield from _joined(self._link(a, function.between, b) for a, b in pairwise(sides))
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                yield from self.comparisons(child)

    def estimate(self, node: ast.expr) -> Estimate:
        """Raises NoInterval."""
        side = self._sides(node)
        if isinstance(side, list):
            raise NoInterval(f"{ast.unparse(node)} is a list; pick one entry, or take the mean")
        return self._estimated(side.noisy)

    def _statistic(self, function: Function, argument: ast.expr) -> Any:
        if function.takes is Takes.QUANTITY:
            return function.apply(self.estimate(argument))
        return function.apply(self._tested(argument))

    def _tested(self, node: ast.expr) -> list[Comparison]:
        if isinstance(self.means.value(node), list):
            raise NoInterval(
                f"{ast.unparse(node)} compares lists; pick one entry, or take the mean"
            )
        assert isinstance(node, ast.Compare)
        links = self.links(node)
        if not links:
            raise NoInterval(f"{ast.unparse(node)} has no noise")
        for link in links:
            if link.estimate is None:
                raise NoInterval(f"for {link.text}, {link.no_interval}")
        return [replace(link, tested=True) for link in links]

    def links(self, node: ast.Compare) -> list[Comparison]:
        """Those of one chain, such as `a.x < b.x < c.x`."""
        links: list[Comparison | None] = []
        for (left, right), op in zip(
            pairwise([node.left, *node.comparators]), node.ops, strict=True
        ):
            if type(op) in ORDERINGS and not (self._is_derived(left) or self._is_derived(right)):
                pairs = each(lambda a, b: (a, b), self._sides(left), self._sides(right))
                links += [self._link(a, type(op), b) for a, b in _flat(pairs)]
        return _joined(links)

    def _is_derived(self, node: ast.expr) -> bool:
        """A count of comparisons, or a p-value, is judged by the comparisons within it."""
        functions = filter(None, map(called, self.claim.parts(node)))
        return any(f.is_statistical or f.takes is Takes.TRUTHS for f in functions)

    def _sides(self, node: ast.expr) -> Any:
        """A _Side, or lists of them in the shape of the node's value."""
        value = self.means.value(node)
        try:
            noisy = self.claim.why_no_interval(node) or self._noisy.value(node)
        except NO_VALUE as error:
            noisy = str(error) if isinstance(error, NoInterval) else f"for one seed, {error}"

        def sides(part: ast.expr, value: Any, noisy: Any) -> Any:
            if not isinstance(value, list):
                return _Side(part, value, noisy)
            noises = noisy if isinstance(noisy, list) else [noisy] * len(value)
            return [sides(self._entry(part, i), value[i], noises[i]) for i in range(len(value))]

        return sides(node, value, noisy)

    def _entry(self, node: ast.expr, index: int) -> ast.expr:
        operand = self.claim.operands.get(node)
        if isinstance(operand, OfArms) and operand.form == "each":
            return ast.Attribute(ast.Name(spelt(operand.arms[index])), operand.result)
        if isinstance(node, ast.List):
            return node.elts[index]
        return ast.Subscript(node, ast.Constant(index))

    def _link(self, left: _Side, op: Any, right: _Side) -> Comparison | None:
        """A result against a constant stays as it is. Two results become their difference."""
        rises = op in (ast.Lt, ast.LtE)
        if _is_constant(left) and _is_constant(right):
            return None
        if _is_constant(left):
            left, right, rises = right, left, not rises
        if not _is_constant(right):
            causes = [side.noisy for side in (left, right) if isinstance(side.noisy, str)]
            node = ast.BinOp(left.node, ast.Sub(), right.node)
            noisy = causes[0] if causes else left.noisy - right.noisy
            left, right = _Side(node, left.value - right.value, noisy), _Side(node, 0, 0)
        low, high = (None, right.value) if rises else (right.value, None)
        stated = ast.unparse(left.node), left.value, low, high
        quantity = left.noisy if isinstance(left.noisy, Quantity) else None
        try:
            return Comparison(*stated, self._estimated(left.noisy), quantity=quantity)
        except NoInterval as error:
            return Comparison(*stated, None, str(error), quantity=quantity)

    def _estimated(self, noisy: Any) -> Estimate:
        if not isinstance(noisy, Quantity):
            raise NoInterval(noisy if isinstance(noisy, str) else "it has no noise")
        return self._estimator(noisy)


def _is_constant(side: _Side) -> bool:
    return not isinstance(side.noisy, Quantity | str)


def _flat(nested: Any) -> list[Any]:
    return [x for part in nested for x in _flat(part)] if isinstance(nested, list) else [nested]


def _joined(links: Iterable[Comparison | None]) -> list[Comparison]:
    """A quantity's lower and upper bounds, as in `-0.01 < X < 0.01`, make one comparison."""
    joined: dict[tuple[str, int], Comparison] = {}
    for index, link in enumerate(filter(None, links)):
        other = joined.get((link.text, 0))
        if other and (other.low, link.high) == (None, None):
            joined[link.text, 0] = replace(other, low=link.low)
        elif other and (other.high, link.low) == (None, None):
            joined[link.text, 0] = replace(other, high=link.high)
        else:
            joined[link.text, index if other else 0] = link
    return list(joined.values())
