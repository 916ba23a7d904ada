"""How rows split into panels and series, and the mean of the rows that fall on one point."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from prespec.cards.figures.chart import Series, limited
from prespec.cards.figures.rows import Row, grouped, levels, name_of
from prespec.cards.typography import number
from prespec.plan.presentation import Bars, Curves, Lines

Plot = Curves | Lines | Bars


@dataclass(frozen=True)
class Style:
    """What all figures of a study share: an arm keeps its look, and a column its label."""

    arms: Sequence[str]
    labels: Mapping[str, str]
    factors: Sequence[str] = ()  # the columns that are config keys

    def label(self, column: str) -> str:
        return self.labels.get(column, column)

    def name(self, column: str, value: object) -> str:
        """A cell on an axis, whose label already says which column it is from."""
        is_literal = column == "arm" or column in self.factors
        return name_of(value) if is_literal else self.label(name_of(value))

    def title(self, column: str, value: object) -> str:
        """A cell where nothing else names its column."""
        if isinstance(value, str) and column not in self.factors:
            return self.name(column, value)
        return f"{self.label(column)} {name_of(value)}"

    def value_label(self, figure: Plot) -> str:
        return figure.y_label or (self.label(figure.y[0]) if len(figure.y) == 1 else "")

    def series(self, keys: Sequence[tuple[Any, ...]], columns: Sequence[str]) -> list[Series]:
        """The first column sets the colour. The others, if they vary, set marker and dash."""
        known = [(arm,) for arm in self.arms] if columns[:1] == ["arm"] else []
        firsts = list(dict.fromkeys(known + [key[:1] for key in keys]))
        others = list(dict.fromkeys(key[1:] for key in keys))
        shares_colours = len({key[:1] for key in keys}) < len(keys)
        return [
            Series(
                ", ".join(map(self.title, columns, key, strict=True)),
                firsts.index(key[:1]),
                others.index(key[1:]) if shares_colours else None,
            )
            for key in limited(keys, "series")
        ]

    def panels(self, rows: list[Row], column: str) -> list[tuple[str, list[Row]]]:
        groups = grouped(rows, [column])
        values = limited(levels(rows, column), "panels")
        return [(self.title(column, value), groups[value,]) for value in values]

    def series_columns(self, figure: Plot, rows: list[Row], x: str) -> list[str]:
        """The columns that tell series apart. Different arms or measures are never averaged
        together, even if `series` omits them."""
        columns = list(figure.series)
        by_factor = any(column in self.factors for column in (x, figure.panels, *columns))
        for column in [*self.factors, "arm", "measure"]:
            apart = [*columns, x, figure.panels]
            if column in apart:
                continue
            is_lone_arm = column == "arm" and not (columns or by_factor or figure.y[1:])
            if (is_lone_arm and "arm" in rows[0]) or varies_within(rows, apart, column):
                columns.append(column)
        return columns


def varies_within(rows: list[Row], columns: list[str], other: str) -> bool:
    if len(levels(rows, other)) == 1:
        return False
    keys = grouped(rows, [*columns, other])
    return len(keys) > len({key[:-1] for key in keys})


@dataclass(frozen=True)
class Point:
    """The values at one place in a chart, by seed."""

    values: Mapping[Any, list[float]]

    @classmethod
    def of(cls, rows: Sequence[Row], column: str = "_value") -> Point:
        values = defaultdict(list)
        for row in rows:
            values[row.get("seed")].append(row[column])
        return cls(values)

    @property
    def seeds(self) -> dict[Any, float]:
        return {seed: fmean(values) for seed, values in self.values.items()}

    @property
    def mean(self) -> float:
        """Of each seed's mean, so a seed with more rows weighs no more."""
        return fmean(self.seeds.values())

    @property
    def says(self) -> str:
        means = self.seeds.values()
        if len(means) == 1:
            return number(self.mean)
        return f"{number(self.mean)} ({len(means)} seeds, {span(min(means), max(means))})"


def has_seeds(rows: list[Row]) -> bool:
    """Whether some arm has several."""
    runs = {(str(row.get("arm")), str(row.get("seed"))) for row in rows}
    return len(runs) > len({arm for arm, _ in runs})


def span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys([number(low), number(high)]))


def sentences(*parts: object) -> str:
    """The parts that are text, and not empty."""
    return " ".join(part for part in parts if part and isinstance(part, str))
