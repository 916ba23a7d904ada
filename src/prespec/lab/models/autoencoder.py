"""A Transformer sentence autoencoder whose bottleneck is one mean-pooled vector, z.

Shapes: B lines, N tokens in all, D width, Z code size, H heads, K = D / H, V vocabulary.
Lines lie end to end in [N, D], so no line is padded to another's length. The model adds two ids to
the tokenizer's: `boundary` opens and closes a line in the decoder, and `mask` hides a token.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.models.autoencoder_attention import Cache, Packing, compacted
from prespec.lab.models.linear import Linear, product

EMBEDDING_STD = 0.1

Attend = Callable[[Tensor], Tensor]  # queries, keys and values [N, 3, H, K] -> [N, D]


class Block(nn.Module):
    """Pre-norm self-attention, then a pre-norm SwiGLU feed-forward layer."""

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = Linear(width, 3 * width, bias=False)
        self.attention_out = Linear(width, width, bias=False)
        self.mlp_norm = nn.LayerNorm(width)
        self.up = Linear(width, 2 * hidden, bias=False)
        self.down = Linear(hidden, width, bias=False)

    def forward(self, x: Tensor, attend: Attend, code: Tensor | None = None) -> Tensor:
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        x = x + self.attention_out(attend(qkv))
        if code is not None:
            x = x + code
        gate, value = self.up(self.mlp_norm(x)).chunk(2, dim=-1)
        return x + self.down(F.silu(gate) * value)


class Autoencoder(nn.Module):
    """`encode` turns lines of token ids into codes, and `decode` turns codes back into lines."""

    independent_rows = True

    def __init__(
        self,
        vocab_size: int,
        width: int = 256,
        layers: int = 4,
        heads: int = 4,
        hidden: int = 688,
        code_size: int = 256,
        context: int = 64,
    ) -> None:
        super().__init__()
        sizes = {"width": width, "layers": layers, "heads": heads, "hidden": hidden}
        for name, size in (sizes | {"code_size": code_size, "context": context}).items():
            if not isinstance(size, int) or size < 1:
                raise ValueError(f"{name} must be a whole number of 1 or more, found {size!r}")
        if width % heads:
            raise ValueError(f"width must be a multiple of heads, found {width} and {heads}")
        self.context = context  # the longest line
        self.boundary, self.mask = vocab_size, vocab_size + 1
        self.embedding = nn.Embedding(vocab_size + 2, width)
        self.position = nn.Embedding(context + 1, width)
        self.encoder = nn.ModuleList(Block(width, heads, hidden) for _ in range(layers))
        self.encoder_norm = nn.LayerNorm(width)
        self.to_code = Linear(width, code_size)
        # Cross-attention to a single vector is a linear map of it: one for each decoder layer.
        self.from_code = Linear(code_size, layers * width)
        self.decoder = nn.ModuleList(Block(width, heads, hidden) for _ in range(layers))
        self.decoder_norm = nn.LayerNorm(width)
        nn.init.normal_(self.embedding.weight, std=EMBEDDING_STD)
        nn.init.normal_(self.position.weight, std=EMBEDDING_STD)
        # The readout is the embedding, so this gain starts the logits at a deviation of a half.
        nn.init.constant_(self.decoder_norm.weight, 0.5 / (EMBEDDING_STD * width**0.5))

    def encode(self, lines: Sequence[Sequence[int]]) -> Tensor:
        """The codes [B, Z] of lines of 1 to `context` tokens."""
        packing = self._pack(lines, longest=self.context)
        x = self._embed(packing.tokens, packing.position)
        for block in self.encoder:
            x = block(x, partial(packing.attend, causal=False))
        return self.to_code(packing.mean(self.encoder_norm(x)))

    def features(self, z: Tensor, lines: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Teacher-forced states [N + B, D] before the readout, and the id each should predict."""
        packing = self._pack([[self.boundary, *line] for line in lines], longest=self.context + 1)
        x = self._embed(packing.tokens, packing.position)
        for block, code in zip(self.decoder, self._conditioning(z), strict=True):
            x = block(x, partial(packing.attend, causal=True), code.index_select(0, packing.line))
        expected = packing.real(packing.tokens).roll(-1)  # the next opening closes a line
        return self.decoder_norm(packing.real(x)), expected

    def repeated_parts(self) -> list[nn.Module]:
        """No two batches have the same lines, so only the blocks can be compiled once for all."""
        return [*self.encoder, *self.decoder]

    def readout_weights(self) -> tuple[Tensor, None]:
        """The weight [V + 1, D] that turns states into logits, and no bias."""
        return self.embedding.weight[: self.mask], None

    @torch.no_grad()
    def decode(self, z: Tensor, limits: Sequence[int] | None = None) -> list[list[int]]:
        """The greedy line for each code [B, Z], of at most `context` tokens or its own limit."""
        limit = torch.tensor(limits or [self.context] * len(z), device=z.device)
        codes = self._conditioning(z)
        caches = [Cache(self.context) for _ in self.decoder]
        output = torch.full((len(z), self.context + 1), self.boundary, device=z.device)
        live = torch.arange(len(z), device=z.device)
        token = output[:, 0]
        for position in range(self.context):
            x = self.embedding(token) + self.position.weight[position]
            for block, cache, code in zip(self.decoder, caches, codes, strict=True):
                x = block(x, cache.attend, code[live])
            token = product(self.decoder_norm(x), *self.readout_weights()).argmax(-1)
            token = token.where(position < limit[live], self.boundary)
            output[live, position] = token
            going = compacted(token != self.boundary)
            if len(going) == 0:
                break
            if len(going) < len(live):
                live, token = live[going], token[going]
                for cache in caches:
                    cache.keep(going)
        return [row[: row.index(self.boundary)] for row in output.tolist()]

    def _embed(self, tokens: Tensor, position: Tensor) -> Tensor:
        return self.embedding(tokens) + self.position(position)

    def _conditioning(self, z: Tensor) -> tuple[Tensor, ...]:
        return self.from_code(z).chunk(len(self.decoder), dim=-1)

    def _pack(self, lines: Sequence[Sequence[int]], longest: int) -> Packing:
        if not lines or not all(1 <= len(line) <= longest for line in lines):
            raise ValueError(f"expected one or more lines of 1 to {self.context} tokens each")
        return Packing(lines, self.position.weight.device)
