"""The probes that the study turns on each model, and the held-out text that they share."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt, field_validator

from prespec.errors import BadInput
from prespec.lab.data.pool import Pool
from prespec.lab.data.stream import Stream
from prespec.lab.probes.binding import binding
from prespec.lab.probes.operators import operators
from prespec.lab.probes.reconstruction import (
    Codec,
    by_length,
    encode,
    knee,
    length_bins,
    reconstruct,
    token_f1,
)
from prespec.lab.settings import Settings


class AnatomySettings(Settings):
    section: ClassVar[str] = "config.anatomy"

    validation_lines: int = Field(ge=2)
    lengths: tuple[PositiveInt, ...] = Field(min_length=2)  # the bins, in tokens
    bin_lines: int = Field(ge=2)
    alignment_lines: int = Field(ge=2)  # on which the rotation between two runs is fitted
    checkpoints: PositiveInt  # evenly spaced, after the untrained model; the last is the final one

    @field_validator("lengths")
    @classmethod
    def _rising(cls, lengths: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(lengths)))


class Anatomy:
    """Its samples depend on the pool and the stream's length filter, and on no order or seed."""

    def __init__(self, pool: Pool, stream: Stream, settings: AnatomySettings, context: int) -> None:
        self.pool, self.lengths, self.context = pool, settings.lengths, context
        self._require_room(self.lengths[-1], "the last of config.anatomy.lengths")
        needed = max(settings.validation_lines, settings.alignment_lines)
        lines = [line.tolist() for line in stream.sample_sentences(pool, needed)]
        if len(lines) < needed:
            raise BadInput(
                f"config.anatomy asks for {needed:,} held-out lines, and the pool has "
                f"{len(lines):,} of the stream's lengths. Ask for fewer, or hold out more."
            )
        self.validation = lines[: settings.validation_lines]
        self.ordinary = lines[: settings.alignment_lines]
        long_enough = np.flatnonzero(pool.validation.spans[:, 1] >= self.lengths[-1])
        chosen = np.random.default_rng(0).permutation(long_enough)[: settings.bin_lines]
        long_lines = [line.tolist() for line in pool.validation.sentences(chosen)]
        self.bins = length_bins(long_lines, self.lengths, settings.bin_lines)

    def measure(self, model: Codec, with_chrf: bool) -> tuple[dict[str, float], list[dict]]:
        """The figures that are followed through training, and a row for each length bin."""
        rows = by_length(model, self.bins, self.pool.decode if with_chrf else None)
        f1 = [row["f1"] for row in rows]
        bend = knee(self.lengths, f1)
        figures = {
            "f1_short": f1[0],
            "f1_long": f1[-1],
            "knee_tok": bend.tokens,
            "knee_censored": int(bend.censored),
        }
        return figures | asdict(binding(partial(self._embed, model))), rows

    def geometry(self, model: Codec) -> dict[str, np.ndarray]:
        """What two runs need in order to compare their operators."""
        return {
            "operators": operators(partial(self._embed, model)),
            "codes": encode(model, self.ordinary).float().cpu().numpy(),
        }

    def samples(self, model: Codec) -> list[dict[str, Any]]:
        """A short, a middling and a long validation line, chosen by length alone."""
        ranked = sorted(self.validation, key=len)
        lines = [ranked[int(share * len(ranked))] for share in (0.05, 0.5, 0.95)]
        return [
            {
                "length": len(line),
                "source": self.pool.decode(line),
                "output": self.pool.decode(output),
                "f1": token_f1(output, line),
            }
            for line, output in zip(lines, reconstruct(model, lines).outputs, strict=True)
        ]

    def _embed(self, model: Codec, sentences: Sequence[str]) -> np.ndarray:
        lines = [self.pool.encode(sentence) for sentence in sentences]
        self._require_room(max(map(len, lines)), "a probe's sentence, with this tokenizer,")
        return encode(model, lines).float().cpu().numpy()

    def _require_room(self, tokens: int, what: str) -> None:
        if tokens > self.context:
            raise BadInput(
                f"config.model.context: {what} is {tokens} tokens long, and the context is only "
                f"{self.context}. Raise it."
            )
