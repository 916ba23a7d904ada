"""A logistic probe: how well one direction of a representation reads a yes-or-no label.

Standardising would blow rounding error up to unit variance, and rounding error depends on the
order of a sum. So a feature that varies by less than `floor` times the root mean square of all
features is set to zero. Adding a constant to the deviation instead would not help: AUC ignores
scale.
"""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from prespec.errors import BadInput


def probe_auc(
    fit_features: ArrayLike,
    fit_labels: ArrayLike,
    test_features: ArrayLike,
    test_labels: ArrayLike,
    *,
    penalty: float = 0.015,
    floor: float = 1e-6,
) -> float:
    """Fit on one part, and give the area under the ROC curve on the other. Ties count a half.

    Features are [examples, width]. The probe minimises mean log loss + penalty * |w|^2 with a free
    intercept, in double precision. Features computed in single precision need a floor near 1e-4.
    """
    for part, labels in (("fitting", fit_labels), ("test", test_labels)):
        if (found := len(np.unique(labels))) != 2:
            raise BadInput(
                f"a probe needs two classes in its {part} part, and found {found}. "
                "Give it more examples."
            )
    fit, test = np.asarray(fit_features, np.float64), np.asarray(test_features, np.float64)
    mean, deviation = fit.mean(axis=0), fit.std(axis=0)
    is_signal = deviation > floor * np.sqrt(np.mean(fit**2))
    scale = np.where(is_signal, deviation, np.inf)
    probe = LogisticRegression(alpha=2 * penalty * len(fit), tol=1e-7, max_iter=1000)
    probe.fit((fit - mean) / scale, fit_labels)
    return float(roc_auc_score(test_labels, probe.decision_function((test - mean) / scale)))
