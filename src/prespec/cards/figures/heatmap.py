"""A grid of cells coloured by a value, on one scale for all panels."""

from prespec.cards.figures.chart import (
    READABLE,
    WIDTH,
    Chart,
    Panel,
    Spec,
    layer,
    limited,
    width_of,
)
from prespec.cards.figures.rows import Row, grouped, levels, melted
from prespec.cards.figures.series import Point, Style, has_seeds, varies_within
from prespec.cards.typography import number
from prespec.plan.presentation import Heatmap


def heatmap(figure: Heatmap, rows: list[Row], style: Style) -> Chart | None:
    rows = melted(rows, [figure.value])
    if not rows:
        return None
    xs, ys = (limited(levels(rows, column), "categories") for column in (figure.x, figure.y))
    x_label = figure.x_label or style.label(figure.x)
    y_label = figure.y_label or style.label(figure.y)
    ticks = {
        "x_ticks": [style.name(figure.x, x) for x in xs],
        "y_ticks": [style.name(figure.y, y) for y in ys],
    }

    def cell(x: int, y: int, point: Point) -> Spec:
        place = f"{x_label} {ticks['x_ticks'][x]}, {y_label} {ticks['y_ticks'][y]}"
        return {"x": x, "y": y, "value": point.mean, "says": f"{place}: {point.says}"}

    content = [
        (title, [cell(xs.index(x), ys.index(y), Point.of(at)) for (x, y), at in found.items()])
        for title, of_panel in _panels(figure, rows, style)
        for found in [grouped(of_panel, [figure.x, figure.y])]
    ]
    cells = [each for _, of_panel in content for each in of_panel]
    height = min(max(22 * len(ys), 120), 260)
    _print_values(cells, WIDTH / len(xs), height / len(ys))
    across = _axis("x", x_label, range(len(xs)), labelAngle=0)
    up = _axis("y", y_label, range(len(ys))[::-1])
    # The lightness of viridis rises steadily, so it needs no colour vision.
    shade = {"field": "value", "type": "quantitative", "scale": {"scheme": "viridis"}}
    shade["legend"] = {"title": style.label(figure.value), "gradientLength": 180}
    ink = {"fontSize": 10, "color": {"expr": "datum.is_dark ? 'white' : 'black'"}}
    layers = [
        layer("rect", READABLE, x=across, y=up, color=shade),
        layer("text", ink, "datum.shown", x=across, y=up, text={"field": "shown"}),
    ]
    guide = "A cell is the mean of the seeds that ran."
    return Chart(
        [Panel(title, of_panel, layers, height) for title, of_panel in content],
        guide if has_seeds(rows) else "",
        params=ticks,
    )


def _panels(figure: Heatmap, rows: list[Row], style: Style) -> list[tuple[str, list[Row]]]:
    """Arms that would fall on one cell get a panel each."""
    panels = style.panels(rows, figure.panels)
    cells = [figure.x, figure.y, figure.panels]
    for column in [*style.factors, "arm"]:
        if varies_within(rows, cells, column):
            cells.append(column)
            panels = [
                (", ".join(filter(None, (outer, inner))), found)
                for outer, of_panel in panels
                for inner, found in style.panels(of_panel, column)
            ]
    return limited(panels, "panels")


def _axis(channel: str, label: str, domain: range, **more: object) -> Spec:
    axis = {"labelExpr": f"{channel}_ticks[datum.value]", "domain": False, "ticks": False}
    return {
        "field": channel,
        "type": "ordinal",
        "title": label,
        "scale": {"domain": list(domain)},
        "axis": axis | {"labelPadding": 5} | more,
    }


def _print_values(cells: list[Spec], width: float, height: float) -> None:
    """Each cell shows its value, if all have room."""
    values = [cell["value"] for cell in cells]
    low, high = min(values), max(values)
    shown = [number(value, 2 if max(-low, high) < 10 else 0) for value in values]
    if height >= 12 and max(map(width_of, shown)) < width and len(set(shown)) > (low < high):
        for cell, words in zip(cells, shown, strict=True):
            cell |= {"shown": words, "is_dark": cell["value"] - low <= 0.55 * (high - low)}
