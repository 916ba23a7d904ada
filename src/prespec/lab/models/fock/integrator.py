"""One step of damped motion: drift, kick, friction, drift.

The wells' low-rank part is a stiff spring. Its stiffest modes are followed exactly in the drifts,
as harmonic oscillators, and every other force is applied in the kick.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from prespec.lab.models.fock.modes import Modes, stiffest_modes
from prespec.lab.models.fock.settings import Settings
from prespec.lab.models.fock.wells import Wells


def step(
    wells: Wells, field: Callable[[Tensor], Tensor], h: Tensor, v: Tensor, mass: Tensor, s: Settings
) -> tuple[Tensor, Tensor]:
    """Advance h and v [B, T, D] by dt. `field` is the force that tokens put on each other."""
    start = wells.feel(h)  # the spring is frozen here
    modes = stiffest_modes(wells, start.depths, s.exact_modes)
    h, v = drift(modes, modes.project(start.spring), h, v, mass, s.dt / 2)
    middle = wells.feel(h, frozen=start.depths)
    pull = modes.project(middle.spring)
    v = v + s.dt / mass * (middle.force + field(h) - modes.expand(pull))
    v = math.exp(-s.damping * s.dt) * v
    return drift(modes, pull, h, v, mass, s.dt / 2)


def drift(
    modes: Modes, pull: Tensor, h: Tensor, v: Tensor, mass: Tensor, time: float
) -> tuple[Tensor, Tensor]:
    """Oscillate along the modes and coast across them. `pull` is U F_L(h), [B, T, M]."""
    angle = (modes.stiffness / mass).clamp(min=1e-12).sqrt() * time
    speed, push = modes.project(v), time / mass * pull
    return (
        h + time * (v + modes.expand((sinc(angle) - 1) * speed + sinc(angle / 2) ** 2 / 2 * push)),
        v + modes.expand((angle.cos() - 1) * speed + sinc(angle) * push),
    )


def sinc(x: Tensor) -> Tensor:
    return torch.where(x.abs() < 1e-3, 1 - x * x / 6, x.sin() / x)
