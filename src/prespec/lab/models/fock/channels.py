"""The context channels ξ: moving averages of the past, each bent by a content score."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.models.fock.primitives import constant, lags, normal
from prespec.lab.models.fock.settings import Settings


class Channels(nn.Module):
    """ξ_t = Σ_{s≤t} softmax_s[(t - s) ln α + Q h_t · K h_s / √width] h_s, for each decay α."""

    def __init__(self, s: Settings) -> None:
        super().__init__()
        self.decay_logit = nn.Parameter(torch.tensor(s.decays).logit())
        self.query = constant(0, len(s.decays) * s.channel_key_width, s.width)
        self.key = normal(len(s.decays) * s.channel_key_width, s.width)

    def forward(self, h: Tensor) -> Tensor:
        """[B, T, D] -> [B, T, C, D]"""
        log_decay = self.decay_logit.sigmoid().clamp(1e-6, 1 - 1e-6).log()
        lag = lags(h)
        bias = (lag * log_decay[:, None, None]).masked_fill(lag < 0, -math.inf)  # [C, T, S]
        q, k = (
            F.linear(h, weight).unflatten(-1, (len(bias), -1)).transpose(1, 2)
            for weight in (self.query, self.key)
        )
        weights = (q / math.sqrt(q.shape[-1]) @ k.mT + bias).softmax(-1)  # [B, C, T, S]
        return (weights.flatten(1, 2) @ h).unflatten(1, (len(bias), -1)).transpose(1, 2)

    def barrier(self) -> Tensor:
        """-Σ ln α, which keeps the decays away from 0."""
        return -(self.decay_logit.sigmoid() + 1e-6).log().sum()
