"""How much of a quantity's noise comes from the choice of test items."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from prespec.registry.items import read_items
from prespec.verdict.intervals import Variance
from prespec.verdict.quantities import NoInterval, Seeds
from prespec.verdict.values import Reading


def item_shares(
    folder: Path, slopes: Sequence[tuple[Reading, float]]
) -> tuple[Variance, list[Variance]]:
    """For readings on one test set: the items' share, and the seed-by-item residuals' shares."""
    clusters = read_items(folder, slopes[0][0].items[0]).clusters
    freedom = int(clusters.max())
    if not freedom:
        raise NoInterval("one cluster" if slopes[0][0].items[0].clusters else "one item")
    terms: dict[Seeds, np.ndarray] = {}  # each [seeds, items], paired by position in both
    for reading, slope in slopes:
        scores = np.stack([read_items(folder, file).scores for file in reading.items])
        seeds = tuple(reading.by_seed)
        terms[seeds] = terms.get(seeds, 0) + slope * scores
    residuals = []
    for seeds, scores in terms.items():
        if (n := len(seeds)) > 1:
            spread = sum(_of_mean(row, clusters) for row in scores - scores.mean(0))
            residuals.append(Variance(spread / (n * (n - 1)), (n - 1) * freedom))
    by_item = np.sum([scores.mean(0) for scores in terms.values()], axis=0)
    return Variance(_of_mean(by_item, clusters), freedom), residuals


def _of_mean(scores: np.ndarray, clusters: np.ndarray) -> float:
    """The cluster-robust variance of a mean. With one item in each cluster it is s² / n."""
    sums = np.bincount(clusters, scores - scores.mean())
    return float(np.square(sums).sum() * len(sums) / (len(sums) - 1) / len(scores) ** 2)
