"""The pointwise potential V_θ: Gaussian wells that each token's context places and shapes.

q_k = Σ_i a_ki (h - μ_k)_i² + ‖B_k (h - μ_k)‖²    g_k = w_k exp(-q_k / 2)    V_θ = -Σ_k g_k
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.cpu.launch import fused_per_token, narrowed, supports, widened
from prespec.lab.models.fock.kernels import wells as kernels
from prespec.lab.models.fock.primitives import constant, normal
from prespec.lab.models.fock.settings import Settings
from prespec.lab.models.linear import linear


class Felt(NamedTuple):
    depths: Tensor  # g [B, T, K]
    spring: Tensor  # F_L = -Σ_k g_k B_kᵀ B_k (h - μ_k) [B, T, D], the stiff part of the force
    force: Tensor  # F_θ = -∇V_θ [B, T, D], with the wells held still

    @property
    def potential(self) -> Tensor:
        return -self.depths.sum(-1)


class Wells(NamedTuple):
    raw: Tensor  # [B, T, (2 + R) K, D]: centres, precisions and factors, before their caps
    weight: Tensor  # w [B, T, K], summing to 1

    def shapes(self) -> tuple[Tensor, Tensor, Tensor]:
        """μ [B, T, K, D]; a [B, T, K, D], at most 2 / D; B [B, T, K, R, D], of norm at most 1."""
        K, (rows, D) = self.weight.shape[-1], self.raw.shape[-2:]
        centre, precision, factor = self.raw.to(self.weight.dtype).split([K, K, rows - 2 * K], -2)
        factor = factor.unflatten(-2, (K, -1))
        norm = factor.square().sum((-2, -1), keepdim=True).clamp(min=1e-24).sqrt()
        return (
            centre,
            (F.softplus(precision) + 1e-4).clamp(max=2 / D),
            factor * (norm.tanh() / norm),
        )

    def feel(self, h: Tensor, frozen: Tensor | None = None) -> Felt:
        """The wells at h [B, T, D]. With depths frozen elsewhere, the spring is linear in h."""
        if supports(h):
            held = torch.full_like(self.weight, -1) if frozen is None else frozen
            passes, wide, (B, T, D) = (kernels.feel, kernels.feel_backward), widened(h), h.shape
            inputs, ceiling = (
                (widened(self.raw), self.weight, wide, held),
                h.new_full((B, T), 2 / D),
            )
            depths, *forces = fused_per_token(*passes, inputs, [ceiling], like=(held, wide, wide))
            return Felt(depths, *(narrowed(force, D) for force in forces))
        centre, precision, factor = self.shapes()
        offset = h[..., None, :] - centre
        stretch = (factor * offset[..., None, :]).sum(-1)  # [B, T, K, R]
        q = (precision * offset.square()).sum(-1) + stretch.square().sum(-1)
        depths = self.weight * torch.exp(-q / 2)
        low_rank = (stretch[..., None] * factor).sum(-2)
        return Felt(
            depths,
            spring=-((depths if frozen is None else frozen)[..., None] * low_rank).sum(-2),
            force=-(depths[..., None] * (precision * offset + low_rank)).sum(-2),
        )


class WellMaps(nn.Module):
    """The linear maps from the context channels to the wells."""

    def __init__(self, s: Settings) -> None:
        super().__init__()
        K, R, D, inputs = s.wells, s.well_rank, s.width, len(s.decays) * s.width
        self.sizes = [K * D, K * D, K * R * D]  # centres, precisions and factors, stacked as one
        self.shape, self.shape_bias = (
            constant(0, sum(self.sizes), inputs),
            constant(0, sum(self.sizes)),
        )
        self.weight, self.weight_bias = constant(0, K, inputs), constant(0, K)
        self.depth_code = normal(s.layers, len(s.decays), D)
        centre, _, factor = self.shape.detach().split(self.sizes)
        nn.init.xavier_uniform_(centre)
        nn.init.normal_(factor, std=0.01)
        self.shape_bias.detach().split(self.sizes)[1].fill_(-math.log(D))

    def forward(self, channels: Tensor, layer: int) -> Wells:
        """The wells of one layer, from ξ [B, T, C, D]."""
        z = (channels + self.depth_code[layer]).flatten(-2)
        return Wells(
            linear(z, self.shape, self.shape_bias).unflatten(-1, (-1, channels.shape[-1])),
            F.linear(z, self.weight, self.weight_bias).to(z.dtype).softmax(-1),
        )
