"""GPT-2: pre-norm blocks, learned positions and a readout tied to the embedding.

Shapes: B sequences, T positions, d width, V vocabulary.
"""

import math

import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.cpu.attention import causal_attention
from prespec.lab.models.linear import Linear, linear


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.query_key_value = Linear(width, 3 * width)
        self.attention_out = Linear(width, width)
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp_in = Linear(width, 4 * width)
        self.mlp_out = Linear(4 * width, width)

    def forward(self, h: Tensor) -> Tensor:
        packed = self.query_key_value(self.attention_norm(h)).unflatten(-1, (3, self.heads, -1))
        h = h + self.attention_out(causal_attention(packed).flatten(2))
        return h + self.mlp_out(F.gelu(self.mlp_in(self.mlp_norm(h))))


class GPT(nn.Module):
    independent_rows = True

    def __init__(
        self, vocab_size: int, context: int = 128, width: int = 128, layers: int = 4, heads: int = 4
    ) -> None:
        super().__init__()
        if min(vocab_size, context, width, layers, heads) < 1:
            raise ValueError("vocab_size, context, width, layers and heads must be at least 1")
        if width % heads:
            raise ValueError(f"width must be a multiple of heads ({heads}), found {width}")
        self.context = context
        self.embedding = nn.Embedding(vocab_size, width)
        self.positions = nn.Embedding(context, width)
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))
        self.final_norm = nn.LayerNorm(width)
        for name, module in self.named_modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                shrink = math.sqrt(2 * layers) if name.endswith("_out") else 1
                nn.init.normal_(module.weight, std=0.02 / shrink)
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)

    def hidden_states(self, tokens: Tensor) -> list[Tensor]:
        """The embedding, then each block's output: [B, T, d]. None has had the final norm."""
        length = tokens.shape[1]
        if length > self.context:
            raise ValueError(f"this model reads at most {self.context} tokens, found {length}")
        states = [self.embedding(tokens) + self.positions.weight[:length]]
        for block in self.blocks:
            states.append(block(states[-1]))
        return states

    def features(self, tokens: Tensor) -> Tensor:
        return self.final_norm(self.hidden_states(tokens)[-1])

    def readout_weights(self) -> tuple[Tensor, None]:
        return self.embedding.weight, None

    def forward(self, tokens: Tensor) -> Tensor:
        return linear(self.features(tokens), self.embedding.weight)  # [B, T, V]
