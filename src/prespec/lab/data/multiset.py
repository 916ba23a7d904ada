"""A digest of which lines were seen and how often, whatever their order or batching.

It is the sum of the lines' 128-bit XXH3 hashes. A sum counts duplicates, which XOR would cancel,
and the digests of two ranks or of two halves of a resumed run add up to that of the whole. It
catches accidents, not forgery.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from xxhash import xxh3_128_intdigest

from prespec.lab.data.lines import Lines

MODULUS = 2**128
TOKEN = np.dtype("<u4")


@dataclass
class Multiset:
    count: int = 0
    tokens: int = 0
    total: int = 0

    def add(self, batch: Lines | np.ndarray) -> None:
        """Count each line of a ragged batch, or each row of a [rows, tokens] array."""
        if not isinstance(batch, Lines):
            rows, width = batch.shape
            batch = Lines(np.asarray(batch), np.full(rows, width))
        data, start, total = batch.tokens.astype(TOKEN).tobytes(), 0, self.total
        for length in batch.lengths.tolist():
            total += xxh3_128_intdigest(data[start : (start := start + 4 * length)])
        self.count += len(batch)
        self.tokens += batch.tokens.size
        self.total = total % MODULUS

    def __add__(self, other: "Multiset") -> "Multiset":
        total = (self.total + other.total) % MODULUS
        return Multiset(self.count + other.count, self.tokens + other.tokens, total)

    def __str__(self) -> str:
        return f"{self.total:032x}-{self.count}-{self.tokens}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """The inverse of `str`."""
        total, count, tokens = text.split("-")
        return cls(int(count), int(tokens), int(total, 16))
