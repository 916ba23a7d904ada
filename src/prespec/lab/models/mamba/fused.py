"""The convolution and the gated scan of chunked.py, through the numba kernels."""

from functools import partial
from typing import Any

from torch import Tensor

from prespec.lab.models.lanes import LANES
from prespec.lab.models.launch import Kernel, fused, per_window
from prespec.lab.models.mamba import kernels


def convolve(x: Tensor, taps: Tensor, bias: Tensor) -> Tensor:
    inputs = [x, per_window(taps.T, x), per_window(bias, x)]
    return _apply(kernels.convolve, kernels.convolve_backward, inputs, [])


def scan(x: Tensor, dt: Tensor, bc: Tensor, z: Tensor, a: Tensor, skip: Tensor) -> Tensor:
    tiled = a.unflatten(0, (-1, LANES)).mT
    inputs = [x, dt, bc, z, per_window(tiled, x), per_window(skip, x)]
    saved = x.new_empty(len(x), -(-x.shape[1] // kernels.SPAN), *tiled.shape)  # filled by `scan`
    return _apply(kernels.scan, kernels.scan_backward, inputs, [saved])


def _apply(forward: Kernel, backward: Kernel, inputs: list[Tensor], kept: list[Tensor]) -> Tensor:
    both = partial(_each_sequence, forward), partial(_each_sequence, backward)
    return fused(*both, inputs, kept, [inputs[0].shape])[0]


def _each_sequence(kernel: Kernel, *batches: Any) -> None:
    for arrays in zip(*batches, strict=True):
        kernel(*arrays)
