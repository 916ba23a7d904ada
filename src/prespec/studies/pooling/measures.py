"""How much of a bag's order reaches its pooled vector. Every measure works on any encoder.

A bag is n distinct tokens; its first two are the marked ones, a and b. A line is a bag in some
order. Shapes: N lines, n positions, d features.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from pydantic import Field

from prespec.errors import BadInput
from prespec.lab.probes.linear import probe_auc
from prespec.lab.settings import Settings

Encode = Callable[[np.ndarray], np.ndarray]  # lines [N, n] -> pooled vectors [N, d]
FIT_SHARE = 0.7
VARIANCE_KEPT = 0.9


class Protocol(Settings):
    positions: int = Field(ge=3, le=7)  # all n! orderings of a bag are encoded
    bags: int = Field(ge=1)  # dispersion and rank are means over this many
    examples: int = Field(ge=50)  # for each probe
    penalty: float = Field(gt=0)
    floor: float = Field(ge=0)  # variation below this share of the vector is rounding error

    def auc(self, pooled: np.ndarray, labels: np.ndarray, fit: np.ndarray | None = None) -> float:
        """Probe with the rows marked in `fit`, by default the first 70%, and test on the rest."""
        if fit is None:
            fit = np.arange(len(labels)) < FIT_SHARE * len(labels)
        parts = pooled[fit], labels[fit], pooled[~fit], labels[~fit]
        return probe_auc(*parts, penalty=self.penalty, floor=self.floor)


@dataclass(frozen=True)
class Sample:
    """The lines of one seed. Every arm is shown the same ones, so their gaps are paired."""

    bags: np.ndarray  # [bags, n]
    orderings: np.ndarray  # [n!, n]: each row is a permutation of a bag's slots
    drawn: np.ndarray  # [examples]: rows of `orderings`, with replacement
    strict_fit: np.ndarray  # [n!]: a split that keeps each ordering with its reversal
    same_pair: np.ndarray  # [examples, n]: bags that share a and b
    any_pair: np.ndarray  # [examples, n]: bags that share nothing

    def lines(self, bags: np.ndarray) -> np.ndarray:
        """One bag for each example, in that example's order."""
        return np.take_along_axis(bags, self.orderings[self.drawn], axis=1)

    @property
    def before(self) -> np.ndarray:
        return order_labels(self.orderings[self.drawn])["before"]


def draw_sample(vocabulary: int, protocol: Protocol, seed: int) -> Sample:
    n, rng = protocol.positions, np.random.default_rng([seed, 1])
    if vocabulary <= n:
        raise BadInput(
            f"protocol.positions: bags of {n} need more than {n} tokens to draw from, and there "
            f"are {vocabulary}. Use fewer positions or more tokens."
        )

    def distinct(tokens: np.ndarray, count: int, size: int) -> np.ndarray:
        return rng.permuted(np.tile(tokens, (count, 1)), axis=1)[:, :size]

    tokens = np.arange(vocabulary)
    bags = distinct(tokens, protocol.bags, n)
    pair = bags[0, :2]
    context = distinct(np.setdiff1d(tokens, pair), protocol.examples, n - 2)
    orderings = list(permutations(range(n)))
    # A blind pool gives an ordering and its reversal one vector and opposite labels. Splitting
    # such twins would push the null below 0.5.
    twins = [ordering for ordering in orderings if ordering < ordering[::-1]]
    fitted = {twins[i] for i in rng.permutation(len(twins))[: int(FIT_SHARE * len(twins))]}
    return Sample(
        bags=bags,
        orderings=np.array(orderings),
        drawn=rng.integers(len(orderings), size=protocol.examples),
        strict_fit=np.array([min(ordering, ordering[::-1]) in fitted for ordering in orderings]),
        same_pair=np.hstack([np.tile(pair, (protocol.examples, 1)), context]),
        any_pair=distinct(tokens, protocol.examples, n),
    )


def order_labels(orderings: np.ndarray) -> dict[str, np.ndarray]:
    a, b = np.argsort(orderings, axis=1)[:, :2].T  # where slots 0 and 1 ended up
    return {
        "before": a < b,
        "adjacent": abs(a - b) == 1,
        "firsthalf": a < orderings.shape[1] // 2,
    }


def dispersion(pooled: np.ndarray) -> float:
    """Mean distance from the centre, as a share of the centre's length."""
    centre = pooled.mean(axis=0)
    return float(np.linalg.norm(pooled - centre, axis=1).mean() / np.linalg.norm(centre))


def rank(pooled: np.ndarray, floor: float) -> int:
    """The principal components that hold 90% of the variance; 0 if it is only rounding error."""
    if dispersion(pooled) <= floor:
        return 0
    centred = pooled - pooled.mean(axis=0)
    variances = np.linalg.eigvalsh(centred.T @ centred)[::-1]
    return int(np.searchsorted(np.cumsum(variances), VARIANCE_KEPT * variances.sum())) + 1


def shuffle_bags(encode: Encode, sample: Sample) -> list[np.ndarray]:
    """For each bag, the pooled vectors of all its orderings."""
    return [encode(bag[sample.orderings]) for bag in sample.bags]


def mean_rank(shuffled: list[np.ndarray], protocol: Protocol) -> float:
    return float(np.mean([rank(pooled, protocol.floor) for pooled in shuffled]))


def read_order(shuffled: np.ndarray, sample: Sample, protocol: Protocol) -> dict[str, float]:
    """The three probes, on the orderings of one bag."""
    labels = order_labels(sample.orderings[sample.drawn])
    return {name: protocol.auc(shuffled[sample.drawn], label) for name, label in labels.items()}


def measure(encode: Encode, sample: Sample, protocol: Protocol) -> dict[str, float]:
    """The results that every arm reports."""
    shuffled = shuffle_bags(encode, sample)
    before = order_labels(sample.orderings)["before"]
    any_pair = encode(sample.lines(sample.any_pair))
    # Swapping the names a and b flips the label and leaves the vector alone, so `cross_pair` is at
    # chance for any encoder. Calling the token of lower index a gives the probe something to find.
    lower_first = sample.before == (sample.any_pair[:, 0] < sample.any_pair[:, 1])
    return read_order(shuffled[0], sample, protocol) | {
        "dispersion": float(np.mean([dispersion(pooled) for pooled in shuffled])),
        "rank": mean_rank(shuffled, protocol),
        "within_bag": protocol.auc(shuffled[0], before, sample.strict_fit),
        "cross_context": protocol.auc(encode(sample.lines(sample.same_pair)), sample.before),
        "cross_pair": protocol.auc(any_pair, sample.before),
        "cross_pair_sorted": protocol.auc(any_pair, lower_first),
    }
