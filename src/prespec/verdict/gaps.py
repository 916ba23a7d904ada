"""Gaps between arms, the predicted ranking, and ablations set beside training without."""

import math
from dataclasses import dataclass

from prespec.plan.schema import Ablation, Gap
from prespec.registry.history import History
from prespec.verdict.intervals import paired_interval, welch_interval
from prespec.verdict.values import Reading, read


@dataclass(frozen=True)
class Difference:
    """From `start` to `end`. Every figure is None while `lacks` says why."""

    start: Reading
    end: Reading

    @property
    def lacks(self) -> str:
        if lacks := self.start.lacks or self.end.lacks:
            return lacks
        if self.start.kind != self.end.kind:
            return "it would mix measured and reported figures"
        if not all(isinstance(each.value, int | float) for each in (self.start, self.end)):
            return f"{self.end.result} is not one number"
        return ""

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
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of `change`, or None where an arm has one seed."""
        if self.lacks or self.seeds < 2:
            return None
        interval = paired_interval if self.paired else welch_interval
        return interval(_by_seed(self.start), _by_seed(self.end))

    @property
    def log_interval(self) -> tuple[float, float] | None:
        """`interval` on the scale of `log_ratio`, with `start` held at its mean."""
        if self.interval is None or self.ratio is None or self.interval[0] <= -self.start.value:
            return None
        low, high = (math.log1p(end / self.start.value) for end in self.interval)
        return low, high

    @property
    def within_noise(self) -> bool | None:
        return None if self.interval is None else self.interval[0] <= 0 <= self.interval[1]


@dataclass(frozen=True)
class PricedGap:
    gap: Gap
    difference: Difference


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


def between(history: History, start: str, end: str, result: str) -> Difference:
    return Difference(read(history, start, result), read(history, end, result))


def gaps(history: History) -> list[PricedGap]:
    """The declared gaps or, by default, each arm against its parent or else the first arm."""
    plan = history.plan
    first = next(iter(plan.arms))
    declared = plan.gaps or [
        Gap(start=arm.parent or first, end=name, result=plan.results[0])
        for name, arm in plan.arms.items()
        if arm.parent or name != first
    ]
    return [PricedGap(gap, between(history, gap.start, gap.end, gap.result)) for gap in declared]


def ranking(history: History) -> list[Rung]:
    predicted = history.plan.ranking
    if predicted is None:
        return []
    order, result = predicted.order, predicted.result
    sign = 1 if predicted.higher_is_better else -1
    rungs = []
    for index, arm in enumerate(order):
        later = {other: between(history, arm, other, result) for other in order[index + 1 :]}
        better = {other: gap for other, gap in later.items() if sign * (gap.change or 0) > 0}
        rungs.append(Rung(arm, between(history, order[0], arm, result), better))
    return rungs


def ablation_costs(history: History) -> dict[str, AblationCost]:
    return {
        name: AblationCost(
            each,
            Difference(
                read(history, each.arm, each.result),
                read(history, each.arm, each.result, ablation=name),
            ),
            between(history, each.arm, each.without, each.result),
        )
        for name, each in history.plan.ablations.items()
    }


def _by_seed(reading: Reading) -> list[float]:
    pairs = zip((run.seed or 0 for run in reading.runs), reading.values, strict=True)
    return [value for _, value in sorted(pairs)]
