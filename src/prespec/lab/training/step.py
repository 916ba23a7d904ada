"""One optimiser step: micro-batches forward and backward, clipping, then the update."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from prespec.errors import BadInput
from prespec.lab.cpu.halves import halving
from prespec.lab.training.hardware import Ranks
from prespec.lab.training.optimizers import optimizers
from prespec.lab.training.settings import TrainSettings
from prespec.lab.training.task import Batch, Task

ClipGroup = tuple[list[nn.Parameter], float, bool]  # parameters, norm limit, per micro-batch


@dataclass(frozen=True)
class Outcome:
    nats: float  # summed over the step's targets, on all ranks
    tokens: int
    grad_norm: float  # before the step's clipping; if it is not finite, no weight was changed


class _Objective(nn.Module):
    """The task's loss as a module, because DDP only sees what passes through `forward`."""

    def __init__(self, model: nn.Module, task: Task) -> None:
        super().__init__()
        self.model, self.task = model, task

    def forward(self, data: Any) -> tuple[Tensor, Tensor | None]:
        return self.task.loss(self.model, data)


class Stepper:
    def __init__(self, model: nn.Module, task: Task, settings: TrainSettings, ranks: Ranks) -> None:
        self.model, self.ranks = model, ranks
        self._autocast = settings.mixed_precision and ranks.device.type == "cuda"
        learned = [p for p in model.parameters() if p.requires_grad]
        self.optimizers = optimizers(model, settings)
        groups = _clip_groups(model, learned, settings.clip)
        self._early = [(group, limit) for group, limit, early in groups if early]
        self._late = [(group, math.inf if early else limit) for group, limit, early in groups]
        self._objective: Any = _Objective(model, task)
        self._compiled: dict[nn.Module, Callable] = {}
        if settings.compile and ranks.device.type != "cpu":
            parts = getattr(model, "repeated_parts", lambda: [self._objective])()
            self._compiled = {part: torch.compile(part.forward) for part in parts}
        if ranks.count > 1:
            self._objective = DistributedDataParallel(self._objective, find_unused_parameters=True)

    def step(self, batches: Sequence[Batch], seeds: Sequence[int], lr: float) -> Outcome:
        """Descend the mean loss over every target of the step, however they are divided."""
        with halving(self.model, batches[0].tokens), self._running_compiled():
            return self._step(batches, seeds, lr)

    @contextmanager
    def _running_compiled(self) -> Iterator[None]:
        """Only for a step: evaluations and probes bring other shapes, and would compile again."""
        for part, forward in self._compiled.items():
            part.forward = forward
        try:
            yield
        finally:
            for part in self._compiled:
                del part.forward

    def _step(self, batches: Sequence[Batch], seeds: Sequence[int], lr: float) -> Outcome:
        tokens = int(self.ranks.sum([sum(batch.tokens for batch in batches)])[0])
        clipped: dict[nn.Parameter, Tensor] = {}
        total = torch.zeros((), device=self.ranks.device)
        for batch, seed in zip(batches, seeds, strict=True):
            self.ranks.seed(seed)
            total += self._backward(batch, tokens, last=batch is batches[-1])
            self._set_aside(clipped)
        for parameter, grad in clipped.items():
            parameter.grad = grad
        norms = torch.stack([_clip(group, limit) for group, limit in self._late])
        nats, grad_norm = self.ranks.sum([total.item()])[0], norms.norm().item()
        if math.isfinite(nats) and math.isfinite(grad_norm):
            for optimizer in self.optimizers.values():
                for group in optimizer.param_groups:
                    group["lr"] = lr
                optimizer.step()
        self.model.zero_grad()
        return Outcome(nats, tokens, grad_norm)

    def _backward(self, batch: Batch, step_tokens: int, last: bool) -> Tensor:
        # Clipping a micro-batch needs its whole gradient, so then the ranks add theirs every time.
        alone = self.ranks.count > 1 and not last and not self._early
        with self._objective.no_sync() if alone else nullcontext():
            with torch.autocast("cuda", torch.bfloat16) if self._autocast else nullcontext():
                nats, penalty = self._objective(batch.data)
            nats = nats if batch.tokens else nats * 0  # a stand-in, on a rank that got no rows
            loss = nats if penalty is None else nats + penalty * batch.tokens
            (loss * (self.ranks.count / step_tokens)).backward()  # DDP divides by the ranks
        return torch.where(loss.isfinite(), nats, loss).detach()

    def _set_aside(self, clipped: dict[nn.Parameter, Tensor]) -> None:
        for group, limit in self._early:
            _clip(group, limit)
            for p in group:
                if p.grad is not None:
                    clipped[p] = clipped[p].add_(p.grad) if p in clipped else p.grad
                    p.grad = None


def _clip(parameters: list[nn.Parameter], limit: float) -> Tensor:
    grads = [p.grad for p in parameters if p.grad is not None]
    if not grads:
        return parameters[0].new_zeros(())
    norm = torch.stack(torch._foreach_norm(grads)).norm()
    if not norm.is_cpu or norm > limit:  # on a GPU, asking would stall the queue
        torch._foreach_mul_(grads, (limit / (norm + 1e-6)).clamp(max=1))
    return norm


def _clip_groups(model: Any, learned: list[nn.Parameter], clip: float | str) -> list[ClipGroup]:
    if not isinstance(clip, str):
        return [(learned, clip, False)]
    if not hasattr(model, "clip_groups"):
        raise BadInput(
            f"config.train.clip: 'groups' needs a `clip_groups` method, and "
            f"{type(model).__name__} has none. Give a number, for one limit on all gradients."
        )
    groups = model.clip_groups()
    named = {p for group, _, _ in groups for p in group}
    rest = ([p for p in learned if p not in named], 1.0, False)
    return [group for group in (*groups, rest) if group[0]]
