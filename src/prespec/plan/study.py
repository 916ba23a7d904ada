"""A study file, resolved at one scale into the plan that a lock freezes."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, Field

from prespec.errors import BadInput, unknown
from prespec.plan.configs import covering, flatten, merge, nested, without
from prespec.plan.grid import cells
from prespec.plan.presentation import Presentation
from prespec.plan.rules import check_plan
from prespec.plan.schema import (
    Arm,
    Design,
    Frozen,
    Identifiers,
    Name,
    Plan,
    Search,
    Seeds,
    check_name,
)
from prespec.plan.source import Keys, Misplaced, Source
from prespec.plan.tuning import Tune, resolve_searches

DEFAULT_SCALE = "default"


class ArmEntry(Frozen):
    """An arm. Every key but these five overrides the config."""

    model_config = ConfigDict(extra="allow")

    about: str = Field("", description="What this arm changes or removes.")
    parent: str | None = Field(None, description="The arm it inherits from and is compared with.")
    seeds: Seeds | None = Field(None, description="This arm's seeds, if not the study's.")
    results: Identifiers = Field([], description="Further results required of this arm alone.")
    unshared: dict[str, str] = Field(
        {}, description="Keys outside the factor in which it differs on purpose, with reasons."
    )


class StudyFile(Design):
    """registry/STUDY/study.yaml"""

    arms: dict[Name, ArmEntry | None] = {}
    leave_out: list[dict[str, Any]] = Field([], description="Cells of the grid, by their levels.")
    seeds: Seeds = [0]
    tune: Tune | None = None
    scales: dict[Name, dict[str, Any] | None] = Field(
        {}, description="Each overrides any of the other keys, and has its own locks."
    )
    card: Presentation = Field(default_factory=Presentation, description="Not frozen.")
    interpretation: str = Field("", description="Prose with ${CLAIM} in it. Not frozen.")


@dataclass(frozen=True)
class Study:
    """One study at one scale, as its file stands today."""

    plan: Plan
    card: Presentation
    interpretation: str


def json_schema() -> str:
    """The study file's JSON Schema, for editors."""
    return json.dumps(StudyFile.model_json_schema(), indent=1) + "\n"


def scales_of(source: Source) -> list[str]:
    scales = source.data.get("scales") or {DEFAULT_SCALE: None}
    if not isinstance(scales, dict) or not all(isinstance(s, dict | None) for s in scales.values()):
        raise source.error(("scales",), "expected a mapping from each scale's name to its keys")
    for scale in scales:
        try:
            check_name(scale)
        except ValueError as error:
            raise source.error(("scales", scale), str(error)) from None
    return list(scales)


def resolve(source: Source, name: str, scale: str, pools: dict[str, dict[str, Any]]) -> Study:
    """`pools` holds the workspace's recipes; the plan keeps those that its arms name."""
    if scale not in scales_of(source):
        raise BadInput(f"{source.name}: {unknown('scale', scale, scales_of(source))}")
    overlay = ("scales", scale)
    written = source.validate(StudyFile, _at_scale(source.data, scale), overlay)
    try:
        arms = _resolve_arms(written)
        factor = list(dict.fromkeys([*written.factor, *written.grid]))
        searches = (
            resolve_searches(written.tune, arms, written.groups, factor) if written.tune else {}
        )
        arms = _without_tuned(written, arms, searches)
        streams = {arm.stream for arm in arms.values()}
        named = {arm.pool for arm in arms.values()}
        resolved = ("config", "factor", "streams")
        plan = Plan(
            **{key: getattr(written, key) for key in Design.model_fields if key not in resolved},
            config=without(written.config, written.tune.over if written.tune else ()),
            factor=factor,
            searches=searches,
            study=name,
            scale=scale,
            arms=arms,
            streams={key: recipe for key, recipe in written.streams.items() if key in streams},
            pools={key: pools[key] for key in pools if key in named and not written.source},
        )
        if written.streams and not written.source:
            _check_data_names(arms, pools, written.streams)
        check_plan(plan)
    except Misplaced as error:
        raise source.error(error.keys, str(error), overlay) from None
    return Study(plan, written.card, written.interpretation)


