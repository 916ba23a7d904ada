"""A grid's effects, `at` and `slope`, against statsmodels' linear models."""

import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from warmup_registry import WarmupRegistry

from prespec.errors import BadInput
from prespec.verdict.effects import effects, level_means
from prespec.verdict.evaluate import evaluate
from prespec.verdict.gaps import gaps

STUDY = """\
title: A grid
config: {model: {width: 16}, norm: none, lambda: 1}
grid: {model.width: [16, 32, 64], norm: [none, layer]}
arms: {plain: {}}
seeds: [0, 1, 2]
results: [x]
pooled_noise: {}
"""


def measured(root, text, truth, noise=0.3):
    """The study with its runs, and the table of its cells' runs."""
    study, random, rows = WarmupRegistry(root, text), np.random.default_rng(0), []
    for name, arm in study.plan.arms.items():
        for seed in arm.seeds:
            x = (
                truth(*arm.cell.values()) + seed + random.normal(0, noise)
                if arm.cell
                else 99.0 + seed
            )
            study.run(name, seed, results={"x": x})
            if arm.cell:
                cell = {key.rpartition(".")[2]: level for key, level in arm.cell.items()}
                rows.append(cell | {"seed": str(seed), "x": x})
    return study, pd.DataFrame(rows)


def additive(width, norm):
    return 2 * np.log2(width) + 10 * (norm == "layer")


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return measured(tmp_path_factory.mktemp("grid"), STUDY, additive)


def test_at_is_the_mean_of_the_cells_and_leaves_out_the_arms_beside_them(grid):
    study, table = grid
    assert study.value("at(model__width=16).x") == pytest.approx(
        table.query("width == 16").x.mean()
    )
    cell = "at(model__width=64, norm='layer').x"
    assert study.value(cell) == study.value("width_64_norm_layer.x")
    assert [each.gap.end for each in gaps(study.history)] == ["plain"]


def test_a_slope_is_the_regression_coefficient(grid):
    study, table = grid
    for ours, formula, rows in (
        ("slope(model__width).x", "x ~ width + norm", table),
        ("slope(log(model__width)).x", "x ~ np.log(width) + norm", table),
        ("slope(model__width, norm='layer').x", "x ~ width", table.query("norm == 'layer'")),
    ):
        assert study.value(ours) == pytest.approx(ols(formula, rows).fit().params.iloc[-1])
    assert study.value("significant(2 < slope(log(model__width)).x < 4)") is True


def test_each_effect_is_the_claim_that_states_it(grid):
    study, _ = grid
    found = {each.label: each for each in effects(study.history)}
    claims = {
        "model.width: 16 → 64": "at(model__width=64).x - at(model__width=16).x",
        "norm: none → layer": "at(norm='layer').x - at(norm='none').x",
        "model.width: 16 → 32 × norm: none → layer": "width_32_norm_layer.x - width_32_norm_none.x "
        "- (width_16_norm_layer.x - width_16_norm_none.x)",
        "model.width: slope per doubling": "slope(log(model__width)).x * log(2)",
    }
    for label, claim in claims.items():
        assert found[label].value == pytest.approx(study.value(claim))
        expected = evaluate(study.history, claim).estimate.corrected(len(found))
        assert found[label].corrected.interval == pytest.approx(expected.interval)
    assert {label for label, each in found.items() if each.within_noise} == {
        label for label, each in found.items() if each.kind == "interaction"
    }
    assert len(json.loads(study.cli("score", "warmup", "--json").stdout)["effects"]) == 6


def test_a_cell_that_is_left_out_biases_no_effect_slope_or_curve(tmp_path):
    text = STUDY + "leave_out: [{model.width: 64, norm: layer}]\n"
    study, _ = measured(tmp_path, text, additive, noise=0)
    values = [each.value for each in effects(study.history)]
    assert values == pytest.approx([2, 4, 10, 0, 2])
    curve = level_means(study.history, "model.width")
    assert [each.levels for each in curve] == [(16,), (32,), (64,)]
    assert [each.by_seed[0] for each in curve] == pytest.approx([8, 10, 12])


def test_pooled_effects_in_incomplete_blocks_are_those_of_the_analysis_of_variance(tmp_path):
    """Each seed has half of the eight cells, as the blocks of a confounded field trial do."""
    arms = {
        f"n_{n}-p_{p}-k_{k}": {"seeds": [0, 2, 4] if (n + p + k) % 2 else [1, 3, 5]}
        for n, p, k in np.ndindex(2, 2, 2)
    }
    declared = {"grid": dict.fromkeys("npk", [0, 1]), "arms": arms, "pooled_noise": {"x": "linear"}}
    text = json.dumps({"title": "Blocks", "results": ["x"], **declared})
    study, table = measured(tmp_path, text, lambda n, p, k: n + n * k)
    model = ols("x ~ seed + (n + p + k) ** 2", table).fit()
    expected = anova_lm(model)
    found = {":".join(each.keys): each.contrast.estimate for each in effects(study.history)}
    assert len(found) == 6
    for term, estimate in found.items():
        assert (estimate.centre / estimate.se) ** 2 == pytest.approx(expected.F[term])
        assert estimate.freedom == model.df_resid == 12


def test_at_selects_named_arms_by_their_config_where_there_is_no_grid(tmp_path):
    arms = "factor: [lambda]\narms: {a: {}, b: {lambda: -2}, c: {lambda: -2}}\n"
    study = WarmupRegistry(tmp_path, "title: T\nconfig: {lambda: 1}\nresults: [loss]\n" + arms)
    study.run_all({"a": [1], "b": [4], "c": [10]})
    assert study.value("at(lambda_=-2).loss") == 7
    assert study.value("slope(lambda_).loss") == pytest.approx(-2)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("at(model__width=48).x", "no arm has model.width=48. Valid for model.width: 16, 32, 64"),
        ("at(width=16).x", "unknown factor 'width'.*model__width"),
        ("at(lambda_=1).x", "unknown factor"),
        ("at(norm=layer).x", "text in quotes"),
        ("at(norm='layer', norm='none').x", "twice|repeated"),
        ("at(norm='layer')", "should be written at"),
        ("at(16).x", "should be written at"),
        ("at(norm='layer').y", "unknown result"),
        ("slope(norm).x", "needs norm to be a number"),
        ("slope(model__width, model__width=16).x", "two arms that differ"),
        ("slope(sqrt(model__width)).x", "a slope is written"),
    ],
)
def test_a_wrong_selection_is_refused_with_its_cause(grid, expression, cause):
    with pytest.raises(BadInput, match=cause):
        grid[0].value(expression)
