"""Intervals over test items, against scipy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from measured_study import MeasuredStudy
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from prespec.verdict.error_bars import sentences
from prespec.verdict.gaps import gaps

RANDOM = np.random.default_rng(0)
HARD = RANDOM.normal(5, 1, size=60)
A, B = HARD + RANDOM.normal([[0], [0.2]], 0.5, size=(2, 60))
CLUSTERS = RANDOM.integers(12, size=60)


def test_one_seed_is_paired_by_id_whatever_the_order(tmp_path):
    study = MeasuredStudy(tmp_path, {"a": [A], "b": [B]}).scored()
    expected = tuple(stats.ttest_rel(B, A).confidence_interval())
    assert tuple(study.value("interval(b.x - a.x)")) == pytest.approx(expected)
    assert gaps(study.history)[0].corrected.interval == pytest.approx(expected)
    ratio = B.mean() / A.mean()
    assert study.value("se(b.x / a.x)") == pytest.approx(stats.sem(B - ratio * A) / A.mean())


def test_clusters_give_the_cluster_robust_interval(tmp_path):
    study = MeasuredStudy(tmp_path, {"a": [A], "b": [B]}).scored(CLUSTERS)
    model = ols("gap ~ 1", pd.DataFrame({"gap": B - A}))
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": CLUSTERS}, use_t=True)
    assert study.value("interval(b.x - a.x)") == pytest.approx(fit.conf_int().iloc[0].tolist())
    varies, computed = sentences(study.history)
    assert "the 60 test items of x in 12 clusters" in varies and "cluster-robust" in computed


def test_seeds_and_items_give_the_crossed_analysis_of_variance(tmp_path):
    random = np.random.default_rng(1)
    a = HARD + random.normal(size=(4, 60))
    b = a + random.normal(size=(4, 1)) / 4 + random.normal(size=60) + random.normal(size=(4, 60))
    study = MeasuredStudy(tmp_path, {"a": a, "b": b}).scored()
    rows = [(str(seed), str(item), gap) for (seed, item), gap in np.ndenumerate(b - a)]
    table = anova_lm(
        ols("gap ~ seed + item", pd.DataFrame(rows, columns=["seed", "item", "gap"])).fit()
    )
    shares = table.mean_sq * [1, 1, -1] / len(rows)
    freedom = shares.sum() ** 2 / (shares**2 / table.df).sum()
    expected = stats.t.interval(0.95, freedom, (b - a).mean(), np.sqrt(shares.sum()))
    assert study.value("interval(b.x - a.x)") == pytest.approx(list(expected))


def test_seeds_that_change_nothing_leave_the_items_to_judge_a_gap_of_two_in_240(tmp_path):
    a = np.array([1] * 19 + [0] * 21 + [1] * 200)
    b = np.array([0] * 19 + [1] * 21 + [1] * 200)
    study = MeasuredStudy(tmp_path, {"a": [a] * 3, "b": [b] * 3}).scored()
    assert study.value("significant(b.x > a.x)") is False
    expected = stats.ttest_rel(b, a, alternative="greater").pvalue
    assert study.value("p_value(b.x > a.x)") == pytest.approx(expected)


def test_a_baseline_of_one_run_pairs_with_an_arm_of_several_seeds(tmp_path):
    study = MeasuredStudy(tmp_path, {"a": [A], "b": [B - 1, B, B + 1]}).scored()
    expected = np.hypot(stats.sem(B - A), stats.sem([-1, 0, 1]))
    assert study.value("se(b.x - a.x)") == pytest.approx(expected)


def test_arms_scored_on_different_items_decide_nothing(tmp_path):
    study = MeasuredStudy(tmp_path, {"a": [A], "b": [B]}, ["b.x > a.x", "b.x > 1"])
    study.scored(ids=lambda arm, seed: np.arange(60) + (arm == "b"))
    assert study.outcomes == {"P1": "unresolved", "P2": "true"}
    assert "b and a were scored on different items" in gaps(study.history)[0].difference.lacks


def test_items_drawn_afresh_for_each_seed_leave_the_seeds_to_judge(tmp_path):
    a, b = A.reshape(4, 15), B.reshape(4, 15)
    study = MeasuredStudy(tmp_path, {"a": a, "b": b})
    study.scored(ids=lambda arm, seed: np.arange(15) + 15 * seed)
    expected = stats.ttest_rel(b.mean(1), a.mean(1)).confidence_interval()
    assert study.value("interval(b.x - a.x)") == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("b", "clusters", "cause"),
    [(A + 0.1, None, "every item gave the same value"), (B, [1] * 60, "one cluster")],
)
def test_items_that_hold_no_noise_estimate_leave_a_test_unresolved(tmp_path, b, clusters, cause):
    study = MeasuredStudy(tmp_path, {"a": [A], "b": [b]}).scored(clusters)
    assert cause in study.evaluate("significant(b.x > a.x)").lacks
    assert study.value("b.x > a.x") is True
