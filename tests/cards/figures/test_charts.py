"""Charts show what the rows say, and stay well-formed and small whatever the rows hold."""

import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec.cards.figures import drawing, forest
from prespec.cards.figures.bars import bars
from prespec.cards.figures.chart import Chart
from prespec.cards.figures.heatmap import heatmap
from prespec.cards.figures.lines import lines
from prespec.cards.figures.maps import concept_map
from prespec.cards.figures.rows import matching
from prespec.cards.figures.series import Style
from prespec.cards.figures.skill import calibration
from prespec.errors import BadInput
from prespec.plan.presentation import Bars, Curves, Heatmap, Lines, Map

STYLE = Style(arms=["a", "b"], labels={})
LINES = Lines(kind="lines", table="t", x="x", y="y")
CURVES = Curves(kind="curves", y="loss")


def changed(figure, **options):
    return figure.model_copy(update=options)


def parsed(chart):
    return ElementTree.fromstring(drawing.themed_svg(json.dumps(chart.spec(), allow_nan=False)))


def said(chart):
    rows = (row for panel in chart.panels for row in panel.rows if "says" in row)
    return [(chart.series[row["series"]].label, row["says"]) for row in rows]


def place(element):
    return [
        float(x) for x in re.match(r"translate\((.*?),(.*?)\)", element.get("transform")).groups()
    ]


def test_a_line_is_the_mean_over_seeds_whatever_their_number_of_rows():
    rows = [{"arm": "a", "seed": s, "x": 1, "y": y} for s, y in [(0, 1), (0, 1), (0, 1), (1, 3)]]
    assert said(lines(LINES, rows, STYLE, {})) == [("a", "x 1: 2 (2 seeds, 1 to 3)")]


def test_arms_are_never_averaged_together_even_if_series_omits_them():
    rows = [{"arm": arm, "seed": 0, "k": "u", "x": 1, "y": y} for arm, y in [("a", 1), ("b", 3)]]
    chart = lines(changed(LINES, series=["k"]), rows, STYLE, {})
    assert said(chart) == [("u, a", "x 1: 1"), ("u, b", "x 1: 3")]
    assert chart.series[0].shape != chart.series[1].shape
    figure = Heatmap(kind="heatmap", table="t", x="x", y="k", value="y")
    assert [panel.rows[0]["value"] for panel in heatmap(figure, rows, STYLE).panels] == [1, 3]


def test_levels_that_print_alike_are_not_averaged_together():
    rows = [{"k": k, "x": 1, "y": y} for k, y in [(1.00001, 1), (1.00002, 3)]]
    chart = lines(changed(LINES, series=["k"]), rows, STYLE, {})
    assert [row["y"] for row in chart.panels[0].rows] == [1, 3]


def test_a_point_is_drawn_at_the_height_of_its_tick():
    rows = [{"x": x, "y": y} for x, y in [(0.1, 20), (0.2, 30), (0.3, 40)]]
    root = parsed(lines(LINES, rows, STYLE, {}))
    tick = next(text for text in root.findall(".//{*}text") if text.text == "40")
    markers = next(g for g in root.findall(".//{*}g") if "mark-symbol" in g.get("class", ""))
    assert place(markers[-1])[1] == pytest.approx(place(tick)[1] - 4, abs=0.6)


def test_an_arm_keeps_its_look_in_a_figure_without_the_others():
    rows = [{"arm": arm, "seed": 0, "x": 1, "y": 1} for arm in "ab"]
    both, alone = (lines(LINES, r, STYLE, {}).series for r in (rows, rows[1:]))
    assert alone == both[1:]
    assert (both[0].colour, both[0].shape) != (both[1].colour, both[1].shape)


def test_last_is_judged_within_each_run():
    rows = [{"arm": a, "seed": 0, "step": s} for a, s in [("a", 1), ("a", 5), ("b", 1), ("b", 9)]]
    assert [row["step"] for row in matching(rows, {"step": "last"})] == [5, 9]


def test_a_curve_of_many_steps_makes_a_small_file_that_keeps_its_spike():
    rows = [{"arm": "a", "seed": 0, "step": i, "loss": 1 / (i + 1)} for i in range(20_000)]
    rows[12_345]["loss"] = 7.0
    chart = lines(CURVES, rows, STYLE, {})
    assert len(drawing.themed_svg(json.dumps(chart.spec()))) < 20_000
    assert max(row["high"] for row in chart.panels[0].rows) == 7
    assert "averaged" in chart.guide


def test_curves_that_end_together_get_a_close_up_without_the_one_far_off():
    def curves(ends):
        return [
            {"arm": arm, "seed": 0, "step": step, "loss": end + 10 / (step + 1)}
            for arm, end in ends.items()
            for step in range(50)
        ]

    _, close = lines(CURVES, curves({"a": 1.0, "b": 1.02, "c": 5}), STYLE, {}).panels
    assert {row["series"] for row in close.rows} == {0, 1}
    assert min(row["x"] for row in close.rows) == 25
    assert len(lines(CURVES, curves({"a": 1, "b": 5}), STYLE, {}).panels) == 1


