"""The Fock model: each token is a particle, and each layer is one step of its motion.

    m h'' = F_θ + F_φ + F_x + reverse channel - γ m h'

One set of weights serves all layers. settings.py has the key to the shapes.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prespec.lab.cpu.halves import in_halves
from prespec.lab.models.fock.channels import Channels
from prespec.lab.models.fock.exchange import Exchange
from prespec.lab.models.fock.integrator import step
from prespec.lab.models.fock.pairs import Pairs
from prespec.lab.models.fock.primitives import constant, layer_norm, normal
from prespec.lab.models.fock.registers import Bank, Creation, Destruction
from prespec.lab.models.fock.reverse import ReverseChannel
from prespec.lab.models.fock.routing import Router
from prespec.lab.models.fock.settings import Settings
from prespec.lab.models.fock.wells import WellMaps


class Fock(nn.Module):
    independent_rows = True
    surprisal: Tensor  # of each token in the training set, in nats

    def __init__(self, vocab_size: int, **settings: Any) -> None:
        super().__init__()
        self.settings = s = Settings.parse({"vocab_size": vocab_size, **settings})
        self.context = s.context
        self.embedding, self.position = normal(vocab_size, s.width), normal(s.context, s.width)
        self.readout, self.readout_bias = normal(vocab_size, s.width), constant(0, vocab_size)
        self.mass_bias = constant(math.log(math.expm1(1)))
        self.mass_slope = constant(math.log(math.expm1(0.1)))
        self.channels, self.wells = Channels(s), WellMaps(s)
        self.router, self.pairs = Router(s), Pairs(s)
        self.creation = Creation(s)
        self.destruction = nn.ModuleList(Destruction(s) for _ in range(s.layers))
        # What an arm may lack comes last, so that one seed starts all arms from the same weights.
        self.reverse = ReverseChannel(s) if s.reverse_channel else None
        self.exchange = Exchange(s) if s.exchange != "none" else None
        self.register_buffer("surprisal", torch.full((vocab_size,), math.log(vocab_size)))

    def forward(self, tokens: Tensor) -> Tensor:
        """Logits [B, T, V] for tokens [B, T]."""
        return F.linear(self.features(tokens), *self.readout_weights())

    def features(self, tokens: Tensor) -> Tensor:
        return self.hidden_states(tokens)[-1]

    def hidden_states(self, tokens: Tensor) -> list[Tensor]:
        """The embedding and each layer's output, [B, T, D] each."""
        return self._simulate(tokens, self._noise(tokens), with_bank=self.reverse is not None)[0]

    def features_and_penalty(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        s = self.settings
        h, overlaps, potential = in_halves(self._penalised, tokens, self._noise(tokens))
        cosines, pairs = overlaps.sum(0).unbind(-1)
        penalty = s.decay_barrier * self.channels.barrier()
        penalty = penalty + s.repulsion * (cosines / pairs.clamp(min=1)).mean()
        return h, penalty + s.potential_penalty * potential.square().mean()

    def _penalised(self, tokens: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features, each layer's overlap [1, layers, 2], and the last potential [B, T]."""
        s = self.settings
        states, banks = self._simulate(tokens, noise, with_bank=True)
        h, overlaps = states[-1], torch.stack([bank.overlap() for bank in banks])[None]
        if not s.potential_penalty:
            return h, overlaps, h.new_zeros(tokens.shape)
        return h, overlaps, self.wells(self.channels(h.detach()), s.layers - 1).feel(h).potential

    def readout_weights(self) -> tuple[Tensor, Tensor]:
        return self.readout, self.readout_bias

    def mass(self, tokens: Tensor) -> Tensor:
        """Rare tokens are heavy: [B, T] -> [B, T, 1]"""
        raw = self.mass_bias + F.softplus(self.mass_slope) * self.surprisal[tokens]
        return F.softplus(raw)[..., None] + 1e-3

    def _noise(self, tokens: Tensor) -> Tensor:
        """The router's noise, drawn for the whole batch so that halving it changes nothing."""
        s = self.settings
        if tokens.ndim != 2 or not 1 <= tokens.shape[1] <= s.context:
            raise ValueError(
                f"expected tokens [windows, 1 to {s.context}], found {list(tokens.shape)}"
            )
        return self.router.noise(s.layers, *tokens.shape)

    def _simulate(
        self, tokens: Tensor, noise: Tensor, with_bank: bool
    ) -> tuple[list[Tensor], list[Bank]]:
        """The state before and after each layer, and each layer's bank after creation."""
        s = self.settings
        h = F.embedding(tokens, self.embedding) + self.position[: tokens.shape[1]]
        v, mass = torch.zeros_like(h), self.mass(tokens)
        states = [h]
        banks: list[Bank] = []
        for layer in range(s.layers):
            if with_bank:  # a layer's destruction matters only to the next layer's creation
                left = self.destruction[layer - 1](banks[-1]) if banks else None
                banks.append(self.creation(h, left))
            h, v = self._move(h, v, mass, noise[:, layer], layer)
            if self.reverse is not None:
                moved = layer_norm(h + s.dt**2 / mass * self.reverse(h, banks[-1], layer))
                h, v = moved, v + (moved - h) / s.dt
            states.append(h)
        return states, banks

    def _move(
        self, h: Tensor, v: Tensor, mass: Tensor, noise: Tensor, layer: int
    ) -> tuple[Tensor, Tensor]:
        def field(h: Tensor) -> Tensor:
            sources = self._as_sources(h)
            force = self.pairs(h, sources, self.router, noise, layer)
            return force if self.exchange is None else force + self.exchange(h, sources)

        wells = self.wells(self.channels(self._as_sources(h)), layer)
        h, v = step(wells, field, h, v, mass, self.settings)
        return layer_norm(h), v

    def _as_sources(self, h: Tensor) -> Tensor:
        """The states as later tokens read them: the one place where the conventions differ."""
        return h.detach() if self.settings.gradients == "detached" else h

    @torch.no_grad()
    def init_from_counts(self, counts: Tensor) -> None:
        """Take the masses and the readout's bias from the training set's token counts [V]."""
        smoothed = counts.double() + 1
        self.surprisal.copy_(-(smoothed / smoothed.sum()).log())
        self.readout_bias.copy_(-self.surprisal)

    def set_progress(self, fraction: float) -> None:
        if self.reverse is not None:
            ramp = self.settings.reverse_ramp
            self.reverse.ramp.fill_(fraction / ramp if fraction < ramp else 1)

    def clip_groups(self) -> list[tuple[list[nn.Parameter], float, bool]]:
        """Parameters, the limit on their gradient's norm, and whether it holds per micro-batch."""
        creation, wells = self.creation, self.wells
        groups = [
            ([wells.depth_code], 0.25),
            ([*self.pairs.parameters()], 0.3),
            ([creation.query, creation.key, creation.value], 0.3),
            ([creation.log_scale], 0.3),
            ([creation.vacuum], 0.3),
            ([*self.destruction.parameters()], 0.3),
            ([wells.shape, wells.shape_bias, wells.weight, wells.weight_bias], 1.0),
            ([*self.channels.parameters()], 1.0),
            ([*self.router.parameters()], 1.0),
        ]
        singles = self.readout, self.readout_bias, self.mass_bias, self.mass_slope
        groups += [([single], 1.0) for single in singles]
        if self.exchange is not None:
            groups.append(([*self.exchange.parameters()], 1.0))
        if self.reverse is not None:
            gate = self.reverse.gate
            groups += [
                ([gate], 0.1),
                ([p for p in self.reverse.parameters() if p is not gate], 0.1),
            ]
        tables = [([table], 0.3, True) for table in (self.embedding, self.position)]
        return tables + [(parameters, limit, False) for parameters, limit in groups]

    @torch.no_grad()
    def open_paths(self) -> None:
        """Open whatever starts shut and still is, so that an audit sees through every path."""
        self.set_progress(1)
        if self.reverse is not None:
            self.reverse.gate.masked_fill_(self.reverse.gate == 0, 0.5)
        wells = self.wells
        for weight in (self.channels.query, wells.weight, *wells.shape.split(wells.sizes)):
            if not weight.any():
                weight.normal_(std=0.02)

    def ablations(self) -> list[str]:
        return list(self._outlets())

    @contextmanager
    def ablated(self, name: str) -> Iterator[None]:
        """Switch a mechanism off for a while, by zeroing the weight that it acts through."""
        if name not in self._outlets():
            raise ValueError(f"cannot ablate {name!r}: this model has {self.ablations()}")
        outlet = self._outlets()[name].detach()
        trained = outlet.clone()
        outlet.zero_()
        try:
            yield
        finally:
            outlet.copy_(trained)

    def _outlets(self) -> dict[str, Tensor]:
        outlets: dict[str, Tensor] = {}
        if self.reverse is not None:
            outlets["reverse_channel"] = self.reverse.gate
        if self.exchange is not None:
            outlets["exchange_field"] = self.exchange.out
        return outlets
