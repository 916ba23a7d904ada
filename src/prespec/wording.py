"""Numbers, durations, sizes and lists, as the terminal and the cards print them."""

import math
import re
from collections.abc import Iterable
from typing import Any

MISSING = "missing"
LONGEST_LIST = 12  # of values or names; the rest are counted

_DIGEST = re.compile(r"(?:[a-z0-9]+:)?([0-9a-f]{24,})(?:-\d+)*")


def number(value: Any, digits: int | None = None, signed: bool = False, minus: str = "-") -> str:
    """A result: four significant figures unless `digits` gives the decimal places."""
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        shown = [number(item, digits, minus=minus) for item in value[:LONGEST_LIST]]
        more = [f"… {len(value)} in all"] if len(value) > LONGEST_LIST else []
        return f"[{', '.join(shown + more)}]"
    if not isinstance(value, int | float):
        digest = _DIGEST.fullmatch(str(value))
        return f"{digest[1][:10]}…" if digest else str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return "not finite"
    magnitude, sign = abs(value), "+" if signed else ""
    if magnitude >= 1e15:
        return f"{value:{sign}.3e}"
    if digits is None:
        if 0 < magnitude < 1e-4:
            return f"{value:{sign}.1e}".replace("e-0", "e-").replace(".0e", "e")
        exponent = int(f"{magnitude:.3e}".partition("e")[2])
        digits = max(0, 3 - exponent if magnitude >= 0.01 else 2 - exponent)
        while digits and round(value, digits - 1) == round(value, 12):  # 0.5, not 0.5000
            digits -= 1
    return f"{value:{sign}z,.{digits}f}".replace("-", minus)


def duration(seconds: float) -> str:
    for unit, name, least in ((86400, "days", 2), (3600, "h", 100 / 60), (60, "min", 100 / 60)):
        if seconds >= least * unit:
            return f"{seconds / unit:,.1f} {name}"
    return f"{seconds:.1f} s"


def size(count: int) -> str:
    """A number of bytes."""
    for unit, name in ((10**12, "TB"), (10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if count >= unit:
            return f"{count / unit:.1f} {name}"
    return f"{count} B"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(values: Iterable[object], most: int = LONGEST_LIST) -> str:
    """`a`, `a and b`, `a, b and c`, or the first `most` and a count of the rest."""
    items = [str(value) for value in values]
    if len(items) > most + 1:
        items[most:] = [f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
