"""Offset operators: the mean step in code space that a grammatical edit makes.

Two models' operators are compared as they stand, and after the rotation that best maps one
model's codes onto the other's. The rotation is fitted on ordinary sentences: fitted on minimal
pairs, even held-out ones, it would align unrelated operators. The words are model-written.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import orthogonal_procrustes

from prespec.lab.probes.binding import Embed

ORIGINAL = "The {noun} {verb}s the {thing}."
EDITS = {
    "negation": "The {noun} does not {verb} the {thing}.",
    "question": "Does the {noun} {verb} the {thing}?",
    "past": "The {noun} {verb}ed the {thing}.",
    "plural": "The {noun}s {verb} the {thing}.",
    "passive": "The {thing} is {verb}ed by the {noun}.",
}
NOUNS = ("farmer", "citizen", "officer", "worker", "nation", "court")
VERBS = ("support", "demand", "protect", "need", "accept", "maintain")
THINGS = ("law", "treaty", "plan", "market")


@dataclass(frozen=True)
class Agreement:
    """Cosines between two models' operators, one for each edit."""

    raw: np.ndarray
    aligned: np.ndarray
    chance: float
    """The 95th percentile of the median aligned cosine when sentences are matched at random."""


def operators(embed: Embed) -> np.ndarray:
    """The mean of z(edited) - z(original) for each of `EDITS`: [edits, size]."""

    def mean_code(frame: str) -> np.ndarray:
        words = product(NOUNS, VERBS, THINGS)
        return embed([frame.format(noun=n, verb=v, thing=t) for n, v, t in words]).mean(axis=0)

    return np.stack([mean_code(frame) for frame in EDITS.values()]) - mean_code(ORIGINAL)


def agreement(
    offsets: np.ndarray,
    codes: np.ndarray,
    other_offsets: np.ndarray,
    other_codes: np.ndarray,
    permutations: int = 40,
) -> Agreement:
    """Compare two models, given each one's codes [sentences, size] of the same sentences."""
    source, target = codes - codes.mean(axis=0), other_codes - other_codes.mean(axis=0)

    def aligned(matched: np.ndarray) -> np.ndarray:
        rotation, _ = orthogonal_procrustes(source, matched)
        return _cosines(offsets @ rotation, other_offsets)

    generator = np.random.default_rng(0)
    null = [np.median(aligned(generator.permutation(target))) for _ in range(permutations)]
    chance = float(np.quantile(null, 0.95))
    return Agreement(_cosines(offsets, other_offsets), aligned(target), chance)


def _cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a, b) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1))
