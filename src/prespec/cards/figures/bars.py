"""Horizontal bars, with a marker for each seed. A row is named above its bars."""

from collections.abc import Mapping

from prespec.cards.figures.chart import (
    BY_SERIES,
    MOST,
    READABLE,
    Chart,
    Panel,
    Spec,
    layer,
    limited,
    numeric,
)
from prespec.cards.figures.layers import NOT_LOGARITHMIC, downwards, reference_lines, row_names
from prespec.cards.figures.rows import Row, all_positive, grouped, levels, melted
from prespec.cards.figures.series import Point, Style, sentences
from prespec.cards.typography import number
from prespec.plan.presentation import Bars

THICKNESS, NAME_HEIGHT = 13, 20
MOST_SEEDS = 20  # marked on a bar


def bars(figure: Bars, rows: list[Row], style: Style, marks: Mapping[str, float]) -> Chart | None:
    rows = melted(rows, figure.y)
    if not rows:
        return None
    columns = style.series_columns(figure, rows, figure.x)
    has_legend = len(grouped(rows, columns)) > 1
    if not has_legend and figure.x == "arm" and len(levels(rows, "arm")) <= MOST["series"]:
        columns = ["arm"]  # each bar takes its arm's look
    keys = list(grouped(rows, columns))
    values = [*(row["_value"] for row in rows), *marks.values()]
    log = figure.log_y and all_positive(values)
    base = min(values) / 2 if log else 0
    across = numeric(style.value_label(figure), log, {"padding": 0, "nice": not log})
    panels = []
    for title, of_panel in style.panels(rows, figure.panels):
        drawn, height = _rows(of_panel, figure.x, columns, keys, style, base)
        down = downwards(height, figure.x_label)
        layers = [*_layers(across, down), *reference_lines(marks, "x", across), *row_names(down)]
        panels.append(Panel(title, drawn, layers, height))
    guide = sentences(
        any("seed" in row for panel in panels for row in panel.rows)
        and "A bar is the mean of the seeds that ran; a mark is one seed.",
        log != figure.log_y and NOT_LOGARITHMIC,
    )
    shared = "" if figure.panels == "measure" else "x"
    return Chart(panels, guide, style.series(keys, columns), has_legend, shared=shared)


def _rows(
    rows: list[Row], x: str, columns: list[str], keys: list[tuple], style: Style, base: float
) -> tuple[list[Spec], float]:
    """What a panel draws, and its height."""
    by_category, top = grouped(rows, [x]), 0.0
    drawn: list[Spec] = []
    for value in limited(levels(rows, x), "categories"):
        name = style.title(x, value)
        drawn.append({"name": name, "at": top + NAME_HEIGHT * 0.6})
        top += NAME_HEIGHT
        said = "" if x in columns else f"{name}: "  # the viewer names the series
        for key, found in grouped(by_category[value,], columns).items():
            point, place = Point.of(found), {"series": keys.index(key), "at": top + THICKNESS / 2}
            drawn.append(place | {"mean": point.mean, "base": base, "says": said + point.says})
            seeds = list(point.seeds.items())[:MOST_SEEDS] if len(point.seeds) > 1 else []
            drawn += [
                place | {"seed": each, "says": f"{said}seed {seed}: {number(each)}"}
                for seed, each in seeds
            ]
            top += THICKNESS
    means = [row for row in drawn if "mean" in row]
    for row, shown in zip(means, _aligned([row["mean"] for row in means]), strict=True):
        row["shown"] = shown
    return drawn, top + 6


def _aligned(values: list[float]) -> list[str]:
    """Values of like size are printed to the same decimal place."""
    sizes = [abs(value) for value in values if value] or [1]
    if not (0.1 <= max(sizes) < 1e4 and max(sizes) < 30 * min(sizes)):
        return [number(value) for value in values]
    places = 4 - len(str(int(max(sizes)))) if any(value % 1 for value in values) else 0
    return [number(value, places) for value in values]


def _layers(across: Spec, down: Spec) -> list[Spec]:
    is_bar = "isValid(datum.mean)"
    bar = READABLE | {"strokeWidth": THICKNESS - 1, "opacity": 0.45}
    ends = {"x": across | {"field": "mean"}, "x2": {"field": "base"}}
    seed = {"x": across | {"field": "seed"}, "y": down, "color": BY_SERIES, "shape": BY_SERIES}
    printed = {"x": "width", "dx": 8, "align": "left", "fontSize": 11}
    return [
        layer("rule", bar, is_bar, y=down, color=BY_SERIES, **ends),
        layer("point", READABLE, "isValid(datum.seed)", **seed),
        layer("text", printed, is_bar, y=down, text={"field": "shown"}),
    ]
