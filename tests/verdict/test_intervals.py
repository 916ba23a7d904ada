import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from prespec.verdict.intervals import detectable_gap, paired_interval, t_quantile, welch_interval


@settings(derandomize=True, deadline=None)
@given(st.floats(0.51, 0.995), st.integers(1, 40) | st.integers(1, 5000))
def test_t_quantiles_match_scipy(probability, freedom):
    expected = stats.t.ppf(probability, freedom)
    assert t_quantile(probability, freedom) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("seeds", [2, 3, 10])
def test_the_paired_interval_matches_scipy(seeds):
    start, end = np.random.default_rng(seeds).normal(size=(2, seeds)).tolist()
    expected = stats.ttest_rel(end, start).confidence_interval()
    assert paired_interval(start, end) == pytest.approx(tuple(expected))


def test_the_unpaired_interval_is_welchs_or_a_little_wider():
    random = np.random.default_rng(0)
    start, end = random.normal(size=8).tolist(), random.normal(1, 3, size=12).tolist()
    low, high = stats.ttest_ind(end, start, equal_var=False).confidence_interval()
    ours = welch_interval(start, end)
    assert ours[0] <= low < high <= ours[1]
    assert ours == pytest.approx((low, high), abs=0.03)


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_the_detectable_gap_is_found_about_four_times_in_five(seeds):
    start, end = np.random.default_rng(0).normal(size=(2, 20_000, seeds))
    found = stats.ttest_rel(end + detectable_gap(1, seeds), start, axis=1).pvalue < 0.05
    assert found.mean() == pytest.approx(0.8, abs=0.04)
