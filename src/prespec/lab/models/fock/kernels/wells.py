"""What a token feels in its wells, straight from the maps' raw output. The lanes run along D.

Each token counts as a window of its own, N in all.
raw is [N, (2 + R) K, D]: K rows of centres, K of precisions, then R of factors for each well.
A negative `frozen` depth stands for the well's own depth at h. `ceiling` [N] caps the precisions.
"""

import math
from typing import Any

import numpy as np

from prespec.lab.cpu.lanes import (
    LANES,
    Array,
    add,
    inlined,
    kernel,
    load,
    minimum,
    sigmoid,
    softplus,
    splat,
    store,
    total,
    where_less,
)


@inlined
def cap(square_norm: float) -> Any:
    """tanh(f) / f, which scales a factor of norm f, and twice its logarithm's slope in f²."""
    norm = math.sqrt(max(np.float64(square_norm), 1e-24))
    tanh = 1 - 2 / (math.exp(min(2 * norm, 80.0)) + 1) if norm > 1e-4 else norm
    return tanh / norm, ((1 - tanh * tanh) * norm / tanh - 1) / (norm * norm)


@inlined
def _measure(
    raw: Array, h: Array, ceiling: float, n: int, k: int, wells: int, kept: Array, stretch: Array
) -> Any:
    """Keep h - μ and a, and the uncapped stretch. Returns exp(-q / 2), cap² and cap's slope."""
    D, R = h.shape[1], len(stretch)
    diagonal, norm, stretched = splat(0), splat(0), 0.0
    for d in range(0, D, LANES):
        offset = load(h, (n, d)) - load(raw, (n, k, d))
        precision = minimum(softplus(load(raw, (n, wells + k, d))) + 1e-4, ceiling)
        store(kept, (0, d), offset)
        store(kept, (1, d), precision)
        diagonal += precision * offset * offset
    for r in range(R):
        along = splat(0)
        for d in range(0, D, LANES):
            factor = load(raw, (n, 2 * wells + k * R + r, d))
            along += factor * load(kept, (0, d))
            norm += factor * factor
        stretch[r] = total(along)
        stretched += stretch[r] * stretch[r]
    scale, slope = cap(total(norm))
    return math.exp(-(total(diagonal) + scale * scale * stretched) / 2), scale * scale, slope


@kernel
def feel(
    raw: Array,
    weight: Array,
    h: Array,
    frozen: Array,
    ceiling: Array,
    depths: Array,
    spring: Array,
    force: Array,
) -> None:
    (N, K), D = weight.shape, h.shape[1]
    R = raw.shape[1] // K - 2
    kept, stretch = np.empty((2, D), np.float32), np.empty(R, np.float32)
    for n in range(N):
        for d in range(0, D, LANES):
            store(spring, (n, d), splat(0))
            store(force, (n, d), splat(0))
        for k in range(K):
            bell, scale, _ = _measure(raw, h, ceiling[n], n, k, K, kept, stretch)
            depths[n, k] = depth = weight[n, k] * bell
            held = depth if frozen[n, k] < 0 else frozen[n, k]
            for d in range(0, D, LANES):
                low = splat(0)
                for r in range(R):
                    low += load(raw, (n, 2 * K + k * R + r, d)) * stretch[r]
                low = low * scale
                add(spring, (n, d), low * -held)
                add(force, (n, d), (low + load(kept, (0, d)) * load(kept, (1, d))) * -depth)


@kernel
def feel_backward(
    raw: Array,
    weight: Array,
    h: Array,
    frozen: Array,
    ceiling: Array,
    d_depths: Array,
    d_spring: Array,
    d_force: Array,
    d_raw: Array,
    d_weight: Array,
    d_h: Array,
    d_frozen: Array,
) -> None:
    (N, K), D = weight.shape, h.shape[1]
    R = raw.shape[1] // K - 2
    kept, stretch = np.empty((2, D), np.float32), np.empty(R, np.float32)
    by_spring, by_force, d_stretch = np.empty(R), np.empty(R), np.empty(R, np.float32)
    for n in range(N):
        for d in range(0, D, LANES):
            store(d_h, (n, d), splat(0))
        for k in range(K):
            bell, scale, slope = _measure(raw, h, ceiling[n], n, k, K, kept, stretch)
            depth, own, first = weight[n, k] * bell, frozen[n, k] < 0, 2 * K + k * R
            held = depth if own else frozen[n, k]

            diagonal = splat(0)
            for d in range(0, D, LANES):
                diagonal += load(d_force, (n, d)) * load(kept, (0, d)) * load(kept, (1, d))
            d_held, d_depth = 0.0, np.float64(d_depths[n, k] - total(diagonal))
            for r in range(R):
                springs, forces = splat(0), splat(0)
                for d in range(0, D, LANES):
                    springs += load(d_spring, (n, d)) * load(raw, (n, first + r, d))
                    forces += load(d_force, (n, d)) * load(raw, (n, first + r, d))
                by_spring[r], by_force[r] = total(springs), total(forces)
                d_held -= scale * stretch[r] * by_spring[r]
                d_depth -= scale * stretch[r] * by_force[r]
            d_depth += d_held if own else 0.0
            d_frozen[n, k], d_weight[n, k] = 0.0 if own else d_held, d_depth * bell
            d_q, d_scale = -d_depth * depth / 2, 0.0
            for r in range(R):
                through_low = -(held * by_spring[r] + depth * by_force[r])
                d_stretch[r] = scale * (through_low + 2 * d_q * stretch[r])
                d_scale += stretch[r] * (through_low + d_q * stretch[r])

            for d in range(0, D, LANES):
                offset, precision = load(kept, (0, d)), load(kept, (1, d))
                pushed = load(d_force, (n, d)) * -depth
                d_low = (pushed - load(d_spring, (n, d)) * held) * scale
                d_offset = precision * (pushed + offset * (2 * d_q))
                for r in range(R):
                    factor = load(raw, (n, first + r, d))
                    d_offset += factor * d_stretch[r]
                    d_factor = d_low * stretch[r] + offset * d_stretch[r]
                    store(
                        d_raw, (n, first + r, d), d_factor + factor * (2 * d_scale * scale * slope)
                    )
                d_precision = offset * (pushed + offset * d_q) * sigmoid(load(raw, (n, K + k, d)))
                store(d_raw, (n, K + k, d), where_less(precision, ceiling[n], d_precision, 0.0))
                store(d_raw, (n, k, d), 0.0 - d_offset)
                add(d_h, (n, d), d_offset)
