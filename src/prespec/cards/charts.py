"""From a figure's declaration and its rows to a chart."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from prespec.cards.drawing import fields, plots
from prespec.cards.drawing.axes import Frame, category_axis, numeric_axis
from prespec.cards.drawing.plots import Point, Series
from prespec.cards.drawing.svg import Chart, Look
from prespec.cards.rows import Row, first_seed, grouped, is_plottable, levels, melted, name_of
from prespec.errors import BadInput
from prespec.plan.presentation import Bars, Curves, Heatmap, Lines, Map

MOST_POINTS = 160  # on a line; neighbours are averaged beyond it
MOST = {"panels": 32, "series": 64, "categories": 200, "stops": 200, "points": 1000}


@dataclass(frozen=True)
class Style:
    """What all figures of a study share: an arm keeps its look, and a column its label."""

    arms: Sequence[str]
    labels: Mapping[str, str]

    def label(self, column: str) -> str:
        return self.labels.get(column, column)

    def name(self, column: str, value: str) -> str:
        return value if column == "arm" else self.label(value)

    def title(self, column: str, value: str, row: Row) -> str:
        if is_plottable(row.get(column)):
            return f"{self.label(column)} {value}"
        return self.name(column, value)

    def looks(self, keys: Sequence[tuple[str, ...]], columns: Sequence[str]) -> list[Look]:
        """The first column sets colour and marker, and the others the dash."""
        known = list(self.arms) if columns[:1] == ["arm"] else []
        firsts = list(dict.fromkeys([(arm,) for arm in known] + [key[:1] for key in keys]))
        others = list(dict.fromkeys(key[1:] for key in keys))
        return [Look(firsts.index(key[:1]), others.index(key[1:])) for key in keys]


def lines(
    figure: Lines | Curves, rows: list[Row], style: Style, marks: Mapping[str, float]
) -> Chart | None:
    x, chance, log_x = (
        (figure.x, figure.chance, figure.log_x)
        if isinstance(figure, Lines)
        else ("step", [], False)
    )
    rows = [row for row in melted(rows, figure.y) if row.get(x) is not None]
    if not rows:
        return None
    across_label = figure.x_label or style.label(x)
    if all(is_plottable(row[x]) for row in rows):
        rows = [{**row, "_at": row[x]} for row in rows]
        across = numeric_axis((row[x] for row in rows), across_label, log_x, pad=0.03)
    else:
        names = _limited(levels(rows, x), "categories")
        rows = [{**row, "_at": names.index(name_of(row[x]))} for row in rows]
        across = category_axis(names, across_label, 330)
    columns, looks = _series(figure, rows, x, style)
    content = {
        title: [
            Series(*looks[key], _thinned(_points(found, x)), _chance(found, x, chance))
            for key, found in grouped(of_panel, columns).items()
        ]
        for title, of_panel in _panels(figure.panels, rows, style).items()
    }
    panels, is_merged = [], False
    for title, series in content.items():
        values = [*_in_view(figure, content, title), *marks.values()]
        up = numeric_axis(values, _value_label(figure, style), figure.log_y)
        band = _envelope(point for each in series for point in each.chance)
        is_merged |= any(each.chance != band for each in series)
        panels.append(plots.lines(Frame(across, up, title), series, band, marks))
    legend = [plots.line_key(*look) for look in looks.values() if look[0]]
    if any(each.chance for series in content.values() for each in series):
        legend.append(plots.chance_key("chance, over all lines" if is_merged else "chance"))
    return Chart(panels, legend + plots.mark_keys(marks))


def bars(figure: Bars, rows: list[Row], style: Style, marks: Mapping[str, float]) -> Chart | None:
    rows = melted(rows, figure.y)
    if not rows:
        return None
    columns, looks = _series(figure, rows, figure.x, style)
    content, names = {}, {}
    for title, of_panel in _panels(figure.panels, rows, style).items():
        names[title] = _limited(levels(of_panel, figure.x), "categories")
        placed = [{**r, "_at": names[title].index(name_of(r.get(figure.x, "")))} for r in of_panel]
        by_series = grouped(placed, columns).items()
        content[title] = [Series(*looks[key], _points(found, figure.x)) for key, found in by_series]
    panels = []
    for title, series in content.items():
        groups = [[each] for each in series]
        if len(looks) == 1 and figure.x == "arm":  # each bar takes its arm's look
            points = series[0].points
            of_arms = style.looks([(point.name,) for point in points], ["arm"])
            groups = [[Series(p.name, look, [p]) for p, look in zip(points, of_arms, strict=True)]]
        values = [*_in_view(figure, content, title), *marks.values()]
        log = figure.log_y and min(values) > 0
        values.append(min(values) / 2 if log else 0)
        across = numeric_axis(values, _value_label(figure, style), log, pad=0.02)
        shown = [style.name(figure.x, name) for name in names[title]]
        panels.append(plots.bars(across, shown, title, groups, marks))
    legend = [plots.marker_key(*look) for look in looks.values() if len(looks) > 1]
    return Chart(panels, legend + plots.mark_keys(marks))


def heatmap(figure: Heatmap, rows: list[Row], style: Style) -> Chart | None:
    rows = melted(rows, [figure.value])
    if not rows:
        return None
    xs, ys = (_limited(levels(rows, column), "categories") for column in (figure.x, figure.y))
    across = category_axis(xs, figure.x_label or style.label(figure.x), 320)
    height = min(max(20 * len(ys), 120), 260)
    up = category_axis(ys, figure.y_label or style.label(figure.y), height, upright=True)
    by_arm = "arm" not in (figure.x, figure.y) and len(levels(rows, "arm")) > 1
    grids = {
        title: {
            (xs.index(x), ys.index(y)): fmean(row["_value"] for row in cell)
            for (x, y), cell in grouped(of_panel, [figure.x, figure.y]).items()
        }
        for title, of_panel in _panels(figure.panels or "arm" * by_arm, rows, style).items()
    }
    scale = numeric_axis((value for grid in grids.values() for value in grid.values()), "", pad=0)
    panels = [
        fields.heatmap(Frame(across, up, t, height), grid, scale) for t, grid in grids.items()
    ]
    return Chart(panels, fields.shade_keys(scale, style.label(figure.value)))


def concept_map(figure: Map, rows: list[Row], style: Style) -> Chart | None:
    rows = [
        r for r in first_seed(rows) if all(is_plottable(r.get(c)) for c in (figure.x, figure.y))
    ]
    if not rows:
        return None
    stops = _limited(levels(rows, figure.slider), "stops")
    groups = _limited(levels(rows, figure.group), "series")
    keys = [plots.marker_key(style.label(group), Look(i)) for i, group in enumerate(groups)]
    panels: dict[str, list[fields.Dot]] = {}
    listing = {}
    for title, of_panel in _panels(figure.panels or "arm", rows, style).items():
        dots = grouped(of_panel, [figure.label, figure.group])
        for label, group in _limited(list(dots), "points"):
            at = {name_of(r.get(figure.slider, "")): r for r in dots[label, group]}
            places = [(at[s][figure.x], at[s][figure.y]) if s in at else None for s in stops]
            index = groups.index(group)
            dot = fields.Dot(label, keys[index].label, Look(index), places)
            panels.setdefault(title, []).append(dot)
            listing[label] = keys[index]
    legend = [key for key in keys if key.label]
    stop_names = [f"{style.label(figure.slider)} {stop}" for stop in stops] if figure.slider else []
    return Chart(fields.maps(panels, len(stops)), legend, stop_names, list(listing.items()))


def _limited(items: list, what: str) -> list:
    if len(items) > MOST[what]:
        raise BadInput(
            f"it would have {len(items):,} {what}, and the most is {MOST[what]:,}. "
            "Narrow it with `where` or `arms`."
        )
    return items


def _panels(column: str, rows: list[Row], style: Style) -> dict[str, list[Row]]:
    groups = grouped(rows, [column])
    return {
        style.title(column, name, groups[name,][0]): groups[name,]
        for name in _limited(levels(rows, column), "panels")
    }


def _series(
    figure: Lines | Curves | Bars, rows: list[Row], x: str, style: Style
) -> tuple[list[str], dict[tuple[str, ...], tuple[str, Look]]]:
    """The columns that tell series apart, and each series' label and look.

    Different arms or measures are never averaged together, even if `series` omits them.
    """
    columns = list(figure.series)
    for column in ("arm", "measure"):
        apart = [*columns, x, figure.panels]
        mixed = len(grouped(rows, [*apart, column])) > len(grouped(rows, apart))
        lone_arm = column == "arm" and not columns and len(figure.y) == 1 and "arm" in rows[0]
        if column not in apart and (mixed or lone_arm):
            columns.append(column)
    groups = grouped(rows, columns)
    keys = _limited(list(groups), "series")
    labels = [
        ", ".join(style.title(c, v, groups[key][0]) for c, v in zip(columns, key, strict=True))
        for key in keys
    ]
    return columns, dict(
        zip(keys, zip(labels, style.looks(keys, columns), strict=True), strict=True)
    )


def _points(rows: list[Row], x: str) -> list[Point]:
    """At each place, the mean of each seed's mean."""
    places: dict[float, dict[object, list[float]]] = {}
    names = {}
    for row in rows:
        places.setdefault(row["_at"], {}).setdefault(row.get("seed"), []).append(row["_value"])
        names[row["_at"]] = row.get(x, "")
    spreads = {at: [fmean(values) for values in seeds.values()] for at, seeds in places.items()}
    return [
        Point(at, fmean(spreads[at]), spreads[at], name_of(names[at])) for at in sorted(spreads)
    ]