def test_a_logarithmic_axis_that_the_values_forbid_is_owned_up_to():
    rows = [{"x": 1, "y": 0}, {"x": 2, "y": 5}]
    assert "linear" in lines(changed(LINES, log_y=True), rows, STYLE, {}).guide
    assert "linear" not in lines(changed(LINES, log_x=True), rows, STYLE, {}).guide
    with pytest.raises(BadInput, match="`log_x` cannot apply"):
        lines(changed(LINES, log_x=True), [{"x": "low", "y": 1}], STYLE, {})


def test_a_figure_past_a_limit_is_refused():
    rows = [{"x": i, "y": i} for i in range(100)]
    with pytest.raises(BadInput, match="100 panels"):
        lines(changed(LINES, panels="x"), rows, STYLE, {})


def test_map_panels_share_one_scale():
    rows = [
        {"arm": arm, "label": label, "x": x, "y": 0}
        for arm, label, x in [("a", "p", -2), ("a", "q", 2), ("b", "p", -1), ("b", "q", 1)]
    ]
    root = parsed(concept_map(Map(kind="map", table="t"), rows, STYLE))
    dots = [g for g in root.findall(".//{*}g") if "mark-symbol role-mark" in g.get("class", "")]
    wide, narrow = (place(q)[0] - place(p)[0] for p, q in dots)
    assert wide == pytest.approx(2 * narrow, abs=0.1) and narrow > 0


def test_one_large_gap_does_not_squash_the_small_ones():
    sizes = {"a": 0.5, "b": -55, "c": 2}
    entries = [forest.Entry(k, v, (v - 0.3, v + 0.3), True) for k, v in sizes.items()]
    panels = forest.differences("Gaps", "Change", entries)
    assert [[r["name"] for r in p.rows if "name" in r] for p in panels] == [["a", "c"], ["b"]]


def test_gaps_of_every_size_take_few_axes():
    entries = [forest.Entry(str(i), 1.2**i, (0, 1.2**i), True) for i in range(40)]
    assert len(forest.differences("Gaps", "Change", entries)) == 3


def test_a_claim_is_shaded_where_it_holds():
    def row(bounds):
        panel = forest.claims([forest.Entry("P", 3, (2, 4), True, bounds)])
        return next(each for each in panel.rows if "value" in each)

    for bounds, holds in [((1, None), True), ((None, 1), False), ((0, 9), True), ((5, 9), False)]:
        drawn = row(bounds)
        assert (drawn["from"] < drawn["low"] < drawn["high"] < drawn["to"]) == holds


def test_calibration_shows_the_share_that_held():
    chart = calibration({"new": [(0.9, True), (0.9, True), (0.9, False), (0.1, False)]})
    shares = [
        (row["p"], row["held"], row["count"]) for row in chart.panels[0].rows if "count" in row
    ]
    assert shares == [(0.1, 0, 1), (pytest.approx(0.9), pytest.approx(2 / 3), 3)]
    parsed(chart)


def test_text_is_drawn_as_it_was_written():
    words = ["</text><b>&", "' + datum.x + '", '"\\', "__proto__", "constructor", "é中"]
    rows = [{"k": word, "x": word, "y": 1} for word in words]
    chart = lines(changed(LINES, series=["k"], y_label=words[1]), rows, STYLE, {words[2]: 1})
    texts = {text.text for text in parsed(chart).findall(".//{*}text")}
    assert {*words, f"{words[2]} (1)"} <= texts


cell = st.one_of(st.floats(), st.integers(-3, 3), st.none(), st.booleans(), st.text(max_size=5))
row = st.fixed_dictionaries(
    {"arm": st.sampled_from("ab"), "seed": st.integers(0, 1), "x": cell, "y": cell, "label": cell}
)


def every_chart(rows, log) -> list[Chart]:
    numeric = all(type(each["x"]) in (int, type(None)) for each in rows)
    charts = [
        lines(changed(LINES, log_y=log, log_x=log and numeric, chance=["label"]), rows, STYLE, {}),
        lines(changed(CURVES, y=["y"]), [r | {"step": i} for i, r in enumerate(rows)], STYLE, {}),
        bars(Bars(kind="bars", y="y", x="label", log_y=log), rows, STYLE, {}),
        heatmap(Heatmap(kind="heatmap", table="t", x="x", y="label", value="y"), rows, STYLE),
        concept_map(Map(kind="map", table="t", slider="seed"), rows, STYLE),
    ]
    return list(filter(None, charts))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(row, max_size=6), st.booleans())
def test_any_rows_give_a_finite_description(rows, log):
    for chart in every_chart(rows, log):
        json.dumps(chart.spec(), allow_nan=False, ensure_ascii=False).encode()


@settings(derandomize=True, max_examples=12, deadline=None)
@given(st.lists(row, min_size=4, max_size=8), st.booleans())
def test_any_rows_give_a_well_formed_picture_of_a_sane_size(rows, log):
    for chart in every_chart(rows, log):
        root = parsed(chart)
        assert float(root.get("width")) < 1400
        assert float(root.get("height")) < 1400
        assert not any("NaN" in e.get("transform", "") + e.get("d", "") for e in root.iter())
