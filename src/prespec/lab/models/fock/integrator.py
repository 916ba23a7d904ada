"""One step of damped motion: drift, kick, friction, drift.

The wells' low-rank part is a stiff spring. Its stiffest modes are followed exactly in the drifts,
as harmonic oscillators, and every other force is applied in the kick.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from prespec.lab.cpu.launch import fused_per_token, narrowed, supports, widened
from prespec.lab.models.fock.kernels import integrator as kernels
from prespec.lab.models.fock.modes import Modes, stiffest_modes
from prespec.lab.models.fock.settings import Settings
from prespec.lab.models.fock.wells import Wells


def step(
    wells: Wells, field: Callable[[Tensor], Tensor], h: Tensor, v: Tensor, mass: Tensor, s: Settings
) -> tuple[Tensor, Tensor]:
    """Advance h and v [B, T, D] by dt. `field` is the force that tokens put on each other."""
    start = wells.feel(h)  # the spring is frozen here
    modes = stiffest_modes(wells, start.depths, s.exact_modes)
    drift = Drift(modes, mass, s.dt / 2)
    h, v = drift(h, v, start.spring)
    middle = wells.feel(h, frozen=start.depths)
    force = middle.force + field(h) - modes.expand(modes.project(middle.spring))
    v = math.exp(-s.damping * s.dt) * (v + s.dt / mass * force)
    return drift(h, v, middle.spring)


class Drift:
    """Oscillate along the modes, and coast across them, for a time τ.

    With p = U v, f = U F_L(h) and ω = √(κ / m):

        h <- h + τ (v + Uᵀ[(sinc ωτ - 1) p + τ / 2m sinc²(ωτ / 2) f])
        v <- v + Uᵀ[(cos ωτ - 1) p + τ / m sinc(ωτ) f]
    """

    def __init__(self, modes: Modes, mass: Tensor, time: float) -> None:
        self.modes, self.time = modes, time
        half = (modes.stiffness / mass).clamp(min=1e-12).sqrt() * (time / 2)  # never 0
        sin = half.sin()
        half_sinc, impulse = sin / half, time / mass
        sinc = half_sinc * half.cos()
        gains = sinc - 1, impulse / 2 * half_sinc.square(), -2 * sin.square(), impulse * sinc
        self.gains = torch.stack(gains, -2)  # [B, T, 4, M]

    def __call__(self, h: Tensor, v: Tensor, spring: Tensor) -> tuple[Tensor, Tensor]:
        if supports(h):
            passes, wide = (
                (kernels.respond, kernels.respond_backward),
                (widened(v), widened(spring)),
            )
            direction = widened(self.modes.direction)
            found = fused_per_token(*passes, (*wide, self.gains), [direction], like=wide)
            shift, boost = (narrowed(x, h.shape[-1]) for x in found)
        else:
            p, f = self.modes.project(v), self.modes.project(spring)
            a, b, c, d = self.gains.unbind(-2)
            shift, boost = self.modes.expand(a * p + b * f), self.modes.expand(c * p + d * f)
        return h.add(v + shift, alpha=self.time), v + boost