def _at_scale(data: dict[str, Any], scale: str) -> dict[str, Any]:
    override = (data.get("scales") or {}).get(scale) or {}
    merged = _without_nulls(merge(data, override), override)
    return {key: value for key, value in merged.items() if value is not None}


def _without_nulls(merged: dict[str, Any], override: dict[str, Any], keys: Keys = ()) -> Any:
    """A scale's null drops a key, except among settings, where null is a value."""
    in_arm = keys[:1] == ("arms",) and len(keys) == 2
    kept = {}
    for key, value in merged.items():
        is_setting = (*keys, key) == ("config",) or (in_arm and key not in ArmEntry.model_fields)
        if key not in override or is_setting:
            kept[key] = value
        elif isinstance(override[key], dict):
            kept[key] = _without_nulls(value, override[key], (*keys, key))
        elif value is not None:
            kept[key] = value
    return kept


def _resolve_arms(written: StudyFile) -> dict[str, Arm]:
    if clash := next((key for key in ArmEntry.model_fields if key in written.config), None):
        raise Misplaced(("config", clash), "an arm uses this key for itself; choose another name")
    grid = _cells(written)
    entries = {name: written.arms.get(name) or ArmEntry() for name in [*grid, *written.arms]}
    if not entries:
        raise Misplaced(("arms",), "a study needs `arms` or a `grid`")
    arms = {}
    for name, entry in entries.items():
        lineage = [name]
        while parent := entries[lineage[-1]].parent:
            if parent not in entries:
                raise Misplaced(("arms", lineage[-1], "parent"), unknown("arm", parent, entries))
            if parent in lineage:
                raise Misplaced(("arms", name, "parent"), "an arm cannot descend from itself")
            lineage.append(parent)
        config = written.config
        for ancestor in reversed(lineage):
            config = merge(config, nested(grid.get(ancestor, {})))
            config = merge(config, entries[ancestor].model_extra or {})
        if name in grid and merge(config, nested(grid[name])) != config:
            raise Misplaced(("arms", name), "this is a cell of the grid, which sets its levels")
        arms[name] = Arm(
            about=entry.about,
            parent=entry.parent,
            seeds=entry.seeds or written.seeds,
            results=list(dict.fromkeys(written.results + entry.results)),
            unshared=entry.unshared,
            config=config,
            cell=grid.get(name),
        )
    return arms


def _cells(written: StudyFile) -> dict[str, dict[str, Any]]:
    try:
        kept = cells(written.grid)
    except ValueError as error:
        raise Misplaced(("grid",), str(error)) from None
    for index, levels in enumerate(written.leave_out):
        for key, level in levels.items():
            if key not in written.grid:
                raise Misplaced(("leave_out", index), unknown("key of the grid", key, written.grid))
            if level not in written.grid[key]:
                valid = map(str, written.grid[key])
                raise Misplaced(("leave_out", index), unknown(f"level of {key}", level, valid))
        kept = {name: cell for name, cell in kept.items() if cell | levels != cell}
    return kept


def _without_tuned(
    written: StudyFile, arms: dict[str, Arm], searches: dict[str, Search]
) -> dict[str, Arm]:
    """A tuned key has no value until the search has a winner."""
    tuned = {name: search.over for search in searches.values() for name in search.arms}
    for name, entry in written.arms.items():
        for key in flatten(entry.model_extra or {}) if entry else ():
            if covering(key, tuned.get(name, ())):
                cause = f"this key is tuned. To search other values, use `ranges: {{{name}: ...}}`"
                raise Misplaced(("arms", name, *key.split(".")), cause)
    return {
        name: arm.model_copy(update={"config": without(arm.config, tuned.get(name, ()))})
        for name, arm in arms.items()
    }


def _check_data_names(arms: dict[str, Arm], pools: dict[str, Any], streams: dict[str, Any]) -> None:
    """In a study that declares streams, `pool` and `stream` must name recipes."""
    for name, arm in arms.items():
        if arm.pool not in pools:
            raise Misplaced(("config", "pool"), unknown("pool in params.yaml", arm.pool, pools))
        if arm.stream not in streams:
            raise Misplaced(("arms", name, "stream"), unknown("stream", arm.stream, streams))
