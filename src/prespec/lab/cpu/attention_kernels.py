"""Self-attention within lines that lie end to end, forward and backward, in numba.

The kernels take 16 queries at a time, one in each lane, so a softmax never sums across lanes and
the masked half of causal scores is never computed. The backward pass computes the weights again.
Shapes: N tokens in all, H heads of width D. A line is a row of `spans`: its start and its stop.
"""

import math

import numpy as np

from prespec.lab.cpu.lanes import (
    LANES,
    LOG2_E,
    ONE_REGISTER,
    Array,
    aligned,
    exp2,
    inlined,
    kernel,
    load,
    maximum,
    splat,
    store,
    where_less,
)

ROWS = 8 if ONE_REGISTER else 4  # as many rows of sums as stay in registers
_LANE = np.arange(LANES, dtype=np.float32)


@kernel
def attend(spans: Array, causal: bool, packed: Array, out: Array) -> None:
    """Queries, keys and values [N, 3, H, D] -> out [N, H, D]."""
    _, _, heads, width = packed.shape
    longest = (spans[:, 1] - spans[:, 0]).max()
    q, k, v, mixed = _scratch(4, longest, width)
    across, weights = _scratch(1, width, LANES)[0], _scratch(1, longest, LANES)[0]
    for first, last in spans:
        for h in range(heads):
            for part, into in enumerate((q, k, v)):
                _read(packed[first:last, part, h], into)
            for start in range(0, last - first, LANES):
                tile = slice(start, start + LANES)
                seen = min(tile.stop, last - first) if causal else last - first
                p = weights[:seen]
                _weigh(q[tile], k[:seen], start if causal else seen, width, across, p)
                _multiply(p.T, v[:seen], mixed[tile], False)
            _copy(mixed, out[first:last, h], last - first, width)


@kernel
def attend_backward(
    spans: Array, causal: bool, packed: Array, d_out: Array, d_packed: Array
) -> None:
    _, _, heads, width = packed.shape
    longest = (spans[:, 1] - spans[:, 0]).max()
    q, k, v, d_mixed, d_q, d_k, d_v = _scratch(7, longest, width)
    weights, d_scores = _scratch(2, longest, LANES)
    across = _scratch(1, width, LANES)[0]
    for first, last in spans:
        for h in range(heads):
            for part, into in enumerate((q, k, v)):
                _read(packed[first:last, part, h], into)
            _read(d_out[first:last, h], d_mixed)
            d_k[: last - first] = d_v[: last - first] = 0
            for start in range(0, last - first, LANES):
                tile = slice(start, start + LANES)
                seen = min(tile.stop, last - first) if causal else last - first
                p, d_s = weights[:seen], d_scores[:seen]
                _weigh(q[tile], k[:seen], start if causal else seen, width, across, p)
                _multiply(v[:seen], _transposed(d_mixed[tile], across[:width]), d_s, False)
                _through_softmax(p, d_s, 1 / math.sqrt(width))
                _multiply(d_s.T, k[:seen], d_q[tile], False)
                _multiply(d_s, q[tile], d_k, True)
                _multiply(p, d_mixed[tile], d_v, True)
            for part, found in enumerate((d_q, d_k, d_v)):
                _copy(found, d_packed[first:last, part, h], last - first, width)


@inlined
def _scratch(count: int, rows: int, columns: int) -> Array:
    """Zeros [count, rows, columns], with both sizes rounded up to whole vectors."""
    rows, vectors = rows + -rows % LANES, -(-columns // LANES)
    return aligned(count * rows, vectors).reshape(count, rows, vectors * LANES)


@kernel
def _read(source: Array, into: Array) -> None:
    """Copy a line to scratch, and clear the rest of its last tile."""
    rows, width = source.shape
    _copy(source, into, rows, width)
    into[rows : rows + -rows % LANES] = 0


@inlined
def _copy(source: Array, out: Array, rows: int, width: int) -> None:
    whole = width - width % LANES
    for i in range(rows):
        for j in range(0, whole, LANES):
            store(out, (i, j), load(source, (i, j)))
        for j in range(whole, width):
            out[i, j] = source[i, j]


@kernel
def _multiply(a: Array, b: Array, out: Array, keep: bool) -> None:
    """out = a @ b, or out += a @ b. It runs on to a multiple of ROWS, so scratch must follow."""
    for j in range(0, b.shape[1], LANES):
        for i in range(0, len(a), ROWS):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
            for k in range(len(b)):
                row = load(b, (k, j))
                s0, s1 = s0 + row * a[i, k], s1 + row * a[i + 1, k]
                s2, s3 = s2 + row * a[i + 2, k], s3 + row * a[i + 3, k]
                if ROWS == 8:
                    s4, s5 = s4 + row * a[i + 4, k], s5 + row * a[i + 5, k]
                    s6, s7 = s6 + row * a[i + 6, k], s7 + row * a[i + 7, k]
            _put(out, i, j, (s0, s1, s2, s3), keep)
            if ROWS == 8:
                _put(out, i + 4, j, (s4, s5, s6, s7), keep)


@inlined
def _put(out: Array, i: int, j: int, rows: tuple, keep: bool) -> None:
    for r, sums in enumerate(rows):
        store(out, (i + r, j), sums + load(out, (i + r, j)) if keep else sums)


@kernel
def _transposed(source: Array, out: Array) -> Array:
    for j in range(len(out)):
        for i in range(LANES):
            out[j, i] = source[i, j]
    return out


@kernel
def _weigh(queries: Array, keys: Array, own: int, width: int, across: Array, out: Array) -> None:
    """out[s, t]: the attention to key s of each query t, which sees the keys up to own + t."""
    _multiply(keys, _transposed(queries, across[:width]), out, False)
    scale = LOG2_E / math.sqrt(width)
    horizon = load(_LANE, (0,)) + own
    top, total = splat(-np.inf), splat(0.0)
    for s in range(len(keys)):
        top = where_less(horizon, s, top, maximum(load(out, (s, 0)), top))
    for s in range(len(keys)):
        weight = where_less(horizon, s, 0.0, exp2((load(out, (s, 0)) - top) * scale))
        store(out, (s, 0), weight)
        total += weight
    share = 1.0 / total
    for s in range(len(keys)):
        store(out, (s, 0), load(out, (s, 0)) * share)


@kernel
def _through_softmax(weights: Array, grad: Array, scale: float) -> None:
    """Turn the gradient of the weights into that of the scores, in place."""
    mean = splat(0.0)
    for s in range(len(weights)):
        mean += load(weights, (s, 0)) * load(grad, (s, 0))
    for s in range(len(weights)):
        store(grad, (s, 0), load(weights, (s, 0)) * (load(grad, (s, 0)) - mean) * scale)
