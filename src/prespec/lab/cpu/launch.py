"""Run a kernel on tensors, across torch's threads, as a step that autograd can pass through."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from prespec.lab.cpu.lanes import LANES

Kernel = Callable[..., None]


def supports(h: Tensor) -> bool:
    """Whether the kernels can take states like these."""
    return h.is_cpu and h.dtype == torch.float32


def widened(x: Tensor) -> Tensor:
    """The last axis filled with zeros to whole vectors, for a kernel whose lanes run along it."""
    spare = -x.shape[-1] % LANES
    return F.pad(x, (0, spare)) if spare else x


def narrowed(x: Tensor, width: int) -> Tensor:
    """The inverse of `widened`. Even a slice of everything would cost a copy of its gradient."""
    return x if x.shape[-1] == width else x[..., :width]


def in_shares(work: Callable[[slice], None], count: int) -> None:
    """Give each of torch's threads a slice of `count` items."""
    threads = min(torch.get_num_threads(), count)
    shares = [slice(count * i // threads, count * (i + 1) // threads) for i in range(threads)]
    if threads == 1:
        work(shares[0])
    elif threads:
        with ThreadPoolExecutor(threads - 1) as pool:
            running = [pool.submit(work, share) for share in shares[1:]]
            work(shares[0])
            for job in running:
                job.result()


def launch(kernel: Kernel, *tensors: Tensor) -> None:
    """Give each thread some of the windows. What a window yields does not depend on its thread."""
    arrays = [tensor.contiguous().numpy() for tensor in tensors]  # callers have gradients off
    in_shares(lambda windows: kernel(*(array[windows] for array in arrays)), len(arrays[0]))


def fused(
    forward: Kernel,
    backward: Kernel,
    inputs: Sequence[Tensor],
    constants: Sequence[Tensor],
    shapes: Sequence[Sequence[int]],
) -> tuple[Tensor, ...]:
    """Outputs of the given shapes, from forward(*inputs, *constants, *outputs).

    backward(*inputs, *constants, *d_outputs, *d_inputs) must write the whole of each d_input.
    """
    given = (x.contiguous() for x in inputs)
    return _Fused.apply(forward, backward, constants, shapes, *given)


def fused_per_token(
    forward: Kernel,
    backward: Kernel,
    inputs: Sequence[Tensor],
    constants: Sequence[Tensor],
    like: Sequence[Tensor],
) -> list[Tensor]:
    """`fused`, for a kernel that takes [B, T, ...] as [B * T, ...]. `like` shapes the outputs."""
    inputs, constants = ([x.flatten(0, 1) for x in group] for group in (inputs, constants))
    shapes = [(len(inputs[0]), *x.shape[2:]) for x in like]
    outputs = fused(forward, backward, inputs, constants, shapes)
    return [output.view_as(x) for output, x in zip(outputs, like, strict=True)]


def per_window(parameter: Tensor, h: Tensor) -> Tensor:
    """A copy for each window, so that the windows' gradients are summed in a fixed order."""
    return parameter.expand(len(h), *parameter.shape)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, forward: Kernel, backward: Kernel, constants: Any, shapes: Any, *inputs: Tensor
    ) -> tuple[Tensor, ...]:
        outputs = tuple(inputs[0].new_empty(shape) for shape in shapes)
        launch(forward, *inputs, *constants, *outputs)
        ctx.kernel, ctx.constants = backward, constants
        ctx.save_for_backward(*inputs)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        d_inputs = [x.new_empty(x.shape) for x in ctx.saved_tensors]
        launch(ctx.kernel, *ctx.saved_tensors, *ctx.constants, *d_outputs, *d_inputs)
        return None, None, None, None, *d_inputs
