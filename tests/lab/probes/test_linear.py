import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import mannwhitneyu

from prespec.errors import BadInput
from prespec.lab.probes.linear import probe_auc


def test_the_probe_minimises_its_stated_objective_and_counts_ties_as_half():
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(60, 4)) @ (1 + np.eye(4)) + 5)[rng.integers(60, size=600)]  # with ties
    y = x[:, 0] - x[:, 1] + rng.normal(size=600) > 0.5
    z = (x - x[:400].mean(0)) / x[:400].std(0)

    def reference(penalty):
        def objective(p):
            margins = np.where(y[:400], 1, -1) * (z[:400] @ p[1:] + p[0])
            return np.logaddexp(0, -margins).mean() + penalty * p[1:] @ p[1:]

        scores = z[400:] @ minimize(objective, np.zeros(5), tol=1e-10).x[1:]
        yes, no = scores[y[400:]], scores[~y[400:]]
        return mannwhitneyu(yes, no).statistic / (len(yes) * len(no))

    auc = probe_auc(x[:400], y[:400], x[400:], y[400:], penalty=0.1)
    assert auc == pytest.approx(reference(0.1), abs=1e-9)
    assert auc != pytest.approx(reference(0.2), abs=1e-4)


def test_a_part_with_one_class_is_refused():
    x = np.arange(4.0)[:, None]
    with pytest.raises(BadInput, match="two classes in its test part"):
        probe_auc(x, [0, 1, 0, 1], x, [1, 1, 1, 1])
