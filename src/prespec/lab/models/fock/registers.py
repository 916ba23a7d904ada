"""The register bank: a memory at every position, filled by creation and emptied by destruction.

Each position has a bank of its own. One bank for a whole window would carry the future.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.models.fock.primitives import constant, log_sharpness, normal, sharpness, unit
from prespec.lab.models.fock.settings import Settings
from prespec.lab.models.linear import linear

ACTIVE_ABOVE = 0.005


class Bank(NamedTuple):
    content: Tensor  # r [B, T, J, D]; [J, D] while every position still holds the vacuum
    salience: Tensor  # σ [B, T, J]

    @property
    def active(self) -> Tensor:
        return self.salience > ACTIVE_ABOVE

    def overlap(self) -> Tensor:
        """Over the pairs of active registers at the last position: Σ cos², and their number."""
        last = unit(self.content if self.content.ndim == 2 else self.content[:, -1])
        active = self.active[:, -1]
        pairs = (active[:, :, None] & active[:, None]).triu(1)
        return torch.stack([((last @ last.mT).square() * pairs).sum(), pairs.sum()])


class Creation(nn.Module):
    """Each register takes in a running softmax average of the tokens that match it."""

    def __init__(self, s: Settings) -> None:
        super().__init__()
        vacuum = nn.init.orthogonal_(torch.empty(s.registers, s.width))
        self.vacuum = nn.Parameter(0.02 * vacuum)
        self.query, self.key = (normal(s.registers, s.register_key_width, s.width) for _ in "qk")
        self.value = normal(s.width, s.width)
        self.log_scale = log_sharpness(s.registers)

    def forward(self, h: Tensor, bank: Bank | None) -> Bank:
        """The bank after reading h [B, T, D]. Before the first layer there is none."""
        content = self.vacuum if bank is None else bank.content
        query = unit(torch.einsum("...jd,jkd->...jk", content, self.query).to(h.dtype))
        key = linear(h, self.key.flatten(0, 1)).unflatten(-1, self.key.shape[:2]).to(h.dtype)
        score = sharpness(self.log_scale) * (query * unit(key)).sum(-1)
        match = score.clamp(max=40).exp()  # e [B, T, J], times the constant exp(40)
        total = match.cumsum(1).clamp(min=1e-30 * math.exp(40))
        peak = match.cummax(1).values / total
        if bank is None:  # salience starts at 1, so nothing is written
            return Bank(content, (1 + peak) / 2)
        sums = (match[..., None] * linear(h, self.value)[:, :, None]).cumsum(1)
        kept = bank.salience
        content = kept[..., None] * content + ((1 - kept) / total)[..., None] * sums
        return Bank(content, (kept + peak) / 2)


class Destruction(nn.Module):
    """σ <- σ (1 - sigmoid(MLP(r))) for the active registers."""

    def __init__(self, s: Settings) -> None:
        super().__init__()
        self.hidden = normal(s.destruction_hidden, s.width)
        self.bias = constant(0, s.destruction_hidden)
        self.out = normal(1, s.destruction_hidden)
        self.out_bias = constant(0, 1)

    def forward(self, bank: Bank) -> Bank:
        hidden = F.gelu(F.linear(bank.content, self.hidden, self.bias))
        chance = F.linear(hidden, self.out, self.out_bias)[..., 0].to(bank.salience.dtype).sigmoid()
        return Bank(bank.content, bank.salience * (1 - bank.active * chance))
