"""Keys that MLflow accepts, such that no two names share one."""

import re
from collections.abc import Iterable, Mapping
from itertools import count

LONGEST_KEY = 220  # MLflow takes 250 characters; a number and a tag's prefix need the rest
REFUSED = re.compile(r"[^\w.:/ -]|^[./]|/$|(?<=/)[./]")  # as in `acc@1`, or an odd path


def distinct_keys(names: Iterable[str], earlier: Mapping[str, str] | None = None) -> dict[str, str]:
    """By name, the key for each name that `earlier` lacks. Those that are keys already go first."""
    earlier = earlier or {}
    taken, keys = set(earlier.values()), {}
    for name in sorted(set(names) - earlier.keys(), key=lambda name: (_plain(name) != name, name)):
        plain = _plain(name)
        candidates = (plain if number == 1 else f"{plain}_{number}" for number in count(1))
        keys[name] = next(key for key in candidates if key not in taken)
        taken.add(keys[name])
    return keys


def _plain(name: str) -> str:
    return REFUSED.sub("_", name[:LONGEST_KEY]) or "_"
