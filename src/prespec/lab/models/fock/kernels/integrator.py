"""The drift. The lanes run along D, and each token counts as a window of its own, N in all."""

import numpy as np

from prespec.lab.cpu.lanes import LANES, Array, inlined, kernel, load, splat, store, total


@inlined
def _along(direction: Array, x: Array, n: int, m: int) -> float:
    dot = splat(0)
    for d in range(0, x.shape[1], LANES):
        dot += load(direction, (n, m, d)) * load(x, (n, d))
    return total(dot)


@kernel
def respond(
    v: Array, spring: Array, gains: Array, direction: Array, shift: Array, boost: Array
) -> None:
    N, M, D = direction.shape
    mixed = np.empty((2, M), np.float32)
    for n in range(N):
        for m in range(M):
            speed, pull = _along(direction, v, n, m), _along(direction, spring, n, m)
            mixed[0, m] = gains[n, 0, m] * speed + gains[n, 1, m] * pull
            mixed[1, m] = gains[n, 2, m] * speed + gains[n, 3, m] * pull
        _expand(direction, mixed, n, shift, boost)


@kernel
def respond_backward(
    v: Array,
    spring: Array,
    gains: Array,
    direction: Array,
    d_shift: Array,
    d_boost: Array,
    d_v: Array,
    d_spring: Array,
    d_gains: Array,
) -> None:
    N, M, D = direction.shape
    mixed = np.empty((2, M), np.float32)
    for n in range(N):
        for m in range(M):
            speed, pull = _along(direction, v, n, m), _along(direction, spring, n, m)
            shifted, boosted = _along(direction, d_shift, n, m), _along(direction, d_boost, n, m)
            d_gains[n, 0, m], d_gains[n, 1, m] = shifted * speed, shifted * pull
            d_gains[n, 2, m], d_gains[n, 3, m] = boosted * speed, boosted * pull
            mixed[0, m] = gains[n, 0, m] * shifted + gains[n, 2, m] * boosted
            mixed[1, m] = gains[n, 1, m] * shifted + gains[n, 3, m] * boosted
        _expand(direction, mixed, n, d_v, d_spring)


@inlined
def _expand(direction: Array, mixed: Array, n: int, first: Array, second: Array) -> None:
    for d in range(0, first.shape[1], LANES):
        x, y = splat(0), splat(0)
        for m in range(mixed.shape[1]):
            x += load(direction, (n, m, d)) * mixed[0, m]
            y += load(direction, (n, m, d)) * mixed[1, m]
        store(first, (n, d), x)
        store(second, (n, d), y)
