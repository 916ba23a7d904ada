"""A chart in a page: its controls as HTML, and the script that draws it and reads its marks."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from prespec.cards.figures.chart import Chart, Series, one_line
from prespec.cards.figures.drawing import dark_theme

LIBRARY = '<script data-library=""></script>'  # `files.Page` fills it
_KEYS = "Chart. The arrow keys read its values."


def markup(chart: Chart) -> str:
    """For the inside of a <figure>. A page may hold one chart several times."""
    controls = []
    if chart.stops:
        controls.append(_slider("stop", "Showing", chart.stops, len(chart.stops) - 1))
    if len(chart.series) > 1:
        buttons = (_button("series", i, each.label, each) for i, each in enumerate(chart.series))
        controls.append(_group("Pick one series or several", buttons))
    controls.append(
        f'<div class="chart-plot" tabindex="0" role="application" aria-label="{_KEYS}">'
        '<div></div><span class="chart-ring" hidden></span>'
        '<p class="chart-says" role="status"></p></div>'
    )
    if places := [name for _, name in chart.zoom]:
        ends = _slider("from", "Zoom from", places, 0) + _slider(
            "to", "to", places, len(places) - 1
        )
        controls.append(f'<div class="chart-zoom">{ends}</div>')
    if chart.words:
        words = enumerate(chart.words)
        buttons = (_button("word", i, word, chart.series[series]) for i, (word, series) in words)
        controls.append(_group("Find a point", buttons))
    absent = '<p class="chart-absent">This chart is drawn by JavaScript.</p>'
    name = _name(_description(chart))
    return f'<div class="chart" data-chart="{name}">{"".join(controls)}{absent}</div>'


def style() -> str:
    return _source("viewer.css") + dark_theme(".chart ")


def script(charts: Iterable[Chart]) -> str:
    """For the end of a page's body. It holds the description of each of its charts, once."""
    described = {_name(description): description for description in map(_description, charts)}
    if not described:
        return ""
    data = "\n".join(
        f'<script type="application/json" id="chart-{name}">{description}</script>'
        for name, description in described.items()
    )
    return f'{data}\n{LIBRARY}\n<script type="module">\n{_source("viewer.js")}</script>'


def _description(chart: Chart) -> str:
    description = {
        "spec": chart.spec(),
        "zoom": [[at, one_line(name)] for at, name in chart.zoom],
        "stops": list(map(one_line, chart.stops)),
        "margin": chart.margin,
        "isSquare": chart.panels[0].height is None,
    }
    return json.dumps(description, separators=(",", ":")).replace("<", "\\u003c")


def _name(description: str) -> str:
    return hashlib.sha256(description.encode()).hexdigest()[:16]


def _slider(name: str, label: str, stops: Sequence[str], value: int) -> str:
    shown = escape(one_line(stops[value]))
    return (
        f'<label>{label}<input type="range" name="{name}" max="{len(stops) - 1}" value="{value}" '
        f'aria-valuetext="{shown}" autocomplete="off"><output>{shown}</output></label>'
    )


def _group(label: str, buttons: Iterable[str]) -> str:
    return f'<div class="chart-keys" role="group" aria-label="{label}">{"".join(buttons)}</div>'


def _button(name: str, value: int, label: str, look: Series) -> str:
    swatch = f'<svg viewBox="-1.4 -1.4 2.8 2.8"><path d="{look.shape}" fill="{look.colour}"/></svg>'
    words = escape(one_line(label))
    return f'<button name="{name}" value="{value}" aria-pressed="false">{swatch}{words}</button>'


def _source(name: str) -> str:
    return files("prespec.cards.figures").joinpath(name).read_text("utf-8")
