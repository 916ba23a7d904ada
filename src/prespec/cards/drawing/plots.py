"""Panels of lines, bars and intervals, drawn from values that are already averaged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from prespec.cards.drawing import svg
from prespec.cards.drawing.axes import Axis, Frame
from prespec.cards.drawing.svg import CHANCE, INK, MUTED, Key, Look, Panel, tag
from prespec.cards.text import number

MOST_MARKERS = 14  # on a line; a longer one is marked at a few points only
MARK_DASHES = ["4 3", "1.5 2.5", "9 3", "7 3 1.5 3"]


@dataclass(frozen=True)
class Point:
    """A mean at one place on the other axis, with the values behind it."""

    at: float
    mean: float
    spread: Sequence[float]
    name: str


@dataclass(frozen=True)
class Series:
    label: str
    look: Look
    points: list[Point]
    chance: Sequence[Point] = ()


def lines(
    frame: Frame, series: list[Series], chance: list[Point], marks: Mapping[str, float]
) -> Panel:
    parts = [frame.draw()]
    if chance:
        parts.append(_chance(frame, chance, class_="chance"))
    for i, value in enumerate(marks.values()):
        parts.append(_mark(frame.left, frame.y(value), frame.right, frame.y(value), i))
    parts += [series_line(frame, one) for one in series]
    return Panel("".join(parts), frame.height)


def series_line(frame: Frame, series: Series) -> str:
    look, points, parts = series.look, series.points, []
    if series.chance:  # the report shows it in place of the shared band when this line is picked
        parts.append(_chance(frame, series.chance, class_="own-chance", display="none"))
    if any(len(point.spread) > 1 for point in points):
        parts.append(tag("path", d=_band(frame, points), fill=look.colour, opacity=".14"))
    parts.append(_stroke([(frame.x(p.at), frame.y(p.mean)) for p in points], look))
    if len(points) > MOST_MARKERS:  # staggered, so that markers of close lines do not pile up
        stride = len(points) // 5
        points = points[::-1][look.index * stride // 7 % stride :: stride]
    for p in points:
        tip = f"{series.label} at {p.name}: {number(p.mean)}"
        parts.append(svg.marker(frame.x(p.at), frame.y(p.mean), look, tip))
    return tag("g", "".join(parts), data_series=series.label)


def _stroke(points: list[tuple[float, float]], look: Look) -> str:
    style = {"stroke_width": "1.7", "stroke_linejoin": "round", "stroke_dasharray": look.dash}
    return tag("path", d=svg.path(points), fill="none", stroke=look.colour, **style)


def _chance(frame: Frame, band: Sequence[Point], **more: str) -> str:
    edge = {"stroke": CHANCE, "stroke_dasharray": "3 2"}
    return tag("path", d=_band(frame, band), fill=CHANCE, fill_opacity=".2", **edge, **more)


def _band(frame: Frame, points: Sequence[Point]) -> str:
    upper = [(frame.x(p.at), frame.y(max(p.spread))) for p in points]
    lower = [(frame.x(p.at), frame.y(min(p.spread))) for p in reversed(points)]
    return svg.path(upper + lower) + "z"


def _mark(x1: float, y1: float, x2: float, y2: float, index: int) -> str:
    return svg.line(x1, y1, x2, y2, INK, stroke_dasharray=MARK_DASHES[index % len(MARK_DASHES)])


def line_key(label: str, look: Look) -> Key:
    return Key(label, _stroke([(0, 7), (26, 7)], look) + svg.marker(13, 7, look))


def marker_key(label: str, look: Look) -> Key:
    return Key(label, svg.marker(17, 7, look))


def chance_key(label: str) -> Key:
    edge = {"stroke": CHANCE, "stroke_dasharray": "3 2"}
    return Key(label, tag("path", d="M1 2h24v10H1z", fill="#e2e4e7", **edge), is_series=False)


def mark_keys(marks: Mapping[str, float]) -> list[Key]:
    return [
        Key(f"{label} ({number(value)})", _mark(0, 7, 26, 7, i), is_series=False)
        for i, (label, value) in enumerate(marks.items())
    ]


def _name_above(frame: Frame, y: float, name: str) -> str:
    """A row is named above its marks, which leaves them the whole width."""
    halo = {"stroke": "#fff", "stroke_width": "3", "paint_order": "stroke"}
    return svg.text(frame.left + 10, y, svg.shortened(name, svg.WIDTH - 60), **halo)


def bars(
    across: Axis,
    names: Sequence[str],
    title: str,
    groups: list[list[Series]],
    marks: Mapping[str, float],
) -> Panel:
    """Horizontal bars. Each group takes one slot in every row, and each seed gets a marker."""
    thickness, up = 12, Axis(len(names) - 0.5, -0.5, [])
    pitch = thickness * len(groups) + 20
    frame = Frame(across, up, title, pitch * len(names), svg.WIDTH - 50)
    shown = _aligned([p.mean for group in groups for series in group for p in series.points])
    base = frame.left if across.log else frame.x(0)
    parts = [frame.draw("x"), svg.line(base, frame.top, base, frame.bottom, MUTED)]
    for slot, group in enumerate(groups):
        for series in group:
            drawn = []
            for p in series.points:
                y = frame.y(p.at) + 6 + (slot - (len(groups) - 1) / 2) * thickness
                outline = f"{svg.path([(base, y), (frame.x(p.mean), y)])}"
                style = {"stroke": series.look.colour, "stroke_opacity": ".35"}
                tip = svg.tooltip(f"{p.name}, {series.label}: {number(p.mean)}")
                drawn.append(tag("path", tip, d=outline, stroke_width=thickness - 1, **style))
                drawn += [svg.marker(frame.x(v), y, series.look) for v in p.spread[:20]]
                drawn.append(svg.text(svg.WIDTH - 4, y + 4, shown[p.mean], "end", font_size=11))
            parts.append(tag("g", "".join(drawn), data_series=series.label))
    for i, value in enumerate(marks.values()):
        parts.append(_mark(frame.x(value), frame.top, frame.x(value), frame.bottom, i))
    parts += [_name_above(frame, frame.top + i * pitch + 12, name) for i, name in enumerate(names)]
    return Panel("".join(parts), frame.height)


def _aligned(values: list[float]) -> dict[float, str]:
    """Values of like size are printed to the same decimal place."""
    sizes = [abs(value) for value in values if value] or [1]
    if not (0.1 <= max(sizes) < 1e4 and max(sizes) < 30 * min(sizes)):
        return {value: f"{value:.3g}" for value in values}
    places = 4 - len(str(int(max(sizes)))) if any(value % 1 for value in values) else 0
    return {value: number(value, places) for value in values}


def intervals(across: Axis, points: list[Point]) -> Panel:
    """One row for each estimate and its interval. The marker is hollow unless zero is outside."""
    pitch = 32
    frame = Frame(across, Axis(len(points) - 0.5, -0.5, []), "", pitch * len(points))
    stripe = {"x": frame.left, "width": frame.right - frame.left, "height": pitch}
    tops = (frame.top + row * pitch for row in range(0, len(points), 2))
    parts = [tag("rect", y=top, fill="#f1f4f7", **stripe) for top in tops]
    parts += [frame.draw("x"), _mark(frame.x(0), frame.top, frame.x(0), frame.bottom, 0)]
    for p in points:
        y = frame.y(p.at) + 8
        low, high = min(p.spread, default=0), max(p.spread, default=0)
        look = Look(0, variant=int(low <= 0 <= high))
        parts.append(_name_above(frame, y - 10, p.name))
        if p.spread:
            parts.append(svg.line(frame.x(low), y, frame.x(high), y, look.colour, stroke_width=2))
        parts.append(svg.marker(frame.x(p.mean), y, look, f"{p.name}: {number(p.mean)}"))
    return Panel("".join(parts), frame.height)
