"""Token sequences of unequal length, held without padding."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, Self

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
    def gather(cls, source: np.ndarray, spans: np.ndarray, indices: np.ndarray) -> Self:
        """The slices of `source` that these rows of spans [n, 2] give, as a start and a length."""
        return cls(*_compiled(_gather)(source, spans, indices))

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


def _gather(source: np.ndarray, spans: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, ...]:
    """Short loops come first, so that the cache misses of scattered lines overlap."""
    starts, lengths = np.empty(len(indices), np.int64), np.empty(len(indices), np.int64)
    for i, index in enumerate(indices):
        if not -len(spans) <= index < len(spans):
            raise IndexError("there is no line of this number")
        starts[i], lengths[i] = spans[index, 0], spans[index, 1]
        if not 0 <= starts[i] <= starts[i] + lengths[i] <= len(source):
            raise IndexError("a line lies outside the tokens")
    tokens, end = np.empty(lengths.sum(), np.int64), 0
    for i in range(len(indices)):
        if lengths[i]:
            tokens[end] = source[starts[i]]
            end += lengths[i]
            tokens[end - 1] = source[starts[i] + lengths[i] - 1]
    end = 0
    for i in range(len(indices)):
        for j in range(lengths[i]):  # unsigned, or numba would test each index for a minus sign
            tokens[np.uint64(end + j)] = source[np.uint64(starts[i] + j)]
        end += lengths[i]
    return tokens, lengths


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    from numba import njit  # slow to import, and not needed to find that a pool is current

    return njit(cache=True, nogil=True)(function)
