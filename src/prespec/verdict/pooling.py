"""Noise pooled over arms, by the model: result = the arm's mean + the seed's effect + residual."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prespec.verdict.intervals import LARGEST, Variance
from prespec.verdict.quantities import NoInterval
from prespec.verdict.values import Reading


@dataclass(frozen=True)
class PooledNoise:
    residual: Variance  # the mean square of the residuals
    seeds: Variance | None  # and that of the seeds; None where the two cannot be told apart
    runs_per_seed: float  # how many times the seeds' mean square holds their own variance
    log: bool

    def shares(self, slopes: Sequence[tuple[Reading, float]]) -> list[Variance]:
        """The variance of a weighted sum of arms' means. A seed's effect cancels in a contrast."""
        weights: dict[tuple[str, int], float] = defaultdict(float)  # of each run
        for reading, slope in slopes:
            for seed in reading.by_seed:
                unit = reading.value if self.log else 1  # d(value) = value * d(log value)
                weights[reading.arm, seed] += slope * unit / len(reading.by_seed)
        of_residual = math.fsum(weight**2 for weight in weights.values())
        by_seed: dict[int, float] = defaultdict(float)
        for (_, seed), weight in weights.items():
            by_seed[seed] += weight
        if self.seeds is None or self.seeds.value <= self.residual.value:
            return [Variance(of_residual * self.residual.value, self.residual.freedom)]
        of_seeds = math.fsum(weight**2 for weight in by_seed.values()) / self.runs_per_seed
        return [
            Variance((of_residual - of_seeds) * self.residual.value, self.residual.freedom),
            Variance(of_seeds * self.seeds.value, self.seeds.freedom),
        ]


def fit(readings: Sequence[Reading], log: bool) -> PooledNoise:
    """Least squares, so arms need not have the same seeds (Henderson's third method)."""
    for reading in readings:
        least, most = (0, math.inf) if log else (-LARGEST, LARGEST)
        if not all(isinstance(v, int | float) and least < v < most for v in reading.values):
            wanted = "above zero, as a log scale needs" if log else "one number of moderate size"
            raise NoInterval(f"{reading.name} is not {wanted}")
    runs = Counter(seed for reading in readings for seed in reading.by_seed)
    within_freedom = runs.total() - len(readings)
    if not within_freedom:
        raise NoInterval("every arm has one seed")
    column = {seed: index for index, seed in enumerate(runs)}
    # The normal equations of the seeds' effects, with each arm's mean taken out.
    gram, sums, within = np.diag([float(n) for n in runs.values()]), np.zeros(len(runs)), 0.0
    centred = []
    for reading in readings:
        values = np.array(list(reading.by_seed.values()), float)
        values = np.log(values) if log else values
        columns = [column[seed] for seed in reading.by_seed]
        centred.append((columns, values - values.mean()))
        gram[np.ix_(columns, columns)] -= 1 / len(columns)
        sums[columns] += centred[-1][1]
        within += float(np.square(centred[-1][1]).sum())
    effects, _, rank, _ = np.linalg.lstsq(gram, sums, rcond=1e-10)
    seed_freedom = int(rank)
    if seed_freedom == within_freedom:
        return PooledNoise(Variance(within / within_freedom, within_freedom), None, 1, log)
    left = sum(float(np.square(v - effects[c] + effects[c].mean()).sum()) for c, v in centred)
    freedom = within_freedom - seed_freedom
    seeds = Variance((within - left) / seed_freedom, seed_freedom)
    return PooledNoise(Variance(left / freedom, freedom), seeds, within_freedom / seed_freedom, log)
