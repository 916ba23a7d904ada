"""The perplexities of counting models that read the same blocks as a trained model."""

import numpy as np
from numpy import ndarray

ORDERS = {"unigram_ppl": 1, "bigram_ppl": 2, "trigram_ppl": 3}


def seen_floors(seen: ndarray, windows: ndarray, vocab_size: int) -> dict[str, float]:
    """Perplexities on `windows[:, 1:]`, from counts within the blocks `seen` [N, T + 1]."""
    return {
        name: float(np.exp(-np.log(kneser_ney(seen, windows, vocab_size, order)).mean()))
        for name, order in ORDERS.items()
    }


def kneser_ney(seen: ndarray, windows: ndarray, vocab_size: int, order: int) -> ndarray:
    """The interpolated Kneser-Ney chance [N, T] of each token of `windows` but the first.

    The lowest order adds one to each count. No context reaches back beyond its block, so the first
    targets of a window use a lower order, just as a model sees less there.
    """
    grams, counts = np.unique(_codes(seen, vocab_size, order), return_counts=True)
    tables = [(grams, counts)]
    for length in range(order - 1, 0, -1):  # a shorter gram counts the tokens that precede it
        tables.insert(0, np.unique(tables[0][0] % vocab_size**length, return_counts=True))
    tokens, counts = tables[0]
    chance = (_look_up(tokens, counts, windows[:, 1:]) + 1) / (counts.sum() + vocab_size)
    for length, table in enumerate(tables[1:], 2):
        asked, lower = _codes(windows, vocab_size, length), chance[:, length - 2 :]
        lower[:] = _interpolated(*table, asked, vocab_size, lower)
    return chance


def _codes(blocks: ndarray, vocab_size: int, length: int) -> ndarray:
    """Each run of `length` tokens that ends at a target, as one number."""
    blocks = np.asarray(blocks[:, 1:] if length == 1 else blocks, np.int64)
    runs = blocks.shape[1] - length + 1
    return np.ravel_multi_index(
        [blocks[:, i : i + runs] for i in range(length)], [vocab_size] * length
    )


def _interpolated(
    grams: ndarray, counts: ndarray, asked: ndarray, vocab_size: int, lower: ndarray
) -> ndarray:
    once, twice = (max(1, int(np.sum(counts == n))) for n in (1, 2))
    discount = once / (once + 2 * twice)
    first, stop = (np.searchsorted(grams, (asked // vocab_size + i) * vocab_size) for i in (0, 1))
    running = np.append(0, counts.cumsum())
    total, followers = running[stop] - running[first], stop - first  # of the same context
    kept = np.maximum(_look_up(grams, counts, asked) - discount, 0)
    return np.where(total > 0, (kept + discount * followers * lower) / np.maximum(total, 1), lower)


def _look_up(grams: ndarray, counts: ndarray, asked: ndarray) -> ndarray:
    places = np.searchsorted(grams, asked)
    return np.where(np.append(grams, -1)[places] == asked, np.append(counts, 0)[places], 0)
