"""The pair potential V_φ between a token and its routed sources, and the force it exerts.

    V_ts = -Σ_heads Θ Φ / ρ        U_t = λ Σ_s M_ts V_ts        F_φ = -∂U_t / ∂h_t

Φ = exp(-c(D) D) gates by the squared distance D between two tokens' types, Θ in (-1, 1) attracts
or repels by their angles, and ρ is their softened distance. M_ts is 1 in value and has the slope
of P y_ts, which gives the router's part of the force. Only h_t is differentiated, never a source:
the reaction on a source would let the future push on the past.

Shapes: A heads, Y type width, H hidden width.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.models.fock.primitives import NORM_EPS, constant, gelu_slope, layer_norm, normal
from prespec.lab.models.fock.routing import Router, filled, gather
from prespec.lab.models.fock.settings import Settings

SOFTENING = 0.1


class Traits(NamedTuple):
    """What the potential reads of a token, or a slope in each of those things."""

    type: Tensor  # [B, T, A, Y]
    angle: Tensor  # [B, T, A, H], this token's half of Θ's hidden layer
    place: Tensor  # LN(h) [B, T, D]


class Networks(NamedTuple):
    """The small networks c(D) and Θ of every head."""

    range_in: Tensor  # [A, H]
    range_bias: Tensor  # [A, H]
    range_out: Tensor  # [A, H]
    range_out_bias: Tensor  # [A]
    angle_out: Tensor  # [A, H]
    angle_out_bias: Tensor  # [A]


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

    def forward(self, h: Tensor, sources: Tensor, router: Router, layer: int) -> Tensor:
        """F_φ [B, T, D]"""
        route = router(h, sources)
        query = self.angle_query + self.angle_difference
        mine = self._traits(h, query, self.angle_bias.view_as(self.angle_out))
        theirs = self._traits(sources, self.angle_source - self.angle_difference, 0)
        scaled = self.count * route.share
        weight = filled(h, scaled.shape[-1]) + (scaled - scaled.detach())  # M
        potential, slope = interact(mine, theirs, route.source, weight, self._networks())

        n, u = mine.place, slope.place
        through_norm = u - u.mean(-1, keepdim=True) - n * (n * u).mean(-1, keepdim=True)
        angle_slope = torch.einsum("btah,ahw->btaw", slope.angle, query)
        gradient = (
            through_norm * (_variance(h) + NORM_EPS).rsqrt()
            + slope.type.flatten(-2) @ self.type_map.flatten(0, 1)
            + angle_slope.flatten(-2) @ self.angle_map.flatten(0, 1)
            + router.pull_back(((scaled * potential)[..., None] * route.slope).sum(2))
        )
        return -F.softplus(self.scale[layer]) * gradient

    def _traits(self, h: Tensor, angle_in: Tensor, angle_bias: Tensor | float) -> Traits:
        angle = torch.einsum("btd,awd->btaw", h, self.angle_map)
        return Traits(
            torch.einsum("btd,ayd->btay", h, self.type_map).to(h.dtype),
            torch.einsum("btaw,ahw->btah", angle, angle_in).to(h.dtype) + angle_bias,
            layer_norm(h),
        )

    def _networks(self) -> Networks:
        return Networks(
            self.range_in,
            self.range_bias.view_as(self.range_in),
            self.range_out,
            self.range_out_bias,
            self.angle_out,
            self.angle_out_bias,
        )


def interact(
    mine: Traits, theirs: Traits, source: Tensor, weight: Tensor, net: Networks
) -> tuple[Tensor, Traits]:
    """V_ts [B, T, P], and the slope of Σ_s M_ts V_ts in the traits of t."""
    type_gap = mine.type[:, :, None] - gather(theirs.type, source)  # [B, T, P, A, Y]
    distance = type_gap.square().sum(-1)  # D [B, T, P, A]
    hidden = distance[..., None] * net.range_in + net.range_bias
    raw = (F.gelu(hidden) * net.range_out).sum(-1) + net.range_out_bias
    rate = F.softplus(raw)  # c
    rate_slope = raw.sigmoid() * (gelu_slope(hidden) * (net.range_in * net.range_out)).sum(-1)
    gate = torch.exp(-rate * distance)  # Φ

    angles = mine.angle[:, :, None] + gather(theirs.angle, source)  # [B, T, P, A, H]
    sign = torch.tanh((F.gelu(angles) * net.angle_out).sum(-1) + net.angle_out_bias)  # Θ

    gap = mine.place[:, :, None] - gather(theirs.place, source)  # [B, T, P, D]
    nearness = (gap.square().sum(-1) + SOFTENING**2).rsqrt()  # 1 / ρ
    potential = -(sign * gate).sum(-1) * nearness

    strength = (weight * nearness)[..., None] * gate
    by_type = 2 * strength * sign * (rate + distance * rate_slope)
    by_angle = -strength * (1 - sign.square())
    by_place = -weight * potential * nearness.square()
    return potential, Traits(
        (by_type[..., None] * type_gap).sum(2),
        (by_angle[..., None] * gelu_slope(angles)).sum(2) * net.angle_out,
        (by_place[..., None] * gap).sum(2),
    )


def _variance(h: Tensor) -> Tensor:
    return (h - h.mean(-1, keepdim=True)).square().mean(-1, keepdim=True)
