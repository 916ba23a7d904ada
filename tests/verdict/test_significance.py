"""Tests, intervals and close calls over seeds, against scipy and statsmodels."""

import itertools

import numpy as np
import pandas as pd
import pytest
from measured_study import MeasuredStudy
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_paired

from prespec.errors import BadInput
from prespec.verdict.error_bars import sentences
from prespec.verdict.gaps import gaps
from prespec.verdict.outcomes import decide_prediction, holm
from prespec.verdict.seeds import flags

# Extra hours of sleep of ten patients under two drugs: Cushny and Peebles, as in Student (1908).
SLEEP = {
    "a": [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
    "b": [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
}
A, B, C = np.random.default_rng(0).normal([[5], [6], [7]], 0.5, size=(3, 5))
OTHER = np.random.default_rng(1).normal(6, 2, size=8)


@pytest.fixture(scope="module")
def sleep(tmp_path_factory):
    return MeasuredStudy(tmp_path_factory.mktemp("sleep"), SLEEP).measured()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    values = {"a": A, "b": B, "c": C, "other": dict(enumerate(OTHER.tolist(), 10)), "once": [5.0]}
    declared = {"groups": {"rest": ["b", "c"]}, "references": {"bar": 4}, "confidence": 0.9}
    return MeasuredStudy(tmp_path_factory.mktemp("study"), values, **declared).measured()


def test_students_sleep_data_gives_the_published_answer(sleep):
    assert sleep.value("(b.x - a.x) / se(b.x - a.x)") == pytest.approx(4.062, abs=5e-4)
    assert sleep.value("interval(b.x - a.x)") == pytest.approx([0.700, 2.460], abs=5e-4)


@pytest.mark.parametrize(
    ("claim", "holds", "finding"),
    [
        ("b.x > a.x", True, "shown"),
        ("a.x >= b.x", False, "the opposite is shown"),
        ("b.x > a.x + 0.69", True, "shown"),
        ("b.x > a.x + 0.71", False, "inconclusive"),  # although one-sided p < 0.05
        ("a.x > b.x - 2.47", True, "shown"),
        ("0.69 < b.x - a.x < 2.47", True, "shown"),
        ("2.45 > b.x - a.x > 0.69", False, "inconclusive"),
        ("-0.5 < b.x - a.x < 0.5", False, "the opposite is shown"),
    ],
)
def test_significant_needs_the_whole_interval_inside_the_claim(sleep, claim, holds, finding):
    found = sleep.evaluate(f"significant({claim})")
    assert (found.value, [each.finding for each in found.comparisons]) == (holds, [finding])


def test_p_values_are_one_sided_and_a_chain_takes_the_larger(sleep):
    a, b = map(np.array, SLEEP.values())
    one_sided = stats.ttest_rel(b, a, alternative="greater").pvalue
    assert sleep.value("p_value(b.x > a.x)") == pytest.approx(one_sided)
    assert sleep.value("p_value(b.x < a.x)") == pytest.approx(1 - one_sided)
    assert sleep.value("p_value(0.5 < b.x - a.x < 2)") == pytest.approx(
        ttost_paired(b, a, 0.5, 2)[0]
    )


@pytest.mark.parametrize(
    ("expression", "by_seed"),
    [
        ("a.x", A),
        ("ref.bar - 2 * a.x + b.x / 4", 4 - 2 * A + B / 4),
        ("b.x / a.x", B / A),
        ("1 / (a.x + 1) - -b.x * c.x", 1 / (A + 1) + B * C),
        ("log(b.x) - sqrt(a.x) + exp(a.x / 5) + log(2)", np.log(2 * B) - A**0.5 + np.exp(A / 5)),
        ("a.x ** 2 + 2 ** b.x + a.x ** (c.x / 7)", A**2 + 2**B + A ** (C / 7)),
        ("mean(rest.x) - a.x", (B + C) / 2 - A),
        ("sum(log(rest.x)) / len(rest.x) - rest.x[0] + max(1, 2)", np.log(B * C) / 2 - B + 2),
    ],
)
def test_shared_seeds_give_students_t_on_the_expression_seed_by_seed(study, expression, by_seed):
    expected = stats.ttest_1samp(by_seed, 0).confidence_interval(0.9)
    assert study.value(f"interval({expression})") == pytest.approx(list(expected))


def test_other_seeds_give_welchs_interval(study):
    for ours, theirs in (("a.x", A), ("mean(rest.x) - log(a.x)", (B + C) / 2 - np.log(A))):
        expected = stats.ttest_ind(OTHER, theirs, equal_var=False).confidence_interval(0.9)
        assert study.value(f"interval(other.x - ({ours}))") == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ("significant(abs(a.x - b.x) < 1)", "abs has no honest interval"),
        ("significant(max(rest.x) > a.x)", "max has no honest interval"),
        ("se(cv(rest.x)) < 1", "cv has no honest interval"),
        ("se(se(a.x)) < 1", "se has no honest interval"),
        ("significant(count(rest.x > 1) > 1)", "count has no honest interval"),
        ("significant(mean(seeds(a.x)) > 1)", "a single seed's value"),
        ("significant(other.x / a.x > 1)", "do not share their seeds"),
        ("significant(log(other.x + a.x) > 1)", "do not share their seeds"),
        ("significant(rest.x > a.x)", "one number, not a list"),
        ("significant(a.x != b.x)", "Give a direction, or margins"),
        ("significant(1 < 2 < a.x)", "constants alone"),
        ("significant(a.x)", "takes one comparison"),
        ("significant(a.x > 1 and b.x > 1)", "takes one comparison"),
        ("significant(a.x > 1, level=0.9)", "takes one comparison"),
        ("interval(a.x > 1)[0] > 0", "needs a number"),
        ("signficant(a.x > 1)", "Did you mean 'significant'"),
    ],
)
def test_what_has_no_honest_interval_is_refused_at_the_freeze(tmp_path, claim, cause):
    values = {"a": A, "b": B, "c": C, "other": {7: 1, 8: 2}}
    study = MeasuredStudy(tmp_path, values, [claim], groups={"rest": ["b", "c"]})
    with pytest.raises(BadInput, match=cause):
        study.freeze()


