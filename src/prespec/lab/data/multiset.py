"""A digest of which lines were seen and how often, whatever their order or batching.

It is the sum of the lines' 64-bit XXH3 hashes. A sum counts duplicates, which XOR would cancel,
and the digests of two ranks or of two halves of a resumed run add up to that of the whole. It
catches accidents, not forgery.
"""

from dataclasses import dataclass
from io import BytesIO
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest

from prespec.lab.data.lines import Lines

MODULUS = 2**128
SPREAD = 0x9E3779B97F4A7C15F39CC0605CEDC835  # odd; lets a digest's first digits tell it apart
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
        read = BytesIO(batch.tokens.astype(TOKEN).tobytes()).read
        hashes = map(xxh3_64_intdigest, map(read, (batch.lengths * TOKEN.itemsize).tolist()))
        self.total = (self.total + SPREAD * sum(hashes)) % MODULUS
        self.count += len(batch)
        self.tokens += batch.tokens.size

    def __add__(self, other: Multiset) -> Multiset:
        total = (self.total + other.total) % MODULUS
        return Multiset(self.count + other.count, self.tokens + other.tokens, total)

    def __str__(self) -> str:
        return f"{self.total:032x}-{self.count}-{self.tokens}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """The inverse of `str`."""
        total, count, tokens = text.split("-")
        return cls(int(count), int(tokens), int(total, 16))
