"""Tiles [rows, LANES]: the vectors of 16 neighbouring tokens, turned so that each lane is a token.

Work on a tile needs no sums across lanes, and suits vectors of any width.
"""

from typing import Any

from prespec.lab.cpu.lanes import LANES, Array, aligned, inlined, kernel, load, splat


@kernel
def tile(rows: int) -> Array:
    return aligned(rows, 1).reshape(rows, LANES)


@kernel
def read(x: Array, b: int, start: int, into: Array, column: int) -> None:
    """Fill a tile from x [B, T, F], from `column` on. Lanes past the window's end get zeros."""
    if start + LANES > x.shape[1]:
        into.fill(0)
    for lane in range(min(LANES, x.shape[1] - start)):
        row = x[b, start + lane, column:]
        for f in range(len(into)):
            into[f, lane] = row[f]


@kernel
def write(values: Array, x: Array, b: int, start: int, column: int) -> None:
    for lane in range(min(LANES, x.shape[1] - start)):
        row = x[b, start + lane, column:]
        for f in range(len(values)):
            row[f] = values[f, lane]


@inlined
def dot(x: Array, y: Array, start: int, stop: int) -> Any:
    """Each lane's dot product, over rows [start, stop) of two tiles."""
    products = splat(0)
    for f in range(start, stop):
        products += load(x, (f, 0)) * load(y, (f, 0))
    return products
