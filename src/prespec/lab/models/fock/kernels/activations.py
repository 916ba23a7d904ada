"""GELU with its two derivatives, tanh and exp, on lanes."""

import math
from typing import Any

from prespec.lab.cpu.lanes import LOG2_E, exp2, inlined, maximum, sigmoid, where_less


@inlined
def exp(x: Any) -> Any:
    return exp2(x * LOG2_E)


@inlined
def gelu(x: Any) -> Any:
    """Its value, slope and curvature. The normal tail is Abramowitz and Stegun's 26.2.17."""
    square = x * x
    density = exp2(square * (-LOG2_E / 2)) * (1 / math.sqrt(2 * math.pi))
    t = 1.0 / (1.0 + 0.2316419 * maximum(x, 0.0 - x))
    series = -0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))
    tail = density * t * (0.319381530 + t * series)
    below = where_less(x, 0.0, tail, 1.0 - tail)
    return x * below, below + x * density, density * (2.0 - square)


@inlined
def tanh(x: Any) -> Any:
    square = x * x
    near_zero = x * (1.0 + square * (-1 / 3 + square * (2 / 15 - square * (17 / 315))))
    return where_less(square, 0.04, near_zero, 2.0 * sigmoid(2.0 * x) - 1.0)
