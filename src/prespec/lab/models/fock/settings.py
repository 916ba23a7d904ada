"""The settings of the Fock model. The defaults are the published ones.

The letters beside them name the tensor shapes throughout this package, with B for the windows
in a batch and T for the positions in a window (S where they are read as sources).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args, get_origin


@dataclass(frozen=True)
class Settings:
    vocab_size: int
    context: int = 1024  # rows of the position table: the longest input
    width: int = 384  # D
    layers: int = 2

    exchange: Literal["attention", "attention_potential", "none"] = "attention"
    reverse_channel: bool = True
    gradients: Literal["detached", "live"] = "detached"

    decays: Sequence[float] = (0.5, 0.75, 0.95, 0.99, 0.995)  # C context channels
    channel_key_width: int = 48

    wells: int = 8  # K
    well_rank: int = 4  # R
    exact_modes: int = 16  # M, of the K * R modes of the spring

    sources: int = 16  # P routed partners of each token
    router_hidden: int = 32
    pair_heads: int = 4
    type_width: int = 32
    angle_width: int = 16
    pair_hidden: int = 128

    exchange_heads: int = 8
    exchange_head_width: int = 48

    registers: int = 32  # J
    register_key_width: int = 64
    destruction_hidden: int = 64
    reverse_ramp: float = 2_000 / 32_500  # share of the budget over which the channel opens

    duration: float = 8.0  # each layer advances time by duration / layers
    damping: float = 0.1

    potential_penalty: float = 0.01
    decay_barrier: float = 0.005
    repulsion: float = 0.05

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            valid, expected = _judge(field.type, value)
            if not valid:
                raise ValueError(f"{field.name}: expected {expected}, found {value!r}")
        if self.exact_modes > self.wells * self.well_rank:
            raise ValueError(
                f"exact_modes: expected at most wells * well_rank = {self.wells * self.well_rank}, "
                f"found {self.exact_modes}"
            )
        if self.duration == 0:
            raise ValueError("duration: expected a positive number, found 0")
        if self.reverse_ramp > 1:
            raise ValueError(
                f"reverse_ramp: expected a share of the budget, 0 to 1, found {self.reverse_ramp}"
            )

    @classmethod
    def parse(cls, given: dict[str, Any]) -> "Settings":
        names = [field.name for field in fields(cls)]
        for name in given:
            if name not in names:
                raise ValueError(f"unknown setting {name!r}. Valid: {', '.join(names)}.")
        return cls(**given)

    @property
    def dt(self) -> float:
        return self.duration / self.layers


def _judge(kind: Any, value: Any) -> tuple[bool, str]:
    """Whether a value suits a setting of this type, and words for what would."""
    if get_origin(kind) is Literal:
        return value in get_args(kind), f"one of {', '.join(get_args(kind))}"
    if kind is bool:
        return type(value) is bool, "true or false"
    if kind is int:
        return type(value) is int and value > 0, "a positive integer"
    if kind is float:
        return type(value) in (int, float) and 0 <= value < math.inf, "a number, 0 or more"
    decays = value if isinstance(value, list | tuple) else []
    valid = bool(decays) and all(type(decay) is float and 0 < decay < 1 for decay in decays)
    return valid, "a list of one or more numbers between 0 and 1"
