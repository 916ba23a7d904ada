"""The `train:` section of a study's config, and the learning-rate schedule that it defines."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
)

from prespec.lab.settings import Fraction, Settings
from prespec.lab.training.task import Task

Beta = Annotated[float, Field(ge=0, lt=1)]


class TrainSettings(Settings):
    section: ClassVar[str] = "config.train"

    batch: PositiveInt  # rows of the stream in a micro-batch, over all ranks together
    lr: PositiveFloat  # the peak
    accumulate: PositiveInt = 1  # micro-batches in a step
    tokens: PositiveInt | None = None  # the exact budget; None is the whole stream
    schedule: Literal["wsd", "cosine"] = "wsd"
    warmup: Fraction = 0.05  # of the steps
    decay: Fraction = 0.35  # of the steps; wsd only
    final_lr: Fraction = 0.05  # of the peak
    betas: tuple[Beta, Beta] = (0.9, 0.95)
    weight_decay: NonNegativeFloat = 0.01  # on tensors of two or more dimensions
    clip: PositiveFloat | Literal["groups"] = 1.0  # one norm limit, or the model's `clip_groups`
    evaluations: PositiveInt | tuple[Fraction, ...] = 10  # evenly spaced, or at these fractions
    checkpoint_seconds: NonNegativeFloat = 30.0
    mixed_precision: bool = True  # CUDA only: bf16 autocast. Products use TF32 either way
    compile: bool = False  # CUDA only
    deterministic: bool = False  # CUDA only: a CPU always is
    optimizer: Literal["adamw", "muon"] = "adamw"  # muon leaves all but hidden matrices to AdamW

    def identity(self) -> str:
        """What a checkpoint must agree with. Settings that format 1 lacked count only if given."""
        unused = {"deterministic", "optimizer"} - self.model_fields_set
        return self.model_dump_json(exclude={"checkpoint_seconds", *unused})

    def steps(self, task: Task) -> int:
        return math.ceil(task.rows(self.tokens) / (self.batch * self.accumulate))

    def learning_rate(self, step: int, steps: int) -> float:
        """A linear rise, a plateau (wsd only), then half a cosine. `step` counts from 0."""
        warm = round(self.warmup * steps)
        if step < warm:
            return self.lr * (step + 1) / warm
        start = warm if self.schedule == "cosine" else max(warm, steps - round(self.decay * steps))
        if step <= start:
            return self.lr
        left = (1 + math.cos(math.pi * (step - start) / (steps - start))) / 2
        return self.lr * (self.final_lr + (1 - self.final_lr) * left)

    def evaluation_steps(self, steps: int) -> set[int]:
        """The numbers of finished steps at which to evaluate. The last step is always one."""
        at = self.evaluations
        fractions = [(i + 1) / at for i in range(at)] if isinstance(at, int) else at
        return {step_at(fraction, steps) for fraction in fractions} | {steps}


def step_at(fraction: float, steps: int) -> int:
    """The step nearest a fraction of the budget. Only 0 means the untrained model."""
    return max(1, round(fraction * steps)) if fraction else 0
