"""Which points of a long curve go into git."""

import math
from collections.abc import Sequence

MOST_POINTS = 5000  # of one curve


def outline(values: Sequence[float], most: int = MOST_POINTS) -> Sequence[int]:
    """The last point, and the first, lowest, highest and first non-finite one of each stretch.

    So a spike is never lost, and runs of one length share the steps at which stretches start.
    """
    if len(values) <= most:
        return range(len(values))
    length = math.ceil(len(values) / ((most - 1) // 4))
    chosen = {len(values) - 1}
    for start in range(0, len(values), length):
        stretch = values[start : start + length]
        finite = list(filter(math.isfinite, stretch))
        offsets = [0, *(stretch.index(extreme(finite)) for extreme in (min, max) if finite)]
        if len(finite) < len(stretch):
            offsets.append(list(map(math.isfinite, stretch)).index(False))
        chosen.update(start + offset for offset in offsets)
    return sorted(chosen)
