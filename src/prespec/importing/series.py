"""Makes a curve of the values that were logged under one name."""

from collections.abc import Sequence
from typing import Any

Point = tuple[float | None, Any]  # its step, if it has one, and its value


def curve(points: Sequence[Point]) -> dict[float, float]:
    """`points` are in the order in which they were logged. No two fall together for want of a step.

    Points with no step are numbered in order. Among points with steps, one with none sums them up
    and is no part of the curve, and one that repeats a step replaces the earlier, as after a
    resume. MLflow gives step 0 to a point that has none.
    """
    numbers = [(step, value) for step, value in points if isinstance(value, int | float)]
    if not any(step for step, _ in numbers):
        return {place: value for place, (_, value) in enumerate(numbers)}
    first = next(place for place, (step, _) in enumerate(numbers) if step)
    stepped = {
        step: value
        for place, (step, value) in enumerate(numbers)
        if step or (step == 0 and place < first)
    }
    return {int(step) if step == int(step) else step: stepped[step] for step in sorted(stepped)}


def continued(earlier: Sequence[Point], later: Sequence[Point]) -> list[Point]:
    """The points of a run that was stopped, and then those that it logged after its resume."""
    if any(step for step, _ in later):
        return [*earlier, *later]
    start = (earlier[-1][0] or 0) + 1 if earlier else 0
    return [*earlier, *((start + place, value) for place, (_, value) in enumerate(later))]
