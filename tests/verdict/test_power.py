import re

import pytest
from measured_study import MeasuredStudy
from statsmodels.stats.power import TTestIndPower, TTestPower

from prespec.verdict.power import Expected, planned_tests

BETTER = "significant(b.x > a.x)"
FIVE = {"a": [None] * 5, "b": [None] * 5}


def planned(root, claim=BETTER, values=FIVE, expected=None, **declared):
    plan = MeasuredStudy(root, values, [claim, BETTER], **declared).plan
    (test,) = planned_tests(plan, "P1", expected or Expected({"x": 1}))
    return test


def paired_power(effect, n, alpha=0.025):
    return TTestPower().power(effect / 2**0.5, n, alpha, alternative="larger")


@pytest.mark.parametrize(("seeds", "effect"), [(2, 15), (3, 4), (10, 1)])
def test_power_is_the_noncentral_ts(tmp_path, seeds, effect):
    test = planned(tmp_path, values=dict.fromkeys("ab", [None] * seeds))
    assert test.power(effect) == pytest.approx(paired_power(effect, seeds), abs=1e-3)
    assert paired_power(test.detectable(), seeds) == pytest.approx(0.8, abs=1e-3)
    needed = test.seeds_needed(effect)
    assert paired_power(effect, needed - 1) < 0.8 <= paired_power(effect, needed)


def test_power_is_at_the_level_that_a_family_or_a_p_value_sets(tmp_path):
    in_family = planned(tmp_path / "family", families={"main": ["P1", "P2"]})
    assert in_family.power(2) == pytest.approx(paired_power(2, 5, 0.0125), abs=1e-3)
    stated = planned(tmp_path / "stated", "p_value(b.x > a.x) < 0.001")
    assert stated.power(2) == pytest.approx(paired_power(2, 5, 0.001), abs=1e-3)


def test_other_seeds_and_pooled_noise_have_their_own_degrees_of_freedom(tmp_path):
    expected = TTestIndPower().power(2, 5, 0.025, alternative="larger")  # on 8 degrees of freedom
    apart = planned(tmp_path / "apart", values=FIVE | {"b": dict.fromkeys(range(5, 10))})
    pooled = planned(tmp_path / "p", values=FIVE | {"c": [None] * 5}, pooled_noise={"x": "linear"})
    assert [apart.power(2), pooled.power(2)] == pytest.approx([expected] * 2, abs=1e-3)


def test_check_says_the_power_and_the_seeds_or_items_needed(tmp_path):
    claims = [BETTER, "significant(-2 < b.x - a.x < 2)", "significant(b.x / a.x > 1)", "b.x > a.x"]
    study = MeasuredStudy(tmp_path / "seeds", FIVE, claims, seed_band={"x": 1})
    shown = study.cli("check", "warmup", "--effect", "2").stdout
    assert "5 seeds detect a gap of 2.379 or more (95% interval, 80% power)" in shown
    assert re.search(rf"P1 +b.x - a.x +2 +{paired_power(2, 5):.0%} +2.379 +7 seeds", shown)
    assert re.search(r"P2 +b.x - a.x +2 +44% +none +8 seeds", shown)
    assert "P3 has no power to show" in shown and "P4" not in shown
    assert "P3 has no" not in study.cli("check", "warmup", "--typical", "x=10").stdout

    study = MeasuredStudy(tmp_path / "items", {"a": [None], "b": [None]}, [BETTER])
    study.edit('"p": 0.7', '"p": 0.7, "effect": 0.03')
    shown = study.cli("check", "warmup", "--items", "800", "--item-sd", "0.4").stdout
    needed = TTestPower().solve_power(0.03 / 0.4, alpha=0.025, power=0.8, alternative="larger")
    stands = TTestPower().power(0.03 / 0.4, 800, 0.025, alternative="larger")
    assert f"{int(needed) + 1:,} items" in shown and f"{stands:.0%}" in shown


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--sd", "y=1"], "unknown result 'y'"),
        (["--sd", "x=nan"], "a number above zero"),
        (["--items", "50"], "needs --item-sd"),
        (["--effect", "-1"], "--effect"),
    ],
)
def test_check_refuses_a_wrong_expectation(tmp_path, options, cause):
    done = MeasuredStudy(tmp_path, FIVE, [BETTER]).cli("check", "warmup", *options)
    assert (done.exit_code, cause in done.stderr) == (2, True)
