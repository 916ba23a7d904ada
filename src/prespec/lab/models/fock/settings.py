"""The settings of the Fock model. The defaults are the published ones.

The letters beside them name the tensor shapes throughout this package, with B for the windows
in a batch and T for the positions in a window (S where they are read as sources).
"""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, StrictBool, model_validator

from prespec.lab import settings
from prespec.lab.settings import Fraction

Size = Annotated[int, Field(gt=0, strict=True)]
Decays = Annotated[tuple[Annotated[float, Field(gt=0, lt=1)], ...], Field(min_length=1)]


class Settings(settings.Settings):
    section: ClassVar[str] = "config.model"

    vocab_size: Size
    context: Size = 1024  # rows of the position table: the longest input
    width: Size = 384  # D
    layers: Size = 2

    exchange: Literal["attention", "attention_potential", "none"] = "attention"
    reverse_channel: StrictBool = True
    gradients: Literal["detached", "live"] = "detached"

    decays: Decays = (0.5, 0.75, 0.95, 0.99, 0.995)  # C context channels
    channel_key_width: Size = 48

    wells: Size = 8  # K
    well_rank: Size = 4  # R
    exact_modes: Size = 16  # M, of the K * R modes of the spring

    sources: Size = 16  # P routed partners of each token
    router_hidden: Size = 32
    pair_heads: Size = 4
    type_width: Size = 32
    angle_width: Size = 16
    pair_hidden: Size = 128

    exchange_heads: Size = 8
    exchange_head_width: Size = 48

    registers: Size = 32  # J
    register_key_width: Size = 64
    destruction_hidden: Size = 64
    reverse_ramp: Fraction = 2_000 / 32_500  # share of the budget over which the channel opens

    duration: PositiveFloat = 8.0  # each layer advances time by duration / layers
    damping: NonNegativeFloat = 0.1

    potential_penalty: NonNegativeFloat = 0.01
    decay_barrier: NonNegativeFloat = 0.005
    repulsion: NonNegativeFloat = 0.05

    @model_validator(mode="after")
    def _modes_exist(self) -> Self:
        if self.exact_modes > self.wells * self.well_rank:
            raise ValueError(
                f"exact_modes: expected at most wells * well_rank = {self.wells * self.well_rank}, "
                f"found {self.exact_modes}"
            )
        return self

    @property
    def dt(self) -> float:
        return self.duration / self.layers
