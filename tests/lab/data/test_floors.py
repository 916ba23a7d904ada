import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from corpora import documents, pool_of, write

from prespec.lab.data import floors


def test_the_floors_match_a_plain_count(tmp_path, monkeypatch):
    write(tmp_path / "text", documents())
    pool = pool_of(tmp_path)
    monkeypatch.setattr(floors, "CHUNK_TOKENS", 1000)
    train, size = pool.train.tokens.tolist(), pool.vocab_size
    windows = pool.validation.blocks(np.arange(20), 16)
    pairs, singles, contexts = Counter(pairwise(train)), Counter(train), Counter(train[:-1])
    after, before = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    seen = Counter(pairs.values())
    discount = seen[1] / (seen[1] + 2 * seen[2])

    def bigram(a, b):
        novel = (before[b] + 1) / (len(pairs) + size)
        mass = max(pairs[a, b] - discount, 0) + discount * after[a] * novel
        return mass / contexts[a] if contexts[a] else novel

    def perplexity(p):
        logs = [math.log(p(a, b)) for row in windows.tolist() for a, b in pairwise(row)]
        return pytest.approx(math.exp(-sum(logs) / len(logs)))

    assert floors.floors(pool, windows) == {
        "unigram_ppl": perplexity(lambda a, b: (singles[b] + 1) / (len(train) + size)),
        "bigram_ppl": perplexity(bigram),
    }


def test_the_bigram_model_is_a_distribution_after_seen_and_unseen_tokens():
    counts = floors.pair_counts(np.random.default_rng(0).integers(0, 7, 60), 9)
    table = floors.kneser_ney(counts, *np.divmod(np.arange(81), 9)).reshape(9, 9)
    assert table.min() > 0
    assert table.sum(axis=1) == pytest.approx(1)
