"""A readout and its cross-entropy in one pass, a few rows at a time.

The logits of a whole batch never exist. Each chunk's are turned into their own gradient while
they are still in the cache, so the backward pass only has to scale what the forward pass kept.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from prespec.lab.cpu.lanes import LANES
from prespec.lab.cpu.launch import launch, supports
from prespec.lab.cpu.softmax import softmax
from prespec.lab.models.linear import filler_rows, product, weight_gradient
from prespec.lab.training.hardware import THREAD_HEAP_BYTES

CPU_CHUNK_ROWS = range(512, 127, -32)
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
        vocab = len(weight)
        rows = _cpu_rows(vocab) if features.is_cpu else GPU_CHUNK_ROWS
        spare = (LANES - vocab) % (2 * LANES)  # rows of logits 2**n apart evict each other
        weight = F.pad(weight, (0, 0, 0, spare))
        bias = None if bias is None else F.pad(bias, (0, spare))
        nats = weight.new_zeros(())
        to_features, to_weight, to_bias = [], None, None
        for x, target in zip(features.split(rows), targets.split(rows), strict=True):
            x = F.pad(x, (0, 0, 0, filler_rows(len(x))))  # zeros add nothing to `to_weight`
            filled = product(x, weight, bias).to(weight.dtype)  # autocast may have narrowed them
            logits = filled[: len(target)]
            nats += _to_errors(logits, vocab, target[:, None]).sum()
            if learning:
                to_features.append(product(filled, weight.T)[: len(target)])
                to_weight = _add(to_weight, weight_gradient(filled, x).to(weight.dtype))
                to_bias = None if bias is None else _add(to_bias, logits.sum(0))
            del filled, logits  # so that the next chunk can take their place in the cache
        if learning:
            kept = (None if grad is None else grad[:vocab] for grad in (to_weight, to_bias))
            ctx.save_for_backward(torch.cat(to_features), *kept)
        return nats

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if kept is None else kept * grad for kept in ctx.saved_tensors), None, None


def _cpu_rows(vocab: int) -> int:
    """The most rows whose logits a thread's heap can keep, or else the most of all."""
    fitting = (rows for rows in CPU_CHUNK_ROWS if 4 * rows * vocab < 0.9 * THREAD_HEAP_BYTES)
    return next(fitting, CPU_CHUNK_ROWS[0])


def _add(total: Tensor | None, part: Tensor) -> Tensor:
    return part if total is None else total.add_(part)


def _to_errors(logits: Tensor, vocab: int, target: Tensor) -> Tensor:
    """Each row's nats. Its logits become their gradient: probabilities, less 1 at the target."""
    chosen = logits[:, :vocab].gather(1, target)
    logits[:, vocab:] = -torch.inf
    if supports(logits):
        top, peak = torch.empty_like(chosen), torch.empty_like(chosen)
        launch(softmax, logits, top, peak)
    else:
        top = logits.amax(1, keepdim=True)
        peak = torch.softmax(logits, 1, out=logits).amax(1, keepdim=True)
    logits.scatter_add_(1, target, torch.full_like(chosen, -1))
    return top - chosen - peak.log()  # from the likeliest token, which cannot underflow
