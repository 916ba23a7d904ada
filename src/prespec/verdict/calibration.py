"""How good a set of stated probabilities was: their Brier score's skill, and their calibration."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, stdev
from typing import Any

from prespec.verdict.intervals import percent, t_quantile
from prespec.verdict.scoring import ScoredPrediction, Verdict
from prespec.wording import counted

CONFIDENCE = 0.95  # one for all, since the predictions may come from several studies

Pair = tuple[float, bool]  # a stated probability, and whether its claim held
Term = dict[str, Any]  # plain JSON, so that the index can keep it between refreshes


def outcomes(predictions: Iterable[ScoredPrediction]) -> list[Pair]:
    """The resolved ones, without half credit: the probability was that every clause holds."""
    return [(e.prediction.p, e.outcome == "true") for e in predictions if e.brier is not None]


def terms(verdict: Verdict) -> dict[str, Term]:
    """What `totals` needs of each prediction that the worst case covers."""
    return {
        name: {
            "origin": each.prediction.origin,
            "p": each.prediction.p,
            "outcome": each.outcome,
            "brier": None if each.post_hoc else each.brier,
            "strict": None if each.post_hoc else each.strict_brier,
            "worst": each.worst_brier,
        }
        for name, each in verdict.predictions.items()
        if each.earlier or not each.post_hoc
    }


@dataclass(frozen=True)
class Totals:
    resolved: int
    total: int
    worst: float
    mean: float | None
    strict: float | None  # without half credit
    pairs: list[Pair]


def totals(found: Sequence[Term]) -> Totals:
    """The Brier scores of one or more predictions, which may come from several studies."""
    resolved = [each for each in found if each["brier"] is not None]
    mean, strict = (
        fmean(e[key] for e in resolved) if resolved else None for key in ("brier", "strict")
    )
    pairs = [(each["p"], each["outcome"] == "true") for each in resolved]
    return Totals(len(resolved), len(found), fmean(e["worst"] for e in found), mean, strict, pairs)


@dataclass(frozen=True)
class Skill:
    count: int
    brier: float
    interval: tuple[float, float] | None  # over predictions, taken as independent
    base_rate: float  # the share that held

    @property
    def base_rate_brier(self) -> float:
        """The score of always saying the base rate, which only hindsight knows."""
        return self.base_rate * (1 - self.base_rate)

    @property
    def sentence(self) -> str:
        spread = ""
        if self.interval:
            low, high = self.interval
            spread = f" ({percent(CONFIDENCE)} interval {low:.2f} to {high:.2f})"
        return (
            f"Over {counted(self.count, 'resolved prediction')}, with no half credit, the Brier "
            f"score is {self.brier:.3f}{spread}. Always saying the base rate of "
            f"{self.base_rate:.0%} scores {self.base_rate_brier:.3f}."
        )


def skill(pairs: Sequence[Pair]) -> Skill | None:
    if not pairs:
        return None
    errors = [(p - held) ** 2 for p, held in pairs]
    brier, interval = fmean(errors), None
    if max(errors) - min(errors) > 1e-12:
        t = t_quantile((1 + CONFIDENCE) / 2, len(errors) - 1)
        reach = t * stdev(errors) / math.sqrt(len(errors))
        interval = max(0.0, brier - reach), min(1.0, brier + reach)
    return Skill(len(pairs), brier, interval, fmean(held for _, held in pairs))


@dataclass(frozen=True)
class Bin:
    p: float  # the mean of the stated probabilities
    held: float  # the share that held
    count: int

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, for `held`."""
        z2 = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / self.count
        centre = (self.held + z2 / 2) / (1 + z2)
        reach = math.sqrt(z2 * self.held * (1 - self.held) + z2**2 / 4) / (1 + z2)
        return max(0.0, centre - reach), min(1.0, centre + reach)


def reliability(pairs: Iterable[Pair], bins: int = 5) -> list[Bin]:
    """The bins of equal width that hold a prediction, from the lowest probability up."""
    members = defaultdict(list)
    for p, held in pairs:
        members[min(int(p * bins), bins - 1)].append((p, held))
    return [
        Bin(fmean(p for p, _ in found), fmean(held for _, held in found), len(found))
        for _, found in sorted(members.items())
    ]
