"""How much of a line survives its code: token F1, chrF, F1 by length, and the knee.

These probes take any model that can `encode` lines of token ids and `decode` the codes.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

import torch
from sacrebleu.metrics import CHRF
from torch import Tensor

from prespec.errors import BadInput

Line = Sequence[int]
BATCH_LINES = 512
KNEE_SHARE = 0.8


class Codec(Protocol):
    def encode(self, lines: Sequence[Line]) -> Tensor:
        """One code for each line: [lines, size]."""

    def decode(self, z: Tensor) -> list[list[int]]:
        """The greedy line for each code."""


@dataclass(frozen=True)
class Reconstruction:
    outputs: list[list[int]]
    f1: float
    """Mean token F1 of each output against its own line."""
    wrong_z_f1: float
    """The floor: the same, with each line decoded from the code of another."""
    z_norm: float


@dataclass(frozen=True)
class Knee:
    tokens: float
    censored: bool
    """F1 never fell far enough, so `tokens` is only the last bin."""


def token_f1(output: Line, target: Line) -> float:
    """The harmonic mean of precision and recall over multisets of tokens. It ignores order."""
    return 2 * (Counter(output) & Counter(target)).total() / (len(output) + len(target))


def chrf(outputs: Sequence[str], targets: Sequence[str]) -> float:
    """Corpus-level chrF from 0 to 100: character n-grams up to 6, beta 2, no whitespace."""
    return CHRF(char_order=6, word_order=0, beta=2).corpus_score(outputs, [targets]).score


@torch.no_grad()
def encode(model: Codec, lines: Sequence[Line]) -> Tensor:
    """The codes of any number of lines, in bounded memory."""
    starts = range(0, len(lines), BATCH_LINES)
    return torch.cat([model.encode(lines[start : start + BATCH_LINES]) for start in starts])


def reconstruct(model: Codec, lines: Sequence[Line]) -> Reconstruction:
    """Encode clean lines and decode them. Give them in random order, or the floor is too high."""
    z = encode(model, lines)
    outputs = [line for codes in z.split(BATCH_LINES) for line in model.decode(codes)]
    return Reconstruction(
        outputs,
        f1=fmean(map(token_f1, outputs, lines, strict=True)),
        wrong_z_f1=fmean(map(token_f1, outputs[1:] + outputs[:1], lines, strict=True)),
        z_norm=z.norm(dim=1).mean().item(),
    )


def length_bins(lines: Sequence[Line], lengths: Sequence[int], size: int) -> dict[int, list[Line]]:
    """Prefixes of exactly each length, cut from the same `size` lines so only length differs."""
    long_enough = [line for line in lines if len(line) >= max(lengths)][:size]
    if len(long_enough) < size:
        raise BadInput(
            f"the length bins need {size} held-out lines of {max(lengths)} tokens or more, and "
            f"there are {len(long_enough)}. Ask for fewer lines or shorter bins, or hold out more."
        )
    return {length: [line[:length] for line in long_enough] for length in lengths}


def by_length(
    model: Codec, bins: dict[int, list[Line]], to_text: Callable[[Line], str] | None = None
) -> list[dict[str, float]]:
    """A row for each bin: length, f1, wrong_z_f1 and, given a way to make text, chrf."""
    rows = []
    for length, lines in bins.items():
        made = reconstruct(model, lines)
        row = {"length": length, "f1": made.f1, "wrong_z_f1": made.wrong_z_f1}
        if to_text:
            row["chrf"] = chrf([*map(to_text, made.outputs)], [*map(to_text, lines)])
        rows.append(row)
    return rows


def knee(lengths: Sequence[float], f1: Sequence[float]) -> Knee:
    """The first length after the peak at which F1 falls to 0.8 of the peak, interpolated."""
    peak = max(range(len(f1)), key=f1.__getitem__)
    level = KNEE_SHARE * f1[peak]
    for i in range(peak + 1, len(f1)):
        if f1[i] <= level < f1[i - 1]:
            share = (f1[i - 1] - level) / (f1[i - 1] - f1[i])
            return Knee(lengths[i - 1] + share * (lengths[i] - lengths[i - 1]), censored=False)
    return Knee(float(lengths[-1]), censored=True)
