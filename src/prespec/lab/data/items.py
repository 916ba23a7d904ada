"""The sentences or blocks that a stream reads, and what an order may want to know about them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prespec.errors import BadInput
from prespec.lab.data.lines import Lines
from prespec.lab.data.pool import Pool, Split
from prespec.lab.data.recipe import StreamRecipe

SCAN_TOKENS = 1 << 18  # small enough to stay in the processor's cache
SUBSET_SEED = 0  # not the recipe's seed, so that every order reads the same subset
UNITS_PER_NAT = 2**20  # whole numbers add up the same on every machine


@dataclass(frozen=True, eq=False)
class Items:
    """Items in corpus order. Every array has one entry an item."""

    pool: Pool
    indices: np.ndarray  # sentence or block numbers in the training split
    block: int | None

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def lengths(self) -> np.ndarray:
        if self.block:
            return np.full(len(self), self.block)
        return self.pool.train.spans[self.indices, 1]

    @cached_property
    def stages(self) -> np.ndarray:
        """Positions in `pool.stages`. A block belongs to the stage in which it starts."""
        train = self.pool.train
        starts = self.indices * self.block if self.block else train.spans[self.indices, 0]
        return train.stage_of_token(starts)

    @cached_property
    def rarity(self) -> np.ndarray:
        """The mean of -log p(token), with p the token's frequency in the training split."""
        counts = np.maximum(self.pool.unigram, 1)
        surprisal = np.rint(np.log(self.pool.unigram.sum() / counts) * UNITS_PER_NAT)
        means = [
            np.add.reduceat(surprisal.take(lines.tokens), lines.offsets[:-1]) / lines.lengths
            for lines in self.scan()
        ]
        return np.concatenate(means) / UNITS_PER_NAT

    def scan(self) -> Iterator[Lines]:
        """Every item's tokens, a batch at a time."""
        step = max(1, int(SCAN_TOKENS / self.lengths.mean()))
        for start in range(0, len(self), step):
            chosen = self.indices[start : start + step]
            if self.block:
                rows = self.pool.train.blocks(chosen, self.block)
                yield Lines(rows.ravel(), np.full(len(rows), self.block + 1))
            else:
                yield self.pool.train.sentences(chosen)


def eligible(split: Split, recipe: StreamRecipe) -> np.ndarray:
    """The numbers of the split's blocks, or of its sentences that pass the length filter."""
    if recipe.block:
        return np.arange(split.block_count(recipe.block))
    lengths = split.spans[:, 1]
    return np.flatnonzero(
        (lengths >= recipe.min_tokens) & (lengths <= (recipe.max_tokens or 2**62))
    )


def select(pool: Pool, recipe: StreamRecipe) -> Items:
    """The items of a recipe, which depend on neither its order nor its seed."""
    items = Items(pool, eligible(pool.train, recipe), recipe.block)
    unit = f"blocks of {recipe.block} tokens" if recipe.block else "sentences of the wanted length"
    needs = [
        ("training", len(items), recipe.subset or 1),
        ("validation", len(eligible(pool.validation, recipe)), 1),
    ]
    for split, found, needed in needs:
        if found < needed:
            raise BadInput(
                f"pool {pool.path.name!r} is too small: its {split} split has {found:,} {unit}; "
                f"the stream needs {needed:,}. Add text, or change `subset` or the items' length."
            )
    if recipe.subset is None:
        return items
    return replace(items, indices=items.indices[_balanced(items.stages, recipe.subset)])


def _balanced(stages: np.ndarray, size: int) -> np.ndarray:
    """Random positions, equally many from each stage. A small stage gives all that it has."""
    counts = np.bincount(stages)
    firsts = counts.cumsum() - counts
    chosen = []
    for done, stage in enumerate(np.argsort(counts, kind="stable")):
        share = min(counts[stage], size // (len(counts) - done))
        rng = np.random.default_rng([SUBSET_SEED, int(stage)])
        chosen.append(firsts[stage] + rng.permutation(counts[stage])[:share])
        size -= share
    return np.sort(np.concatenate(chosen))
