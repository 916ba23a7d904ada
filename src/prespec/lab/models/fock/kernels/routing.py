"""The router's scores, choice and slopes, never holding more than one token's row of pairs.

The lanes run along the sources: theirs is [B, H, S] and noise [B, T, S], S padded to whole lanes.
`forward` writes the choice into `source`, and `backward` reads it.
"""

import numpy as np

from prespec.lab.cpu.lanes import (
    LANES,
    Array,
    add,
    aligned,
    kernel,
    load,
    splat,
    store,
    total,
    where_less,
)
from prespec.lab.models.fock.kernels.activations import exp, gelu


@kernel
def _score(
    mine: Array, theirs: Array, out: Array, noise: Array, b: int, t: int, rows: Array, acts: Array
) -> None:
    """Fill rows 0 and 1 with z_t and y_t, and acts [H, 3, S] with GELU and its derivatives."""
    for s in range(0, t, LANES):
        score = load(noise, (b, t, s))
        for i in range(len(acts)):
            value, slope, curvature = gelu(load(theirs, (b, i, s)) + mine[b, t, i])
            store(acts, (i, 0, s), value)
            store(acts, (i, 1, s), slope)
            store(acts, (i, 2, s), curvature)
            score += value * out[b, i]
        store(rows, (0, s), score)
    top = rows[0, 0]
    for s in range(t):
        top = max(top, rows[0, s])
    mass = splat(0)
    for s in range(0, t, LANES):
        weight = where_less(load(rows, (2, s)), t, exp(load(rows, (0, s)) - top), 0.0)
        store(rows, (1, s), weight)
        mass += weight
    scale = 1 / total(mass)
    for s in range(0, t, LANES):
        store(rows, (1, s), load(rows, (1, s)) * scale)


@kernel
def _scratch(H: int, S: int) -> tuple[Array, Array]:
    """Rows for `_score`, of which row 2 holds the positions and row 3 is spare, and its acts."""
    rows = aligned(4, S // LANES).reshape(4, S)
    for s in range(S):
        rows[2, s] = s
    return rows, aligned(3 * H, S // LANES).reshape(H, 3, S)


@kernel
def forward(
    mine: Array, theirs: Array, out: Array, noise: Array, source: Array, share: Array, slope: Array
) -> None:
    B, T, P, H = slope.shape
    rows, acts = _scratch(H, theirs.shape[2])
    for b in range(B):
        for t in range(T):
            _score(mine, theirs, out, noise, b, t, rows, acts)
            for p in range(P):
                best, top = 0, np.float32(-np.inf)
                for s in range(t):
                    best, top = (s, rows[0, s]) if rows[0, s] > top else (best, top)
                rows[0, best] = -np.inf
                source[b, t, p], share[b, t, p] = best, rows[1, best] if p < t else 0
            for i in range(H):
                mean = splat(0)
                for s in range(0, t, LANES):
                    mean += load(rows, (1, s)) * load(acts, (i, 1, s))
                mean_slope = total(mean)
                for p in range(P):
                    slope[b, t, p, i] = acts[i, 1, source[b, t, p]] - mean_slope if p < t else 0


@kernel
def backward(
    mine: Array,
    theirs: Array,
    out: Array,
    noise: Array,
    source: Array,
    d_share: Array,
    d_slope: Array,
    d_mine: Array,
    d_theirs: Array,
    d_out: Array,
) -> None:
    B, T, P, H = d_slope.shape
    rows, acts = _scratch(H, theirs.shape[2])
    d_mean = np.empty(H, np.float32)
    d_theirs.fill(0)
    d_out.fill(0)
    for b in range(B):
        for t in range(T):
            _score(mine, theirs, out, noise, b, t, rows, acts)
            for i in range(H):
                d_mean[i] = 0
                for p in range(min(P, t)):
                    d_mean[i] -= d_slope[b, t, p, i]
            for s in range(0, t, LANES):  # row 3 takes the gradient of y
                d_y = splat(0)
                for i in range(H):
                    d_y += load(acts, (i, 1, s)) * d_mean[i]
                store(rows, (3, s), d_y)
            for p in range(min(P, t)):
                rows[3, source[b, t, p]] += d_share[b, t, p]
            expected = splat(0)
            for s in range(0, t, LANES):
                expected += load(rows, (1, s)) * load(rows, (3, s))
            baseline = total(expected)
            for i in range(H):
                to_mine, to_out = splat(0), splat(0)
                for s in range(0, t, LANES):
                    y = load(rows, (1, s))
                    d_z = y * (load(rows, (3, s)) - baseline)
                    d_hidden = d_z * out[b, i] * load(acts, (i, 1, s))
                    d_hidden += y * d_mean[i] * load(acts, (i, 2, s))
                    add(d_theirs, (b, i, s), d_hidden)
                    to_mine += d_hidden
                    to_out += d_z * load(acts, (i, 0, s))
                d_mine[b, t, i] = total(to_mine)
                d_out[b, i] += total(to_out)
                for p in range(min(P, t)):
                    chosen = d_slope[b, t, p, i] * acts[i, 2, source[b, t, p]]
                    d_mine[b, t, i] += chosen
                    d_theirs[b, i, source[b, t, p]] += chosen
