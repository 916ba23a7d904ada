"""Run the two halves of a batch side by side, each on half of torch's threads.

A small model's operations are too short to divide among threads one by one. Whole passes divide
well, and torch and the kernels release the interpreter's lock. The halves' gradients are added in
a fixed order, so runs repeat bit for bit.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import Context, ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

LEAST_WORK = 2e8  # tokens times parameters; below it, the halves would only queue for that lock

Pass = Callable[..., tuple[Tensor, ...]]


@dataclass(frozen=True)
class _Pair:
    """This thread and one other."""

    threads_each: int
    parameters: list[Tensor]

    def map(self, function: Callable[[Any], Any], halves: Sequence[Any]) -> tuple[Any, Any]:
        # Until `halving` ends: between passes, torch's idle threads would spin on the other's core.
        torch.set_num_threads(self.threads_each)
        second = _other_thread(self.threads_each, os.getpid()).submit(function, halves[1])
        try:
            return Context().run(function, halves[0]), second.result()
        finally:
            wait([second])


@cache
def _other_thread(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept, with the memory that it has touched. A forked process needs its own."""
    return ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(threads,))


_pair: ContextVar[_Pair | None] = ContextVar("pair", default=None)


@contextmanager
def halving(model: nn.Module, tokens: int) -> Iterator[None]:
    """Let `in_halves` divide batches of this size, if the model's class sets `independent_rows`.

    The promise is not inherited, since a subclass may add a layer that mixes rows.
    """
    threads, parameters = torch.get_num_threads(), [*model.parameters()]
    may = threads % 2 == 0 and vars(type(model)).get("independent_rows") and parameters[0].is_cpu
    if not may or tokens * sum(p.numel() for p in parameters) < LEAST_WORK:
        yield
        return
    token = _pair.set(_Pair(threads // 2, [p for p in parameters if p.requires_grad]))
    try:
        yield
    finally:
        _pair.reset(token)
        torch.set_num_threads(threads)


def in_halves(function: Pass, *batches: Any, cut: int | None = None) -> tuple[Tensor, ...]:
    """`function(*batches)`, perhaps computed apart for the rows before `cut` and the rest.

    The halves' outputs are joined along their first axis, so a sum over rows is returned as [1].
    Gradients reach the batches and the model's parameters, and nothing else that is read.
    """
    pair = None if torch.compiler.is_compiling() else _pair.get()
    rows = len(batches[0])
    cut = rows // 2 if cut is None else cut
    if pair is None or not 0 < cut < rows:
        return function(*batches)
    noise = torch.get_rng_state()
    work = pair, function, cut, len(batches), torch.is_grad_enabled()
    outputs = _Halves.apply(*work, *batches, *pair.parameters)
    if torch.equal(noise, torch.get_rng_state()):
        return outputs
    torch.set_rng_state(noise)  # the halves raced for random numbers, which would never repeat
    return Context().run(function, *batches)


class _Halves(torch.autograd.Function):
    """One node of the caller's graph, which holds a graph for each half."""

    @staticmethod
    def forward(
        ctx: Any, pair: _Pair, function: Pass, cut: int, count: int, learning: bool, *inputs: Any
    ) -> tuple[Tensor, ...]:
        def run(rows: slice) -> tuple[list[Any], tuple[Tensor, ...]]:
            half = [_leaf(batch, rows) for batch in inputs[:count]]
            with torch.set_grad_enabled(learning):
                return [*half, *inputs[count:]], function(*half)

        ctx.pair, ctx.count = pair, count
        ctx.halves = (_, first), (_, second) = pair.map(run, [slice(cut), slice(cut, None)])
        return tuple(torch.cat(both) for both in zip(first, second, strict=True))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        wanted = [i for i, needed in enumerate(ctx.needs_input_grad[5:]) if needed]

        def run(side: int) -> tuple[Tensor | None, ...]:
            inputs, outputs = ctx.halves[side]
            live = [(y, d) for y, d in zip(outputs, d_outputs, strict=True) if y.requires_grad]
            ys, ds = [y for y, _ in live], [d[-len(y) :] if side else d[: len(y)] for y, d in live]
            return torch.autograd.grad(ys, [inputs[i] for i in wanted], ds, allow_unused=True)

        d_inputs: list[Tensor | None] = [None] * len(ctx.needs_input_grad)
        for i, a, b in zip(wanted, *ctx.pair.map(run, [0, 1]), strict=True):
            d_inputs[5 + i] = torch.cat([a, b]) if i < ctx.count else _sum(a, b)
        return tuple(d_inputs)


def _leaf(batch: Any, rows: slice) -> Any:
    if isinstance(batch, Tensor):
        return batch[rows].detach().requires_grad_(batch.requires_grad)
    return batch[rows]


def _sum(a: Tensor | None, b: Tensor | None) -> Tensor | None:
    return b if a is None else a if b is None else a + b
