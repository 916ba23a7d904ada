"""Self-attention through the CPU kernels, for lines of any lengths, and for causal blocks.

Shapes: B sequences, T positions, N tokens in all, H heads of width D.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from prespec.lab.cpu import attention_kernels as kernels
from prespec.lab.cpu.launch import in_shares, supports


def causal_attention(packed: Tensor) -> Tensor:
    """Queries, keys and values [B, T, 3, H, D] -> [B, T, H, D]."""
    if supports(packed):
        sequences, length = packed.shape[:2]
        out = within_lines(packed.flatten(0, 1), np.full(sequences, length), causal=True)
        return out.unflatten(0, (sequences, length))
    q, k, v = (part.transpose(1, 2) for part in packed.unbind(2))
    return F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)


def within_lines(packed: Tensor, lengths: np.ndarray, causal: bool) -> Tensor:
    """[N, 3, H, D] -> [N, H, D], for lines that lie end to end. Rows after the last give zeros."""
    stops = lengths.cumsum()
    return _WithinLines.apply(packed.contiguous(), np.stack([stops - lengths, stops], 1), causal)


class _WithinLines(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, packed: Tensor, spans: np.ndarray, causal: bool) -> Tensor:
        ctx.lines = spans, causal
        ctx.save_for_backward(packed)
        return _filled(packed.new_empty(packed[:, 0].shape), kernels.attend, *ctx.lines, packed)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, None, None]:
        (packed,) = ctx.saved_tensors
        d_packed = torch.empty_like(packed)
        return _filled(d_packed, kernels.attend_backward, *ctx.lines, packed, d_out), None, None


def _filled(out: Tensor, kernel: Any, spans: np.ndarray, causal: bool, *given: Tensor) -> Tensor:
    arrays = [tensor.contiguous().numpy() for tensor in (*given, out)]
    arrays[-1][spans[:, 1].max(initial=0) :] = 0
    in_shares(lambda lines: kernel(spans[lines], causal, *arrays), len(spans))
    return out
