"""What the arms really shared: settings from the lock, all else from the records."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from prespec.plan.configs import ABSENT, covering, flatten
from prespec.plan.schema import Plan
from prespec.registry.formats import Record
from prespec.registry.history import History


@dataclass(frozen=True)
class Control:
    """Something that should be the same in every counted run."""

    name: str
    runs: dict[str, list[Record]]  # by the value that they had
    holds: bool


@dataclass(frozen=True)
class Unshared:
    values: dict[str, Any]  # by arm; ABSENT where an arm lacks the key
    is_factor: bool
    reasons: list[str]  # the declared exceptions that cover it


def controls(history: History) -> list[Control]:
    """Code, data, library versions and hardware. One that does not hold is a flag."""
    plan = history.plan
    runs = [run for arm in plan.arms for run in history.runs(arm) if run.kind == "measured"]

    def control(name: str, value_of: Callable[[Record], Any], frozen: str = "") -> Control:
        groups = defaultdict(list)
        for run in runs:
            if value := value_of(run):
                groups[str(value)].append(run)
        holds = set(groups) <= {frozen} if frozen else len(groups) <= 1
        return Control(name, dict(groups), holds)

    found = [control("code", lambda run: run.code and run.code.digest)]
    for key, digest in history.lock.data.items():
        found.append(control(key, lambda run: run.data.get(key), digest))  # noqa: B023
    for library in sorted({name for run in runs for name in run.libraries}):
        found.append(control(library, lambda run: run.libraries.get(library)))  # noqa: B023
    found.append(control("hardware", lambda run: ", ".join(map(str, run.hardware.values()))))
    return [each for each in found if each.runs]


def protocol(plan: Plan) -> tuple[dict[str, Any], dict[str, Unshared]]:
    """The config keys that all arms share, and those that they do not."""
    configs = {name: flatten(arm.config) for name, arm in plan.arms.items()}
    shared, unshared = {}, {}
    for key in {key: None for config in configs.values() for key in config}:
        values = {name: config.get(key, ABSENT) for name, config in configs.items()}
        first = next(iter(values.values()))
        if all(value == first for value in values.values()):
            shared[key] = first
            continue
        reasons = [
            arm.unshared[prefix]
            for arm in plan.arms.values()
            if (prefix := covering(key, arm.unshared))
        ]
        is_factor = covering(key, plan.factor) is not None
        unshared[key] = Unshared(values, is_factor, list(dict.fromkeys(reasons)))
    return shared, unshared
