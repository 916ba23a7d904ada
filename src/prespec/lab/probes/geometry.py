"""The shape of a set of labelled points, and what each measure of it scores by chance.

Points are arrays [..., n, d]: n concepts of width d, under any leading axes such as layers.
A null or a bootstrap adds a last axis of draws, which `band` turns into a 95% interval.
"""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from prespec.errors import BadInput

_DRAWS_AT_ONCE = 100  # keeps the work in the cache, whatever the number of draws


def band(draws: ndarray) -> ndarray:
    """The 2.5th and 97.5th percentiles over the last axis: [2, ...]."""
    return np.percentile(draws, [2.5, 97.5], axis=-1)


def effective_dimensionality(points: ndarray, share: float = 0.9) -> ndarray:
    """The fewest principal axes that hold this share of the variance; 0 if there is none."""
    reached = _variances(points).cumsum(-1)
    return (reached < share * reached[..., -1:]).sum(-1) + (reached[..., -1] > 0)


def participation_ratio(points: ndarray) -> ndarray:
    """The number of equal axes that would spread the variance as evenly; 0 if there is none."""
    variances = _variances(points)
    return _ratio(variances.sum(-1) ** 2, (variances**2).sum(-1))


def gaussian_points(n: int, width: int, draws: int, seed: int = 0) -> ndarray:
    """Structureless points [draws, n, width]. Their dimensionality is the chance level."""
    return np.random.default_rng(seed).standard_normal((draws, n, width))


def silhouette(points: ndarray, labels: Sequence[str]) -> ndarray:
    """The mean silhouette under cosine distance, from -1 to 1."""
    codes = _codes(points, labels)[None]
    return _silhouettes(points, codes, np.ones(codes.shape))[..., 0]


def silhouette_null(points: ndarray, labels: Sequence[str], draws: int, seed: int = 0) -> ndarray:
    """The silhouettes of the same points with their labels permuted."""
    codes = _codes(points, labels)[_permutations(len(labels), draws, seed)]
    return _silhouettes(points, codes, np.ones(codes.shape))


def silhouette_bootstrap(
    points: ndarray, labels: Sequence[str], draws: int, seed: int = 0
) -> ndarray:
    """Silhouettes with each label's points resampled. A point's copies are not its neighbours."""
    codes, rng = _codes(points, labels), np.random.default_rng(seed)
    copies = np.zeros((draws, len(codes)))
    for code, size in enumerate(np.bincount(codes)):
        copies[:, codes == code] = rng.multinomial(size, np.full(size, 1 / size), draws)
    return _silhouettes(points, np.broadcast_to(codes, copies.shape), copies)


def cka(first: ndarray, second: ndarray) -> ndarray:
    """Linear centred kernel alignment in its biased form, from 0 to 1. Widths may differ."""
    k, m = _unit_grams(first, second)
    return (k * m).sum(-1)


def cka_null(first: ndarray, second: ndarray, draws: int, seed: int = 0) -> ndarray:
    """The alignments when the concepts of one side are permuted."""
    k, m = _unit_grams(first, second)
    n, out = first.shape[-2], np.empty((*k.shape[:-1], draws))
    orders = _permutations(n, draws, seed)
    for part in _parts(draws):
        cells = (n * orders[part, :, None] + orders[part, None, :]).reshape(-1, n * n)
        for index in np.ndindex(k.shape[:-1]):
            out[index][part] = k[index].take(cells) @ m[index]
    return out


def shared_map(reference: ndarray, other: ndarray) -> tuple[ndarray, ndarray]:
    """Both sets [..., n, 2] on the reference's first two principal axes.

    The other is then rotated or mirrored, but not scaled, to lie closest to the reference.
    """
    if reference.shape != other.shape or min(reference.shape[-2:]) < 2:
        raise BadInput(
            "a map needs two sets of one shape, with at least 2 points and 2 dimensions, "
            f"found {reference.shape} and {other.shape}."
        )
    reference, other = _centred(reference), _centred(other)
    axes = np.linalg.svd(reference, full_matrices=False).Vh[..., :2, :].mT
    # An axis's sign is arbitrary. This choice keeps the picture from flipping between layers.
    flat = reference @ axes
    lean = np.linspace(-1, 1, flat.shape[-2]) @ flat
    flat *= np.where(lean < 0, -1, 1)[..., None, :]
    u, _, vh = np.linalg.svd((other @ axes).mT @ flat)
    return flat, other @ axes @ u @ vh


