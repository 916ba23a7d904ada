"""Nested configs: how one overrides another, and where two differ."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any


class _Absent:
    def __repr__(self) -> str:
        return "(not set)"


ABSENT: Any = _Absent()


def merge(base: Mapping[str, Any], override: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key, except that one with a new `type` starts afresh."""
    merged = dict(base)
    for key, value in override.items():
        old = merged.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            retyped = "type" in old and "type" in value and old["type"] != value["type"]
            value = value if retyped else merge(old, value)
        merged[key] = value
    return merged


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Every leaf under its dotted key."""
    leaves: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict) and value:
            leaves |= flatten(value, f"{prefix}{key}.")
        else:
            leaves[f"{prefix}{key}"] = value
    return leaves


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The config that has each value at its dotted key."""
    config: dict[str, Any] = {}
    for key, value in settings.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        config = merge(config, value)
    return config


def without(config: Mapping[str, Any], keys: Collection[str], prefix: str = "") -> dict[str, Any]:
    """A config less some dotted keys, and less the sections that held nothing else."""
    kept = {}
    for key, value in config.items():
        if f"{prefix}{key}" in keys:
            continue
        if not (isinstance(value, dict) and value):
            kept[key] = value
        elif rest := without(value, keys, f"{prefix}{key}."):
            kept[key] = rest
    return kept


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The dotted keys whose values differ, each with both values. One may be ABSENT."""
    before, after = flatten(old), flatten(new)
    pairs = {key: (before.get(key, ABSENT), after.get(key, ABSENT)) for key in before | after}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def covering(key: str, prefixes: Iterable[str]) -> str | None:
    """The one of `prefixes` that is `key` or holds it."""
    return next((each for each in prefixes if f"{key}.".startswith(f"{each}.")), None)
