"""Before any run: how likely a plan's tests are to find an effect, and what would make them."""

import ast
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from prespec.plan.claims import Claim, parse_claim
from prespec.plan.families import family_of
from prespec.plan.functions import FUNCTIONS, Function, Takes, called
from prespec.plan.operands import OfArms, Operand
from prespec.plan.schema import Plan
from prespec.verdict.comparisons import Comparer, Comparison
from prespec.verdict.computing import NO_VALUE
from prespec.verdict.intervals import Estimate, Variance, t_quantile, total
from prespec.verdict.quantities import NoInterval, Quantity
from prespec.verdict.values import Reading
from prespec.wording import listed

POWER = 0.8
MOST_SEEDS = 10_000
MOST_ITEMS = 10_000_000
QUADRATURE_POINTS = 2000


@dataclass(frozen=True)
class Expected:
    """What the researcher expects of the runs."""

    sd: Mapping[str, float]  # over seeds, by result
    typical: Mapping[str, float] = field(default_factory=dict)  # by result, for ratios and logs
    item_sd: float | None = None  # over items, of the quantity that is tested
    items: int | None = None


@dataclass(frozen=True)
class Test:
    """One quantity that is tested, and the noise that it is expected to have."""

    text: str
    level: float  # one-sided
    width: float  # between its two bounds; infinite where it has one
    seeds: tuple[tuple[float, int], ...]  # for each set of seeds: one seed's variance, and how many
    pooled_arms: int = 0
    item_sd: float | None = None
    items: int | None = None

    @property
    def variance(self) -> Variance | None:
        """None where the runs would give no estimate of it."""
        shares = [Variance(value / n, n - 1) for value, n in self.seeds if n > 1]
        if self.pooled_arms > 1 and shares:
            freedom = (self.pooled_arms - 1) * max(n - 1 for _, n in self.seeds)
            shares = [Variance(sum(value / n for value, n in self.seeds), freedom)]
        elif self.item_sd is None and len(shares) < len(self.seeds):
            return None
        if self.item_sd is not None:
            if not self.items:
                return None
            shares.append(Variance(self.item_sd**2 / self.items, self.items - 1))
        return total(shares) if any(share.value for share in shares) else None

    def power(self, effect: float) -> float | None:
        """`effect` is how far the truth lies inside the nearer bound."""
        if (variance := self.variance) is None:
            return None
        se, near = math.sqrt(variance.value), min(effect, self.width / 2)
        return power(near / se, (self.width - near) / se, variance.freedom, self.level)

    def detectable(self) -> float | None:
        """The least effect that it finds with probability POWER."""
        if (variance := self.variance) is None:
            return None
        low = 0.0
        high = 5 * math.sqrt(variance.value) * (1 + t_quantile(1 - self.level, variance.freedom))
        if not self._finds(high):
            return None
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (low, middle) if self._finds(middle) else (middle, high)
        return high

    def seeds_needed(self, effect: float) -> int | None:
        def sized(n: int) -> Test:
            return replace(self, seeds=tuple((value, n) for value, _ in self.seeds))

        return _least(sized, effect, MOST_SEEDS)

    def items_needed(self, effect: float) -> int | None:
        return _least(lambda n: replace(self, items=n), effect, MOST_ITEMS)

    def _finds(self, effect: float) -> bool:
        return (self.power(effect) or 0) >= POWER


def power(near: float, far: float, freedom: float, level: float) -> float:
    """The chance that a t interval clears two bounds, `near` and `far` standard errors away.

    It averages over the estimate of the standard error. With no far bound this is the
    noncentral t, and with one it is the exact power of two one-sided tests.
    """
    import numpy as np
    from scipy.special import gammaincinv, ndtr

    shares = (np.arange(QUADRATURE_POINTS) + 0.5) / QUADRATURE_POINTS
    estimated = np.sqrt(2 * gammaincinv(freedom / 2, shares) / freedom)
    reach = t_quantile(1 - level, freedom) * estimated
    return float(np.maximum(0, ndtr(near - reach) - ndtr(reach - far)).mean())


def gap_test(plan: Plan, sd: float, result: str, among: int) -> Test:
    """Of two arms with the plan's most seeds. Noise that shared seeds cancel is not counted on."""
    seeds = max(len(arm.seeds) for arm in plan.arms.values())
    level = (1 - plan.confidence) / 2 / max(1, among)
    return Test(result, level, math.inf, ((2 * sd**2, seeds),), _pooled_arms(plan, {result}))


