"""Causal attention, with a fused CPU kernel for the narrow heads of small models.

The kernel takes 16 queries at a time, one in each lane, so a softmax never sums across lanes and
the masked half of the scores is never computed. The backward pass computes the weights again.
Shapes: B sequences, T positions, H heads of width D. `root` is √D before any padding.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from prespec.lab.models.lanes import (
    LANES,
    LOG2_E,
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
from prespec.lab.models.launch import fused, supports


def causal_attention(packed: Tensor) -> Tensor:
    """Queries, keys and values [B, T, 3, H, D] -> [B, T, H, D]."""
    _, length, _, _, width = packed.shape
    padding = (0, -width % LANES, 0, 0, 0, 0, 0, -length % LANES)
    if supports(packed) and (packed.requires_grad or not any(padding)):  # it pays only in training
        wide = F.pad(packed, padding) if any(padding) else packed
        root = packed.new_full((len(packed),), math.sqrt(width), dtype=torch.float64)
        (out,) = fused(_attend, _attend_backward, [wide], [root], [wide[:, :, 0].shape])
        return out[:, :length, :, :width] if any(padding) else out
    q, k, v = (part.transpose(1, 2) for part in packed.unbind(2))
    return F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)


@kernel
def _multiply(a: Array, b: Array, out: Array, keep: bool) -> None:
    """out = a @ b, or out += a @ b. Eight rows of sums stay in registers."""
    for j in range(0, b.shape[1], LANES):
        for block in range(len(a) // 8):
            i = 8 * block
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
            for k in range(len(b)):
                row = load(b, (k, j))
                s0, s1 = s0 + row * a[i, k], s1 + row * a[i + 1, k]
                s2, s3 = s2 + row * a[i + 2, k], s3 + row * a[i + 3, k]
                s4, s5 = s4 + row * a[i + 4, k], s5 + row * a[i + 5, k]
                s6, s7 = s6 + row * a[i + 6, k], s7 + row * a[i + 7, k]
            for r, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                store(out, (i + r, j), sums + load(out, (i + r, j)) if keep else sums)


@kernel
def _transpose(source: Array, out: Array) -> None:
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            out[j, i] = source[i, j]


@kernel
def _weigh(queries: Array, keys: Array, root: float, across: Array, weights: Array) -> None:
    """weights[s, t]: the attention to key s of each query t. The queries are the last 16."""
    _transpose(queries, across)
    _multiply(keys, across, weights, False)
    scale = LOG2_E / root
    lane = load(np.arange(LANES).astype(np.float32), (0,))
    first = len(keys) - LANES
    top, total = splat(-np.inf), splat(0.0)
    for s in range(len(keys)):
        top = where_less(lane, s - first, top, maximum(load(weights, (s, 0)), top))
    for s in range(len(keys)):
        weight = where_less(lane, s - first, 0.0, exp2((load(weights, (s, 0)) - top) * scale))
        store(weights, (s, 0), weight)
        total += weight
    share = 1.0 / total
    for s in range(len(keys)):
        store(weights, (s, 0), load(weights, (s, 0)) * share)


@inlined
def _scratch(rows: int, columns: int = LANES) -> Array:
    return aligned(rows, columns // LANES).reshape(rows, columns)


@kernel
def _attend(packed: Array, root: Array, out: Array) -> None:
    sequences, length, _, heads, width = packed.shape
    across, weights = _scratch(width), _scratch(length)
    for b in range(sequences):
        for h in range(heads):
            q, k, v = packed[b, :, 0, h], packed[b, :, 1, h], packed[b, :, 2, h]
            for stop in range(LANES, length + 1, LANES):
                tile, p = slice(stop - LANES, stop), weights[:stop]
                _weigh(q[tile], k[:stop], root[b], across, p)
                _multiply(p.T, v[:stop], out[b, tile, h], False)


@kernel
def _attend_backward(packed: Array, root: Array, d_out: Array, d_packed: Array) -> None:
    sequences, length, _, heads, width = packed.shape
    across, weights, d_scores = _scratch(width), _scratch(length), _scratch(length)
    d_packed[:] = 0
    for b in range(sequences):
        for h in range(heads):
            q, k, v = packed[b, :, 0, h], packed[b, :, 1, h], packed[b, :, 2, h]
            d_q, d_k, d_v = d_packed[b, :, 0, h], d_packed[b, :, 1, h], d_packed[b, :, 2, h]
            for stop in range(LANES, length + 1, LANES):
                tile, p, d_s = slice(stop - LANES, stop), weights[:stop], d_scores[:stop]
                _weigh(q[tile], k[:stop], root[b], across, p)
                _transpose(d_out[b, tile, h], across)
                _multiply(v[:stop], across, d_s, False)
                _through_softmax(p, d_s, 1 / root[b])
                _multiply(d_s.T, k[:stop], d_q[tile], False)
                _multiply(d_s, q[tile], d_k[:stop], True)
                _multiply(p, d_out[b, tile, h], d_v[:stop], True)


@kernel
def _through_softmax(weights: Array, grad: Array, scale: float) -> None:
    """Turn the gradient of the weights into that of the scores, in place."""
    mean = splat(0.0)
    for s in range(len(weights)):
        mean += load(weights, (s, 0)) * load(grad, (s, 0))
    for s in range(len(weights)):
        store(grad, (s, 0), load(weights, (s, 0)) * (load(grad, (s, 0)) - mean) * scale)
