"""A weighted sum of arms' results, such as a gap or a main effect, judged against noise."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from prespec.registry.formats import Record
from prespec.verdict.intervals import Estimate
from prespec.verdict.noise import Noise
from prespec.verdict.quantities import NoInterval, Quantity, quantity
from prespec.verdict.values import Reading, runs_of, why_incomparable
from prespec.wording import number


@dataclass(frozen=True)
class Contrast:
    weights: tuple[tuple[Reading, float], ...]
    noise: Noise = field(compare=False, repr=False)

    @cached_property
    def lacks(self) -> str:
        """Why it has no value."""
        readings = [reading for reading, _ in self.weights]
        if lacks := why_incomparable(self.noise.history, readings):
            return lacks
        odd = (each for each in readings if not isinstance(each.value, int | float))
        return next((f"{each.name} is not one number" for each in odd), "")

    @property
    def value(self) -> float | None:
        return None if self.lacks else math.fsum(r.value * weight for r, weight in self.weights)

    @property
    def runs(self) -> tuple[Record, ...]:
        return runs_of(reading for reading, _ in self.weights)

    @property
    def estimate(self) -> Estimate | None:
        return self._estimated if isinstance(self._estimated, Estimate) else None

    @property
    def no_interval(self) -> str:
        """Why it has a value but no estimate."""
        return self._estimated if isinstance(self._estimated, str) else ""

    @property
    def quantity(self) -> Quantity:
        first, *rest = (quantity(reading) * weight for reading, weight in self.weights)
        return sum(rest, first)

    @cached_property
    def _estimated(self) -> Estimate | str:
        try:
            return "" if self.lacks else self.noise.estimate(self.quantity)
        except NoInterval as error:
            return str(error)


@dataclass(frozen=True)
class Corrected:
    """A contrast in a table of `among`, whose intervals are to hold all together."""

    contrast: Contrast
    among: int

    @property
    def corrected(self) -> Estimate | None:
        estimate = self.contrast.estimate
        return estimate.corrected(self.among) if estimate else None

    @property
    def no_interval(self) -> str:
        return self.contrast.no_interval

    @property
    def within_noise(self) -> bool | None:
        return self.corrected.includes(0) if self.corrected else None

    @property
    def still_possible(self) -> float | None:
        """The largest effect, in either direction, that the interval allows."""
        return max(map(abs, self.corrected.interval)) if self.corrected else None

    @property
    def noise_words(self) -> str:
        if self.within_noise:
            size = number(self.still_possible)
            return f"within noise: an effect of up to {size} is still possible"
        return self.no_interval
