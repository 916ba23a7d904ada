"""The few operations that the mechanisms' equations are written in."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

NORM_EPS = 1e-5


def normal(*shape: int, std: float = 0.02) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * std)


def constant(value: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.full(shape, float(value)))


def layer_norm(x: Tensor) -> Tensor:
    """LayerNorm with no gain or bias."""
    return F.layer_norm(x, x.shape[-1:], eps=NORM_EPS)


def unit(x: Tensor) -> Tensor:
    return x * (x * x).sum(-1, keepdim=True).clamp(min=1e-24).rsqrt()


def gelu_slope(x: Tensor) -> Tensor:
    return 0.5 + 0.5 * torch.erf(x / math.sqrt(2)) + x * torch.exp(-x * x / 2) / math.sqrt(math.tau)


def lags(x: Tensor) -> Tensor:
    """t - s as [T, S], for states x [B, T, ...]."""
    t = torch.arange(x.shape[1], device=x.device)
    return t[:, None] - t


def log_sharpness(*shape: int) -> nn.Parameter:
    """The learned scale of a cosine score, which `sharpness` reads."""
    return constant(math.log(1 / 0.07), *shape)


def sharpness(log_scale: Tensor) -> Tensor:
    return log_scale.exp().clamp(max=100)