def planned_tests(plan: Plan, name: str, expected: Expected) -> Iterator[Test | str]:
    """A prediction's tests or, for one that cannot be planned, the reason."""
    family = plan.families.get(family_of(plan, name), [name])
    for clause in plan.predictions[name].clauses:
        claim = parse_claim(clause, plan)
        levels = dict(_stated_levels(claim))
        for node in claim.parts(claim.tree):
            match node, called(node):
                case ast.Call(args=[ast.Compare() as chain]), Function(Takes.COMPARISON):
                    level = levels.get(node, (1 - plan.confidence) / 2 / len(family))
                    yield from _tests(plan, claim, chain, level, expected)


def _stated_levels(claim: Claim) -> Iterator[tuple[ast.expr, float]]:
    """The thresholds in `p_value(...) < 0.01`."""
    for node in claim.parts(claim.tree):
        match node:
            case ast.Compare(call, [ast.Lt() | ast.LtE()], [bound]) | ast.Compare(
                bound, [ast.Gt() | ast.GtE()], [call]
            ) if called(call) is FUNCTIONS["p_value"]:
                level = claim.constants.get(bound, getattr(bound, "value", None))
                if isinstance(level, float) and 0 < level < 0.5:
                    yield call, level


def _tests(
    plan: Plan, claim: Claim, chain: ast.Compare, level: float, expected: Expected
) -> Iterator[Test | str]:
    operands = {node: claim.operands[node] for node in claim.parts(chain) if node in claim.operands}
    curved = {o.result for part in claim.curved_parts(chain) for o in claim.reads(part)}
    if lacking := sorted(curved - expected.typical.keys()):
        yield f"it is not a sum or difference, so give --typical {lacking[0]}=VALUE"
        return
    readings = {node: _imagined(plan, each, expected) for node, each in operands.items()}
    found = [reading for each in readings.values() for reading in each]
    unknown = sorted({r.result for r in found if len(r.by_seed) > 1} - expected.sd.keys())
    if unknown and expected.item_sd is None:
        yield f"give the noise of {listed(unknown)} as `seed_band`, --sd or --item-sd"
        return
    try:
        links = Comparer(claim, readings, _not_yet_run).links(chain)
    except NO_VALUE:
        links = []
    quantities = [link.quantity for link in links if link.quantity]
    if not links or len(quantities) < len(links):
        yield "its power cannot be planned, as it reads a list or has no value at typical results"
        return
    pooled_arms = _pooled_arms(plan, {reading.result for reading in found})
    for link, quantity in zip(links, quantities, strict=True):
        seeds = _seed_variances(quantity, expected)
        yield Test(
            link.text, level, _width(link), seeds, pooled_arms, expected.item_sd, expected.items
        )


def _not_yet_run(_: Quantity) -> Estimate:
    raise NoInterval("nothing has run")


def _imagined(plan: Plan, operand: Operand, expected: Expected) -> list[Reading]:
    value = expected.typical.get(operand.result, 1.0)

    def reading(subject: str, seeds: set[int]) -> Reading:
        return Reading(subject, operand.result, (value,), (), seeded=dict.fromkeys(seeds, value))

    seeds = [set(plan.arms[arm].seeds) for arm in operand.arms]
    if isinstance(operand, OfArms):
        return list(map(reading, operand.arms, seeds, strict=True))
    return [reading(repr(operand), set.intersection(*seeds) or {0})]


def _seed_variances(quantity: Quantity, expected: Expected) -> tuple[tuple[float, int], ...]:
    slopes: dict[tuple[str, str, tuple[int, ...]], float] = defaultdict(float)
    for reading, slope in quantity.slopes:
        slopes[reading.subject, reading.result, tuple(reading.by_seed)] += slope
    variances: dict[tuple[int, ...], float] = defaultdict(float)
    for (_, result, seeds), slope in slopes.items():
        variances[seeds] += (slope * expected.sd.get(result, 0)) ** 2
    return tuple((value, len(seeds)) for seeds, value in variances.items())


def _width(comparison: Comparison) -> float:
    low, high = comparison.low, comparison.high
    return math.inf if low is None or high is None else high - low


def _pooled_arms(plan: Plan, results: set[str]) -> int:
    result, *others = results
    if others or result not in plan.pooled_noise:
        return 0
    return sum(result in arm.results and len(arm.seeds) > 1 for arm in plan.arms.values())


def _least(sized: Callable[[int], Test], effect: float, most: int) -> int | None:
    sizes = range(2, most + 1)
    place = bisect_left(sizes, True, key=lambda n: (sized(n).power(effect) or 0) >= POWER)
    return sizes[place] if place < len(sizes) else None
