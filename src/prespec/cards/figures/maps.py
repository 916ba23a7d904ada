"""Maps of labelled points. At each stop of the slider, all panels and both axes share one scale."""

from prespec.cards.figures.chart import (
    BY_SERIES,
    GRID,
    HALO,
    INK,
    IS_PICKED,
    MUTED,
    READABLE,
    WIDTH,
    Chart,
    Panel,
    Series,
    Spec,
    layer,
    limited,
    width_of,
)
from prespec.cards.figures.rows import (
    Row,
    first_seed,
    grouped,
    is_plottable,
    key_of,
    levels,
    name_of,
)
from prespec.cards.figures.series import Style
from prespec.cards.typography import number
from prespec.plan.presentation import Map

MARGIN, GAP, LINE = 20, 6, 10  # in pixels: around the points, before a label, and a label's height
_IS_CHOSEN = "indexof(chosen, datum.word) >= 0"
_IS_LIT = f"{_IS_CHOSEN} || (length(picked) ? {IS_PICKED} : !length(chosen))"


def concept_map(figure: Map, rows: list[Row], style: Style) -> Chart | None:
    rows = [
        r for r in first_seed(rows) if all(is_plottable(r.get(c)) for c in (figure.x, figure.y))
    ]
    if not rows:
        return None
    stops = limited(levels(rows, figure.slider), "stops")
    groups = limited(levels(rows, figure.group), "series")
    limited(rows, "marks")
    words = {name_of(row.get(figure.label, "")): key_of(row, figure.group) for row in rows}
    word_at = {word: index for index, word in enumerate(limited(words, "points"))}
    bounds = {stop: _bounds(at, figure) for (stop,), at in grouped(rows, [figure.slider]).items()}
    panels = []
    for title, of_panel in style.panels(rows, figure.panels or "arm"):
        drawn = []
        for (stop,), at_stop in grouped(of_panel, [figure.slider]).items():
            dots = [_dot(row, figure, bounds[stop]) for row in limited(at_stop, "points")]
            for dot, row in zip(dots, at_stop, strict=True):
                dot["word"], dot["stop"] = word_at[dot["label"]], stops.index(stop)
                dot["series"] = groups.index(key_of(row, figure.group))
            drawn += _labelled(dots)
        panels.append(Panel(title, drawn, _layers(figure), height=None))
    stop_names = [style.title(figure.slider, stop) for stop in stops] if figure.slider else []
    return Chart(
        panels,
        series=[Series(style.title(figure.group, group), i) for i, group in enumerate(groups)],
        keep="datum.stop == stop",
        params={"stop": len(stops) - 1, "chosen": []},
        stops=stop_names,
        words=[(word, groups.index(group)) for word, group in words.items()],
    )


def _bounds(rows: list[Row], figure: Map) -> tuple[float, float, float]:
    """The centre of the points, and the side of the square that holds them."""
    xs, ys = [row[figure.x] for row in rows], [row[figure.y] for row in rows]
    side = max(max(xs) - min(xs), max(ys) - min(ys))
    return (max(xs) + min(xs)) / 2, (max(ys) + min(ys)) / 2, side or 1


def _dot(row: Row, figure: Map, bounds: tuple[float, float, float]) -> Spec:
    *centre, side = bounds
    x, y = (
        round(WIDTH / 2 + (row[column] - middle) / side * (WIDTH - 2 * MARGIN), 1)
        for column, middle in zip((figure.x, figure.y), centre, strict=True)
    )
    label = name_of(row.get(figure.label, ""))
    says = f"{label} at ({number(row[figure.x])}, {number(row[figure.y])})"
    return {"x": x, "y": y, "label": label, "says": says}


def _labelled(dots: list[Spec]) -> list[Spec]:
    """A label is shown on whichever side it covers nothing, or else only when it is chosen."""
    taken = [(dot["x"] - 4, dot["x"] + 4, dot["y"]) for dot in dots]
    for dot in dots:
        x, y, length = dot["x"], dot["y"], 0.85 * width_of(dot["label"])
        spans = {1: (x + GAP, x + GAP + length), -1: (x - GAP - length, x - GAP)}
        free = [
            side
            for side, (left, right) in spans.items()
            if left > 2 and right < WIDTH - 2
            if not any(abs(y - level) < LINE and a < right and left < b for a, b, level in taken)
        ]
        if free:
            taken.append((*spans[free[0]], y))
        inwards = 1 if x < WIDTH / 2 else -1
        dot |= {"side": free[0] if free else inwards, "has_room": bool(free)}
    return dots


def _layers(figure: Map) -> list[Spec]:
    def axis(channel: str, label: str) -> Spec:
        frame = {"values": [0, WIDTH], "gridColor": GRID, "labels": False, "ticks": False}
        return {
            "field": channel,
            "type": "quantitative",
            "title": label or None,
            "scale": {"domain": [0, WIDTH], "nice": False},
            "axis": frame | {"domain": False},
        }

    at = {"x": axis("x", figure.x_label), "y": axis("y", figure.y_label)}
    dot = READABLE | {
        "opacity": {"expr": f"{_IS_LIT} ? 1 : 0.35"},
        "size": {"expr": f"{_IS_CHOSEN} ? 140 : 46"},
    }
    beside = {
        "align": {"expr": "datum.side > 0 ? 'left' : 'right'"},
        "dx": {"expr": f"datum.side * ({_IS_CHOSEN} ? {GAP + 3} : {GAP})"},
        "limit": WIDTH // 2,
    }
    quiet = READABLE | beside | {"fontSize": LINE, "color": MUTED, "opacity": dot["opacity"]}
    loud = beside | {"fontSize": 14, "fontWeight": "bold"}
    text = {"field": "label"}
    return [
        layer("text", quiet, f"datum.has_room && !({_IS_CHOSEN})", text=text, **at),
        layer("point", dot, color=BY_SERIES, shape=BY_SERIES, **at),
        layer("text", loud | HALO, _IS_CHOSEN, text=text, **at),
        layer("text", READABLE | loud | {"color": INK}, _IS_CHOSEN, text=text, **at),
    ]
