"""Gaps between arms, the predicted ranking, and ablations set beside training without."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from prespec.plan.schema import Ablation, Gap, Plan
from prespec.registry.history import History
from prespec.verdict.contrasts import Contrast, Corrected
from prespec.verdict.intervals import Estimate
from prespec.verdict.noise import Noise
from prespec.verdict.standing import ranking_standing
from prespec.verdict.values import Reading, read


@dataclass(frozen=True)
class Difference:
    """From `start` to `end`. Every figure is None while `lacks` says why."""

    start: Reading
    end: Reading
    noise: Noise = field(compare=False, repr=False)

    @cached_property
    def contrast(self) -> Contrast:
        return Contrast(((self.end, 1), (self.start, -1)), self.noise)

    @property
    def lacks(self) -> str:
        return self.contrast.lacks

    @property
    def change(self) -> float | None:
        return None if self.lacks else self.end.value - self.start.value

    @property
    def ratio(self) -> float | None:
        positive = not self.lacks and self.start.value > 0 and self.end.value > 0
        return self.end.value / self.start.value if positive else None

    @property
    def log_ratio(self) -> float | None:
        """For a perplexity, the gap in nats."""
        return None if self.ratio is None else math.log(self.ratio)

    @property
    def seeds(self) -> int:
        return min(len(self.start.values), len(self.end.values))

    @property
    def paired(self) -> bool:
        return {run.seed for run in self.start.runs} == {run.seed for run in self.end.runs}

    @property
    def estimate(self) -> Estimate | None:
        return self.contrast.estimate

    @property
    def no_interval(self) -> str:
        return self.contrast.no_interval

    @property
    def interval(self) -> tuple[float, float] | None:
        """Of `change`, on its own: not corrected for other gaps."""
        return self.estimate.interval if self.estimate else None

    @property
    def within_noise(self) -> bool | None:
        return self.estimate.includes(0) if self.estimate else None

    def in_logs(self, estimate: Estimate | None) -> tuple[float, float] | None:
        """An interval of `change` on the scale of `log_ratio`, with `start` held at its mean."""
        if estimate is None or self.ratio is None or estimate.interval[0] <= -self.start.value:
            return None
        low, high = (math.log1p(end / self.start.value) for end in estimate.interval)
        return low, high


@dataclass(frozen=True)
class PricedGap(Corrected):
    """A row of the table of gaps."""

    gap: Gap
    difference: Difference

    @property
    def corrected_log_interval(self) -> tuple[float, float] | None:
        return self.difference.in_logs(self.corrected)


@dataclass(frozen=True)
class Rung:
    """An arm in the predicted order."""

    arm: str
    against_first: Difference
    beaten_by: dict[str, Difference]  # arms predicted to be worse that came out better


@dataclass(frozen=True)
class AblationCost:
    ablation: Ablation
    switched_off: Difference  # the trained arm, intact and then ablated at inference
    trained_without: Difference

    @property
    def overstatement_ratio(self) -> float | None:
        off, without = self.switched_off.ratio, self.trained_without.ratio
        return off / without if off and without else None

    @property
    def overstatement_log(self) -> float | None:
        """How many times larger the ablation is in nats. None if training without cost nothing."""
        off, without = self.switched_off.log_ratio, self.trained_without.log_ratio
        return off / without if off is not None and without and without > 0 else None


def between(
    history: History, start: str, end: str, result: str, noise: Noise | None = None
) -> Difference:
    readings = read(history, start, result), read(history, end, result)
    return Difference(*readings, noise or Noise(history, history.plan))


def planned_gaps(plan: Plan) -> list[Gap]:
    """The declared gaps or, by default, each arm against its parent or else the first arm.

    A grid's cells have no gaps by default, since its effects say more.
    """
    first = next(iter(plan.arms))
    return plan.gaps or [
        Gap(start=arm.parent or first, end=name, result=plan.results[0])
        for name, arm in plan.arms.items()
        if arm.cell is None and (arm.parent or name != first)
    ]


def gaps(history: History) -> list[PricedGap]:
    planned, noise = planned_gaps(history.plan), Noise(history, history.plan)
    found = ((gap, between(history, gap.start, gap.end, gap.result, noise)) for gap in planned)
    return [PricedGap(each.contrast, len(planned), gap, each) for gap, each in found]


def ranking(history: History) -> list[Rung]:
    """As it was predicted before its runs were seen."""
    standing = ranking_standing(history)
    predicted = standing.lock.plan.ranking if standing else None
    if predicted is None:
        return []
    order, result = predicted.order, predicted.result
    sign = 1 if predicted.higher_is_better else -1
    rungs, noise = [], Noise(history, history.plan)
    for index, arm in enumerate(order):
        later = {other: between(history, arm, other, result, noise) for other in order[index + 1 :]}
        better = {other: gap for other, gap in later.items() if sign * (gap.change or 0) > 0}
        rungs.append(Rung(arm, between(history, order[0], arm, result, noise), better))
    return rungs


def ablation_costs(history: History) -> dict[str, AblationCost]:
    return {
        name: AblationCost(
            each,
            Difference(
                read(history, each.arm, each.result),
                read(history, each.arm, each.result, ablation=name),
                Noise(history, history.plan),
            ),
            between(history, each.arm, each.without, each.result),
        )
        for name, each in history.plan.ablations.items()
    }
