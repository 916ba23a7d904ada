"""The convolution and the gated scan in plain torch, for GPUs and anything else.

The scan takes all positions at once, in a number of operations that grows with log T. It holds the
states of one chunk of channels at a time, and the backward pass computes them again.

Shapes: B sequences, T positions, D channels, N states, K taps.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

CHUNK_STATES = 2**28  # 1 GiB of float32; a pass holds a few such tensors


def convolve(x: Tensor, taps: Tensor, bias: Tensor) -> Tensor:
    """silu of a causal convolution of each channel. x: [B, T, D]; taps: [D, K]."""
    padded = F.pad(x.mT, (taps.shape[1] - 1, 0))
    return F.silu(F.conv1d(padded, taps[:, None], bias, groups=len(taps)).mT.contiguous())


def scan(x: Tensor, dt: Tensor, bc: Tensor, z: Tensor, a: Tensor, skip: Tensor) -> Tensor:
    """h_t = exp(step_t a) h_{t-1} + step_t x_t b_t, and y_t = (h_t c_t + skip x_t) silu(z_t).

    x, dt, z: [B, T, D], with step = softplus(dt); bc: [B, T, 2N]; a: [D, N]; skip: [D].
    """
    count = math.ceil(x.numel() * a.shape[1] / CHUNK_STATES)
    chunks = zip(x.chunk(count, -1), dt.chunk(count, -1), a.chunk(count), strict=True)
    y = [checkpoint(_read_states, *chunk, bc, use_reentrant=False) for chunk in chunks]
    return torch.addcmul(torch.cat(y, -1), x, skip.to(x.dtype)) * F.silu(z)


def _read_states(x: Tensor, dt: Tensor, a: Tensor, bc: Tensor) -> Tensor:
    """h_t c_t [B, T, D], with the states at the precision of `a` whatever autocast did."""
    step, (b, c) = F.softplus(dt.to(a.dtype)), bc.to(a.dtype)[:, :, None].chunk(2, -1)
    states = accumulate((step[:, 1:, :, None] * a).exp(), (step * x)[..., None] * b, False)
    return (states * c).sum(-1).to(x.dtype)


def accumulated(links: Tensor, drives: Tensor, backwards: bool) -> Tensor:
    """h_t = links_{t-1} h_{t-1} + drives_t along the second axis, or the same from the end.

    There is one link fewer than there are positions.
    """
    states = drives.clone(memory_format=torch.contiguous_format)
    _sweep(links, states, backwards)
    return states


def _sweep(links: Tensor, states: Tensor, backwards: bool) -> None:
    """In place: add each even position to the odd one after it, solve those, then fill in."""
    if states.shape[1] < 2:
        return
    even, odd = states[:, 0::2], states[:, 1::2]
    to_odd, to_even = links[:, 0::2], links[:, 1::2]
    pairs = odd.shape[1]
    first = odd, to_odd, even[:, :pairs]  # what is added to, the link, and what is added
    last = even[:, 1:], to_even, odd[:, : to_even.shape[1]]
    if backwards:  # the transpose: the same steps in the other order, each turned round
        first, last = last[::-1], first[::-1]
    torch.Tensor.addcmul_(*first)
    _sweep(to_even[:, : pairs - 1] * to_odd[:, 1:], odd, backwards)
    torch.Tensor.addcmul_(*last)


def _keep(ctx: Any, inputs: tuple[Tensor, Tensor, bool], output: Tensor) -> None:
    ctx.save_for_backward(inputs[0], output)


def _gradients(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, None]:
    """Of the forward direction, which is the only one that is differentiated."""
    links, states = ctx.saved_tensors
    d_drives = accumulate(links, d_states, True)
    return d_drives[:, 1:] * states[:, :-1], d_drives, None


# One operator, so that torch.compile fuses what surrounds the sweep and does not unroll it.
accumulate = torch.library.custom_op("prespec::accumulate", accumulated, mutates_args=())
accumulate.register_fake(lambda links, drives, backwards: drives.new_empty(drives.shape))
accumulate.register_autograd(_gradients, setup_context=_keep)
