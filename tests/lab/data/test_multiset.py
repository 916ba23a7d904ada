from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec.lab.data.lines import Lines
from prespec.lab.data.multiset import Multiset

ROWS = st.lists(st.lists(st.sampled_from([0, 1, 70_000]), max_size=3), max_size=5)


def digest(rows):
    seen = Multiset()
    seen.add(Lines.of(rows))
    return seen


@settings(derandomize=True, deadline=None, max_examples=200)
@given(ROWS, ROWS)
def test_digests_are_equal_exactly_when_the_multisets_are(first, second):
    same = Counter(map(tuple, first)) == Counter(map(tuple, second))
    assert (digest(first).total == digest(second).total) == same
    assert Multiset.parse(str(digest(first))) + digest(second) == digest((first + second)[::-1])


def test_dropping_repeating_altering_or_regrouping_changes_it():
    a, b, c = [1, 2, 3], [4, 5], [6]
    faults = [
        [a, b],
        [a, b, c, c, c],  # two extra copies, which XOR would cancel
        [a, b, [7]],
        [[1, 3, 2], b, c],
        [[1, 2], [3, 4, 5], c],
        [[4, 2, 3], [1, 5], c],
        [a, b, [6, 0]],
    ]
    assert len({digest(rows).total for rows in [[a, b, c], *faults]}) == len(faults) + 1


def test_rows_of_an_array_count_as_lines_whatever_their_type_or_layout():
    rows = np.arange(12, dtype=np.uint16).reshape(3, 4)[:, 1:]
    seen = Multiset()
    seen.add(rows)
    assert seen == digest(rows.tolist())
