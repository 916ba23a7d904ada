"""The convolution and the gated scan of chunked.py, through the numba kernels."""

from functools import partial
from typing import Any

from torch import Tensor

from prespec.lab.cpu.lanes import LANES
from prespec.lab.cpu.launch import Kernel, fused, narrowed, per_window, widened
from prespec.lab.models.mamba import kernels


def convolve(x: Tensor, taps: Tensor, bias: Tensor) -> Tensor:
    inputs = [widened(x), per_window(widened(taps.T), x), per_window(widened(bias), x)]
    return narrowed(_apply(kernels.convolve, kernels.convolve_backward, inputs, []), len(bias))


def scan(x: Tensor, dt: Tensor, bc: Tensor, z: Tensor, a: Tensor, skip: Tensor) -> Tensor:
    channels = len(skip)
    x, dt, z, skip = map(widened, (x, dt, z, skip))
    tiled = widened(a.T).T.unflatten(0, (-1, LANES)).mT
    inputs = [x, dt, bc, z, per_window(tiled, x), per_window(skip, x)]
    saved = x.new_empty(len(x), -(-x.shape[1] // kernels.SPAN), *tiled.shape)  # filled by `scan`
    return narrowed(_apply(kernels.scan, kernels.scan_backward, inputs, [saved]), channels)


def _apply(forward: Kernel, backward: Kernel, inputs: list[Tensor], kept: list[Tensor]) -> Tensor:
    both = partial(_each_sequence, forward), partial(_each_sequence, backward)
    return fused(*both, inputs, kept, [inputs[0].shape])[0]


def _each_sequence(kernel: Kernel, *batches: Any) -> None:
    for arrays in zip(*batches, strict=True):
        kernel(*arrays)
