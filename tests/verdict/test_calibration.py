import numpy as np
import pytest
from measured_study import MeasuredStudy
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from prespec.verdict.calibration import outcomes, reliability, skill, terms, totals

PAIRS = [(0.9, True), (0.85, True), (1.0, False), (0.3, False), (0.35, True), (0.6, True)]


def test_a_brier_score_has_an_interval_and_stands_beside_the_base_rate():
    found = skill(PAIRS * 4)
    p, held = np.array(PAIRS * 4).T
    assert found.interval == pytest.approx(
        stats.ttest_1samp((p - held) ** 2, 0).confidence_interval()
    )
    assert found.base_rate_brier == pytest.approx(np.mean((held.mean() - held) ** 2))
    assert skill([(0.7, True)] * 3).interval is None
    assert skill([]) is None


def test_each_bin_has_the_share_that_held_and_wilsons_interval():
    bins = reliability(PAIRS)
    assert [(each.count, each.held) for each in bins] == [(2, 0.5), (1, 1), (3, 2 / 3)]
    assert bins[2].interval == pytest.approx(proportion_confint(2, 3, method="wilson"))


def test_calibration_gives_no_half_credit_and_leaves_out_the_unresolved(tmp_path):
    half = {"p": 0.7, "claim": ["a.x > 0", "a.x > 9"], "half_credit": True}
    predictions = {"P1": half, "P2": {"p": 0.9, "claim": "b.x > 0"}}
    study = MeasuredStudy(tmp_path, {"a": [1], "b": [None]}, predictions=predictions).measured()
    verdict = study.verdict
    found = totals(list(terms(verdict).values()))
    assert outcomes(verdict.scored) == found.pairs == [(0.7, False)]
    assert (found.mean, found.strict, found.worst) == pytest.approx((0.04, 0.49, (0.04 + 0.81) / 2))
