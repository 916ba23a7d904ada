"""One step of damped motion: drift, kick, friction, drift.

The wells' low-rank part is a stiff spring. Its stiffest modes are followed exactly in the drifts,
as harmonic oscillators, and every other force is applied in the kick.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from prespec.lab.models.fock.settings import Settings
from prespec.lab.models.fock.wells import Wells


class Modes(NamedTuple):
    direction: Tensor  # U [B, T, M, D], orthonormal rows; zero for a mode with no stiffness
    stiffness: Tensor  # κ [B, T, M]

    def project(self, x: Tensor) -> Tensor:
        """U x: [B, T, D] -> [B, T, M]"""
        return (self.direction * x[..., None, :]).sum(-1)

    def expand(self, x: Tensor) -> Tensor:
        """Uᵀ x: [B, T, M] -> [B, T, D]"""
        return (self.direction * x[..., None]).sum(-2)


def step(
    wells: Wells, field: Callable[[Tensor], Tensor], h: Tensor, v: Tensor, mass: Tensor, s: Settings
) -> tuple[Tensor, Tensor]:
    """Advance h and v [B, T, D] by dt. `field` is the force that tokens put on each other."""
    depths = wells.depths(h)  # the spring is frozen here
    modes = stiffest_modes(wells.factor, depths, s.exact_modes)
    h, v = drift(modes, modes.project(wells.spring_force(h, depths)), h, v, mass, s.dt / 2)
    pull = modes.project(wells.spring_force(h, depths))
    v = v + s.dt / mass * (wells.force(h) + field(h) - modes.expand(pull))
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


@torch.no_grad()
def stiffest_modes(factor: Tensor, depths: Tensor, count: int) -> Modes:
    """The top eigenpairs of GᵀG, whose rows G = √g_k B_k are few: found from G Gᵀ."""
    rows = (depths.sqrt()[..., None, None] * factor).flatten(-3, -2)  # [B, T, K * R, D]
    with torch.autocast(rows.device.type, enabled=False):
        gram = (rows @ rows.mT).double().nan_to_num(0, 0, 0)
        stiffness, vectors = (x[..., -count:].to(rows.dtype) for x in torch.linalg.eigh(gram))
        stiff = stiffness > 1e-10
        direction = vectors.mT @ rows * stiffness.rsqrt()[..., None]
    return Modes(torch.where(stiff[..., None], direction, 0), torch.where(stiff, stiffness, 0))