def test_one_seed_leaves_a_test_unresolved_and_a_plain_comparison_unmarked(study):
    assert "one seed" in study.evaluate("significant(once.x > 1)").lacks
    assert "one seed" in study.evaluate("not significant(once.x > a.x)").lacks
    plain = study.evaluate("once.x > 1")
    assert (plain.value, plain.comparisons[0].close) == (True, None)


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_seeds_that_give_one_value_give_no_interval_even_through_rounding(tmp_path, precision):
    right = np.array([201, 187, 170])
    values = {"a": (right / 240).astype(precision), "b": ((right + 2) / 240).astype(precision)}
    study = MeasuredStudy(tmp_path, values, ["significant(b.x > a.x)", "b.x > a.x"]).measured()
    printed = study.summary()
    assert [(p["outcome"], p["close"]) for p in printed["predictions"].values()] == [
        ("unresolved", None),
        ("true", None),
    ]
    assert printed["gaps"][0]["interval"] is None
    assert printed["gaps"][0]["no_interval"] == "every seed gave the same value"


def test_a_close_call_keeps_the_outcome_of_the_means_and_is_marked(tmp_path):
    claims = {
        "b.x > a.x": ("true", False),
        "b.x > a.x + 1": ("true", True),
        "b.x > a.x + 2": ("false", True),
        "b.x > a.x + 3": ("false", False),
        "increasing(a.x + 1, b.x)": ("true", True),
        "all(arms.x < 3)": ("true", True),
        "count(arms.x < 9) > 1": ("true", False),
        "max(arms.x) < 3": ("true", None),
        "significant(b.x > a.x + 1)": ("false", False),
    }
    study = MeasuredStudy(tmp_path, SLEEP, claims).measured()
    printed = study.summary()["predictions"].values()
    assert {p["claim"]: (p["outcome"], p["close"]) for p in printed} == claims
    shown = study.cli("score", "warmup").stdout
    assert "b.x - a.x = 1.58, 95% interval 0.7001 to 2.460" in shown
    assert "true (close call)" in shown and ": inconclusive" in shown


