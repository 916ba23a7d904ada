"""What a claim reads: a result of arms, of a pair of arms, or of the whole study."""

import ast
import keyword
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from prespec.errors import BadInput, unknown
from prespec.plan.configs import ABSENT, covering, flatten
from prespec.plan.schema import Plan

# The calls that select what is read, each as it is written.
SELECTORS = {
    "seeds": "seeds(ARM.RESULT)",
    "pair": "pair(ARM, ARM).RESULT",
    "at": "at(KEY=VALUE, ...).RESULT",
    "slope": "slope(KEY).RESULT or slope(log(KEY), KEY=VALUE, ...).RESULT",
}


@dataclass(frozen=True)
class OfArms:
    result: str
    arms: tuple[str, ...]
    # mean:  the mean of the arms' means, so for one arm its own
    # each:  the list of the arms' means
    # seeds: the list of one arm's values
    # slope: the sum of the arms' means, each times its weight
    form: Literal["mean", "each", "seeds", "slope"] = "mean"
    weights: tuple[float, ...] = ()


@dataclass(frozen=True)
class OfPair:
    result: str
    arms: tuple[str, str]  # in the order written, since a measure need not be symmetric


@dataclass(frozen=True)
class OfStudy:
    result: str
    arms: tuple[str, ...]  # all of the plan's, since a comparison reads them all


Operand = OfArms | OfPair | OfStudy


def spelt(name: str) -> str:
    """An arm's name, or a config key, as a claim writes it."""
    return name.replace("-", "_").replace(".", "__")


def known(kind: str, name: str, valid: Iterable[str]) -> str:
    if name not in valid:
        raise BadInput(unknown(kind, name, valid))
    return name


def find_operand(node: ast.expr, plan: Plan, arms: Mapping[str, str]) -> Operand | None:
    """The operand that a node is, if it is one. `arms` are the plan's, by their spelling."""

    def arm(name: str) -> str:
        return arms[known("arm", name, arms)]

    def of(members: Iterable[str], result: str, *form: Any) -> OfArms:
        operand = OfArms(result, tuple(members), *form)
        for member in operand.arms:
            known("result", result, plan.arms[member].results)
        return operand

    match node:
        case ast.Call(ast.Name("seeds"), [ast.Attribute(ast.Name(name), result)], []):
            return of([arm(name)], result, "seeds")
        case ast.Attribute(ast.Name("study"), result):
            return OfStudy(known("study result", result, plan.study_results), tuple(plan.arms))
        case ast.Attribute(ast.Call(ast.Name("pair"), [ast.Name(a), ast.Name(b)], []), result):
            return OfPair(known("pair result", result, plan.pair_results), (arm(a), arm(b)))
        case ast.Attribute(ast.Call(ast.Name("at"), [], [_, *_] as settings), result):
            return of(arms_at(plan, _settings(plan, settings)), result)
        case ast.Attribute(ast.Call(ast.Name("slope"), [along], settings), result):
            weights = _slope(plan, along, _settings(plan, settings))
            return of(weights, result, "slope", tuple(weights.values()))
        case ast.Attribute(ast.Name(name), result):
            if known("arm", name, [*arms, *plan.groups, "arms"]) in arms:
                return of([arms[name]], result)
            return of(plan.members(name), result, "each")
    return None


def setting(plan: Plan, arm: str, key: str) -> Any:
    """An arm's value of a dotted key, or ABSENT."""
    cell = plan.arms[arm].cell or {}
    if key in cell:
        return cell[key]
    value: Any = plan.arms[arm].config
    for part in key.split("."):
        value = value.get(part, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def arms_at(plan: Plan, settings: Mapping[str, Any], along: Iterable[str] = ()) -> list[str]:
    """The arms with these settings. The grid's keys select its cells, and no arm beside them."""
    in_grid = all(covering(key, plan.grid) for key in [*settings, *along])
    found = [name for name, arm in plan.arms.items() if arm.cell is not None or not in_grid]
    for key, wanted in settings.items():
        levels = {name: setting(plan, name, key) for name in found}
        found = [name for name in found if levels[name] == wanted]
        if not found:
            valid = dict.fromkeys(repr(level) for level in levels.values() if level is not ABSENT)
            asked = ", ".join(f"{key}={value!r}" for key, value in settings.items())
            raise BadInput(f"no arm has {asked}. Valid for {key}: {', '.join(valid)}")
    return found


def matched(plan: Plan, arms: Iterable[str], *keys: str) -> list[list[str]]:
    """These arms, in sets whose members differ in no part of the factor but `keys`."""
    sets = defaultdict(list)
    for arm in arms:
        config = flatten(plan.arms[arm].config)
        others = [k for k in sorted(config) if covering(k, plan.factor) and not covering(k, keys)]
        sets[repr([(key, config[key]) for key in others])].append(arm)
    return list(sets.values())


def slope_weights(
    plan: Plan, key: str, settings: Mapping[str, Any], log: bool = False
) -> dict[str, float]:
    """Each arm's weight in the least-squares slope along `key`, with the other settings held."""
    levels = {arm: setting(plan, arm, key) for arm in arms_at(plan, settings, [key])}
    levels = {arm: level for arm, level in levels.items() if level is not ABSENT}
    for arm, level in levels.items():
        if not is_number(level) or (log and level <= 0):
            wanted = "a number above zero" if log else "a number"
            raise BadInput(f"a slope needs {key} to be {wanted}, but {arm} has {level!r}")
    x = {arm: math.log(level) if log else level for arm, level in levels.items()}
    centred: dict[str, float] = {}
    for arms in matched(plan, x, key):
        if len({x[arm] for arm in arms}) > 1:
            middle = fmean(x[arm] for arm in arms)
            centred |= {arm: x[arm] - middle for arm in arms}
    if not centred:
        raise BadInput(f"a slope needs two arms that differ in {key} alone")
    spread = math.fsum(offset**2 for offset in centred.values())
    return {arm: offset / spread for arm, offset in centred.items()}


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _slope(plan: Plan, along: ast.expr, settings: Mapping[str, Any]) -> dict[str, float]:
    match along:
        case ast.Name(name):
            return slope_weights(plan, _key(plan, name), settings)
        case ast.Call(ast.Name("log"), [ast.Name(name)], []):
            return slope_weights(plan, _key(plan, name), settings, log=True)
    raise BadInput(f"a slope is written {SELECTORS['slope']}, with '__' for a dot in a key")


def _settings(plan: Plan, keywords: list[ast.keyword]) -> dict[str, Any]:
    settings = {}
    for each in keywords:
        key = _key(plan, each.arg or "**")
        if key in settings:
            raise BadInput(f"{each.arg} is given twice")
        try:
            settings[key] = ast.literal_eval(each.value)
        except TypeError, ValueError:
            raise BadInput(
                f"`{ast.unparse(each):.80}` is not a setting: give a number, True, False, None "
                "or text in quotes"
            ) from None
    return settings


def _key(plan: Plan, name: str) -> str:
    """The config key that a claim spells so. One that Python reserves ends in '_': `lambda_`."""
    leaves = {key: None for arm in plan.arms.values() for key in flatten(arm.config)}
    keys = [*plan.grid, *plan.factor, *(key for key in leaves if covering(key, plan.factor))]
    spellings = {f"{key}_" if keyword.iskeyword(key) else spelt(key): key for key in keys}
    return spellings[known("factor", name, spellings)]
