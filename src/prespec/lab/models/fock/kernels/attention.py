"""Causal attention with a bias that is linear in the lag, a tile of queries at a time.

q and k are [B, T, A * W] and fade is [B, A]. v is [B, T, A * E], or [B, T, E] for all heads alike.
Nothing of size T * T is kept: the backward pass makes each tile's weights again.
"""

import math

import numpy as np

from prespec.lab.cpu.lanes import (
    LANES,
    Array,
    add,
    aligned,
    kernel,
    load,
    maximum,
    splat,
    store,
    total,
    where_less,
)
from prespec.lab.models.fock.kernels.activations import exp
from prespec.lab.models.fock.kernels.tiles import dot, read, tile, write


@kernel
def _product(x: Array, inner: int, y: Array, at: int, step: int, next_row: int, out: Array) -> None:
    """out[j] = Σ_i x[i] y[at + i * step + j * next_row] for tiles x and out, four rows at once."""
    last = len(out) - 1
    for j in range(0, len(out), 4):
        rows = j, min(j + 1, last), min(j + 2, last), min(j + 3, last)
        a, b, c, d = splat(0), splat(0), splat(0), splat(0)
        for i in range(inner):
            lanes, first = load(x, (i, 0)), at + i * step
            a += lanes * y[np.uint64(first + rows[0] * next_row)]  # unsigned: no test for wrapping
            b += lanes * y[np.uint64(first + rows[1] * next_row)]
            c += lanes * y[np.uint64(first + rows[2] * next_row)]
            d += lanes * y[np.uint64(first + rows[3] * next_row)]
        store(out, (rows[0], 0), a)
        store(out, (rows[1], 0), b)
        store(out, (rows[2], 0), c)
        store(out, (rows[3], 0), d)


@kernel
def _weigh(query: Array, k: Array, a: int, fade: float, lags: Array, start: int, p: Array) -> None:
    """The softmax weights p of head a, from one window's keys."""
    W = len(query)
    _product(query, W, k.ravel(), a * W, 1, k.shape[1], p)
    top, mass, scale = splat(-np.inf), splat(0), 1 / math.sqrt(W)
    for s in range(len(p)):
        lag = load(lags, (0,)) + (start - s)
        score = where_less(lag, 0.0, -np.inf, load(p, (s, 0)) * scale + lag * fade)
        store(p, (s, 0), score)
        top = maximum(score, top)
    for s in range(len(p)):
        weight = where_less(load(lags, (0,)), s - start, 0.0, exp(load(p, (s, 0)) - top))
        store(p, (s, 0), weight)
        mass += weight
    mass = 1.0 / mass
    for s in range(len(p)):
        store(p, (s, 0), load(p, (s, 0)) * mass)


@kernel
def forward(q: Array, k: Array, fade: Array, v: Array, out: Array) -> None:
    (B, A), T, stride = fade.shape, q.shape[1], v.shape[2]
    W, E = q.shape[2] // A, out.shape[2] // A
    query, weights, mixed, lags = tile(W), tile(T), tile(E), np.arange(LANES).astype(np.float32)
    for b in range(B):
        for a in range(A):
            for start in range(0, T, LANES):
                p = weights[: start + LANES]
                read(q, b, start, query, a * W)
                _weigh(query, k[b], a, fade[b, a], lags, start, p)
                _product(p, len(p), v[b].ravel(), a * E % stride, stride, 1, mixed)
                write(mixed, out, b, start, a * E)


@kernel
def backward(
    q: Array,
    k: Array,
    fade: Array,
    v: Array,
    d_out: Array,
    d_q: Array,
    d_k: Array,
    d_fade: Array,
    d_v: Array,
) -> None:
    (B, A), T, stride = fade.shape, q.shape[1], v.shape[2]
    W, E = q.shape[2] // A, d_out.shape[2] // A
    query, d_query, d_mixed, weights, d_weights = tile(W), tile(W), tile(E), tile(T), tile(T)
    d_keys, d_values = aligned(T, W), aligned(T, min(E, d_v.shape[2]))
    lags = np.arange(LANES).astype(np.float32)
    for b in range(B):
        for a in range(A):
            d_slope = splat(0)
            for start in range(0, T, LANES):
                p, d_p = weights[: start + LANES], d_weights[: start + LANES]
                read(q, b, start, query, a * W)
                read(d_out, b, start, d_mixed, a * E)
                _weigh(query, k[b], a, fade[b, a], lags, start, p)
                _product(d_mixed, E, v[b].ravel(), a * E % stride, 1, stride, d_p)
                baseline = dot(p, d_p, 0, len(p))
                for s in range(len(p)):
                    d_score = load(p, (s, 0)) * (load(d_p, (s, 0)) - baseline)
                    d_slope += d_score * (load(lags, (0,)) + (start - s))
                    store(d_p, (s, 0), d_score * (1 / math.sqrt(W)))
                _product(d_p, len(p), k[b].ravel(), a * W, A * W, 1, d_query)
                write(d_query, d_q, b, start, a * W)
                _add_outer(d_p, query, d_keys)
                _add_outer(p, d_mixed, d_values)
            d_fade[b, a] = total(d_slope)
            _drain(d_keys, d_k[b], a * W)
            if stride > E or a == A - 1:
                _drain(d_values, d_v[b], a * E % stride)


def backward_to_scores(*arrays: Array) -> None:
    """`backward` for constant values: it is given a d_v with no columns."""
    arrays += (np.empty((*arrays[0].shape[:2], 0), np.float32),)
    backward(*arrays)


@kernel
def _add_outer(x: Array, y: Array, sums: Array) -> None:
    for s in range(len(x)):
        lanes = load(x, (s, 0))
        for f in range(sums.shape[1]):
            add(sums, (s, f, 0), lanes * load(y, (f, 0)))


@kernel
def _drain(sums: Array, out: Array, column: int) -> None:
    """Move the totals over lanes into `out`, leaving zeros."""
    for s in range(len(sums)):
        for f in range(sums.shape[1]):
            out[s, column + f] = total(load(sums, (s, f, 0)))
            store(sums, (s, f, 0), splat(0))
