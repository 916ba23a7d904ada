"""A study's `command`, with one run's values put in as arguments. No shell ever sees them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel

from prespec.errors import unknown
from prespec.plan.collect import Arguments, Collect
from prespec.plan.configs import covering, flatten

if TYPE_CHECKING:
    from prespec.plan.schema import Plan

PLACEHOLDER = re.compile(r"\{\{([\w.]+)\}\}|\{([\w.]+)\}")  # {{name}} is a literal {name}
RUN_VALUES = ("seed", "arm", "dir", "checkpoints", "device", "pool_dir", "stream_dir")
OWN_FOLDERS = {"dir", "checkpoints"}
# A whole argument that passes one value: `--rate={lr}`, Hydra's `+optim.rate={lr}`, or `{lr}`.
PLACED = re.compile(r"(?:(?P<option>[-+]*[\w.-]+)=)?\{(?P<key>[\w.]+)\}")
OPTION = re.compile(r"--?[A-Za-z][\w.-]*")
USUAL = Arguments()


class Script(BaseModel):
    """All that a worker needs to know of the plan to run one arm's command."""

    command: list[str]
    arguments: Arguments = USUAL
    collect: dict[str, Collect] = {}
    outputs: list[str] | None = None
    factor: list[str] = []
    results: list[str] = []
    curves: list[str] = []

    @classmethod
    def of(cls, plan: Plan, arm: str) -> Self:
        shared = {name: getattr(plan, name) for name in cls.model_fields}
        return cls(**shared | {"results": plan.arms[arm].results})


def placeholders(command: Iterable[str]) -> set[str]:
    return {found[2] for part in command for found in PLACEHOLDER.finditer(part) if found[2]}


def places_config(command: Sequence[str]) -> bool:
    """Whether the command puts config values in itself, so that none is appended."""
    return bool(placeholders(command) - set(RUN_VALUES))


def takes_seed(plan: Plan | Script) -> bool:
    """Whether a run is told its seed. An entry always is."""
    if not plan.command or "seed" in placeholders(plan.command):
        return True
    return bool(plan.arguments.seed) and not places_config(plan.command)


def is_fixed(path: str) -> bool:
    """Whether a path is outside the folders that a run has to itself."""
    return not placeholders([path]) & OWN_FOLDERS


def takes_turns(plan: Plan | Script) -> bool:
    """Whether runs go one at a time, because each may write where the others do."""
    if plan.outputs or any(each.file and is_fixed(each.file) for each in plan.collect.values()):
        return True
    return bool(plan.collect) and plan.outputs is None and all(map(is_fixed, plan.command or []))


def option_names(command: Sequence[str]) -> dict[str, str]:
    """By config key, the script's own name for it: `--rate={lr}` gives `lr` the name `rate`."""
    names = {}
    for before, part in pairwise(command):
        if placed := PLACED.fullmatch(part):
            option = placed["option"] or (before if OPTION.fullmatch(before) else placed["key"])
            names[placed["key"]] = option.lstrip("-+")
    return names


def fault(plan: Plan, arm: str, varied: Iterable[str]) -> tuple[tuple[str, ...], str] | None:
    """The keys and cause of what keeps an arm's command from running as the plan means it.

    `varied` holds the config keys that tell the arm's runs from others. A command that never saw
    them or the seed would run one thing under many names.
    """
    if not plan.command:
        return None
    varied = list(varied)
    valid = [*flatten(plan.arms[arm].config), *varied, *RUN_VALUES]
    texts: dict[tuple[str, ...], list[str]] = {
        ("command",): plan.command,
        ("outputs",): plan.outputs or [],
    }
    texts |= {("collect", name, "file"): [each.file or ""] for name, each in plan.collect.items()}
    for keys, parts in texts.items():
        if wrong := sorted(placeholders(parts) - set(valid)):
            return keys, f"for {arm}, {unknown('value', wrong[0], valid)}"
    if not places_config(plan.command):
        return None
    named = placeholders(plan.command)
    must = "it places config values itself, so it must also have"
    if lost := [key for key in varied if key not in named]:
        return ("command",), f"{must} {{{lost[0]}}}"
    if plan.arms[arm].seeds[1:] and plan.arguments.seed and "seed" not in named:
        return ("command",), f"{must} {{seed}}. If it takes none, add `arguments: {{seed: false}}`"
    return None


def factor_of(script: Script, config: Mapping[str, Any]) -> dict[str, Any]:
    """The factor's values that a script should log as it was given them."""
    return {
        key: value
        for key, value in flatten(config).items()
        if covering(key, script.factor) and not covering(key, script.arguments.changed)
    }


def filled(text: str, values: Mapping[str, Any], how: Arguments = USUAL) -> str:
    def fill(found: re.Match[str]) -> str:
        return _text(values[found[2]], how) if found[2] else f"{{{found[1]}}}"

    return PLACEHOLDER.sub(fill, text)


def arguments(
    command: Sequence[str],
    config: Mapping[str, Any],
    run: Mapping[str, Any],
    how: Arguments = USUAL,
) -> list[str]:
    """`run` holds RUN_VALUES."""
    settings = flatten(config)
    line = list(_placed(command, settings | dict(run), how))
    if places_config(command):
        return line
    if how.seed and "seed" not in placeholders(command):
        settings[how.seed] = run["seed"]
    for key, value in settings.items():
        line += _appended(_spelt(key, how), value, how)
    return line


def _placed(command: Sequence[str], values: Mapping[str, Any], how: Arguments) -> Iterator[str]:
    for part in command:
        placed = PLACED.fullmatch(part)
        if placed and _is_flag(values[placed["key"]], how):
            option = placed["option"] or f"--{_spelt(placed['key'], how)}"
            yield from _flag(option, values[placed["key"]], how)
        else:
            yield filled(part, values, how)


def _appended(key: str, value: Any, how: Arguments) -> list[str]:
    if _is_flag(value, how):
        return _flag(f"--{key}", value, how)
    option = how.style.partition("key")[0] + key
    if not option.startswith("--"):
        return [f"{option}={_hydra_text(value, how)}"]
    if value is None:
        return []
    if how.style == "--key value" and isinstance(value, list):
        return [option, *(_text(item, how) for item in value)]
    text = _text(value, how)
    if how.style == "--key=value" or text.startswith("-"):  # alone, it would pass for an option
        return [f"{option}={text}"]
    return [option, text]


def _spelt(key: str, how: Arguments) -> str:
    return key.replace("_", "-") if how.hyphens else key


def _is_flag(value: Any, how: Arguments) -> bool:
    return isinstance(value, bool) and how.booleans in ("flag", "no-flag")


def _flag(option: str, value: bool, how: Arguments) -> list[str]:
    if value:
        return [option]
    return [f"--no-{option.lstrip('-')}"] if how.booleans == "no-flag" else []


def _text(value: Any, how: Arguments) -> str:
    if isinstance(value, str):
        return value
    if how.booleans == "number" and isinstance(value, bool):
        return str(int(value))
    return repr(value) if how.booleans == "python" else json.dumps(value, ensure_ascii=False)


def _hydra_text(value: Any, how: Arguments) -> str:
    """Hydra reads a comma in bare text as a sweep, and refuses most other punctuation."""
    if isinstance(value, str) and not re.fullmatch(r"[\w./:+@%*?|-]+", value, re.ASCII):
        return "'" + re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + (m[2] and r"\'"), value) + "'"
    return _text(value, how)
