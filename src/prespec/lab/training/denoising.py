"""The autoencoder's task: rebuild each line of a stream from the code of a noised copy."""

import random
import zlib
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from torch import Tensor

from prespec.errors import BadInput
from prespec.lab.cpu.halves import in_halves
from prespec.lab.data.lines import Lines
from prespec.lab.data.multiset import Multiset
from prespec.lab.data.pool import Pool
from prespec.lab.data.stream import Stream
from prespec.lab.probes.reconstruction import BATCH_LINES, reconstruct
from prespec.lab.settings import Settings
from prespec.lab.training.cross_entropy import chunked_cross_entropy
from prespec.lab.training.task import Batch

Pairs = tuple[list[list[int]], list[list[int]]]  # inputs and targets


class Noise(Settings):
    """Nothing is reordered, because word order is under test."""

    section: ClassVar[str] = "config.noise"

    delete: float = Field(0.1, ge=0, le=1)  # the chance of each token
    mask: float = Field(0.1, ge=0, le=1)  # the chance of each token that is left

    def apply(self, line: Sequence[int], text: str, mask_id: int) -> list[int]:
        """The line's own text is the seed, so its noise is the same wherever it falls."""
        draw = random.Random(zlib.crc32(text.encode())).random
        kept = [token for token in line if draw() >= self.delete] or [line[int(draw() * len(line))]]
        return [mask_id if draw() < self.mask else token for token in kept]


def reconstruction_nats(model: Any, inputs: list[list[int]], targets: list[list[int]]) -> Tensor:
    """Cross-entropy summed over each target's tokens and its end."""

    def nats(inputs: list[list[int]], targets: list[list[int]]) -> tuple[Tensor]:
        features, expected = model.features(model.encode(inputs), targets)
        weight, bias = model.readout_weights()
        return (chunked_cross_entropy(features, weight, bias, expected)[None],)

    ends = np.cumsum([len(line) for line in targets])
    middle = int(np.abs(ends - ends[-1] / 2).argmin()) + 1  # the halves have as many tokens
    return in_halves(nats, inputs, targets, cut=middle)[0].sum()


class DenoisingTask:
    """Reads the stream from end to end, in its order. `validation` holds clean held-out lines."""

    def __init__(
        self, pool: Pool, stream: Stream, noise: Noise, mask_id: int, validation: list[list[int]]
    ) -> None:
        self.pool, self.stream, self.noise = pool, stream, noise
        self.mask_id, self.validation = mask_id, validation

    def rows(self, tokens: int | None) -> int:
        if tokens is not None:
            raise BadInput(
                "config.train.tokens: a stream of sentences is read whole, since a cut would leave "
                "each order with different lines. Remove the key and give the stream a `subset`."
            )
        return len(self.stream)

    def batch(self, start: int, stop: int) -> Batch:
        targets = [line.tolist() for line in self.stream.sentences(self.pool, start, stop)]
        inputs = [self.noise.apply(line, self.pool.decode(line), self.mask_id) for line in targets]
        digests = {
            "input_digest": _digest(inputs),
            "target_digest": _digest(targets),
            "lines": len(targets),
        }
        return Batch((inputs, targets), _predicted(targets), digests)

    def loss(self, model: Any, data: Pairs) -> tuple[Tensor, None]:
        return reconstruction_nats(model, *data), None

    def evaluate(self, model: Any) -> dict[str, float]:
        lines = self.validation
        batches = [lines[i : i + BATCH_LINES] for i in range(0, len(lines), BATCH_LINES)]
        nats = sum(reconstruction_nats(model, batch, batch).item() for batch in batches)
        made = reconstruct(model, lines)
        return {
            "val_loss": nats / _predicted(lines),
            "val_f1": made.f1,
            "wrong_z_f1": made.wrong_z_f1,
            "z_norm": made.z_norm,
        }


def _predicted(lines: list[list[int]]) -> int:
    return sum(len(line) + 1 for line in lines)


def _digest(lines: list[list[int]]) -> int:
    seen = Multiset()
    seen.add(Lines.of(lines))
    return seen.total
