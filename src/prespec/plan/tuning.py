"""A study file's `tune`, resolved into an equal search for each arm or group of arms."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from prespec.errors import unknown
from prespec.plan.configs import covering, flatten
from prespec.plan.grid import cells
from prespec.plan.schema import Arm, Criterion, Frozen, Levels, Search, Seeds
from prespec.plan.source import Misplaced

DATA_KEYS = ("pool", "stream")


class Tune(Frozen):
    """A search that every arm gets before its runs."""

    over: Levels = Field(min_length=1, description="The candidates: levels by dotted key.")
    by: Criterion = Field(description="min(RESULT) or max(RESULT).")
    seeds: Seeds = Field([100], description="Never among the study's own.")
    config: dict[str, Any] = Field({}, description="Settings that only the search's runs have.")
    ranges: dict[str, Levels] = Field({}, description="Another `over`, by arm or group.")
    shared: list[str] = Field([], description="Groups that take their first arm's winner.")


def resolve_searches(
    tune: Tune, arms: Mapping[str, Arm], groups: Mapping[str, list[str]], factor: list[str]
) -> dict[str, Search]:
    """By the name of the arm on which each runs."""
    ranges = _ranges(tune, {name: [name] for name in arms} | dict(groups))
    searches = {}
    for first, members in _sharing(tune, arms, groups).items():
        over = ranges.get(first, tune.over)
        if other := next((arm for arm in members if ranges.get(arm, tune.over) != over), None):
            cause = f"{first} and {other} share a search, so they cannot have different ranges"
            raise Misplaced(("tune", "ranges"), cause)
        _check_keys(tune, over, factor)
        searches[first] = Search(
            arms=members, over=over, by=tune.by, seeds=tune.seeds, config=tune.config
        )
    for name, arm in arms.items():
        if both := [seed for seed in tune.seeds if seed in arm.seeds]:
            cause = f"seed {both[0]} is also one of {name}'s; a search needs seeds of its own"
            raise Misplaced(("tune", "seeds"), cause)
    return searches


def _sharing(
    tune: Tune, arms: Mapping[str, Arm], groups: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    sharing = {name: [name] for name in arms}
    for index, group in enumerate(tune.shared):
        if group not in groups:
            raise Misplaced(("tune", "shared", index), unknown("group", group, groups))
        for member in groups[group]:
            if sharing.pop(member, None) != [member]:
                cause = f"{member} is not an arm, or shares another group's search"
                raise Misplaced(("tune", "shared", index), cause)
        sharing[groups[group][0]] = groups[group]
    return {name: sharing[name] for name in arms if name in sharing}


def _ranges(tune: Tune, members: Mapping[str, list[str]]) -> dict[str, Levels]:
    usual, ranges = _size(tune.over, ("tune", "over")), {}
    for name, over in tune.ranges.items():
        place = ("tune", "ranges", name)
        if name not in members:
            raise Misplaced(place, unknown("arm or group", name, members))
        if (size := _size(over, place)) != usual:
            cause = f"it has {size} candidates and `over` has {usual}; searches must be equal"
            raise Misplaced(place, cause)
        for arm in members[name]:
            if arm in ranges:
                raise Misplaced(place, f"{arm} is given a range twice")
            ranges[arm] = over
    return ranges


def _size(over: Levels, place: tuple[str, ...]) -> int:
    try:
        return len(cells(over))
    except ValueError as error:
        raise Misplaced(place, str(error)) from None


def _check_keys(tune: Tune, over: Levels, factor: list[str]) -> None:
    overridden = list(flatten(tune.config))
    for section, keys in (("over", over), ("config", overridden)):
        for key in keys:
            if key in factor:
                cause = "the arms differ in this key, so a search cannot set it"
                raise Misplaced(("tune", section, key), cause)
            if key in DATA_KEYS:
                raise Misplaced(("tune", section, key), f"a search reads its arm's {key}")
    if both := [key for key in overridden if covering(key, over)]:
        raise Misplaced(("tune", "config", both[0]), "the search itself sets this key")
