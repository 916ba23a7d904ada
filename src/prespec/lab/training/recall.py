"""Associative recall: pairs of a key and a value, then the keys again, each with its value.

    k1 v1 k2 v2 k3 v3 | k3 v3 k1 v1 k2 v2

Only the answers are scored, and no model can give them without a memory of the pairs.
"""

from typing import Any, ClassVar, Self

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import PositiveInt, model_validator
from torch import Tensor

from prespec.errors import BadInput
from prespec.lab.data.multiset import Multiset
from prespec.lab.settings import Settings
from prespec.lab.training.task import Batch

TRAINING, VALIDATION = 0, 1  # sources of random numbers


class RecallSettings(Settings):
    section: ClassVar[str] = "config.recall"

    keys: PositiveInt = 16
    values: PositiveInt = 16
    pairs: PositiveInt = 4  # in a row; each is asked for once
    validation_rows: PositiveInt = 512

    @model_validator(mode="after")
    def _enough_keys(self) -> Self:
        if self.pairs > self.keys:
            raise ValueError(f"pairs: expected at most keys = {self.keys}, found {self.pairs}")
        return self


class RecallTask:
    """Rows are drawn as they are needed. Every arm and seed gets the same ones."""

    def __init__(self, settings: RecallSettings) -> None:
        self.settings = settings
        self.vocab_size = settings.keys + settings.values
        self.block = 4 * settings.pairs - 1
        self.validation = self._draw(VALIDATION, range(settings.validation_rows))
        self._asked = slice(2 * settings.pairs, None, 2)  # the inputs that an answer follows

    def rows(self, tokens: int | None) -> int:
        if tokens is None or tokens % self.settings.pairs:
            raise BadInput(
                "config.train.tokens: expected the number of answers to train on, a multiple of "
                f"the {self.settings.pairs} in a row, found {tokens}."
            )
        return tokens // self.settings.pairs

    def batch(self, start: int, stop: int) -> Batch:
        rows, seen = self._draw(TRAINING, range(start, stop)), Multiset()
        seen.add(rows.numpy())
        return Batch(rows, len(rows) * self.settings.pairs, {"digest": seen.total})

    def loss(self, model: Any, rows: Tensor) -> tuple[Tensor, Tensor | None]:
        logits, answers, penalty = self._answer(model, rows)
        return F.cross_entropy(logits, answers, reduction="sum"), penalty

    def evaluate(self, model: Any) -> dict[str, float]:
        logits, answers, _ = self._answer(model, self.validation)
        return {
            "val_loss": F.cross_entropy(logits, answers).item(),
            "accuracy": (logits.argmax(-1) == answers).double().mean().item(),
        }

    def _answer(self, model: Any, rows: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """Logits [answers, V], the right answers, and the model's penalty."""
        rows, penalty = rows.to(next(model.parameters()).device), None
        if model.training and hasattr(model, "features_and_penalty"):
            features, penalty = model.features_and_penalty(rows[:, :-1])
            logits = F.linear(features, *model.readout_weights())
        else:
            logits = model(rows[:, :-1])
        return logits[:, self._asked].flatten(0, 1), rows[:, 1:][:, self._asked].flatten(), penalty

    def _draw(self, source: int, numbers: range) -> Tensor:
        s, rows = self.settings, []
        for number in numbers:
            rng = np.random.default_rng([source, number])
            keys, values = rng.permutation(s.keys)[: s.pairs], rng.integers(s.values, size=s.pairs)
            pairs = np.stack([keys, s.keys + values], 1)
            rows.append(np.concatenate([pairs, rng.permutation(pairs)]).ravel())
        return torch.from_numpy(np.stack(rows))
