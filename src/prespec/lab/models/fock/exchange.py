"""The exchange field F_x: attention acting as a force, in its free and its conservative form."""

import math

import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.models.fock.primitives import normal
from prespec.lab.models.fock.settings import Settings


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
            F.linear(x, weight).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for x, weight in ((queries, self.query), (sources, self.key), (sources, self.value))
        )
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return F.linear(mixed.transpose(1, 2).flatten(2), self.out)
