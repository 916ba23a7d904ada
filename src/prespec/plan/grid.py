"""Combinations of levels, each with a name that depends on its own levels alone."""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

LONGEST_NAME = 64
LONGEST_LEVEL = 24
MOST_CELLS = 10_000


def cells(levels: Mapping[str, Sequence[Any]]) -> dict[str, dict[str, Any]]:
    """Every combination by its name, such as `width_64-norm_layer`. The last key varies fastest."""
    if not levels:
        return {}
    if (count := math.prod(map(len, levels.values()))) > MOST_CELLS:
        raise ValueError(f"it has {count:,} combinations, and the limit is {MOST_CELLS:,}")
    ends = [key.rpartition(".")[2] for key in levels]
    words = ends if len(set(ends)) == len(ends) else list(levels)
    parts = [_named(_word(w), key, levels[key]) for w, key in zip(words, levels, strict=True)]
    return {
        _shortened("-".join(names)): {
            key: part[name] for key, part, name in zip(levels, parts, names, strict=True)
        }
        for names in product(*parts)
    }


def _named(word: str, key: str, levels: Sequence[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for level in levels:
        name = f"{word}_{_level(level)}"
        for other_name, other in named.items():
            if other_name.lower() == name.lower() or other == level:
                raise ValueError(f"{key} has the levels {other!r} and {level!r}, too alike to name")
        named[name] = level
    return named


def _level(level: Any) -> str:
    if isinstance(level, dict | list):
        return _hash(level)
    if not isinstance(level, str):
        number = json.dumps(level).removesuffix(".0")
        return number.replace(".", "p").replace("-", "m").replace("+", "")
    word = _word(level)
    if word and len(word) <= LONGEST_LEVEL and level.isascii():
        return word
    return f"{word[-LONGEST_LEVEL:]}_{_hash(level)}".lstrip("_")


def _word(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")


def _shortened(name: str) -> str:
    name = name if name[0].isalpha() else f"at{name}"
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 7]}_{_hash(name)}"


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]
