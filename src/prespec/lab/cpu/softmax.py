"""A softmax over long rows, for the cross-entropy."""

import numpy as np

from prespec.lab.cpu.lanes import (
    LANES,
    LOG2_E,
    Array,
    exp2,
    kernel,
    load,
    maximum,
    splat,
    store,
    total,
)


@kernel
def softmax(logits: Array, top: Array, peak: Array) -> None:
    """In place, keeping each row's largest logit and its probability."""
    spill = np.empty(LANES, np.float32)
    for r, row in enumerate(logits):
        tops, sums = splat(-np.inf), splat(0.0)
        for j in range(0, len(row), LANES):
            tops = maximum(load(row, (j,)), tops)
        store(spill, (0,), tops)
        top[r, 0] = largest = spill.max()
        for j in range(0, len(row), LANES):
            weight = exp2((load(row, (j,)) - largest) * LOG2_E)
            store(row, (j,), weight)
            sums += weight
        peak[r, 0] = share = 1 / total(sums)
        for j in range(0, len(row), LANES):
            store(row, (j,), load(row, (j,)) * share)
