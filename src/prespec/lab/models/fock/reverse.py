"""The reverse channel: the one path from the registers back to the tokens."""

import torch
from torch import Tensor, nn

from prespec.lab.models.fock.primitives import constant, log_sharpness, normal, sharpness, unit
from prespec.lab.models.fock.registers import Bank
from prespec.lab.models.fock.settings import Settings
from prespec.lab.models.linear import linear


class ReverseChannel(nn.Module):
    ramp: Tensor  # rises from 0 to 1 early in training, and is saved with the weights

    def __init__(self, s: Settings) -> None:
        super().__init__()
        self.token_norm, self.register_norm = nn.LayerNorm(s.width), nn.LayerNorm(s.width)
        self.query, self.key = (normal(s.register_key_width, s.width) for _ in "qk")
        self.value = normal(s.width, s.width)
        self.log_scale = log_sharpness()
        self.gate = constant(0, s.layers)
        self.register_buffer("ramp", torch.zeros(()))

    def forward(self, h: Tensor, bank: Bank, layer: int) -> Tensor:
        """The gated force [B, T, D]."""
        return self.gate[layer].tanh() * self.ramp * self.read(h, bank)

    def read(self, h: Tensor, bank: Bank) -> Tensor:
        """Q_t [B, T, D]: each token attends to its active registers. Its RMS is below 1."""
        content, active = self.register_norm(bank.content), bank.active
        query = unit(linear(self.token_norm(h), self.query).to(h.dtype))
        key = unit(linear(content, self.key).to(h.dtype))
        score = sharpness(self.log_scale) * (query[:, :, None] * key).sum(-1)  # [B, T, J]
        weights = score.masked_fill(~active, -1e9).softmax(-1) * active
        mixed = weights @ content if content.ndim == 2 else (weights[..., None] * content).sum(2)
        read = linear(mixed, self.value).to(h.dtype)
        return read * (read.square().mean(-1, keepdim=True) + 1).rsqrt()
