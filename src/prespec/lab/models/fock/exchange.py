"""The exchange field F_x: attention acting as a force, in its free and its conservative form."""

import math

import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.cpu.launch import supports
from prespec.lab.models.fock.attention import attend
from prespec.lab.models.fock.primitives import normal
from prespec.lab.models.fock.settings import Settings
from prespec.lab.models.linear import linear


class Exchange(nn.Module):
    """F_x = W_O Σ_{s≤t} A_ts W_V h_s, or, as minus the slope of a potential with A held still,
    W_Uᵀ Σ_{s<t} A_ts W_V h_s / √width. `out` is W_O or W_Uᵀ."""

    def __init__(self, s: Settings) -> None:
        super().__init__()
        self.conservative = s.exchange == "attention_potential"
        self.heads, inner = s.exchange_heads, s.exchange_heads * s.exchange_head_width
        self.query, self.key, self.value = (normal(inner, s.width) for _ in range(3))
        self.out = normal(s.width, inner)

    def forward(self, h: Tensor, sources: Tensor) -> Tensor:
        """[B, T, D] -> [B, T, D]"""
        if not self.conservative:
            return self._attend(h, h)
        # Queries one step ahead of their keys see s < t only, and position 0 feels nothing.
        force = self._attend(sources.roll(-1, 1), sources)[:, :-1]
        return F.pad(force, (0, 0, 1, 0)) / math.sqrt(len(self.query) // self.heads)

    def _attend(self, queries: Tensor, sources: Tensor) -> Tensor:
        q, k, v = (
            linear(queries, self.query),
            linear(sources, self.key),
            linear(sources, self.value),
        )
        return linear(attend(q, k, v, self.heads, fuse=supports(sources)), self.out)
