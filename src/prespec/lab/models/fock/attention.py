"""Causal attention over A heads of width W, for the context channels and the exchange field."""

import math

import torch.nn.functional as F
from torch import Tensor

from prespec.lab.cpu.launch import fused, per_window, supports
from prespec.lab.models.fock.kernels import attention as kernels
from prespec.lab.models.fock.primitives import lags


def attend(q: Tensor, k: Tensor, v: Tensor, heads: int, fuse: bool) -> Tensor:
    """Σ_{s≤t} softmax_s[q_t · k_s / √W] v_s for each head. All are [B, T, A * W]."""
    if fuse:
        inputs = q, k, q.new_zeros(len(q), heads), v
        return fused(kernels.forward, kernels.backward, inputs, [], [v.shape])[0]
    q, k, v = (_by_head(x, heads) for x in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)


def fading_average(q: Tensor, k: Tensor, h: Tensor, fade: Tensor) -> Tensor:
    """Σ_{s≤t} softmax_s[q_t · k_s / √W + (t - s) fade] h_s for each fade [A]: [B, T, A * D]."""
    (B, T, D), heads = h.shape, len(fade)
    if supports(h):
        inputs, shapes = (q, k, per_window(fade, h)), [(B, T, heads * D)]
        if h.requires_grad:
            return fused(kernels.forward, kernels.backward, (*inputs, h), [], shapes)[0]
        return fused(kernels.forward, kernels.backward_to_scores, inputs, [h], shapes)[0]
    lag = lags(h)
    bias = (lag * fade[:, None, None]).masked_fill(lag < 0, -math.inf)  # [A, T, S]
    score = _by_head(q, heads) @ _by_head(k, heads).mT / math.sqrt(q.shape[-1] // heads) + bias
    mixed = score.softmax(-1).flatten(1, 2) @ h
    return mixed.unflatten(1, (heads, T)).transpose(1, 2).flatten(2).to(h.dtype)


def _by_head(x: Tensor, heads: int) -> Tensor:
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)  # [B, A, T, W]
