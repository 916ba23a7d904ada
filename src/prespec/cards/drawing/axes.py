"""Axes with round ticks, and the frame that places values inside a panel."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from prespec.cards.drawing.svg import GRID, MUTED, WIDTH, line, shortened, text, width_of


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]]
    label: str = ""
    log: bool = False

    @property
    def caption(self) -> str:
        return f"{self.label} (log scale)".lstrip() if self.log else self.label

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        if self.log:
            low, high = math.log(self.low), math.log(self.high)
            return (math.log(max(value, self.low)) - low) / (high - low)
        return (value - self.low) / (self.high - self.low)


def numeric_axis(values: Iterable[float], label: str, log: bool = False, pad: float = 0.05) -> Axis:
    """An axis that covers the values. It is logarithmic only if asked and all are positive."""
    known = list(values)
    low, high = min(known), max(known)
    if log and 0 < 2 * low <= high:
        margin = (high / low) ** pad
        low, high = low / margin, high * margin
        return Axis(low, high, _labelled(_log_ticks(low, high)), label, log=True)
    if high - low <= 1e-9 * max(abs(low), abs(high), 1e-100):
        margin = max(abs(low) / 10, 1e-100) if low else 1.0
    else:
        margin = (high - low) * pad
    ticks = _round_ticks(low - margin, high + margin, all(v == int(v) for v in known))
    return Axis(low - margin, high + margin, _labelled(ticks), label)


def category_axis(names: Sequence[str], label: str, room: float, upright: bool = False) -> Axis:
    """An axis with a slot for each name. Names that would collide are thinned out."""
    names = [shortened(name, 130) for name in names]
    each = 14 if upright else max(map(width_of, names)) + 6
    stride = math.ceil(each * len(names) / room)
    ticks = [(float(i), name) for i, name in enumerate(names) if i % stride == 0]
    return Axis(-0.5, len(names) - 0.5, ticks, label)


def _round_ticks(low: float, high: float, whole: bool) -> list[float]:
    exponent = int(f"{(high - low) / 6:e}".partition("e")[2])
    steps = (float(f"{digit}e{exponent}") for digit in (1, 2, 5, 10, 20))
    step = next(step for step in steps if (high - low) / step <= 6.5)
    if whole and high - low > 1:
        step = max(step, 1.0)
    return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for digits in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,)):
        ticks = [t for e in decades for d in digits if low <= (t := float(f"{d}e{e}")) <= high]
        if len(ticks) <= 7:
            break
    return ticks[:: math.ceil(len(ticks) / 7)]


def _labelled(ticks: list[float]) -> list[tuple[float, str]]:
    largest = max(map(abs, ticks))
    units = ((1e12, 1.0, ""), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1.0, ""))
    unit, suffix = next((unit, suffix) for least, unit, suffix in units if largest >= least)
    return [
        (t, (f"{t / unit:.10g}{suffix}" if abs(t) >= unit else f"{t:.10g}").replace("-", "−"))
        for t in ticks
    ]


@dataclass(frozen=True)
class Frame:
    """The plotting area of a panel."""

    across: Axis
    up: Axis
    title: str = ""
    inner_height: float = 200
    right: float = WIDTH - 14

    @property
    def left(self) -> float:
        widest = max((width_of(name) for _, name in self.up.ticks), default=0)
        return max(widest, 20 if self.up.ticks else 4) + (30 if self.up.caption else 14)

    @property
    def top(self) -> float:
        return 26 if self.title else 8

    @property
    def bottom(self) -> float:
        return self.top + self.inner_height

    @property
    def height(self) -> float:
        return self.bottom + (44 if self.across.caption else 28)

    def x(self, value: float) -> float:
        return self.left + self.across.share(value) * (self.right - self.left)

    def y(self, value: float) -> float:
        return self.bottom - self.up.share(value) * self.inner_height

    def draw(self, grid: str = "y") -> str:
        """Title, ticks and labels, with grid lines at the ticks of the axes named in `grid`."""
        left, middle = self.left, (self.left + self.right) / 2
        parts = [text(left, 16, shortened(self.title, WIDTH - left - 20), font_weight="bold")]
        for value, name in self.up.ticks:
            y = self.y(value)
            parts.append(line(left, y, self.right, y, GRID) if "y" in grid else "")
            parts.append(text(left - 6, y + 4, name, "end", fill=MUTED if "y" in grid else ""))
        for value, name in self.across.ticks:
            x = self.x(value)
            parts.append(line(x, self.top, x, self.bottom, GRID) if "x" in grid else "")
            parts.append(line(x, self.bottom, x, self.bottom + 4, MUTED))
            parts.append(text(x, self.bottom + 17, name, "middle", fill=MUTED))
        parts.append(line(left, self.bottom, self.right, self.bottom, MUTED))
        across = shortened(self.across.caption, WIDTH - 20)
        middle = min(middle, WIDTH - 4 - width_of(across) / 2)
        parts.append(text(middle, self.bottom + 35, across, "middle"))
        up = shortened(self.up.caption, self.inner_height + 40)
        centre = self.top + max(self.inner_height, width_of(up) - 16) / 2
        parts.append(text(-centre, 15, up, "middle", transform="rotate(-90)"))
        return "".join(parts)
