"""A study's figures: the default ones, config keys on axes, and options that cannot apply."""

from statistics import fmean

import pytest
from grid_study import STUDY, grid_study

from prespec.cards.figures.study import FOREST, study_figures
from prespec.cards.view import load_view
from prespec.errors import BadInput
from prespec.registry.formats import Evidence


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return grid_study(tmp_path_factory.mktemp("grid"))


def figures(registry):
    view = load_view(registry.workspace, "warmup", "default")
    return {each.key: each for each in study_figures(view)}


def declared(registry, figure):
    original = registry.file.read_text()
    registry.file.write_text(f"{original}card:\n  figures:\n    f: {figure}\n")
    try:
        return figures(registry)["f"]
    finally:
        registry.file.write_text(original)


def mean_loss(registry, **settings):
    runs = (run for run in registry.history.records if run.key.is_arm)
    return fmean(run.results["loss"] for run in runs if settings.items() <= run.config.items())


def test_a_grid_with_no_card_gets_its_interaction_dose_response_forest_and_search(grid):
    assert list(figures(grid)) == ["interaction", "dose-1", FOREST, "search-1"]


def test_the_interaction_plot_has_a_point_for_each_cell(grid):
    chart = figures(grid)["interaction"].chart
    assert [panel.title for panel in chart.panels] == ["bias false", "bias true"]
    assert [each.label for each in chart.series] == ["norm none", "norm layer"]
    for bias, panel in zip([False, True], chart.panels, strict=True):
        assert len(panel.rows) == 6
        for row in panel.rows:
            cell = {"bias": bias, "norm": ["none", "layer"][row["series"]], "width": row["x"]}
            assert row["y"] == pytest.approx(mean_loss(grid, **cell))


def test_the_dose_response_curve_averages_the_other_keys(grid):
    (panel,) = figures(grid)["dose-1"].chart.panels
    expected = {width: mean_loss(grid, width=width) for width in (16, 64, 256)}
    assert {row["x"]: row["y"] for row in panel.rows} == pytest.approx(expected)


def test_named_arms_with_a_numeric_factor_get_the_curve_too(warmup):
    warmup.run_all()
    (panel,) = figures(warmup)["dose"].chart.panels
    assert {r["x"]: r["y"] for r in panel.rows} == pytest.approx({0: 3.1, 10: 2.6, 50: 2.1})


def test_every_search_is_drawn_with_its_winner_ringed(grid):
    chart = figures(grid)["search-1"].chart
    (panel,) = chart.panels
    runs = [run for run in grid.history.records if run.key.purpose == "search"]
    drawn = {(chart.series[row["series"]].label, row["x"]): row["y"] for row in panel.rows}
    assert drawn == {(run.arm, run.config["lr"]): run.results["loss"] for run in runs}
    assert [row["x"] for row in panel.rows if row.get("is_ringed")] == [3e-3] * 12


def test_a_search_over_two_keys_has_a_line_for_each_level_of_the_second(tmp_path):
    text = STUDY.replace("1e-2]}", "1e-2], decay: [0, 0.1]}").replace(
        "{lr: 1e-3,", "{decay: 0, lr: 1,"
    )
    chart = figures(grid_study(tmp_path, text.replace("64, 256", "256")))["search-1"].chart
    assert [each.label for each in chart.series] == ["decay 0", "decay 0.1"]
    assert [len(panel.rows) for panel in chart.panels] == [6] * 6


def test_the_forest_plot_has_the_claims_and_the_corrected_effects(grid):
    claims, *others = figures(grid)[FOREST].chart.panels
    first, second = (row for row in claims.rows if "says" in row)
    low, high = grid.value("interval(at(width=256).loss - at(width=16).loss)")
    assert first["says"].endswith(f"({low:.4f} to {high:.4f})".replace("-", "−"))
    assert second["says"].startswith("P2 (true): −0.1 < ")
    rows = {r["says"].rpartition(": ")[0]: r for p in others for r in p.rows if "says" in r}
    effect = rows["width: 16 → 256"]
    assert effect["value"] == pytest.approx(mean_loss(grid, width=256) - mean_loss(grid, width=16))
    assert effect["low"] < low < high < effect["high"]
    assert (effect["is_clear"], rows["bias: false → true"]["is_clear"]) == (True, False)


def test_a_config_key_goes_on_a_bar_charts_axis_and_arms_stay_apart(grid):
    chart = declared(grid, "{kind: bars, x: width, y: loss, where: {bias: true}}").chart
    rows = chart.panels[0].rows
    assert [row["name"] for row in rows if "name" in row] == ["width 16", "width 64", "width 256"]
    assert [each.label for each in chart.series] == ["norm none", "norm layer"]
    last = [row["mean"] for row in rows if "mean" in row][-1]
    assert last == pytest.approx(mean_loss(grid, width=256, norm="layer", bias=True))


def test_config_keys_go_on_a_heat_map_and_a_tuned_one_has_its_winner(grid):
    chart = declared(grid, "{kind: heatmap, x: width, y: norm, value: loss}").chart
    assert [(p.title, len(p.rows)) for p in chart.panels] == [("bias false", 6), ("bias true", 6)]
    chart = declared(grid, "{kind: lines, x: lr, y: loss}").chart
    assert {row["x"] for row in chart.panels[0].rows} == {3e-3}


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ("{kind: bars, x: widht, y: loss}", "unknown column 'widht'. Did you mean 'width'"),
        ("{kind: bars, y: loss, series: depth}", "unknown column 'depth'"),
        ("{kind: bars, y: loss, panels: depth}", "unknown column 'depth'"),
        ("{kind: bars, y: loss, where: {depth: 1}}", "unknown column 'depth'"),
        ("{kind: bars, y: loss, arms: nobody}", "unknown arm or group 'nobody'"),
        ("{kind: bars, y: loss, marks: {all: arms.loss}}", "not one number"),
        ("{kind: bars, y: loss, log_x: true}", "log_x"),
        ("{kind: lines, x: norm, y: loss, log_x: true}", "`log_x` cannot apply"),
        ("{kind: lines, x: width, y: loss, chance: floor}", "unknown column 'floor'"),
    ],
)
def test_an_option_that_cannot_apply_is_an_error(grid, figure, message):
    with pytest.raises(BadInput, match=message) as caught:
        declared(grid, figure)
    assert "study.yaml" in str(caught.value)


def test_a_result_that_no_run_has_is_named(grid):
    assert "No run has a number for los." in declared(grid, "{kind: bars, y: [loss, los]}").guide
    assert declared(grid, "{kind: bars, y: los}").is_empty


def test_a_summarised_curve_says_so(warmup, monkeypatch):
    warmup.run("cold", 0)
    summary = Evidence(curves={"loss": [(0, 1.0), (9, 0.5)]}, thinned={"curves": {"loss": 10}})
    monkeypatch.setattr("prespec.cards.view.StudyView.evidence", lambda *_: summary)
    assert "keeps a summary" in figures(warmup)["curve_1"].guide
