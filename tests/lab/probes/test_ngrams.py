from collections import Counter

import numpy as np
import pytest

from prespec.lab.probes.ngrams import kneser_ney, seen_floors

VOCAB = 7


def blocks(count, seed):
    """Each token tends to be the sum of the two before it, which only a trigram can tell."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(VOCAB, size=(count, 9))
    for t in range(2, 9):
        rule = (rows[:, t - 1] + rows[:, t - 2]) % VOCAB
        rows[:, t] = np.where(rng.random(count) < 0.8, rule, rows[:, t])
    return rows


def by_the_book(seen, order, gram):
    """Chen and Goodman's recursion, on dictionaries."""
    rows = [row[1:] if order == 1 else row for row in seen.tolist()]
    counts = Counter(tuple(r[i : i + order]) for r in rows for i in range(len(r) - order + 1))
    for _ in range(order - len(gram)):
        counts = Counter(longer[1:] for longer in counts)
    if len(gram) == 1:
        return (counts[gram] + 1) / (counts.total() + VOCAB)
    sizes, lower = Counter(counts.values()), by_the_book(seen, order, gram[1:])
    discount = max(sizes[1], 1) / (max(sizes[1], 1) + 2 * max(sizes[2], 1))
    after = [count for other, count in counts.items() if other[:-1] == gram[:-1]]
    if not after:
        return lower
    return (max(counts[gram] - discount, 0) + discount * len(after) * lower) / sum(after)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_chances_are_those_of_the_textbook_recursion(order):
    seen, windows = blocks(6, 0), blocks(8, 1)
    expected = [
        [by_the_book(seen, order, tuple(row[max(t + 1 - order, 0) : t + 1])) for t in range(1, 9)]
        for row in windows.tolist()
    ]
    np.testing.assert_allclose(kneser_ney(seen, windows, VOCAB, order), expected)


def test_the_chances_after_any_context_sum_to_one():
    every = np.indices([VOCAB] * 3).reshape(3, -1).T
    last = kneser_ney(blocks(6, 0), every, VOCAB, 3)[:, -1]
    np.testing.assert_allclose(last.reshape(-1, VOCAB).sum(1), 1)


def test_only_the_trigram_finds_a_rule_over_two_tokens():
    found = seen_floors(blocks(500, 0), blocks(200, 1), VOCAB)
    assert found["trigram_ppl"] < 3 < 6.5 < min(found["bigram_ppl"], found["unigram_ppl"])