def test_gaps_are_corrected_for_their_number_and_say_what_is_still_possible(tmp_path):
    study = MeasuredStudy(tmp_path, {"a": A, "b": B - 0.4, "c": C, "d": [None] * 5}).measured()
    first, second, _ = gaps(study.history)
    expected = stats.ttest_rel(B - 0.4, A).confidence_interval(1 - 0.05 / 3)
    assert first.corrected.interval == pytest.approx(tuple(expected))
    assert (first.difference.within_noise, first.within_noise) == (False, True)
    assert f"an effect of up to {expected.high:.3f} is still possible" in first.noise_words
    assert (second.within_noise, second.noise_words) == (False, "")
    varies, computed = sentences(study.history)
    assert "5 random seeds" in varies and "test data and all settings are held fixed" in varies
    assert "seed by seed" in computed and "Bonferroni's correction over the 3 gaps" in computed


def test_holms_p_values_are_statsmodels():
    ps = dict(enumerate([0.001, 0.04, 0.011, 0.012, 0.012, 0.6]))
    expected = multipletests(list(ps.values()), method="holm")[1]
    assert [holm(name, ps, 1) for name in ps] == pytest.approx(expected)


def family(root, **declared):
    """Three tests on arms of their own, whose p-values are 0.005, 0.01 and 0.02."""
    noise = np.array([-2, -1, 0, 1, 2]) / stats.sem([-2, -1, 0, 1, 2])
    values = {a: noise + stats.t.isf(p, 4) for a, p in {"a": 0.005, "b": 0.01, "c": 0.02}.items()}
    claims = [f"significant({arm}.x > 0)" for arm in values]
    declared = {"families": {"main": ["P1", "P2", "P3"]}} | declared
    return MeasuredStudy(root, values, claims, **declared)


def test_a_family_is_corrected_and_waits_for_the_members_that_an_outcome_depends_on(tmp_path):
    history = family(tmp_path).measured().history

    def outcomes(*missing):
        part = history.part(history.locks, [r for r in history.records if r.arm not in missing])
        return [decide_prediction(part, part.plan, name).outcome for name in part.plan.predictions]

    assert outcomes() == ["true", "true", "true"]
    assert decide_prediction(history, history.plan, "P2").adjusted_p == pytest.approx(0.02)
    assert outcomes("c") == ["true", "true", "unresolved"]
    assert outcomes("b") == ["true", "unresolved", "unresolved"]
    for missing in itertools.combinations("abc", 2):
        assert set(outcomes(*missing)) <= {"true", "unresolved"}


def test_a_void_member_keeps_its_place_and_helps_no_other(tmp_path):
    study = family(tmp_path, gates={"G": {"check": "a.x < 0", "voids": ["P1"]}}).measured()
    assert study.outcomes == {"P1": "void", "P2": "false", "P3": "false"}
    assert "inconclusive once corrected" in study.verdict.predictions["P2"].notes[-1]


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"families": {"main": ["P1", "P9"]}}, "unknown prediction 'P9'"),
        ({"families": {"main": ["P1"], "more": ["P1"]}}, "already in the family main"),
        ({"predictions": {"P1": {"p": 1, "claim": "a.x > 0"}}}, "must be one significant"),
        ({"pooled_noise": {"y": "log"}}, "unknown result 'y'"),
        (
            {"families": {}, "predictions": {"P1": {"p": 1, "claim": "a.x > 0", "effect": 1}}},
            "needs significant",
        ),
    ],
)
def test_a_wrong_family_pool_or_effect_is_refused(tmp_path, declared, cause):
    with pytest.raises(BadInput, match=cause):
        family(tmp_path, **declared).freeze()


