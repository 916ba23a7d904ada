"""Charts show what the rows say, and stay well-formed and small whatever the rows hold."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prespec.cards import charts
from prespec.cards.drawing.svg import WIDTH, sheet
from prespec.cards.rows import matching
from prespec.errors import BadInput
from prespec.plan.presentation import Bars, Curves, Heatmap, Lines, Map

STYLE = charts.Style(arms=["a", "b"], labels={})
LINES = Lines(kind="lines", table="t", x="x", y="y")


def parsed(chart):
    return ElementTree.fromstring(sheet(chart, "A title"))


def tooltips(chart):
    return [element.text for element in parsed(chart).findall(".//{*}title")]


def test_a_line_is_the_mean_over_seeds_whatever_their_number_of_rows():
    rows = [{"arm": "a", "seed": s, "x": 1, "y": y} for s, y in [(0, 1), (0, 1), (0, 1), (1, 3)]]
    assert tooltips(charts.lines(LINES, rows, STYLE, {})) == ["a at 1: 2"]


def test_arms_are_never_averaged_together_even_if_series_omits_them():
    rows = [{"arm": arm, "seed": 0, "k": "u", "x": 1, "y": y} for arm, y in [("a", 1), ("b", 3)]]
    chart = charts.lines(LINES.model_copy(update={"series": ["k"]}), rows, STYLE, {})
    assert tooltips(chart) == ["u, a at 1: 1", "u, b at 1: 3"]


def test_a_point_is_drawn_at_the_height_of_its_tick():
    rows = [{"x": x, "y": y} for x, y in [(0.1, 20), (0.2, 30), (0.3, 40)]]
    root = parsed(charts.lines(LINES, rows, STYLE, {}))
    tick = next(text for text in root.findall(".//{*}text") if text.text == "40")
    marker = next(p for p in root.findall(".//{*}path") if len(p) and p[0].text.endswith("40"))
    height = float(re.match(r"M\S+ ([\d.]+)", marker.get("d"))[1])
    assert height == pytest.approx(float(tick.get("y")) - 4, abs=0.1)


def test_an_arm_keeps_its_colour_in_a_figure_without_the_others():
    rows = [{"arm": arm, "seed": 0, "x": 1, "y": 1} for arm in "ab"]
    both, alone = (charts.lines(LINES, r, STYLE, {}).legend for r in (rows, rows[1:]))
    assert alone == both[1:] != both[:1]


def test_last_is_judged_within_each_run():
    rows = [{"arm": a, "seed": 0, "step": s} for a, s in [("a", 1), ("a", 5), ("b", 1), ("b", 9)]]
    assert [row["step"] for row in matching(rows, {"step": "last"})] == [5, 9]


def test_a_curve_of_many_steps_makes_a_small_file():
    rows = [{"arm": "a", "seed": 0, "step": i, "loss": 1 / (i + 1)} for i in range(20_000)]
    chart = charts.lines(Curves(kind="curves", y="loss"), rows, STYLE, {})
    assert len(sheet(chart, "")) < 10_000


def test_a_figure_with_too_many_panels_is_refused():
    rows = [{"x": i, "y": i} for i in range(100)]
    with pytest.raises(BadInput, match="100 panels"):
        charts.lines(LINES.model_copy(update={"panels": "x"}), rows, STYLE, {})


def test_map_panels_share_one_scale():
    rows = [
        {"arm": arm, "label": label, "x": x, "y": 0}
        for arm, label, x in [("a", "p", -2), ("a", "q", 2), ("b", "p", -1), ("b", "q", 1)]
    ]
    root = parsed(charts.concept_map(Map(kind="map", table="t"), rows, STYLE))
    xs = [int(g.get("data-states").split(",")[0]) for g in root.findall(".//*[@data-states]")]
    assert xs[1] - xs[0] == 2 * (xs[3] - xs[2]) > 0


cell = st.one_of(st.floats(), st.integers(-3, 3), st.none(), st.text(max_size=5))
row = st.fixed_dictionaries(
    {"arm": st.sampled_from("ab"), "seed": st.integers(0, 1), "x": cell, "y": cell, "label": cell}
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(row, max_size=6), st.booleans())
def test_any_rows_give_well_formed_svg_with_every_marker_inside_its_panel(rows, log):
    drawn = [
        charts.lines(LINES.model_copy(update={"log_y": log, "log_x": log}), rows, STYLE, {}),
        charts.bars(Bars(kind="bars", y="y", x="label", log_y=log), rows, STYLE, {}),
        charts.heatmap(
            Heatmap(kind="heatmap", table="t", x="x", y="label", value="y"), rows, STYLE
        ),
        charts.concept_map(Map(kind="map", table="t", slider="seed"), rows, STYLE),
    ]
    for chart in filter(None, drawn):
        parsed(chart)
        for panel in chart.panels:
            for x, y in re.findall(r' d="M(\S+) ([^ m"]+)m', panel.body):
                assert 0 <= float(x) <= WIDTH
                assert 0 <= float(y) <= panel.height
