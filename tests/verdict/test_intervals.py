import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from prespec.verdict.intervals import t_quantile


@settings(derandomize=True, deadline=None)
@given(st.floats(0.51, 0.99999), st.integers(1, 40) | st.integers(1, 5000) | st.floats(1, 50))
def test_t_quantiles_match_scipy(probability, freedom):
    expected = stats.t.ppf(probability, freedom)
    assert t_quantile(probability, freedom) == pytest.approx(expected, rel=1e-7)