@pytest.mark.parametrize(("scale", "f"), [("linear", ""), ("log", "log")])
def test_pooled_noise_is_that_of_the_model_of_arms_and_seeds(tmp_path, scale, f):
    values = {"a": A + OTHER[:5], "b": B + OTHER[:5], "c": (C + OTHER[:5])[:3]}
    study = MeasuredStudy(tmp_path, values, pooled_noise={"x": scale}).measured()
    rows = [(arm, str(seed), x) for arm in values for seed, x in enumerate(values[arm])]
    table = pd.DataFrame(rows, columns=["arm", "seed", "x"])
    model = ols("np.log(x) ~ arm + seed" if f else "x ~ arm + seed", table)
    expected = model.fit().conf_int().loc["arm[T.b]"].tolist()
    assert study.value(f"interval({f}(b.x) - {f}(a.x))") == pytest.approx(expected)


def test_pooled_noise_lends_to_an_arm_of_one_seed_and_waits_for_every_arm(tmp_path):
    values = {"band": A, "once": {0: 9.0}, "late": {9: None}}
    study = MeasuredStudy(tmp_path, values, pooled_noise={"x": "linear"}).measured()
    assert "late has no counted run" in study.evaluate("significant(once.x > band.x)").lacks
    study.run("late", 9, results={"x": 7.0})
    expected = stats.ttest_ind([7.0], A).confidence_interval()
    assert study.value("interval(late.x - band.x)") == pytest.approx(list(expected))


def test_a_comparisons_values_for_each_seed_give_its_results_an_interval(tmp_path):
    declared = {"pair_results": ["cka"], "study_results": ["whole"]}
    study = MeasuredStudy(tmp_path, {"a": A, "b": B}, **declared).measured()
    fields = {"pairs": {"a:b": {"cka": C.mean()}}, "by_seed": {"a:b.cka": dict(enumerate(C))}}
    study.run(
        "*", None, results={"whole": 1}, reads=[r.id for r in study.history.records], **fields
    )
    expected = stats.ttest_rel(C, A).confidence_interval()
    assert study.value("interval(pair(a, b).cka - a.x)") == pytest.approx(list(expected))
    assert "one seed" in study.evaluate("significant(study.whole > 0)").lacks


@pytest.mark.parametrize(("second_curve", "flagged"), [(1.0, [("a",)]), (1.5, [])])
def test_seeds_that_change_nothing_are_flagged(tmp_path, second_curve, flagged):
    study = MeasuredStudy(tmp_path, {"a": [None, None], "b": [1, 2], "once": [1]}).measured()
    for seed, value in enumerate([1.0, second_curve]):
        study.run("a", seed, results={"x": 3}, curves={"loss": [(0, value)]})
    assert [flag.arms for flag in flags(study.history)] == flagged


@pytest.mark.parametrize(("looked", "kinds"), [(True, ["seeds-added"]), (False, [])])
def test_seeds_added_after_a_look_are_flagged(tmp_path, looked, kinds):
    study = MeasuredStudy(tmp_path, {"a": [1, 2], "b": [3, 5]})
    study.measured() if looked else study.freeze()
    study.edit("[0, 1]", "[0, 1, 2]")
    study.amend()
    assert [flag.kind for flag in flags(study.history)] == kinds


@pytest.mark.parametrize("pooled", [{}, {"x": "linear"}, {"x": "log"}])
def test_a_run_that_blew_up_to_a_finite_number_still_scores(tmp_path, pooled):
    values = {"a": [1.0, 2.0], "b": [3.0, 1e200], "c": [2.0, 4.0]}
    study = MeasuredStudy(tmp_path, values, ["b.x > a.x"], pooled_noise=pooled).measured()
    study.run("b", 1, results={"x": 1e250})
    printed = study.summary()
    assert (printed["predictions"]["P1"]["outcome"], printed["gaps"][0]["interval"]) == (
        "true",
        None,
    )
