import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec.errors import BadInput
from prespec.lab.probes.reconstruction import (
    BATCH_LINES,
    Knee,
    by_length,
    chrf,
    knee,
    length_bins,
    reconstruct,
    token_f1,
)

lines = st.lists(st.integers(0, 4), min_size=1, max_size=12)


class FirstFour:
    """Not a network at all: its code is a line's first four tokens."""

    def encode(self, lines):
        return torch.tensor([[*line, 0, 0, 0][:4] for line in lines], dtype=torch.float64)

    def decode(self, z):
        return [[int(token) for token in code if token] for code in z.tolist()]


@settings(max_examples=60, derandomize=True)
@given(lines, lines)
def test_token_f1_matches_striking_tokens_off_one_at_a_time(output, target):
    left, hits = list(target), 0
    for token in output:
        if token in left:
            left.remove(token)
            hits += 1
    precision, recall = hits / len(output), hits / len(target)
    expected = 2 * precision * recall / (precision + recall) if hits else 0
    assert token_f1(output, target) == pytest.approx(expected)


def test_chrf_sees_the_order_that_token_f1_ignores():
    assert token_f1([3, 2, 1], [1, 2, 3]) == 1
    assert token_f1([], [1]) == 0
    assert chrf(["man bites dog"], ["dog bites man"]) < 60
    assert chrf(["dogbites  man"], ["dog bites man"]) == 100


def test_chrf_weights_recall_twice_over_six_orders():
    recall = sum((6 - n) / (8 - n) for n in range(6)) / 6  # precision is 1
    assert chrf(["abcdef"], ["abcdefgh"]) == pytest.approx(100 * 5 * recall / (4 + recall))


def test_any_codec_is_scored_by_length_beside_its_floor():
    held_out = [[1, 2], *([100 * row + i for i in range(1, 13)] for row in range(3))]
    rows = by_length(FirstFour(), length_bins(held_out, [2, 4, 12], 3))
    assert [(r["length"], r["f1"], r["wrong_z_f1"]) for r in rows] == [
        (2, 1, 0),
        (4, 1, 0),
        (12, 0.5, 0),
    ]


def test_a_decoder_that_ignores_its_code_scores_exactly_the_floor():
    model = FirstFour()
    model.decode = lambda z: [[3, 9]] * len(z)
    made = reconstruct(model, [[3, 4], [4, 3], [5]] * BATCH_LINES)
    assert made.f1 == made.wrong_z_f1 == pytest.approx(1 / 3)
    assert made.z_norm == pytest.approx(5)


def test_bins_that_cannot_be_filled_are_refused():
    with pytest.raises(
        BadInput, match="need 2 held-out lines of 3 tokens or more, and there are 1"
    ):
        length_bins([[1, 2, 3], [1, 2]], [2, 3], 2)


@pytest.mark.parametrize(
    ("f1", "expected"),
    [
        ([1.0, 0.9, 0.7, 0.9], Knee(pytest.approx(25), False)),  # the first fall counts
        ([0.1, 0.5, 0.45, 0.2], Knee(pytest.approx(32), False)),  # only after the peak
        ([0.5, 0.5, 0.45, 0.41], Knee(40, True)),
        ([0.0, 0.0, 0.0, 0.0], Knee(40, True)),
    ],
)
def test_the_knee_is_where_f1_first_falls_to_four_fifths_of_its_peak(f1, expected):
    assert knee([10, 20, 30, 40], f1) == expected
