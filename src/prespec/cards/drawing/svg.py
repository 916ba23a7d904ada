"""SVG elements, the look of a series, and the sheet that holds a chart's panels and legend.

No font is measured and coordinates are rounded, so a chart does not depend on the machine.
"""

import re
from dataclasses import dataclass, field
from html import escape
from unicodedata import east_asian_width

WIDTH = 400  # of one panel: legible on a phone, and two fit across a page
FONT_SIZE = 12
FONT = "Helvetica,Arial,sans-serif"
INK, MUTED, GRID, CHANCE = "#1f2328", "#59636e", "#e4e7eb", "#8c959f"

# Okabe and Ito's colours, then Tol's. Shapes and dashes repeat what the colours say.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222", "#882255"]
COLOURS += ["#993", "#328"]
SHAPES = [
    "m-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0",
    "m-3-3h6v6h-6z",
    "m0-4.2l4 7.2h-8z",
    "m0-4.3l4.3 4.3-4.3 4.3-4.3-4.3z",
    "m0 4.2l4-7.2h-8z",
    "m-1.3-4h2.6v2.7h2.7v2.6h-2.7v2.7h-2.6v-2.7h-2.7v-2.6h2.7z",
    "m4.2 0l-7.2 4v-8z",
]
DASHES = ["", "5 3", "1.5 3", "8 3 1.5 3"]
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Look:
    """A series' colour, marker and dash, by position in the lists above."""

    index: int
    variant: int = 0

    @property
    def colour(self) -> str:
        return COLOURS[self.index % len(COLOURS)]

    @property
    def shape(self) -> str:
        return SHAPES[self.index % len(SHAPES)]

    @property
    def dash(self) -> str:
        return DASHES[self.variant % len(DASHES)]


@dataclass(frozen=True)
class Panel:
    body: str
    height: float


@dataclass(frozen=True)
class Key:
    """One entry of a legend. The swatch fills a box 26 wide and 14 high; a heading has none."""

    label: str
    swatch: str
    is_series: bool = True


@dataclass(frozen=True)
class Chart:
    panels: list[Panel]
    legend: list[Key] = field(default_factory=list)
    stops: list[str] = field(default_factory=list)  # of a map's slider
    points: list[tuple[str, Key]] = field(default_factory=list)  # a map's labels and their groups


def coordinate(value: float) -> str:
    return f"{round(value, 1) + 0.0:.1f}".removesuffix(".0")


def tag(name: str, inner: str = "", /, **attributes: str | float) -> str:
    """An element. Underscores in attribute names become hyphens; empty attributes are dropped."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="'
        f'{words(value) if isinstance(value, str) else coordinate(value)}"'
        for key, value in attributes.items()
        if value != ""
    )
    return f"<{name}{written}>{inner}</{name}>" if inner else f"<{name}{written}/>"


def words(value: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", value))


def text(x: float, y: float, value: str, anchor: str = "", **attributes: str | float) -> str:
    return tag("text", words(value), x=x, y=y, text_anchor=anchor, **attributes) if value else ""


def tooltip(value: str) -> str:
    return tag("title", words(value))


def line(x1: float, y1: float, x2: float, y2: float, stroke: str, **more: str | float) -> str:
    return tag("path", d=path([(x1, y1), (x2, y2)]), stroke=stroke, **more)


def path(points: list[tuple[float, float]]) -> str:
    return "M" + " ".join(f"{coordinate(x)} {coordinate(y)}" for x, y in points)


def marker(x: float, y: float, look: Look, tip: str = "") -> str:
    hollow = look.variant % 2 == 1
    return tag(
        "path",
        tooltip(tip) if tip else "",
        d=path([(x, y)]) + look.shape,
        fill="#fff" if hollow else look.colour,
        stroke=look.colour if hollow else "",
    )


def width_of(value: str) -> float:
    """An estimate that errs on the wide side for common sans-serif fonts."""
    ems = (
        1.0 if east_asian_width(c) in "WF" or c in "mwMW%" else 0.33 if c in "ijlt .,:()" else 0.59
        for c in value
    )
    return round(FONT_SIZE * sum(ems), 1)


def shortened(value: str, room: float) -> str:
    kept = value[:120]
    while kept and width_of(kept) > room:
        kept = kept[:-1]
    return value if kept == value else kept[:-1] + "…"


def document(body: str, width: float, height: float, title: str, /, **more: str | float) -> str:
    return tag(
        "svg",
        body,
        viewBox=f"0 0 {coordinate(width)} {coordinate(height)}",
        role="img",
        aria_label=title,
        font_family=FONT,
        font_size=FONT_SIZE,
        fill=INK,
        **more,
    )


def sheet(chart: Chart, title: str) -> str:
    """A chart as one file: panels two abreast, with the legend beside one panel or above many."""
    alone = len(chart.panels) == 1
    width: float = WIDTH if alone else 2 * WIDTH
    parts, top = [], 6.0
    if chart.legend:
        x, y = (WIDTH + 14.0, 12.0) if alone else (12.0, 10.0)
        for key in chart.legend:
            label = shortened(key.label, 300)
            needed = (44 if key.swatch else 14) + width_of(label)
            if not alone and x + needed > width:
                x, y = 12, y + 20
            parts.append(_moved(key.swatch + text(31 if key.swatch else 2, 11, label), x, y))
            width = max(width, x + needed)
            x, y = (x, y + 20) if alone else (x + needed, y)
        top = top if alone else y + 22
    for start in range(0, len(chart.panels), 2):
        row = chart.panels[start : start + 2]
        parts += [_moved(panel.body, i * WIDTH, top) for i, panel in enumerate(row)]
        top += max(panel.height for panel in row)
    height = max(top + 4, 22 + 20 * len(chart.legend) if alone else 0)
    paper = tag("rect", width=width, height=height, rx=6, fill="#fff")  # legible on a dark page
    zoom = 1.2 if alone else 1.0
    body = "\n".join(["", paper, *parts, ""])
    namespace = "http://www.w3.org/2000/svg"
    return document(body, width, height, title, xmlns=namespace, width=width * zoom) + "\n"


def _moved(body: str, x: float, y: float) -> str:
    return tag("g", body, transform=f"translate({coordinate(x)} {coordinate(y)})")
