"""Permutation nulls of the silhouette of 54 words, against scikit-learn on ready distances."""

import numpy as np
from sklearn.metrics import pairwise_distances, silhouette_score

from prespec.lab.probes.geometry import silhouette_null

POINTS = np.random.default_rng(0).standard_normal((54, 64))
LABELS, DRAWS = ["physical", "institutional", "moral"] * 18, 1000


def ours():
    return lambda: len(silhouette_null(POINTS, LABELS, DRAWS))


def scikit_learn():
    rng, codes = np.random.default_rng(0), np.unique(LABELS, return_inverse=True)[1]

    def work():
        distances = pairwise_distances(POINTS, metric="cosine")
        orders = (rng.permutation(codes) for _ in range(DRAWS))
        return len([silhouette_score(distances, order, metric="precomputed") for order in orders])

    return work


UNIT, TARGET = "draws", 2.0
PEERS = {"scikit-learn": scikit_learn}