def _finite(points: ndarray) -> ndarray:
    points = np.asarray(points, np.float64)
    if points.ndim < 2 or not points.size or not np.isfinite(points).all():
        raise BadInput(
            f"expected finite points [..., n, d], found shape {points.shape} "
            f"with {np.sum(~np.isfinite(points))} numbers that are not finite."
        )
    return points


def _centred(points: ndarray) -> ndarray:
    points = _finite(points)
    points = points - points[..., :1, :]  # so that equal points centre to exactly zero
    return points - points.mean(-2, keepdims=True)


def _gram(points: ndarray) -> ndarray:
    centred = _centred(points)
    return centred @ centred.mT


def _variances(points: ndarray) -> ndarray:
    return np.linalg.eigvalsh(_gram(points))[..., ::-1].clip(0)


def _unit(rows: ndarray) -> ndarray:
    return _ratio(rows, np.linalg.norm(rows, axis=-1, keepdims=True))


def _unit_grams(first: ndarray, second: ndarray) -> list[ndarray]:
    if first.shape[:-1] != second.shape[:-1]:
        raise BadInput(
            f"CKA needs the same concepts on both sides, found {first.shape} and {second.shape}."
        )
    return [_unit(_gram(points).reshape(*points.shape[:-2], -1)) for points in (first, second)]


def _ratio(above: ndarray, below: ndarray) -> ndarray:
    return above / np.where(below > 0, below, np.inf)


def _codes(points: ndarray, labels: Sequence[str]) -> ndarray:
    names, codes = np.unique(labels, return_inverse=True)
    if len(names) < 2 or points.shape[-2:-1] != codes.shape:
        raise BadInput(
            "a silhouette needs one label a point and at least 2 different labels, found "
            f"{len(codes)} labels ({len(names)} different) for points of shape {points.shape}."
        )
    return codes


def _permutations(n: int, draws: int, seed: int) -> ndarray:
    return np.random.default_rng(seed).permuted(np.tile(np.arange(n), (draws, 1)), axis=1)


def _parts(draws: int) -> list[slice]:
    return [slice(start, start + _DRAWS_AT_ONCE) for start in range(0, draws, _DRAWS_AT_ONCE)]


def _silhouettes(points: ndarray, codes: ndarray, copies: ndarray) -> ndarray:
    """One silhouette for each row of codes and copies [draws, n]. A point alone scores 0."""
    unit = _unit(_finite(points))
    distances = (1 - unit @ unit.mT).clip(0) * (1 - np.eye(codes.shape[1]))
    distances[distances < 1e-12] = 0  # or rounding would sort points that coincide
    out = np.empty((*points.shape[:-2], len(codes)))
    for part in _parts(len(codes)):
        weights = copies[part]
        own = codes[part] == np.arange(codes.max() + 1)[:, None, None]  # [labels, draws, n]
        members = own * weights
        sizes = members.sum(-1, keepdims=True)
        neighbours = (own * sizes).sum(0) - weights
        share = weights * (neighbours > 0) / weights.sum(-1, keepdims=True)
        to_inside, not_own = _ratio(own, neighbours), np.where(own, np.inf, 0)
        for index in np.ndindex(points.shape[:-2]):
            sums = members @ distances[index]
            inside, outside = (sums * to_inside).sum(0), (sums / sizes + not_own).min(0)
            scores = _ratio(outside - inside, np.maximum(inside, outside))
            out[index][part] = (scores * share).sum(-1)
    return out
