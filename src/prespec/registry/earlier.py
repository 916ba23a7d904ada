"""Finds runs of a plan's arms that were made before it: at another scale, or in another study."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from prespec.errors import PrespecError
from prespec.plan.command import placeholders, takes_seed
from prespec.plan.configs import without
from prespec.plan.keys import RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import EarlierRuns
from prespec.registry.history import History, load_history
from prespec.registry.trials import read_trials

A_TRIAL = "a trial"

# Given a study and a scale, the attempts that have been seen but have no record yet.
Unsealed = Callable[[str, str], list[RunKey]]


class _Sighting(NamedTuple):
    where: str
    fingerprint: str
    seed: int | None  # None stands for any seed
    own_arm: str = ""  # if it is a run of this very plan's arm


def fingerprint(plan: Plan, arm: str, config: Mapping[str, Any]) -> str:
    """Equal for two runs that differ at most in their seed and in settings that a search chose."""
    search = plan.search_of(arm)
    return _digest(plan, arm, without(config, search.over if search else ()))


def earlier_runs(workspace: Workspace, plan: Plan, unsealed: Unsealed) -> list[EarlierRuns]:
    if plan.source:
        return []
    arms = defaultdict(list)
    for name, planned in plan.arms.items():
        arms[fingerprint(plan, name, planned.config)].append(name)
    seeds = {name: set(arm.seeds) for name, arm in plan.arms.items()}
    found: dict[tuple[str, str], bool] = defaultdict(bool)
    for each in set(_sightings(workspace, plan, unsealed)):
        for arm in (arm for arm in arms.get(each.fingerprint, ()) if arm != each.own_arm):
            any_seed = each.seed is None or not takes_seed(plan)
            same_seed = any_seed or (each.seed in seeds[arm] and not plan.beacon)
            if same_seed or each.where != A_TRIAL:  # the number of trials stays out of the lock
                found[arm, each.where] |= same_seed
    return [
        EarlierRuns(arm=arm, where=where, same_seed=same_seed)
        for (arm, where), same_seed in sorted(found.items())
    ]


def _sightings(workspace: Workspace, plan: Plan, unsealed: Unsealed) -> Iterator[_Sighting]:
    for folder in workspace.registry.glob("*/*/trials"):
        with suppress(PrespecError):  # `verify` reports another study's faults
            trials = read_trials(folder.parent)
            yield from (_Sighting(A_TRIAL, each.fingerprint, each.key.seed) for each in trials)
    for study, scale in workspace.frozen():
        with suppress(PrespecError):
            yield from _seen_runs(
                load_history(workspace, study, scale), plan, unsealed(study, scale)
            )


def _seen_runs(history: History, plan: Plan, unsealed: list[RunKey]) -> Iterator[_Sighting]:
    where = "/".join(history.folder.parts[-2:])
    runs = [(history.plan, key, history.config(key), key.seed) for key in unsealed]
    for record in filter(history.is_seen, history.records):
        then = history.lock_of(record).plan
        config = record.config if record.kind == "measured" else then.config_of(record.key)
        seed = record.seed if record.drawn_seed is None else record.drawn_seed
        runs.append((then, record.key, config, seed))
    tuned = {tuple(search.over) for search in plan.searches.values()} or {()}
    for then, key, config, seed in runs:
        if then.source or key.is_study or _program(then) != _program(plan):
            continue
        own_arm = key.arm if key.is_arm and where == f"{plan.study}/{plan.scale}" else ""
        for keys in tuned:
            yield _Sighting(where, _digest(then, key.arm, without(config, keys)), seed, own_arm)


def _program(plan: Plan) -> Any:
    """Imported figures name no program, so only their own study's can be told to be the same."""
    return plan.entry or plan.command or {"study": plan.study}


def _digest(plan: Plan, arm: str, config: Mapping[str, Any]) -> str:
    planned = plan.arms[arm]
    data = [plan.pools.get(planned.pool or ""), plan.streams.get(planned.stream or "")]
    # With no factor, or with {arm} in the command, an arm's name is what tells it from others.
    is_named = not plan.factor or "arm" in placeholders(plan.command or [])
    named = arm if is_named else ""
    text = json.dumps([_program(plan), named, config, data], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
