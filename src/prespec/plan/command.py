"""A study's `command`, with one run's values put in as arguments. No shell ever sees them."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from prespec.plan.configs import flatten

PLACEHOLDER = re.compile(r"\{\{([\w.]+)\}\}|\{([\w.]+)\}")  # {{name}} is a literal {name}
RUN_VALUES = ("seed", "arm", "dir", "checkpoints", "device", "pool_dir", "stream_dir")


def placeholders(command: Sequence[str]) -> set[str]:
    return {found[2] for part in command for found in PLACEHOLDER.finditer(part) if found[2]}


def places_config(command: Sequence[str]) -> bool:
    """Whether the command puts config values in itself, so that none is appended."""
    return bool(placeholders(command) - set(RUN_VALUES))


def arguments(
    command: Sequence[str], config: Mapping[str, Any], run: Mapping[str, Any]
) -> list[str]:
    """`run` holds RUN_VALUES."""
    settings = flatten(config)
    values = settings | dict(run)

    def fill(found: re.Match[str]) -> str:
        return _text(values[found[2]]) if found[2] else f"{{{found[1]}}}"

    line = [PLACEHOLDER.sub(fill, part) for part in command]
    if places_config(command):
        return line
    seed = {} if "seed" in placeholders(command) else {"seed": run["seed"]}
    for key, value in (settings | seed).items():
        if isinstance(value, list):
            line += [f"--{key}", *map(_text, value)]
        elif _text(value).startswith("-"):  # alone, it would be read as another option
            line.append(f"--{key}={_text(value)}")
        elif value is not None:
            line += [f"--{key}", _text(value)]
    return line


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
