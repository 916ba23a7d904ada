"""The context channels ξ: moving averages of the past, each bent by a content score."""

import torch
from torch import Tensor, nn

from prespec.lab.models.fock.attention import fading_average
from prespec.lab.models.fock.primitives import constant, normal
from prespec.lab.models.fock.settings import Settings
from prespec.lab.models.linear import linear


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
        q, k = linear(h, self.query), linear(h, self.key)
        return fading_average(q, k, h, log_decay).unflatten(-1, (-1, h.shape[-1]))

    def barrier(self) -> Tensor:
        """-Σ ln α, which keeps the decays away from 0."""
        return -(self.decay_logit.sigmoid() + 1e-6).log().sum()
