"""Linear layers that use the whole vector unit of an AMD processor with AVX-512.

torch sends float32 products to MKL, which runs 256-bit code on AMD processors that have 512-bit
units. oneDNN, which ships inside torch, does not. Everywhere else MKL is the faster. The choice
depends on the processor alone and never on a timing, so runs repeat bit for bit.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

USE_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and torch.cpu.get_capabilities()["sse4a"]  # an extension that only AMD has
)
_LEAST_MULTIPLICATIONS = 2**21  # below this, oneDNN's longer start costs more than it saves
_ROW_STEP = 32
_FEW_ROWS = 128  # up to here, filler would be a large share of the work


def filler_rows(rows: int) -> int:
    """How many rows to add to a ragged batch, because oneDNN compiles each new shape afresh."""
    return -rows % _ROW_STEP if rows > _FEW_ROWS else 0


def _pays(x: Tensor, weight: Tensor) -> bool:
    return (
        USE_ONEDNN
        and x.is_cpu
        and x.dtype == weight.dtype == torch.float32
        and x.numel() * weight.shape[0] >= _LEAST_MULTIPLICATIONS
    )


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x[..., k] · weight[n, k]ᵀ + bias, for hand-written passes: autograd cannot follow it."""
    if _pays(x, weight) and (weight.is_contiguous() or weight.T.is_contiguous()):
        return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return F.linear(x, weight, bias)


def weight_gradient(grad: Tensor, x: Tensor) -> Tensor:
    """grad[rows, n]ᵀ · x[rows, k]. oneDNN copies its left operand, so the narrower goes there."""
    if not USE_ONEDNN or grad.shape[1] <= x.shape[1]:
        return product(grad.T, x.T)
    return product(x.T, grad.T).T


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight, bias)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        rows = grad.reshape(-1, grad.shape[-1])
        to_x, to_weight, to_bias = ctx.needs_input_grad
        return (
            product(rows, weight.T).view(x.shape) if to_x else None,
            weight_gradient(rows, x.reshape(-1, x.shape[-1])) if to_weight else None,
            rows.sum(0) if to_bias else None,
        )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, with first derivatives only."""
    return _Linear.apply(x, weight, bias) if _pays(x, weight) else F.linear(x, weight, bias)


class Linear(nn.Linear):
    """`nn.Linear`, through `linear`."""

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)
