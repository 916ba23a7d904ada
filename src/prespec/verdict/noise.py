"""A quantity's interval, from whatever the runs offer: seeds, pooled seeds, items, or both."""

import math
from collections import defaultdict
from statistics import fmean, stdev
from typing import TYPE_CHECKING

from prespec.plan.schema import Plan
from prespec.registry.history import History
from prespec.verdict.intervals import LARGEST, Estimate, Method, Variance, total
from prespec.verdict.quantities import NoInterval, Quantity
from prespec.verdict.values import read, why_incomparable

if TYPE_CHECKING:
    from prespec.verdict.pooling import PooledNoise


class Noise:
    """Estimates quantities on one history under one plan. It fits each pooled result once."""

    def __init__(self, history: History, plan: Plan) -> None:
        self.history, self.plan = history, plan
        self._pools: dict[str, PooledNoise | str] = {}

    def estimate(self, quantity: Quantity) -> Estimate:
        """Raises NoInterval where the runs give no estimate of the noise."""
        if not all(abs(x) < LARGEST for values in quantity.terms.values() for x in values):
            raise NoInterval("its values are too large")
        shares, method = self._over_seeds(quantity)
        if self._has_items(quantity):
            shares, method = self._with_items(quantity, shares)
        elif method != "pooled seeds" and min(map(len, quantity.terms)) < 2:
            raise NoInterval("one seed")
        variance = total(shares)
        se = math.sqrt(max(0, variance.value))
        if not math.isfinite(se):
            raise NoInterval("the noise is not finite")
        if se <= sum(abs(slope) * reading.rounding for reading, slope in quantity.slopes):
            raise NoInterval(f"every {'item' if 'items' in method else 'seed'} gave the same value")
        centre = quantity.offset + math.fsum(map(fmean, quantity.terms.values()))
        return Estimate(centre, se, variance.freedom, self.plan.confidence, method)

    def _over_seeds(self, quantity: Quantity) -> tuple[list[Variance], Method]:
        if pool := self._pool(quantity):
            return pool.shares(quantity.slopes), "pooled seeds"
        shares = [
            Variance((stdev(values) / math.sqrt(len(values))) ** 2, len(values) - 1)
            for values in quantity.terms.values()
            if len(values) > 1
        ]
        return shares, "paired seeds" if len(quantity.terms) == 1 else "unpaired seeds"

    def _pool(self, quantity: Quantity) -> PooledNoise | None:
        """The fit that applies: where all that is read is one pooled number of arms."""
        result = quantity.slopes[0][0].result
        if result not in self.plan.pooled_noise or not all(
            each.arm and each.result == result and not isinstance(each.value, list)
            for each, _ in quantity.slopes
        ):
            return None
        if result not in self._pools:
            try:
                self._pools[result] = self._fit(result)
            except NoInterval as error:
                self._pools[result] = f"the noise of {result} is pooled, and {error}"
        if isinstance(pool := self._pools[result], str):
            raise NoInterval(pool)
        return pool

    def _fit(self, result: str) -> PooledNoise:
        from prespec.verdict.pooling import fit

        arms = [name for name, arm in self.plan.arms.items() if result in arm.results]
        readings = [read(self.history, arm, result, plan=self.plan) for arm in arms]
        if cause := why_incomparable(self.history, readings):
            raise NoInterval(cause)
        return fit(readings, log=self.plan.pooled_noise[result] == "log")

    def _has_items(self, quantity: Quantity) -> bool:
        """Where each seed draws its own items, the seeds' spread already holds their noise."""
        return all(len({f.test_set for f in each.items}) == 1 for each, _ in quantity.slopes)

    def _with_items(
        self, quantity: Quantity, seeds: list[Variance]
    ) -> tuple[list[Variance], Method]:
        """Crossed variance components: the items' share, and whatever the seeds add to it.

        Both hold the seed-by-item residual, which must count only once.
        """
        from prespec.verdict.item_noise import item_shares

        by_test_set = defaultdict(list)
        for reading, slope in quantity.slopes:
            by_test_set[reading.items[0].test_set].append((reading, slope))
        items, residuals = [], []
        for slopes in by_test_set.values():
            of_items, of_residuals = item_shares(self.history.folder, slopes)
            items.append(of_items)
            residuals += of_residuals
        if not seeds:
            clustered = any(reading.items[0].clusters for reading, _ in quantity.slopes)
            return items, "clustered items" if clustered else "items"
        if total(seeds).value > total(residuals).value:
            items += [*seeds, *(Variance(-each.value, each.freedom) for each in residuals)]
        return items, "seeds and items"
