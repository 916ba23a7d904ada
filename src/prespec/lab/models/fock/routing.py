"""The router, which picks the few earlier tokens that each token feels a pair force from.

z_ts = w · GELU(R_q h_t + R_s h_s + R_d (h_t - h_s) + b) + noise      y_t = softmax_{s<t} z_ts
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.cpu.launch import fused, per_window, supports, widened
from prespec.lab.models.fock.kernels import routing as kernels
from prespec.lab.models.fock.primitives import constant, gelu_slope, lags, normal
from prespec.lab.models.fock.settings import Settings


class Route(NamedTuple):
    source: Tensor  # [B, T, P] positions; only the first t slots are filled
    share: Tensor  # y_ts [B, T, P], 0 in an empty slot
    slope: Tensor  # ∇ ln y_ts [B, T, P, H], in the scorer's hidden layer and before w


class Router(nn.Module):
    def __init__(self, s: Settings) -> None:
        super().__init__()
        self.count = s.sources
        self.query, self.source, self.difference = (
            normal(s.router_hidden, s.width) for _ in range(3)
        )
        self.bias = constant(0, s.router_hidden)
        self.out = normal(1, s.router_hidden)
        self.out_bias = constant(0, 1)  # published, though no softmax can see it

    def noise(self, layers: int, B: int, T: int) -> Tensor:
        """Uniform noise [B, layers, T, S] in training, and otherwise zeros."""
        if not self.training:
            return self.out.new_zeros(()).expand(B, layers, T, T)
        return self.out.new_empty(layers, B, T, T).uniform_().transpose(0, 1)

    def forward(self, h: Tensor, sources: Tensor, noise: Tensor) -> Route:
        if self.training:
            noise = noise.clamp(min=1e-9).log_().neg_().log_().neg_()  # Gumbel
        mine = F.linear(h, self.query + self.difference, self.bias).to(h.dtype)
        theirs = F.linear(sources, self.source - self.difference).to(h.dtype)
        choose = _fused_route if supports(h) else route
        return choose(mine, theirs, self.out[0], noise, min(self.count, h.shape[1]))

    def pull_back(self, slope: Tensor) -> Tensor:
        """A slope in the hidden layer [B, T, H] as a slope in h_t [B, T, D]."""
        return (slope * self.out) @ (self.query + self.difference)


def route(mine: Tensor, theirs: Tensor, out: Tensor, noise: Tensor, count: int) -> Route:
    """Score every pair from the two halves [B, T, H] of the hidden layer, and keep the best."""
    hidden = mine[:, :, None] + theirs[:, None]  # [B, T, S, H]
    lag = lags(mine)
    unseen = (lag <= 0) & (lag[0] != 0)  # position 0 looks at itself, to keep its row finite
    score = ((F.gelu(hidden) * out).sum(-1) + noise).masked_fill(unseen, -math.inf)
    share = score.softmax(-1)
    mean_slope = (share[..., None] * gelu_slope(hidden)).sum(2, keepdim=True)
    used = filled(mine, count)
    source = score.topk(count).indices * used
    slope = gelu_slope(mine[:, :, None] + gather(theirs, source)) - mean_slope
    return Route(source, share.gather(-1, source) * used, slope)


def _fused_route(mine: Tensor, theirs: Tensor, out: Tensor, noise: Tensor, count: int) -> Route:
    B, T, H = mine.shape
    source = torch.empty(B, T, count, dtype=torch.int64)
    inputs = mine, widened(theirs.mT), per_window(out, mine)
    constants, shapes = (widened(noise), source), (source.shape, (B, T, count, H))
    return Route(source, *fused(kernels.forward, kernels.backward, inputs, constants, shapes))


def filled(x: Tensor, count: int) -> Tensor:
    """Which of each position's slots hold a source: [T, P], for states x [B, T, ...]."""
    return lags(x)[:, :count] > 0


def gather(x: Tensor, source: Tensor) -> Tensor:
    """The sources' rows: [B, T, ...] -> [B, T, P, ...]"""
    B, T, _ = source.shape
    rows = source + T * torch.arange(B, device=source.device)[:, None, None]
    return x.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, source.shape)
