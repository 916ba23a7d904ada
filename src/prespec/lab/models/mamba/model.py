"""Mamba (Gu and Dao, 2023): residual blocks that mix positions with a selective scan.

Parameters are named as in Hugging Face's MambaModel.
Shapes: B sequences, T positions, d width, D = expand * d channels, N states, V vocabulary.
"""

import math

import torch
from torch import Tensor, nn

from prespec.lab.cpu.launch import supports
from prespec.lab.models.linear import Linear, linear
from prespec.lab.models.mamba import chunked, fused

FIRST_STEPS = (1e-3, 1e-1)  # each channel's step starts log-uniform in this range
NORM_EPS = 1e-5


class Mixer(nn.Module):
    def __init__(self, width: int, states: int, taps: int, expand: int) -> None:
        super().__init__()
        channels, rank = expand * width, math.ceil(width / 16)
        self.in_proj = Linear(width, 2 * channels, bias=False)
        self.conv1d = nn.Conv1d(channels, channels, taps, groups=channels)
        self.x_proj = Linear(channels, rank + 2 * states, bias=False)
        self.dt_proj = Linear(rank, channels)
        self.out_proj = Linear(channels, width, bias=False)
        # [D, N], kept flat: weight decay goes to matrices and would erase the spread of rates.
        self.A_log = nn.Parameter(torch.arange(1.0, states + 1).log().repeat(channels))
        self.D = nn.Parameter(torch.ones(channels))
        with torch.no_grad():
            step = torch.empty(channels).uniform_(*map(math.log, FIRST_STEPS)).exp()
            self.dt_proj.bias.copy_(step.expm1().log())

    def forward(self, hidden: Tensor) -> Tensor:
        x, z = (linear(hidden, half) for half in self.in_proj.weight.chunk(2))  # [B, T, D]
        ops = fused if supports(x) else chunked
        assert self.conv1d.bias is not None
        x = ops.convolve(x, self.conv1d.weight[:, 0], self.conv1d.bias)
        selected, rank = self.x_proj(x), self.dt_proj.in_features
        dt, bc = selected.split([rank, selected.shape[-1] - rank], -1)
        a = -self.A_log.exp().view(len(self.D), -1)
        return self.out_proj(ops.scan(x, self.dt_proj(dt), bc, z, a, self.D))


class Block(nn.Module):
    def __init__(self, width: int, mixer: Mixer) -> None:
        super().__init__()
        self.norm, self.mixer = nn.RMSNorm(width, NORM_EPS), mixer

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.mixer(self.norm(hidden))


class Mamba(nn.Module):
    """A language model with tied embeddings. `context` is the length that it is trained on."""

    independent_rows = True

    def __init__(
        self,
        vocab_size: int,
        context: int,
        width: int,
        layers: int,
        states: int = 16,
        taps: int = 4,
        expand: int = 2,
    ) -> None:
        super().__init__()
        sizes = {"vocab_size": vocab_size, "context": context, "width": width, "layers": layers}
        for name, size in (sizes | {"states": states, "taps": taps, "expand": expand}).items():
            if type(size) is not int or size < 1:
                raise ValueError(f"{name} must be a whole number of at least 1, not {size!r}")
        self.context = context
        self.embeddings = nn.Embedding(vocab_size, width)
        nn.init.normal_(self.embeddings.weight, std=0.02)
        mixers = [Mixer(width, states, taps, expand) for _ in range(layers)]
        for mixer in mixers:
            mixer.out_proj.weight.data /= math.sqrt(layers)
        self.layers = nn.ModuleList(Block(width, mixer) for mixer in mixers)
        self.norm_f = nn.RMSNorm(width, NORM_EPS)

    def hidden_states(self, tokens: Tensor) -> list[Tensor]:
        """The embeddings, then each block's output, all [B, T, d] and before the final norm."""
        states = [self.embeddings(tokens)]
        for layer in self.layers:
            states.append(layer(states[-1]))
        return states

    def repeated_parts(self) -> list[nn.Module]:
        return [*self.layers]

    def features(self, tokens: Tensor) -> Tensor:
        return self.norm_f(self.hidden_states(tokens)[-1])

    def readout_weights(self) -> tuple[Tensor, None]:
        return self.embeddings.weight, None

    def forward(self, tokens: Tensor) -> Tensor:
        return linear(self.features(tokens), self.embeddings.weight)
