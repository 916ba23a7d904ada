"""Panels that fill a plane: heat maps, and maps of labelled points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from prespec.cards.drawing import svg
from prespec.cards.drawing.axes import Axis, Frame
from prespec.cards.drawing.svg import GRID, MUTED, WIDTH, Key, Look, Panel, tag
from prespec.cards.text import number

# Five stops of viridis, whose lightness rises steadily and so needs no colour vision.
RAMP = [(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)]
MAP_HEIGHT, MAP_TOP, MAP_MARGIN = 300, 24, 22
Place = tuple[float, float]


def _shade(share: float) -> str:
    position = share * (len(RAMP) - 1)
    below = min(int(position), len(RAMP) - 2)
    ends = zip(RAMP[below], RAMP[below + 1], strict=True)
    return "#" + "".join(f"{round(a + (b - a) * (position - below)):02x}" for a, b in ends)


def heatmap(frame: Frame, cells: Mapping[tuple[int, int], float], scale: Axis) -> Panel:
    """Cells by column and row. Each shows its value where there is room, or else on hover."""
    width, height = frame.x(1) - frame.x(0), frame.y(0) - frame.y(1)
    digits = 2 if max(-scale.low, scale.high) < 10 else 0
    labels = {place: number(value, digits) for place, value in cells.items()}
    fits = height >= 12 and 0.85 * max(map(svg.width_of, labels.values())) <= width - 1
    boxes, values = [], []
    for (column, row), value in cells.items():
        x, y, share = frame.x(column), frame.y(row), scale.share(value)
        corner = svg.path([(x - width / 2, y - height / 2)])
        outline = f"{corner}h{width + 0.5:.1f}v{height + 0.5:.1f}h-{width + 0.5:.1f}z"
        tip = "" if fits else svg.tooltip(number(value))
        boxes.append(tag("path", tip, d=outline, fill=_shade(share)))
        if fits:
            values.append(svg.text(x, y + 3.5, labels[column, row], fill="#fff" * (share < 0.55)))
    written = tag("g", "".join(values), font_size=10, text_anchor="middle")
    return Panel("".join(boxes) + written + frame.draw(""), frame.height)


def shade_keys(scale: Axis, label: str) -> list[Key]:
    keys = [Key(label, "", is_series=False)]
    for value, name in scale.ticks:
        swatch = tag("path", d="M2 1h24v12H2z", fill=_shade(scale.share(value)))
        keys.append(Key(name, swatch, is_series=False))
    return keys


@dataclass(frozen=True)
class Dot:
    """A labelled point, and where it lies at each stop of the slider."""

    label: str
    group: str
    look: Look
    places: Sequence[Place | None]


def maps(panels: Mapping[str, list[Dot]], stops: int) -> list[Panel]:
    """Panels at the last stop. At each stop all panels and both axes share one scale."""
    states: dict[str, list[list[str]]] = {t: [[] for _ in dots] for t, dots in panels.items()}
    for stop in range(stops):
        known = [p for dots in panels.values() for dot in dots if (p := dot.places[stop])]
        for title, dots in panels.items():
            places = [(p := dot.places[stop]) and _placed(p, known) for dot in dots]
            for history, state in zip(states[title], _states(dots, places), strict=True):
                history.append(state)
    border = tag(
        "rect", x=6, y=MAP_TOP, width=WIDTH - 12, height=MAP_HEIGHT, fill="none", stroke=GRID
    )
    return [
        Panel(
            svg.text(6, 16, svg.shortened(title, WIDTH - 30), font_weight="bold")
            + border
            + "".join(map(_dot, dots, states[title])),
            MAP_TOP + MAP_HEIGHT + 8,
        )
        for title, dots in panels.items()
    ]


def _placed(place: Place, known: list[Place]) -> Place:
    xs, ys = zip(*known, strict=True)
    per_pixel = max(
        (max(xs) - min(xs)) / (WIDTH - 2 * MAP_MARGIN),
        (max(ys) - min(ys)) / (MAP_HEIGHT - 2 * MAP_MARGIN),
    )
    x, y = place[0] - (max(xs) + min(xs)) / 2, place[1] - (max(ys) + min(ys)) / 2
    return WIDTH / 2 + x / (per_pixel or 1), MAP_TOP + MAP_HEIGHT / 2 - y / (per_pixel or 1)


def _states(dots: list[Dot], places: list[Place | None]) -> list[str]:
    """For each dot `x,y,side,shown`: a label is shown on whichever side it covers nothing."""
    taken = [(x - 3, x + 3, y) for x, y in filter(None, places)]
    states = []
    for dot, place in zip(dots, places, strict=True):
        if place is None:
            states.append("-")
            continue
        x, y = place
        length = 0.85 * svg.width_of(dot.label)
        spans = {1: (x + 6, x + 6 + length), -1: (x - 6 - length, x - 6)}
        free = [
            side
            for side, (left, right) in spans.items()
            if left > 8 and right < WIDTH - 8
            if not any(a < right and left < b and abs(y - level) < 9.5 for a, b, level in taken)
        ]
        if free:
            taken.append((*spans[free[0]], y))
        side = free[0] if free else 1 if x < WIDTH / 2 else -1
        states.append(f"{round(x)},{round(y)},{side},{int(bool(free))}")
    return states


def _dot(dot: Dot, states: list[str]) -> str:
    absent = states[-1] == "-"
    x, y, side, shown = (0, 0, 1, 0) if absent else map(int, states[-1].split(","))
    anchor = "start" if side > 0 else "end"
    label = svg.text(6 * side, 3.5, dot.label, anchor, font_size=10, fill=MUTED, opacity=shown)
    return tag(
        "g",
        svg.marker(0, 0, dot.look, dot.label) + label,
        transform=f"translate({x} {y})",
        display="none" * absent,
        data_point=dot.label,
        data_series=dot.group,
        data_states=" ".join(states),
    )
