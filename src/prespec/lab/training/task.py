"""What the trainer needs from a kind of training: batches, a loss and an evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from torch import Tensor


@dataclass(frozen=True)
class Batch:
    data: Any  # handed to `Task.loss`
    tokens: int  # how many targets the loss sums over
    digests: Mapping[str, int]  # sums of one hash a row; each key becomes a result of the run


class Task(Protocol):
    def rows(self, tokens: int | None) -> int:
        """How many rows of the stream hold exactly `tokens` targets; all of them for None."""

    def batch(self, start: int, stop: int) -> Batch:
        """Rows [start, stop) of the stream. It must depend on nothing else, or resuming breaks."""

    def loss(self, model: Any, data: Any) -> tuple[Tensor, Tensor | None]:
        """Nats summed over the targets, and a penalty to add to their mean, if there is one."""

    def evaluate(self, model: Any) -> dict[str, float]:
        """One point for each validation curve. Called in evaluation mode, without gradients."""
