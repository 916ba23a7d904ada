"""A modern small transformer: rotary positions, RMSNorm, SwiGLU and a readout of its own.

It computes what Llama does, plus a bias on the readout that starts at the unigram distribution.
With `shift`, each MLP also reads the token before, as in RWKV (Peng et al., 2023).
Shapes: B sequences, T positions, d width, H heads of width D, V vocabulary.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.cpu.attention import causal_attention
from prespec.lab.models.linear import Linear

EMBEDDING_STD = 0.3
NORM_EPS = 1e-6
ROTARY_BASE = 10_000.0


class Block(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, shift: bool) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.RMSNorm(width, NORM_EPS)
        self.query_key_value = Linear(width, 3 * width, bias=False)
        self.attention_out = Linear(width, width, bias=False)
        self.mlp_norm = nn.RMSNorm(width, NORM_EPS)
        self.gate, self.up = Linear(width, hidden, bias=False), Linear(width, hidden, bias=False)
        self.mlp_out = Linear(hidden, width, bias=False)
        self.shift = nn.Parameter(torch.full((width,), 0.5)) if shift else None

    def forward(self, h: Tensor, turns: Tensor) -> Tensor:
        packed = self.query_key_value(self.attention_norm(h)).unflatten(-1, (3, self.heads, -1))
        h = h + self.attention_out(causal_attention(rotated(packed, turns)).flatten(2))
        x = self.mlp_norm(h)
        if self.shift is not None:
            x = torch.lerp(x, F.pad(x, (0, 0, 1, -1)), self.shift)
        return h + self.mlp_out(F.silu(self.gate(x)) * self.up(x))


def rotary_turns(length: int, heads: int, head_width: int, like: Tensor) -> Tensor:
    """Unit complex numbers [T, 3, H, D / 2] for queries and keys, and ones for values."""
    rates = ROTARY_BASE ** -(torch.arange(0, head_width, 2).to(like) / head_width)
    angles = torch.arange(length).to(like)[:, None, None] * rates.expand(heads, -1)
    angles = torch.stack([angles, angles, torch.zeros_like(angles)], 1)
    return torch.complex(angles.cos(), angles.sin())


def rotated(packed: Tensor, turns: Tensor) -> Tensor:
    """Turn each pair of neighbours in [B, T, 3, H, D], read as one complex number."""
    pairs = torch.view_as_complex(packed.to(turns.real.dtype).unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(-2).to(packed.dtype)


class Transformer(nn.Module):
    independent_rows = True

    def __init__(
        self,
        vocab_size: int,
        context: int = 128,
        width: int = 72,
        layers: int = 2,
        heads: int = 6,
        hidden: int | None = None,
        shift: bool = False,
        init_std: float | None = None,
        embedding_scale: float = 1.0,
    ) -> None:
        super().__init__()
        hidden = 8 * width // 3 if hidden is None else hidden  # as many weights as GPT-2's layer
        sizes = {"context": context, "width": width, "layers": layers, "heads": heads}
        for name, size in (sizes | {"hidden": hidden}).items():
            if type(size) is not int or size < 1:
                raise ValueError(f"{name} must be a whole number of at least 1, found {size!r}")
        if width % (2 * heads):
            raise ValueError(f"width must be an even multiple of heads ({heads}), found {width}")
        if type(shift) is not bool:
            raise ValueError(f"shift must be true or false, found {shift!r}")
        for name, scale in {"init_std": init_std, "embedding_scale": embedding_scale}.items():
            if scale is not None and not (type(scale) in (int, float) and 0 < scale < math.inf):
                raise ValueError(f"{name} must be a number above 0, found {scale!r}")
        self.context, self.heads, self.embedding_scale = context, heads, embedding_scale or 1.0
        self.embedding = nn.Embedding(vocab_size, width)
        self.blocks = nn.ModuleList(Block(width, heads, hidden, shift) for _ in range(layers))
        self.final_norm = nn.RMSNorm(width, NORM_EPS)
        self.readout = Linear(width, vocab_size)
        nn.init.normal_(self.embedding.weight, std=init_std or EMBEDDING_STD)
        nn.init.normal_(self.readout.weight, std=init_std or 0.02)
        nn.init.zeros_(self.readout.bias)
        for name, layer in self.blocks.named_modules():
            if isinstance(layer, nn.Linear):
                inputs = layer.in_features * (2 * layers if name.endswith("_out") else 1)
                nn.init.normal_(layer.weight, std=init_std or inputs**-0.5)

    @torch.no_grad()
    def init_from_counts(self, counts: Tensor) -> None:
        """Start from the training set's token counts [V], as the Fock model does."""
        smoothed = counts.double() + 1
        self.readout.bias.copy_((smoothed / smoothed.sum()).log())

    def hidden_states(self, tokens: Tensor) -> list[Tensor]:
        """The embedding, then each block's output: [B, T, d]. None has had the final norm."""
        states = [h := self.embedding(tokens) * self.embedding_scale]
        turns = rotary_turns(tokens.shape[1], self.heads, h.shape[-1] // self.heads, h)
        for block in self.blocks:
            states.append(block(states[-1], turns))
        return states

    def features(self, tokens: Tensor) -> Tensor:
        return self.final_norm(self.hidden_states(tokens)[-1])

    def readout_weights(self) -> tuple[Tensor, Tensor]:
        return self.readout.weight, self.readout.bias

    def forward(self, tokens: Tensor) -> Tensor:
        return self.readout(self.features(tokens))  # [B, T, V]
