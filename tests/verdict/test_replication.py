"""The replication rule, and the line that sums up a repeat of a study."""

import numpy as np
import pytest
from measured_study import MeasuredStudy
from scipy import stats
from warmup_registry import LOSSES, STUDY, WarmupRegistry

from prespec.registry.formats import Code
from prespec.verdict.repeats import flags, repeats
from prespec.verdict.replication import compare_runs, replications

SEEDS = {"a": [3.0, 3.1, 3.05], "b": [2.0, 2.3, 2.1]}


def outcomes(study):
    return [each.outcome for each in replications(study.history)]


def reach(tests):
    """Of the prediction interval for one more run of `a`, around its mean."""
    pooled = np.sqrt(np.mean([np.var(values, ddof=1) for values in SEEDS.values()]))
    return stats.t.isf(0.025 / tests, 4) * pooled * np.sqrt(1 + 1 / 3)


@pytest.mark.parametrize(("share", "outcome"), [(0.99, "within noise"), (1.01, "different")])
def test_a_replication_is_different_outside_the_pooled_prediction_interval(
    tmp_path, share, outcome
):
    study = MeasuredStudy(tmp_path, SEEDS).measured()
    repeat = study.run("a", 0, results={"x": 3.05 + share * reach(1)})
    history = study.history
    assert [each.outcome for each in compare_runs(history, [repeat])] == [outcome]
    assert [flag.kind for flag in flags(history)] == (["replication"] if share > 1 else [])


def test_the_interval_is_corrected_over_the_runs_of_one_repeat_and_not_over_later_ones(tmp_path):
    study = MeasuredStudy(tmp_path, SEEDS).measured()
    study.run("a", 0, results={"x": 3.05 + 0.99 * reach(2)})
    study.run("a", 0, results={"x": 3.01})
    assert outcomes(study) == ["different", "within noise"]
    study.run("b", 0, results={"x": 2.01})
    assert outcomes(study) == ["within noise"] * 3


@pytest.mark.parametrize(
    ("counted", "again", "band", "outcome"),
    [
        ([3.0], 3.0, {}, "identical"),
        ([3.0], 3.0001, {}, "within noise"),
        ([3.0], 3.001, {}, "inconclusive"),
        ([10**9], 10**9 + 1, {}, "inconclusive"),
        ([5, 5, 5], 6, {}, "inconclusive"),
        ([3.0], 3.27, {"x": 0.1}, "within noise"),
        ([3.0], 3.28, {"x": 0.1}, "different"),  # 1.96 deviations of the difference of two runs
        (["CLEAN"], "LEAKS", {}, "different"),
        ([3.0], None, {}, "different"),
        ([[1.0, 2.0], [1.1, 2.1], [0.9, 1.9]], [1.2, 2.2], {}, "within noise"),
        ([[1.0, 2.0], [1.1, 2.1], [0.9, 1.9]], [1.0, 3.0], {}, "different"),
        ([[1.0, 2.0]], [1.0], {}, "different"),
    ],
)
def test_each_kind_of_result_with_and_without_noise(tmp_path, counted, again, band, outcome):
    study = MeasuredStudy(tmp_path, {"a": counted}, seed_band=band).measured()
    study.run("a", 0, results={"x": again})
    assert outcomes(study) == [outcome]


def test_a_noisy_arm_is_judged_by_its_own_noise(tmp_path):
    quiet = {f"quiet{index}": [1.0, 1.01, 1.02] for index in range(9)}
    study = MeasuredStudy(tmp_path, {"noisy": [10.0, 20.0, 30.0], **quiet}).measured()
    study.run("noisy", 0, results={"x": 35.0})
    assert outcomes(study) == ["within noise"]


def test_a_replication_says_where_its_curves_part_and_what_had_changed(tmp_path):
    study = MeasuredStudy(tmp_path, {"a": [None]})
    for last, torch in ((3.0, "2"), (3.1, "3")):
        curves = {"loss": [(0, 9.0), (5, last)]}
        study.run("a", 0, results={"x": 3}, curves=curves, libraries={"torch": torch})
    (found,) = replications(study.history)
    assert (found.outcome, found.curves_part_at) == ("within noise", 5)
    assert found.changes == ["libraries: torch 2 -> 3"]


@pytest.mark.parametrize(
    ("shift", "by_seed", "outcome"),
    [(0.1, True, "within noise"), (0.3, True, "different"), (0.3, False, "inconclusive")],
)
def test_a_comparison_is_judged_by_its_values_for_each_seed(tmp_path, shift, by_seed, outcome):
    study = MeasuredStudy(tmp_path, SEEDS, pair_results=["cka"]).measured()
    reads = [run.id for run in study.history.records]
    for values in (np.array([0.4, 0.5, 0.6]), np.array([0.4, 0.5, 0.6]) + shift):
        seeds = {"a:b.cka": dict(enumerate(values))} if by_seed else {}
        pairs = {"a:b": {"cka": values.mean()}}
        study.run("*", None, results={}, pairs=pairs, by_seed=seeds, reads=reads)
    assert outcomes(study) == [outcome]


def test_one_line_says_which_outcomes_and_gaps_a_whole_repeat_gave_again(tmp_path):
    study = WarmupRegistry(tmp_path, STUDY.replace("cv(arms.loss) <= 0.05", "short.loss < 2.61"))
    study.run_all()
    study.run_all()
    study.run_all(LOSSES | {"short": [2.6, 2.5, 2.76]})
    study.run("cold", 0, 3.0)
    same, other, begun = (each.line for each in repeats(study.history))
    assert same.startswith("A repeat of all 9 runs gave 2 of 2 outcomes and 2 of 2 gaps again.")
    assert same.endswith("Run by run: 9 identical.")
    assert "1 of 2 outcomes and 2 of 2 gaps again; P2 went from true to false." in other
    assert "A repeat of 1 of 9 runs covers no outcome or gap in full." in begun
    assert [(flag.kind, flag.predictions) for flag in flags(study.history)] == [("repeat", ("P2",))]
    assert study.outcomes["P2"] == "true"


def test_a_repeat_on_other_code_is_compared_with_itself_and_not_with_the_first_runs(tmp_path):
    claims = ["study.y < a.x"]
    study = MeasuredStudy(tmp_path, SEEDS, claims, study_results=["y"])
    for digest in "12":
        code = Code(digest=digest, files={"train": digest})
        for arm, seed in study.plan.runs:
            study.run(arm, seed, results={"x": SEEDS[arm][seed] + int(digest) / 100}, code=code)
        reads = [run.id for arm in SEEDS for run in study.history.runs(arm)]
        study.run("*", None, results={"y": 1}, reads=reads, code=code)
    (repeat,) = repeats(study.history)
    assert repeat.outcomes == {"P1": ("true", "true")}
    assert repeat.replications[0].changes == ["input: train"]
