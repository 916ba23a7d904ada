"""Quick versions of the simulations in benchmarks/calibration.py, and what missing runs may do."""

import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec.verdict.outcomes import decide_prediction

simulated = SimpleNamespace(
    **runpy.run_path(Path(__file__).parents[2] / "benchmarks/calibration.py")
)


def chance(share, trials):
    """How far a simulated share may lie from the true one: three standard errors."""
    return 3 * math.sqrt(share * (1 - share) / trials)


@pytest.mark.parametrize(
    ("design", "arguments", "trials"),
    [
        ("paired", [5], 1000),
        ("unpaired", [5], 1000),
        ("pooled", [5], 500),
        ("with_items", [1, 30, 1], 400),
        ("with_items", [1, 30, 4], 400),
        ("with_items", [5, 30, 4, 0.4], 200),
    ],
)
def test_an_interval_covers_the_truth_95_times_in_100(tmp_path, design, arguments, trials):
    covered = simulated.rate(getattr(simulated, design)(tmp_path, *arguments), trials)
    assert covered == pytest.approx(0.95, abs=chance(0.95, trials))


@pytest.mark.parametrize(
    ("design", "size"),
    [("false_gap", 12), ("false_member", 6), ("alarm", 1), ("alarm", 5), ("alarm", 20)],
)
def test_chance_alone_seldom_makes_a_gap_a_claim_or_an_alarm(tmp_path, design, size):
    assert 0 < simulated.rate(getattr(simulated, design)(tmp_path, size), 300) <= 0.07


def test_a_replication_that_moved_three_deviations_is_usually_caught(tmp_path):
    assert simulated.rate(simulated.alarm(tmp_path, 1, shift=3), 300) > 0.6


@pytest.mark.parametrize(
    "plan", [("significant(b.x > a.x)", 3, 4.6, 4.6), ("significant(-2 < b.x - a.x < 2)", 5, 2, 0)]
)
def test_a_test_has_the_power_that_check_promises(tmp_path, plan):
    trial, promised = simulated.powered(tmp_path, *plan)
    assert simulated.rate(trial, 1000) == pytest.approx(promised, abs=chance(promised, 1000))


@pytest.fixture(scope="module", params=[{}, {"x": "linear"}], ids=["own noise", "pooled"])
def study(request, tmp_path_factory):
    claims = [f"significant({arm}.x > a.x)" for arm in "bcd"]
    claims += ["not significant(b.x > c.x)", "p_value(c.x > 1) < 0.1", "se(d.x) < 0.5"]
    return simulated.Study(
        tmp_path_factory.mktemp("removal"),
        dict.fromkeys("abcd", range(3)),
        predictions={f"P{n}": {"p": 0.5, "claim": claim} for n, claim in enumerate(claims)},
        families={"main": ["P0", "P1", "P2"]},
        gates={"G": {"check": "d.x > 3", "voids": ["P1"]}},
        pooled_noise=request.param,
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 10**6), st.sets(st.integers(0, 11), min_size=1, max_size=2))
def test_removing_records_never_flips_a_statistical_outcome(study, seed, lost):
    whole = study.drawn(np.random.default_rng(seed), dict.fromkeys("bcd", 3.5))
    part = study.history(run for index, run in enumerate(whole.records) if index not in lost)
    for name in study.plan.predictions:
        before, after = (decide_prediction(h, study.plan, name).outcome for h in (whole, part))
        assert after in (before, "unresolved")
