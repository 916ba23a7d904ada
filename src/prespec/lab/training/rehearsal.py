"""Times a few real steps, for the estimate that `prespec check` gives before a costly run."""

import time
from dataclasses import dataclass

from torch import nn

from prespec.lab.training.hardware import Ranks
from prespec.lab.training.settings import TrainSettings
from prespec.lab.training.step import Stepper
from prespec.lab.training.task import Task

CPU_STEP_TOKENS = 1024  # a larger step is no faster a token, and may not fit in memory
SAMPLED_ROWS = 64
MOST_STEPS, MOST_SECONDS = 5, 3.0


@dataclass(frozen=True)
class Rehearsal:
    tokens: int
    seconds: float
    disk_bytes: int  # of the weights


def rehearse(model: nn.Module, task: Task, settings: TrainSettings, ranks: Ranks) -> Rehearsal:
    """What the whole budget would cost on this device, without evaluations and probes."""
    rows = task.rows(settings.tokens)
    # Rows from all along the stream, since a curriculum's first rows are not typical.
    spread = range(0, rows, max(1, rows // SAMPLED_ROWS))
    row_tokens = sum(task.batch(row, row + 1).tokens for row in spread) / len(spread)
    size = min(settings.batch, rows)
    if ranks.device.type == "cpu":
        size = min(size, max(1, round(CPU_STEP_TOKENS / row_tokens)))
    start = (rows - size) // 2
    batch, stepper = task.batch(start, start + size), Stepper(model.train(), task, settings, ranks)
    stepper.step([batch], [0], settings.lr)  # compiles kernels and fills caches
    began, steps = time.perf_counter(), 0
    while steps < MOST_STEPS and time.perf_counter() - began < MOST_SECONDS:
        stepper.step([batch], [0], settings.lr)
        steps += 1
    tokens = round(rows * row_tokens)
    seconds = (time.perf_counter() - began) * tokens / (steps * batch.tokens)
    return Rehearsal(tokens, seconds, sum(value.nbytes for value in model.parameters()))
