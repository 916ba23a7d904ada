"""The one description of a chart. The cards' pictures, the report and the paper all draw it.

A panel is a layered Vega-Lite view with its rows inline. Users' text appears only as data and as
titles, never in an expression. The report's viewer relies on three conventions: a row's `series`
is a position in `Chart.series`, a mark with a pointer cursor can be read, and what the reader is
told is its row's `says`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from unicodedata import east_asian_width

from prespec.errors import BadInput

Spec = dict[str, Any]

WIDTH, HEIGHT = 330, 200  # of a panel's plotting area: legible on a phone and in a paper's column
FONT_SIZE = 12
PAPER, INK, MUTED, GRID, CHANCE = "#ffffff", "#1f2328", "#59636e", "#e4e7eb", "#8c959f"
# Okabe and Ito's colours, then Tol's. Shapes repeat what the colours say.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222"]
COLOURS += ["#882255", "#999933", "#332288"]
DARK = {PAPER: "#0d1117", INK: "#e6edf3", MUTED: "#9ea7b3", GRID: "#2d333b"}
DARK |= {"#0072b2": "#2f8fe0", "#222222": "#dddddd", "#882255": "#c2457f", "#332288": "#8f7ff0"}
SHAPES = [  # paths in a box from -1 to 1
    "M-1 0A1 1 0 1 0 1 0A1 1 0 1 0-1 0Z",
    "M-.9-.9H.9V.9H-.9Z",
    "M0-1.2L1.15 .9H-1.15Z",
    "M0-1.25L1.25 0L0 1.25L-1.25 0Z",
    "M0 1.2L1.15-.9H-1.15Z",
    "M-.4-1.2H.4V-.4H1.2V.4H.4V1.2H-.4V.4H-1.2V-.4H-.4Z",
    "M1.2 0L-.9 1.15V-1.15Z",
]
DASHES = [[1, 0], [6, 3], [9, 3, 2, 3], [12, 3]]
MOST = {"panels": 32, "series": 64, "categories": 200, "stops": 200, "points": 1000, "marks": 50000}

IS_PICKED = "(!length(picked) || !isValid(datum.series) || indexof(picked, datum.series) >= 0)"
_TICK = "!datum.label ? '' : format(datum.value, abs(datum.value) < 1e4 ? '.10~g' : '.10~s')"
_UNPRINTABLE = re.compile("[\x00-\x20\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]+")
_THEME: Spec = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "concat": {"spacing": 24},
    "title": {"anchor": "start", "frame": "group", "color": INK, "fontSize": FONT_SIZE},
    "text": {"color": INK, "fontSize": FONT_SIZE},
    "point": {"filled": True, "opacity": 1, "size": 46},
    "axis": {
        **{"domainColor": MUTED, "tickColor": MUTED, "gridColor": GRID, "labelColor": MUTED},
        **{"labelFontSize": FONT_SIZE, "labelOverlap": "greedy", "labelSeparation": 4},
        **{"titleColor": INK, "titleFontSize": FONT_SIZE, "titleFontWeight": "normal"},
        **{"labelFlush": False, "labelLimit": 130},
    },
    "axisX": {"titleLimit": {"expr": "room + 40"}},
    "axisY": {"titleLimit": HEIGHT + 50, "domain": False, "tickOpacity": 0},
    "legend": {
        **{"labelColor": INK, "labelFontSize": FONT_SIZE, "labelLimit": 300},
        **{"titleColor": INK, "titleFontSize": FONT_SIZE, "titleFontWeight": "normal"},
        **{"orient": "bottom", "direction": "horizontal", "offset": 10, "symbolLimit": 0},
    },
}


@dataclass(frozen=True)
class Series:
    """A name and its look, by position in the lists above."""

    label: str
    index: int = 0
    variant: int | None = None  # among series of one colour

    @property
    def colour(self) -> str:
        return COLOURS[self.index % len(COLOURS)]

    @property
    def shape(self) -> str:
        return SHAPES[(self.index if self.variant is None else self.variant) % len(SHAPES)]

    @property
    def dash(self) -> list[int]:
        return DASHES[(self.variant or 0) % len(DASHES)]


@dataclass(frozen=True)
class Panel:
    title: str
    rows: list[Spec]
    layers: list[Spec]
    height: float | None = HEIGHT  # None for a square


@dataclass(frozen=True)
class Chart:
    panels: list[Panel]
    guide: str = ""  # how to read the marks
    series: Sequence[Series] = ()
    has_legend: bool = True
    margin: int = 62  # the pixels that a panel needs beside it, for its axis or its figures
    shared: str = ""  # the axes, "x" or "y" or both, on which all panels have one scale
    keep: str = IS_PICKED  # an expression: the rows that are drawn
    params: Mapping[str, Any] = field(default_factory=dict)  # what expressions read
    zoom: Sequence[tuple[float, str]] = ()  # the places that the report can zoom between
    stops: Sequence[str] = ()  # of a map's slider; a picture shows the last
    words: Sequence[tuple[str, int]] = ()  # a map's labels, each with its series

    def __post_init__(self) -> None:
        limited(range(sum(len(panel.rows) for panel in self.panels)), "marks")

    def spec(self, columns: int = 2, width: int = WIDTH, warnings: Sequence[str] = ()) -> Spec:
        """Vega-Lite, with at most `columns` panels abreast, each `width` wide."""
        columns = min(columns, len(self.panels))
        names = [each.label for each in self.series]
        params = {"room": width, "names": names, "picked": [], **self.params}
        entry = min(max(map(width_of, names), default=0), 300) + 26
        legend = {"columns": max(1, int(columns * (width + 30) / entry))}
        notice = {"text": warnings, "color": COLOURS[1], "limit": columns * width, "offset": 8}
        return _tidied(
            {
                **({"title": notice} if warnings else {}),
                "params": [{"name": name, "value": value} for name, value in params.items()],
                "concat": [self._view(panel, width) for panel in self.panels],
                "columns": columns,
                "resolve": {"scale": dict.fromkeys(self.shared, "shared")},
                "autosize": {"type": "pad", "resize": True},
                "background": PAPER,
                "padding": {"left": 5, "top": 9, "right": 5, "bottom": 5},
                "config": _THEME | {"legend": {**_THEME["legend"], **legend}},
            }
        )

    def _view(self, panel: Panel, width: int) -> Spec:
        title = {"title": {"text": panel.title, "limit": {"expr": "room"}}} if panel.title else {}
        return title | {
            "width": width,
            "height": panel.height or width,
            "data": {"values": panel.rows},
            "transform": [{"filter": self.keep}],
            "layer": [self._dressed(each) for each in panel.layers],
        }

    def _dressed(self, layer: Spec) -> Spec:
        """A layer with its channels that are set to BY_SERIES filled in."""
        legend = {"title": None, "labelExpr": "names[datum.value]", "symbolOpacity": 1}
        shows_legend = self.has_legend and any(each.label for each in self.series)
        encoding = dict(layer["encoding"])
        for channel, look in (("color", "colour"), ("shape", "shape"), ("strokeDash", "dash")):
            if encoding.get(channel) is BY_SERIES:
                looks = [getattr(each, look) for each in self.series]
                encoding[channel] = BY_SERIES | {
                    "scale": {"domain": list(range(len(looks))), "range": looks},
                    "legend": legend if shows_legend and channel != "strokeDash" else None,
                }
        return layer | {"encoding": encoding}


BY_SERIES: Spec = {"field": "series", "type": "nominal"}
READABLE: Spec = {"cursor": "pointer"}
HALO: Spec = {"color": PAPER, "stroke": PAPER, "strokeWidth": 4, "strokeJoin": "round"}


def layer(mark: str, style: Spec, where: str = "", /, **encoding: Spec) -> Spec:
    """Marks for the rows that pass the expression `where`."""
    only = {"transform": [{"filter": where}]} if where else {}
    return only | {"mark": {"type": mark, **style}, "encoding": encoding}


def numeric(label: str, log: bool = False, scale: Spec | None = None, **axis: Any) -> Spec:
    """A numeric axis. Add the `field` that a layer places on it."""
    kind = {"type": "log"} if log else {"zero": False}
    return {
        "type": "quantitative",
        "title": (f"{label} (log scale)".lstrip() if log else label) or None,
        "scale": kind | {"nice": False, "padding": 8} | (scale or {}),
        "axis": {"tickCount": 5, "labelExpr": _TICK} | axis,
    }


def limited(items: Any, what: str) -> Any:
    if len(items) > MOST[what]:
        raise BadInput(
            f"it would have {len(items):,} {what}, and the most is {MOST[what]:,}. "
            "Narrow it with `where` or `arms`."
        )
    return items


def width_of(words: str) -> float:
    """In pixels. An estimate that errs on the wide side, so that no font need be measured."""
    ems = (
        1.0 if east_asian_width(c) in "WF" or c in "mwMW%" else 0.33 if c in "ijlt .,:()" else 0.59
        for c in words[:200]
    )
    return round(FONT_SIZE * sum(ems), 1)


def one_line(words: str) -> str:
    """Without the characters that XML forbids."""
    return _UNPRINTABLE.sub(" ", words)


def _tidied(value: Any) -> Any:
    """Text on one line, and numbers no longer than a drawing needs."""
    if isinstance(value, dict):
        return {key: _tidied(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_tidied(each) for each in value]
    if isinstance(value, float):
        return float(f"{value:.10g}")
    return one_line(value) if isinstance(value, str) else value
