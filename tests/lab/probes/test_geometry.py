import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

from prespec.errors import BadInput
from prespec.lab.probes import geometry as g

LABELS = np.repeat(["physical", "institutional", "moral"], 18)


def clustered(strength, seed=0, width=32):
    rng = np.random.default_rng(seed)
    centres = np.repeat(rng.standard_normal((3, width)), 18, axis=0)
    return rng.standard_normal((54, width)) + strength * centres


@settings(derandomize=True, deadline=None, max_examples=30)
@given(sizes=st.lists(st.integers(1, 9), min_size=1, max_size=4), width=st.integers(2, 40))
def test_the_measures_match_scikit_learn_and_scipy(sizes, width):
    labels = np.repeat(np.arange(len(sizes) + 1), [3, *sizes])
    rng = np.random.default_rng(width)
    x, y = rng.standard_normal((2, len(labels), width)) * rng.uniform(0.1, 3, width) + 1
    assert g.silhouette(x, labels) == pytest.approx(silhouette_score(x, labels, metric="cosine"))
    assert g.effective_dimensionality(x) == PCA(0.9, svd_solver="full").fit(x).n_components_
    assert g.participation_ratio(x) == pytest.approx(
        1 / sum(PCA().fit(x).explained_variance_ratio_ ** 2)
    )

    a, b, norm = x - x.mean(0), y - y.mean(0), np.linalg.norm
    assert g.cka(x, y) == pytest.approx(norm(a.T @ b) ** 2 / norm(a.T @ a) / norm(b.T @ b))

    first, second = g.shared_map(x, y)
    axes = PCA(2).fit(x).components_.T
    np.testing.assert_allclose(abs(first), abs(a @ axes), atol=1e-8)
    np.testing.assert_allclose(
        second, b @ axes @ orthogonal_procrustes(b @ axes, first)[0], atol=1e-8
    )


@pytest.mark.parametrize(
    "width, silhouette, spread, dimensions, alignment",
    [
        (768, -0.005, 0.002, 45, 0.93),
        (256, -0.008, 0.003, 42, 0.83),
        (128, -0.011, 0.004, 37, 0.70),
        (64, -0.017, 0.006, 30, 0.54),
        (10, -0.039, 0.012, 8, 0.15),
    ],
)
def test_noise_scores_the_documented_chance_levels(
    width, silhouette, spread, dimensions, alignment
):
    noise = g.gaussian_points(54, width, 100)
    for scores in (g.silhouette(noise, LABELS), g.silhouette_null(noise[0], LABELS, 500)):
        assert scores.mean() == pytest.approx(silhouette, abs=spread / 2)
        assert scores.std() == pytest.approx(spread, rel=0.3)
    assert g.effective_dimensionality(noise).mean() == pytest.approx(dimensions, abs=1)
    assert g.cka(noise[:50], noise[50:]).mean() == pytest.approx(alignment, abs=0.02)
    assert g.cka_null(noise[0], noise[1], 200).mean() == pytest.approx(alignment, abs=0.02)


def test_each_draw_of_a_null_is_the_measure_under_one_permutation():
    x, y = np.stack([clustered(1), clustered(0)]), np.stack([clustered(1, 1), clustered(2, 2)])
    silhouettes, alignments = g.silhouette_null(x, LABELS, 130), g.cka_null(x, y, 130)
    for draw, order in list(enumerate(g._permutations(54, 130, seed=0)))[::43]:
        np.testing.assert_allclose(silhouettes[:, draw], g.silhouette(x, LABELS[order]))
        np.testing.assert_allclose(alignments[:, draw], g.cka(x[:, order], y))


def test_planted_structure_leaves_the_chance_band_and_noise_stays_inside():
    for strength, found in ((0.5, True), (0, False)):
        x, y = clustered(strength), clustered(strength, seed=1)
        assert (g.silhouette(x, LABELS) > g.band(g.silhouette_null(x, LABELS, 500))[1]) == found
        assert (g.cka(x, y) > g.band(g.cka_null(x, y, 500))[1]) == found


def test_resampling_does_not_invent_clusters():
    for strength in (0, 1):
        x = clustered(strength)
        low, high = g.band(g.silhouette_bootstrap(x, LABELS, 500))
        assert low < g.silhouette(x, LABELS) < high < low + 0.2


def test_cka_ignores_rotation_scale_and_shift():
    x = clustered(1)
    assert g.cka(x, 3 * x @ ortho_group.rvs(32, random_state=0) + 5) == pytest.approx(1)


def test_points_that_coincide_have_no_shape():
    x = np.full((54, 8), 0.1)
    assert g.effective_dimensionality(x) == g.participation_ratio(x) == 0
    assert g.silhouette(x, LABELS) == g.cka(x, clustered(1)) == 0


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: g.silhouette(x, ["a"] * 54), "2 different labels"),
        (lambda x: g.silhouette(x, LABELS[1:]), "one label a point"),
        (lambda x: g.silhouette(x * np.nan, LABELS), "not finite"),
        (lambda x: g.effective_dimensionality(x * np.inf), "not finite"),
        (lambda x: g.cka(x, x[1:]), "same concepts"),
        (lambda x: g.shared_map(x, x[:, 1:]), "one shape"),
    ],
)
def test_bad_points_are_refused(call, message):
    with pytest.raises(BadInput, match=message):
        call(clustered(1))
