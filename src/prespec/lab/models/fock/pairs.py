"""The pair potential V_φ between a token and its routed sources, and the force it exerts.

    V_ts = -Σ_heads Θ Φ / ρ        U_t = λ Σ_s M_ts V_ts        F_φ = -∂U_t / ∂h_t

Φ = exp(-c(D) D) gates by the squared distance D between two tokens' types, Θ in (-1, 1) attracts
or repels by their angles, and ρ is their softened distance. M_ts is 1 in value and has the slope
of P y_ts, which gives the router's part of the force. Only h_t is differentiated, never a source:
the reaction on a source would let the future push on the past.

Shapes: A heads, Y type width, H hidden width. A token's traits are all that the potential reads
of it: its types [A, Y], its half of Θ's hidden layer [A, H] and its place LN(h) [D], end to end.
A source's traits are signed so that a pair's are the sum of the two.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.cpu.launch import fused, per_window, supports
from prespec.lab.models.fock.kernels import pairs as kernels
from prespec.lab.models.fock.primitives import NORM_EPS, constant, gelu_slope, layer_norm, normal
from prespec.lab.models.fock.routing import Router, filled, gather
from prespec.lab.models.fock.settings import Settings
from prespec.lab.models.linear import linear


class Pairs(nn.Module):
    def __init__(self, s: Settings) -> None:
        super().__init__()
        A, H = s.pair_heads, s.pair_hidden
        self.count = s.sources
        self.type_map = normal(A, s.type_width, s.width)
        self.angle_map = normal(A, s.angle_width, s.width)
        self.angle_query, self.angle_source, self.angle_difference = (
            normal(A, H, s.angle_width) for _ in range(3)
        )
        self.range_in, self.range_out, self.angle_out = (normal(A, H) for _ in range(3))
        self.range_bias, self.angle_bias = (constant(0, A * H) for _ in range(2))
        self.range_out_bias, self.angle_out_bias = (constant(0, A) for _ in range(2))
        self.scale = constant(-3, s.layers)  # λ before its softplus

    def forward(
        self, h: Tensor, sources: Tensor, router: Router, noise: Tensor, layer: int
    ) -> Tensor:
        """F_φ [B, T, D]"""
        route = router(h, sources, noise)
        scaled = self.count * route.share
        weight = filled(h, scaled.shape[-1]) + (scaled - scaled.detach())  # M

        types = self.type_map.flatten(0, 1)
        as_query = (self.angle_query + self.angle_difference) @ self.angle_map
        as_source = (self.angle_source - self.angle_difference) @ self.angle_map
        my_map = torch.cat([types, as_query.flatten(0, 1)])
        their_map = torch.cat([-types, as_source.flatten(0, 1)])
        centred = h - h.mean(-1, keepdim=True)
        shrink = (centred.square().mean(-1, keepdim=True) + NORM_EPS).rsqrt()
        n = centred * shrink
        mine = torch.cat([linear(h, my_map, F.pad(self.angle_bias, (len(types), 0))), n], -1)
        theirs = torch.cat([linear(sources, their_map), -layer_norm(sources)], -1)
        interact = self._fused_interact if supports(h) else self._interact
        potential, slope = interact(mine, theirs, route.source, weight)

        by_map, u = slope.split([len(my_map), n.shape[-1]], -1)
        gradient = (
            shrink * (u - n * (n * u).mean(-1, keepdim=True))  # back through LN; u has mean 0
            + linear(by_map, my_map.T)
            + router.pull_back(((scaled * potential)[..., None] * route.slope).sum(2))
        )
        return -F.softplus(self.scale[layer]) * gradient

    def _interact(
        self, mine: Tensor, theirs: Tensor, source: Tensor, weight: Tensor
    ) -> tuple[Tensor, Tensor]:
        """V_ts [B, T, P], and the slope of Σ_s M_ts V_ts in the traits of t."""
        (A, Y, D), H = self.type_map.shape, self.range_in.shape[1]
        type_gap, angles, gap = (
            own[:, :, None] + gather(other, source)
            for own, other in zip(
                *(x.split([A * Y, A * H, D], -1) for x in (mine, theirs)), strict=True
            )
        )
        type_gap, angles = type_gap.unflatten(-1, (A, Y)), angles.unflatten(-1, (A, H))

        distance = type_gap.square().sum(-1)  # D [B, T, P, A]
        hidden = distance[..., None] * self.range_in + self.range_bias.view(A, H)
        raw = (F.gelu(hidden) * self.range_out).sum(-1) + self.range_out_bias
        rate = F.softplus(raw)  # c
        rate_slope = raw.sigmoid() * (gelu_slope(hidden) * (self.range_in * self.range_out)).sum(-1)
        gate = torch.exp(-rate * distance)  # Φ
        sign = torch.tanh((F.gelu(angles) * self.angle_out).sum(-1) + self.angle_out_bias)  # Θ
        nearness = (gap.square().sum(-1) + kernels.SOFTENING**2).rsqrt()  # 1 / ρ
        potential = -(sign * gate).sum(-1) * nearness

        strength = (weight * nearness)[..., None] * gate
        by_type = 2 * strength * sign * (rate + distance * rate_slope)
        by_angle = -strength * (1 - sign.square())
        by_place = -weight * potential * nearness.square()
        slopes = (
            (by_type[..., None] * type_gap).sum(2),
            (by_angle[..., None] * gelu_slope(angles)).sum(2) * self.angle_out,
            (by_place[..., None] * gap).sum(2),
        )
        return potential, torch.cat([slope.flatten(2) for slope in slopes], -1)

    def _fused_interact(
        self, mine: Tensor, theirs: Tensor, source: Tensor, weight: Tensor
    ) -> tuple[Tensor, ...]:
        range_bias = self.range_bias.view_as(self.range_in)
        layers = torch.stack([self.range_in, range_bias, self.range_out, self.angle_out], 1)
        biases = torch.stack([self.range_out_bias, self.angle_out_bias], 1)
        inputs = mine, theirs, weight, per_window(layers, mine), per_window(biases, mine)
        constants = source, mine.new_empty(len(mine), *self.type_map.shape[:2])
        shapes = source.shape, mine.shape
        return fused(kernels.forward, kernels.backward, inputs, constants, shapes)
