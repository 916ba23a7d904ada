"""The training loop that every study shares.

A step depends only on the weights, the optimiser and its own number: the number picks the rows of
the stream and seeds the noise. That is why a resumed run equals an unbroken one bit for bit.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import torch
import xxhash
from torch import nn

from prespec.context import Context, Diverged, Stopped
from prespec.errors import BadInput
from prespec.lab.training.checkpoints import Checkpoints, fingerprint
from prespec.lab.training.hardware import Ranks, join_ranks, make_deterministic
from prespec.lab.training.rehearsal import rehearse
from prespec.lab.training.settings import TrainSettings, step_at
from prespec.lab.training.step import Outcome, Stepper
from prespec.lab.training.task import Batch, Task

CURVE_POINTS = 100  # each is the mean of the steps since the last
_DIGEST_BITS, _LIMB_BITS = 128, 32


@dataclass(frozen=True)
class Probe:
    """Call `measure(model, step, fraction)` at these fractions of the budget; 0 is before training.

    It runs on rank 0, in evaluation mode and without gradients, and cannot disturb the training
    noise. What it returns, unless None, must suit JSON and is kept in `Trained.findings`.
    """

    measure: Callable[[Any, int, float], Any]
    at: Sequence[float]


@dataclass
class Trained:
    """What has happened so far. Checkpoints keep it. Only rank 0 has evaluations and findings."""

    steps: int = 0
    tokens: int = 0
    skipped_steps: int = 0  # the loss was finite, but the gradient was not
    digests: dict[str, int] = field(default_factory=dict)
    evaluations: list[dict[str, float]] = field(default_factory=list)
    findings: list[Any] = field(default_factory=list)
    unlogged_nats: float = 0.0
    unlogged_tokens: int = 0


def train(
    model: nn.Module,
    task: Task,
    settings: TrainSettings,
    ctx: Context,
    probes: Sequence[Probe] = (),
) -> Trained:
    """Train to the end of the budget, from the last checkpoint if there is one.

    The model is left on its device in evaluation mode. Afterwards only rank 0 should go on.
    """
    if outside := [at for probe in probes for at in probe.at if not 0 <= at <= 1]:
        raise BadInput(f"a probe runs at fractions of the budget from 0 to 1, found {outside[0]}.")
    rows = task.rows(settings.tokens)
    with join_ranks(ctx.device) as ranks:
        if settings.deterministic and ranks.device.type == "cuda":
            make_deterministic()
        if ctx.rehearsal:
            ctx.table(
                "rehearsal", [asdict(rehearse(model.to(ranks.device), task, settings, ranks))]
            )
            raise Stopped
        loop = _Loop(model.to(ranks.device), task, settings, ctx, probes, ranks, rows)
        with ctx.deferred_stop():
            loop.run()
    model.eval()
    return loop.done


class _Loop:
    def __init__(
        self,
        model: Any,
        task: Task,
        settings: TrainSettings,
        ctx: Context,
        probes: Sequence[Probe],
        ranks: Ranks,
        rows: int,
    ) -> None:
        self.model, self.task, self.settings, self.ctx = model, task, settings, ctx
        self.probes, self.ranks, self.rows = probes, ranks, rows
        self.steps = settings.steps(task)
        self.evaluation_steps = settings.evaluation_steps(self.steps)
        self.stepper = Stepper(model, task, settings, ranks)
        plan = settings.identity()
        first_rows = task.batch(0, min(rows, settings.batch)).digests
        identity = fingerprint(model.state_dict(), f"{plan} {ctx.seed} {rows} {first_rows}")
        self.checkpoints = Checkpoints(ctx.checkpoints, identity, model, self.stepper.optimizers)
        self.done = Trained(**self.checkpoints.restore() or {})
        if ranks.sum([self.done.steps, self.done.steps**2]) != [
            ranks.count * self.done.steps,
            ranks.count * self.done.steps**2,
        ]:
            raise BadInput(
                f"the ranks see different checkpoints in {ctx.checkpoints}. "
                "Put the workspace on a file system that all nodes share."
            )

    def run(self) -> None:
        done = self.done
        self.model.train()
        if done.steps == 0:
            self._measure()
        started = saved = time.monotonic()
        tokens_before = done.tokens
        while done.steps < self.steps:
            loss = self._step()
            self._measure()
            now = time.monotonic()
            speed = round((done.tokens - tokens_before) / max(now - started, 1e-9))
            self.ctx.progress(done.steps, self.steps, loss=round(loss, 4), tokens_per_s=speed)
            stopping = self.ranks.sum([self.ctx.stopping])[0] > 0  # a signal may reach one rank
            if stopping or now - saved >= self.settings.checkpoint_seconds:
                if self.ranks.rank == 0:
                    self.checkpoints.save(done.steps, asdict(done))
                saved = time.monotonic()
            if stopping:
                self.ranks.sum([0])  # a rank that left early would have torchrun end the writer
                raise Stopped
        self._report()

    def _step(self) -> float:
        step, size, accumulate = self.done.steps, self.settings.batch, self.settings.accumulate
        first = step * size * accumulate
        starts = range(first, min(first + size * accumulate, self.rows), size)
        batches = [self._batch(start, min(start + size, self.rows)) for start in starts]
        if hasattr(self.model, "set_progress"):
            self.model.set_progress((step + 1) / self.steps)
        lr = self.settings.learning_rate(step, self.steps)
        outcome = self.stepper.step(batches, [self._seed("rows", s) for s in starts], lr)
        self._count(batches, outcome)
        self._log(outcome, lr)
        if not math.isfinite(outcome.nats):
            self._report()
            raise Diverged(f"the loss was {outcome.nats} at step {step + 1} of {self.steps}")
        return outcome.nats / outcome.tokens

    def _batch(self, start: int, stop: int) -> Batch:
        first, last = self.ranks.share(start, stop)
        if first < last:
            return self.task.batch(first, last)
        # Every rank must join the backward pass, so this one runs a row that counts for nothing.
        stand_in = self.task.batch(start, start + 1)
        return replace(stand_in, tokens=0, digests=dict.fromkeys(stand_in.digests, 0))

    def _count(self, batches: list[Batch], outcome: Outcome) -> None:
        done = self.done
        done.steps += 1
        done.tokens += outcome.tokens
        done.skipped_steps += not math.isfinite(outcome.grad_norm)
        shifts = range(0, _DIGEST_BITS, _LIMB_BITS)  # in limbs, which add exactly between ranks
        for name in batches[0].digests:
            mine = sum(batch.digests[name] for batch in batches)
            limbs = self.ranks.sum([(mine >> shift) % 2**_LIMB_BITS for shift in shifts])
            added = sum(int(limb) << shift for limb, shift in zip(limbs, shifts, strict=True))
            done.digests[name] = (done.digests.get(name, 0) + added) % 2**_DIGEST_BITS

    def _log(self, outcome: Outcome, lr: float) -> None:
        done = self.done
        done.unlogged_nats += outcome.nats
        done.unlogged_tokens += outcome.tokens
        due = done.steps % math.ceil(self.steps / CURVE_POINTS) == 0 or done.steps == self.steps
        if due or not math.isfinite(outcome.nats):
            loss = done.unlogged_nats / done.unlogged_tokens
            self.ctx.log(done.steps, loss=loss, lr=lr, grad_norm=outcome.grad_norm)
            done.unlogged_nats, done.unlogged_tokens = 0.0, 0

    def _measure(self) -> None:
        step = self.done.steps
        probes = [
            (probe, fraction)
            for probe in self.probes
            for fraction in probe.at
            if step_at(fraction, self.steps) == step
        ]
        if self.ranks.rank or not (probes or step in self.evaluation_steps):
            return
        self.model.eval()
        with torch.no_grad():
            if step in self.evaluation_steps:
                self.ranks.seed(self._seed("evaluation", step))
                self.done.evaluations.append(self.task.evaluate(self.model))
                self.ctx.log(step, **self.done.evaluations[-1])
            for probe, fraction in probes:
                self.ranks.seed(self._seed("probe", step))
                if (finding := probe.measure(self.model, step, fraction)) is not None:
                    self.done.findings.append(finding)
        self.model.train()

    def _seed(self, purpose: str, index: int) -> int:
        return xxhash.xxh32_intdigest(
            f"{self.ctx.seed} {self.ranks.rank} {purpose} {index}".encode()
        )

    def _report(self) -> None:
        done = self.done
        digests = {name: f"{value:032x}" for name, value in done.digests.items()}
        self.ctx.result(
            steps=done.steps, tokens=done.tokens, skipped_steps=done.skipped_steps, **digests
        )
