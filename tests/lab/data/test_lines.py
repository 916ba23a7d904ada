import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec.lab.data.lines import Lines

SOURCE = np.arange(65_435, 65_535, dtype=np.uint16)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50)), min_size=1), st.data())
def test_gathering_equals_slicing(spans, data):
    indices = data.draw(st.lists(st.integers(-len(spans), len(spans) - 1)))
    lines = Lines.gather(SOURCE, np.array(spans), np.array(indices, np.int64))
    expected = [SOURCE[spans[i][0] : sum(spans[i])].tolist() for i in indices]
    assert [line.tolist() for line in lines] == expected


@pytest.mark.parametrize(
    ("span", "index"), [((0, 1), 1), ((0, 1), -2), ((99, 2), 0), ((-1, 1), 0), ((5, -1), 0)]
)
def test_nothing_outside_the_arrays_is_read(span, index):
    with pytest.raises(IndexError):
        Lines.gather(SOURCE, np.array([span]), np.array([index]))


def test_lines_are_padded_on_the_right():
    assert Lines.of([[1], [], [2, 3]]).padded(9).tolist() == [[1, 9], [9, 9], [2, 3]]
