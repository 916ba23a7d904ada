"""The convolution and the gated scan in plain torch, for GPUs and anything else.

The scan holds the states of one chunk at a time. It saves the state between chunks, and the
backward pass replays each chunk from there.

Shapes: B sequences, T positions, L positions a chunk, D channels, N states, K taps.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

CHUNK = 32
LOG_DECAY_FLOOR = -40.0  # exp is many times slower where its result would be denormal


def convolve(x: Tensor, taps: Tensor, bias: Tensor) -> Tensor:
    """silu of a causal convolution of each channel. x: [B, T, D]; taps: [D, K]."""
    padded = F.pad(x.mT, (taps.shape[1] - 1, 0))
    return F.silu(F.conv1d(padded, taps[:, None], bias, groups=len(taps)).mT.contiguous())


def scan(x: Tensor, dt: Tensor, bc: Tensor, z: Tensor, a: Tensor, skip: Tensor) -> Tensor:
    """h_t = exp(step_t a) h_{t-1} + step_t x_t b_t, and y_t = (h_t c_t + skip x_t) silu(z_t).

    x, dt, z: [B, T, D], with step = softplus(dt); bc: [B, T, 2N]; a: [D, N]; skip: [D].
    """
    y = _Scan.apply(x, dt, bc, a)
    return torch.addcmul(y, x, skip.to(x.dtype)) * F.silu(z)


def _chunk(tensors: tuple[Tensor, ...], start: int, dtype: torch.dtype) -> list[Tensor]:
    """[B, T, ...] to [L, B, ...], at the state's precision."""
    return [t[:, start : start + CHUNK].transpose(0, 1).to(dtype).contiguous() for t in tensors]


def _replay(x: Tensor, step: Tensor, b: Tensor, a: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """One chunk's decays and states, both [L, B, D, N]."""
    decays = (step[..., None] * a).clamp_(min=LOG_DECAY_FLOOR).exp_()
    states = (step * x)[..., None] * b[:, :, None]
    for decay, driven in zip(decays, states, strict=True):
        state = driven.addcmul_(decay, state)
    return decays, states


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, dt: Tensor, bc: Tensor, a: Tensor) -> Tensor:
        y, saved = torch.empty_like(x), [a.new_zeros(len(x), *a.shape)]
        with torch.autocast(x.device.type, enabled=False):
            for start in range(0, x.shape[1], CHUNK):
                x_c, dt_c, b, c = _chunk((x, dt, *bc.chunk(2, -1)), start, a.dtype)
                _, states = _replay(x_c, F.softplus(dt_c), b, a, saved[-1])
                y[:, start : start + CHUNK] = (states @ c[..., None])[..., 0].transpose(0, 1)
                saved.append(states[-1].clone())
        ctx.save_for_backward(x, dt, bc, a, *saved[:-1])
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor, ...]:
        x, dt, bc, a, *saved = ctx.saved_tensors
        d_inputs, d_a = [torch.empty_like(t) for t in (x, dt, bc)], torch.zeros_like(a)
        d_state = torch.zeros_like(saved[0])
        with torch.autocast(x.device.type, enabled=False):
            for start in reversed(range(0, x.shape[1], CHUNK)):
                x_c, dt_c, b, c, d_y_c = _chunk((x, dt, *bc.chunk(2, -1), d_y), start, a.dtype)
                step, before = F.softplus(dt_c), saved[start // CHUNK]
                decays, states = _replay(x_c, step, b, a, before)
                d_c = (d_y_c[:, :, None] @ states)[:, :, 0]

                d_states = d_y_c[..., None] * c[:, :, None]
                d_states[-1] += d_state
                d_rows, decay_rows = d_states.unbind(), decays.unbind()
                for i in range(len(d_rows) - 1, 0, -1):
                    d_rows[i - 1].addcmul_(decay_rows[i], d_rows[i])
                d_drive = (d_states @ b[..., None])[..., 0]
                d_b = ((step * x_c)[:, :, None] @ d_states)[:, :, 0]

                d_log_decays = d_states.mul_(decays)
                d_state = d_log_decays[0].clone()
                d_log_decays[0] *= before
                d_log_decays[1:] *= states[:-1]
                d_a += (d_log_decays * step[..., None]).sum((0, 1))
                d_step = d_log_decays.mul_(a).sum(-1) + d_drive * x_c
                parts = (d_drive * step, d_step * dt_c.sigmoid(), torch.cat((d_b, d_c), -1))
                for whole, part in zip(d_inputs, parts, strict=True):
                    whole[:, start : start + CHUNK] = part.transpose(0, 1)
        return *d_inputs, d_a
