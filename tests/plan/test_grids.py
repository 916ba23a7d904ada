import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warmup_registry import WarmupRegistry

from prespec.api import open_study
from prespec.errors import BadInput
from prespec.plan.grid import cells
from prespec.plan.schema import check_name

GRID = """\
title: A grid
entry: e:run
config: {model: {depth: 2}}
grid: {model.width: [16, 64], norm: [none, layer]}
results: [loss]
"""
LEVELS = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(-9, 9), st.text())


def test_each_cell_is_an_arm_and_the_keys_are_the_factor(tmp_path):
    plan = WarmupRegistry(tmp_path, GRID).plan
    assert list(plan.arms) == [f"width_{w}-norm_{n}" for w in (16, 64) for n in ("none", "layer")]
    assert plan.arms["width_64-norm_none"].config == {
        "model": {"depth": 2, "width": 64},
        "norm": "none",
    }
    assert plan.factor == ["model.width", "norm"]


def test_a_new_level_leaves_the_other_cells_their_names_and_runs(tmp_path):
    registry = WarmupRegistry(tmp_path, GRID)
    runs = [registry.run(arm, 0) for arm in registry.plan.arms]
    registry.edit("[16, 64]", "[8, 16, 32, 64]")
    assert not registry.amend().supersedes
    assert [registry.history.counted(run.arm, 0) for run in runs] == runs
    frame = open_study("warmup", root=tmp_path).results()
    assert (list(frame["model.width"]), list(frame.norm)[:2]) == (
        [16, 16, 64, 64],
        ["none", "layer"],
    )


def test_cells_can_be_left_out_and_named_arms_stand_beside(tmp_path):
    more = """\
leave_out: [{model.width: 16, norm: layer}]
arms:
  width_64-norm_none: {seeds: [7]}
  huge: {parent: width_64-norm_layer, model: {width: 999}}
"""
    arms = WarmupRegistry(tmp_path, GRID + more).plan.arms
    assert list(arms) == ["width_16-norm_none", "width_64-norm_none", "width_64-norm_layer", "huge"]
    assert (arms["width_64-norm_none"].seeds, arms["huge"].cell) == ([7], None)
    assert arms["huge"].config == {"model": {"depth": 2, "width": 999}, "norm": "layer"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GRID + "leave_out: [{width: 16}]", r":6: .*Did you mean 'model.width'"),
        (GRID + "leave_out: [{norm: batch}]", "unknown level of norm"),
        (GRID + "arms: {width_16-norm_none: {norm: layer}}", "sets its levels"),
        (GRID.replace("[16, 64]", "[16, 16.0]"), r":4: grid: .*too alike"),
        (GRID.replace("[none, layer]", str(list(range(6000)))), "the limit is 10,000"),
        (GRID.replace("grid:", "# grid:"), "needs `arms` or a `grid`"),
    ],
    ids=range(6),
)
def test_a_faulty_grid_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        WarmupRegistry(tmp_path, text).plan  # noqa: B018


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.dictionaries(st.text(), st.lists(LEVELS, min_size=1, max_size=3), min_size=1, max_size=3))
def test_any_cell_has_a_valid_name_that_depends_on_its_levels_alone(grid):
    try:
        named = cells(grid)
    except ValueError as error:
        assert "too alike" in str(error)
        return
    for name, cell in named.items():
        assert list(cells({key: [level] for key, level in cell.items()})) == [check_name(name)]
