"""The perplexities of counting models, against which a trained model's can be judged."""

import numpy as np
from scipy import sparse

from prespec.lab.data.pool import Pool

CHUNK_TOKENS = 1 << 22
MOST_CHUNKS = 16  # a larger training split is sampled evenly


def floors(pool: Pool, windows: np.ndarray) -> dict[str, float]:
    """Perplexities on `windows[:, 1:]`, from counts in the training split.

    The unigram model adds one to each count. The bigram model is interpolated Kneser-Ney.
    """
    windows = np.asarray(windows, np.int64)
    previous, targets = windows[:, :-1].ravel(), windows[:, 1:].ravel()
    unigram = (pool.unigram[targets] + 1) / (pool.unigram.sum() + pool.vocab_size)
    bigram = kneser_ney(pair_counts(pool.train.tokens, pool.vocab_size), previous, targets)
    return {
        "unigram_ppl": float(np.exp(-np.log(unigram).mean())),
        "bigram_ppl": float(np.exp(-np.log(bigram).mean())),
    }


def pair_counts(tokens: np.ndarray, vocab_size: int) -> sparse.csr_array:
    """[V, V]: how often each token is followed by each other."""
    starts = range(0, len(tokens) - 1, CHUNK_TOKENS)
    counts = sparse.csr_array((vocab_size, vocab_size), dtype=np.int64)
    for start in starts[:: -(-len(starts) // MOST_CHUNKS)]:
        chunk = tokens[start : start + CHUNK_TOKENS + 1].astype(np.int64)
        pairs, seen = np.unique(chunk[:-1] * vocab_size + chunk[1:], return_counts=True)
        counts += sparse.csr_array((seen, divmod(pairs, vocab_size)), shape=counts.shape)
    return counts


def kneser_ney(counts: sparse.csr_array, previous: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """p(target | previous), which is positive and sums to one over the vocabulary."""
    size = counts.shape[0]
    once, twice = (max(1, int(np.sum(counts.data == n))) for n in (1, 2))
    discount = once / (once + 2 * twice)
    continuation = (np.bincount(counts.indices, minlength=size) + 1) / (counts.nnz + size)
    totals, followers = counts.sum(axis=1)[previous], np.diff(counts.indptr)[previous]
    kept = np.maximum(counts[previous, targets] - discount, 0)
    smoothed = (kept + discount * followers * continuation[targets]) / np.maximum(totals, 1)
    return np.where(totals > 0, smoothed, continuation[targets])
