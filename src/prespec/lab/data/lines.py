"""Token sequences of unequal length, held without padding."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Lines:
    tokens: np.ndarray  # [sum of lengths], one line after another
    lengths: np.ndarray  # [lines]

    @classmethod
    def of(cls, rows: Iterable[Sequence[int] | np.ndarray]) -> Self:
        arrays = [np.asarray(row, dtype=np.int64) for row in rows]
        tokens = np.concatenate(arrays) if arrays else np.empty(0, np.int64)
        return cls(tokens, np.array([len(array) for array in arrays], dtype=np.int64))

    @classmethod
    def gather(cls, source: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Self:
        """The slices `source[start : start + length]`, fetched in one indexing operation."""
        positions = (starts - np.add.accumulate(lengths) + lengths).repeat(lengths)
        positions += np.arange(len(positions))
        return cls(source.take(positions).astype(np.int64, copy=False), lengths)

    @cached_property
    def offsets(self) -> np.ndarray:
        """[lines + 1]: line i is `tokens[offsets[i] : offsets[i + 1]]`."""
        return np.concatenate([[0], self.lengths.cumsum()])

    def padded(self, fill: int) -> np.ndarray:
        """[lines, longest], filled on the right."""
        real = np.arange(self.lengths.max(initial=0)) < self.lengths[:, None]
        rows = np.full(real.shape, fill, dtype=np.int64)
        rows[real] = self.tokens
        return rows

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, line: int) -> np.ndarray:
        return self.tokens[self.offsets[:-1][line] : self.offsets[1:][line]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.tokens[start:stop] for start, stop in pairwise(self.offsets.tolist()))
