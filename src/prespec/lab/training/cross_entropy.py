"""A readout and its cross-entropy in one pass, a few rows at a time.

The logits of a whole batch never exist. Each chunk's are turned into their own gradient while
they are still in the cache, so the backward pass only has to scale what the forward pass kept.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from prespec.lab.models.linear import filler_rows, product, weight_gradient

CPU_CHUNK_ROWS = 512
GPU_CHUNK_ROWS = 8192


def chunked_cross_entropy(
    features: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor
) -> Tensor:
    """Nats summed over N targets, for features [N, d], weight [V, d] and bias [V]."""
    return _ChunkedCrossEntropy.apply(features, weight, bias, targets, torch.is_grad_enabled())


class _ChunkedCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        learning: bool,
    ) -> Tensor:
        rows = CPU_CHUNK_ROWS if features.is_cpu else GPU_CHUNK_ROWS
        nats = weight.new_zeros(())
        to_features, to_weight, to_bias = [], None, None
        for x, target in zip(features.split(rows), targets[:, None].split(rows), strict=True):
            x = F.pad(x, (0, 0, 0, filler_rows(len(x))))  # zeros add nothing to `to_weight`
            filled = product(x, weight, bias).to(weight.dtype)  # autocast may have narrowed them
            logits = filled[: len(target)]
            margin = logits.amax(1, keepdim=True) - logits.gather(1, target)
            error = torch.softmax(logits, 1, out=logits)
            # Measured from the likeliest token, whose probability cannot underflow.
            nats += (margin - error.amax(1, keepdim=True).log()).sum()
            if learning:
                error.scatter_add_(1, target, torch.full_like(margin, -1))
                to_features.append(product(filled, weight.T)[: len(target)])
                to_weight = _add(to_weight, weight_gradient(filled, x).to(weight.dtype))
                to_bias = None if bias is None else _add(to_bias, error.sum(0))
        if learning:
            ctx.save_for_backward(torch.cat(to_features), to_weight, to_bias)
        return nats

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if kept is None else kept * grad for kept in ctx.saved_tensors), None, None


def _add(total: Tensor | None, part: Tensor) -> Tensor:
    return part if total is None else total.add_(part)