def _thinned(points: list[Point]) -> list[Point]:
    size = math.ceil(len(points) / MOST_POINTS)
    if size == 1:
        return points
    return [
        Point(
            fmean(p.at for p in run),
            fmean(p.mean for p in run),
            [fmean(min(p.spread) for p in run), fmean(max(p.spread) for p in run)],
            f"{run[0].name} to {run[-1].name}",
        )
        for run in (points[start : start + size] for start in range(0, len(points), size))
    ]


def _chance(rows: list[Row], x: str, bounds: list[str]) -> list[Point]:
    means = (point for bound in bounds for point in _points(melted(rows, [bound]), x))
    return _envelope(Point(point.at, point.mean, [point.mean], "") for point in means)


def _envelope(points: Iterable[Point]) -> list[Point]:
    """At each place, the least and the greatest of the points there."""
    found: dict[float, list[float]] = {}
    for point in points:
        found.setdefault(point.at, []).extend(point.spread)
    return [Point(at, min(vs), [min(vs), max(vs)], "") for at, vs in sorted(found.items())]


def _in_view(
    figure: Lines | Curves | Bars, content: Mapping[str, list[Series]], title: str
) -> list[float]:
    """Panels share a scale, unless each shows a measure of its own."""
    panels = [content[title]] if figure.panels == "measure" else content.values()
    points = (p for panel in panels for series in panel for p in (*series.points, *series.chance))
    return [value for point in points for value in point.spread]


def _value_label(figure: Lines | Curves | Bars, style: Style) -> str:
    return figure.y_label or (style.label(figure.y[0]) if len(figure.y) == 1 else "")
