"""The numba kernels as differentiable torch functions, for float32 on a CPU.

Each sequence gets its own share of a parameter's gradient and the shares are summed in order,
so the bits do not depend on the number of threads. Shapes are those of chunked.py.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from prespec.lab.models.mamba import kernels
from prespec.lab.models.mamba.lanes import LANES


def supports(x: Tensor) -> bool:
    return x.is_cpu and x.dtype == torch.float32 and x.shape[-1] % LANES == 0


def convolve(x: Tensor, taps: Tensor, bias: Tensor) -> Tensor:
    return _Convolve.apply(x.contiguous(), taps.T.contiguous(), bias)


def scan(x: Tensor, dt: Tensor, bc: Tensor, z: Tensor, a: Tensor, skip: Tensor) -> Tensor:
    tiled = a.unflatten(0, (-1, LANES)).mT
    return _Scan.apply(*(t.contiguous() for t in (x, dt, bc, z, tiled, skip)))


def _each_sequence(kernel: Callable[..., None], *tensors: Tensor) -> None:
    sequences = zip(*(t.detach().numpy() for t in tensors), strict=True)

    def work(share: list[Any]) -> None:
        for arrays in share:
            kernel(*arrays)

    rows = list(sequences)
    threads = max(1, min(torch.get_num_threads(), len(rows)))
    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(work, rows[i::threads]) for i in range(1, threads)]
        work(rows[::threads])
        for other in others:
            other.result()


def _for_all(x: Tensor, *parameters: Tensor) -> list[Tensor]:
    """Views that show every sequence of x the same parameters."""
    return [p.expand(len(x), *p.shape) for p in parameters]


def _shares(x: Tensor, *parameters: Tensor) -> list[Tensor]:
    return [p.new_zeros(len(x), *p.shape) for p in parameters]


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, bias: Tensor) -> Tensor:
        out = torch.empty_like(x)
        _each_sequence(kernels.convolve, x, *_for_all(x, taps, bias), out)
        ctx.save_for_backward(x, taps, bias)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, ...]:
        x, *parameters = ctx.saved_tensors
        d_x, shares = torch.empty_like(x), _shares(x, *parameters)
        given = (x, *_for_all(x, *parameters), d_out.contiguous())
        _each_sequence(kernels.convolve_backward, *given, d_x, *shares)
        return d_x, *(share.sum(0) for share in shares)


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, dt: Tensor, bc: Tensor, z: Tensor, a: Tensor, skip: Tensor
    ) -> Tensor:
        out = torch.empty_like(x)
        saved = x.new_empty(len(x), -(-x.shape[1] // kernels.SPAN), *a.shape)
        _each_sequence(kernels.scan, x, dt, bc, z, *_for_all(x, a, skip), out, saved)
        ctx.save_for_backward(x, dt, bc, z, a, skip, saved)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, ...]:
        *inputs, a, skip, saved = ctx.saved_tensors
        x = inputs[0]
        d_inputs, shares = [torch.empty_like(t) for t in inputs], _shares(x, a, skip)
        given = (*inputs, *_for_all(x, a, skip), saved, d_out.contiguous())
        _each_sequence(kernels.scan_backward, *given, *d_inputs, *shares)
        return *d_inputs, *(share.sum(0) for share in shares)
