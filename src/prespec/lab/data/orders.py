"""Orders: each maps a stream's items to the sequence in which one pass reads them.

An order is `order(items, rng, **options)` and returns a permutation of `range(len(items))`. Each
pass has its own generator. A recipe names one of these, or a user's function as `module:function`.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from prespec.errors import BadInput
from prespec.lab.data.items import Items

Order = Callable[..., np.ndarray]


def shuffled(items: Items, rng: Generator) -> np.ndarray:
    return rng.permutation(len(items))


def sequenced(items: Items, rng: Generator) -> np.ndarray:
    """The corpus from front to back, stage after stage."""
    return np.arange(len(items))


def short2long(items: Items, rng: Generator) -> np.ndarray:
    return rising(items.lengths, rng)


def long2short(items: Items, rng: Generator) -> np.ndarray:
    """The exact reverse of `short2long` with the same seed."""
    return short2long(items, rng)[::-1]


def common2rare(items: Items, rng: Generator) -> np.ndarray:
    return rising(items.rarity, rng)


def interleaved(
    items: Items, rng: Generator, cycles: int = 8, descending: bool = False
) -> np.ndarray:
    """The length curriculum several times over, each on its own share of the items."""
    if not isinstance(cycles, int) or not 1 <= cycles <= len(items):
        raise BadInput(f"options.cycles: expected 1 to {len(items):,}, found {cycles!r}.")
    order = _by_length(items, rng, descending)
    return np.concatenate([order[cycle::cycles] for cycle in range(cycles)])


def replay(
    items: Items, rng: Generator, share: float = 0.25, descending: bool = False
) -> np.ndarray:
    """The length curriculum, with a share of the items put off until a random later time.

    Earlier lengths keep coming back, yet no item is read twice.
    """
    order = _by_length(items, rng, descending)
    time = np.arange(len(items), dtype=np.float64)
    late = _draw(len(items), share, rng)
    time[late] = rng.uniform(time[late], len(items))
    return order[np.argsort(time, kind="stable")]


def balanced_final(
    items: Items, rng: Generator, share: float = 0.2, descending: bool = False
) -> np.ndarray:
    """The length curriculum, then a shuffled share of the items that it left out."""
    order = _by_length(items, rng, descending)
    final = _draw(len(items), share, rng)
    return np.concatenate([np.delete(order, final), order[final]])


def rising(keys: np.ndarray, rng: Generator) -> np.ndarray:
    """Positions in the order of their keys, with ties in random order."""
    ties = rng.permutation(len(keys))
    if keys.dtype.kind in "iu" and keys.min() >= 0 and keys.max() < 2**16:
        keys = keys.astype(np.uint16)  # numpy sorts these by radix, in linear time
    return ties[np.argsort(keys[ties], kind="stable")]


def _by_length(items: Items, rng: Generator, descending: bool) -> np.ndarray:
    if not isinstance(descending, bool):
        raise BadInput(f"options.descending: expected true or false, found {descending!r}.")
    return (long2short if descending else short2long)(items, rng)


def _draw(count: int, share: float, rng: Generator) -> np.ndarray:
    if not isinstance(share, int | float) or not 0 <= share <= 1:
        raise BadInput(f"options.share: expected a number from 0 to 1, found {share!r}.")
    return rng.permutation(count)[: round(share * count)]


ORDERS: dict[str, Order] = {
    "shuffled": shuffled,
    "sequenced": sequenced,
    "short2long": short2long,
    "long2short": long2short,
    "common2rare": common2rare,
    "interleaved": interleaved,
    "replay": replay,
    "balanced_final": balanced_final,
}
