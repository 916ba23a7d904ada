"""The spring's stiffest modes, by Jacobi rotations on 16 tokens' Gram matrices at once.

A lane whose entry is already negligible is rotated by exactly nothing, so a token's result does
not depend on how many sweeps its neighbours need. raw is laid out as in wells.py.
"""

import math

import numpy as np

from prespec.lab.cpu.lanes import (
    LANES,
    Array,
    aligned,
    inlined,
    kernel,
    load,
    maximum,
    splat,
    sqrt,
    store,
    total,
    where_less,
)
from prespec.lab.models.fock.kernels.wells import cap

MOST_SWEEPS = 20  # about six are needed
LEAST_STIFFNESS = 1e-10


@kernel
def stiffest_modes(raw: Array, depths: Array, direction: Array, stiffness: Array) -> None:
    (N, K), (_, M, D) = depths.shape, direction.shape
    size = raw.shape[1] - 2 * K
    R = size // K
    gram, vectors = aligned(size, size), aligned(size, size)
    scales, mix = np.empty((LANES, size), np.float32), np.empty(size, np.float32)
    for start in range(0, N, LANES):
        lanes = min(LANES, N - start)
        for lane in range(lanes):
            n = start + lane
            for i in range(size):
                for j in range(i + 1):
                    dot = splat(0)
                    for d in range(0, D, LANES):
                        dot += load(raw, (n, 2 * K + i, d)) * load(raw, (n, 2 * K + j, d))
                    gram[i, j, lane] = total(dot)
            for k in range(K):
                square_norm = 0.0
                for i in range(k * R, k * R + R):
                    square_norm += gram[i, i, lane]
                scale = math.sqrt(depths[n, k]) * cap(square_norm)[0]
                for i in range(k * R, k * R + R):
                    scales[lane, i] = scale
            for i in range(size):
                for j in range(i + 1):
                    gram[i, j, lane] *= scales[lane, i] * scales[lane, j]
        _diagonalise(gram, vectors)
        for lane in range(lanes):
            n = start + lane
            for m in range(M - 1, -1, -1):
                best = 0
                for i in range(size):
                    best = i if gram[i, i, lane] > gram[best, best, lane] else best
                value, gram[best, best, lane] = gram[best, best, lane], -1
                stiff = LEAST_STIFFNESS < value < np.inf
                stiffness[n, m] = value if stiff else 0
                root = 1 / np.sqrt(value)
                for i in range(size):
                    mix[i] = vectors[best, i, lane] * scales[lane, i] * root
                for d in range(0, D, LANES):
                    row = splat(0)
                    for i in range(size if stiff else 0):
                        row += load(raw, (n, 2 * K + i, d)) * mix[i]
                    store(direction, (n, m, d), row)


@kernel
def _diagonalise(a: Array, vectors: Array) -> None:
    """Leave eigenvalues on the diagonal of a, of which only the lower half is used."""
    size = len(a)
    for p in range(size):
        for q in range(size):
            store(vectors, (p, q, 0), splat(p == q))
    for _ in range(MOST_SWEEPS):
        settled = True
        for p in range(size):
            for q in range(p):
                pp, qq, pq = load(a, (p, p, 0)), load(a, (q, q, 0)), load(a, (p, q, 0))
                negligible = maximum(pp * qq * 1e-14, 1e-34)
                if total(where_less(negligible, pq * pq, 1.0, 0.0)) == 0:
                    continue
                settled = False
                half = (qq - pp) * 0.5
                root = sqrt(half * half + pq * pq)
                tan = pq / (half + where_less(half, 0.0, 0.0 - root, root))
                tan = where_less(negligible, pq * pq, tan, 0.0)
                cos = 1.0 / sqrt(1.0 + tan * tan)
                sin = tan * cos
                store(a, (p, p, 0), pp - tan * pq)
                store(a, (q, q, 0), qq + tan * pq)
                store(a, (p, q, 0), where_less(negligible, pq * pq, 0.0, pq))
                for i in range(size):
                    _rotate(vectors, (p, i, 0), (q, i, 0), cos, sin)
                    if i != p and i != q:
                        _rotate(a, (max(p, i), min(p, i), 0), (max(q, i), min(q, i), 0), cos, sin)
        if settled:
            return


@inlined
def _rotate(a: Array, first: tuple, second: tuple, cos: float, sin: float) -> None:
    x, y = load(a, first), load(a, second)
    store(a, first, cos * x - sin * y)
    store(a, second, sin * x + cos * y)
