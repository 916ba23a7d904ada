"""The pointwise potential V_θ: Gaussian wells that each token's context places and shapes.

q_k = Σ_i a_ki (h - μ_k)_i² + ‖B_k (h - μ_k)‖²    g_k = w_k exp(-q_k / 2)    V_θ = -Σ_k g_k
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.models.fock.primitives import constant, normal
from prespec.lab.models.fock.settings import Settings


class Wells(NamedTuple):
    centre: Tensor  # μ [B, T, K, D]
    precision: Tensor  # a [B, T, K, D], at most 2 / D
    factor: Tensor  # B [B, T, K, R, D], of Frobenius norm at most 1 in each well
    weight: Tensor  # w [B, T, K], summing to 1

    def potential(self, h: Tensor) -> Tensor:
        """V_θ [B, T]"""
        return -self.depths(h).sum(-1)

    def depths(self, h: Tensor) -> Tensor:
        """g [B, T, K]"""
        offset = h[..., None, :] - self.centre
        q = (self.precision * offset.square()).sum(-1) + self._stretch(offset).square().sum(-1)
        return self.weight * torch.exp(-q / 2)

    def force(self, h: Tensor) -> Tensor:
        """F_θ = -∇V_θ [B, T, D], with the wells held still."""
        depths = self.depths(h)
        diagonal = (depths[..., None] * self.precision * (h[..., None, :] - self.centre)).sum(-2)
        return self.spring_force(h, depths) - diagonal

    def spring_force(self, h: Tensor, depths: Tensor) -> Tensor:
        """F_L = -Σ_k g_k B_kᵀ B_k (h - μ_k) [B, T, D]: linear in h once the depths are frozen."""
        tension = depths[..., None] * self._stretch(h[..., None, :] - self.centre)
        return -(tension[..., None] * self.factor).sum((-3, -2))

    def _stretch(self, offset: Tensor) -> Tensor:
        return (self.factor * offset[..., None, :]).sum(-1)  # [B, T, K, R]


class WellMaps(nn.Module):
    """The four linear maps from the context channels to the wells, stacked as one."""

    def __init__(self, s: Settings) -> None:
        super().__init__()
        self.shape = K, R, D = s.wells, s.well_rank, s.width
        self.sizes = [K * D, K * D, K * R * D, K]
        self.weight = constant(0, sum(self.sizes), len(s.decays) * D)
        self.bias = constant(0, sum(self.sizes))
        self.depth_code = normal(s.layers, len(s.decays), D)
        centre, _, factor, _ = self.weight.detach().split(self.sizes)
        nn.init.xavier_uniform_(centre)
        nn.init.normal_(factor, std=0.01)
        self.bias.detach().split(self.sizes)[1].fill_(-math.log(D))

    def forward(self, channels: Tensor, layer: int) -> Wells:
        """The wells of one layer, from ξ [B, T, C, D]."""
        K, R, D = self.shape
        z = (channels + self.depth_code[layer]).flatten(-2)
        raw = F.linear(z, self.weight, self.bias).to(z.dtype)
        centre, precision, factor, weight = raw.split(self.sizes, -1)
        factor = factor.unflatten(-1, (K, R, D))
        norm = factor.square().sum((-2, -1), keepdim=True).clamp(min=1e-24).sqrt()
        return Wells(
            centre.unflatten(-1, (K, D)),
            (F.softplus(precision) + 1e-4).clamp(max=2 / D).unflatten(-1, (K, D)),
            factor * (norm.tanh() / norm),
            weight.softmax(-1),
        )
