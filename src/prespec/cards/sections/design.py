"""What a plan declares: its arms, settings, predictions and gates, with no result."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from prespec.cards.blocks import (
    Blocks,
    Bold,
    Code,
    Text,
    bullets,
    first_few,
    joined,
    listed,
    sentences,
    stacked,
    table,
)
from prespec.cards.typography import number, span
from prespec.cards.view import StudyView
from prespec.plan.configs import ABSENT, flatten
from prespec.plan.rules import changes
from prespec.plan.schema import Forecast, Plan, Prediction
from prespec.verdict.controls import Unshared
from prespec.wording import LONGEST_LIST


def setting(key: str, value: Any) -> Text:
    words = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return Code(f"{key}: {words}")


def settings(config: Mapping[str, Any]) -> list[Text]:
    """An item for each section of a config, and one for the keys outside any."""
    sections = defaultdict(list)
    for key, value in flatten(config).items():
        section, _, rest = key.partition(".")
        sections[section if rest else ""].append(setting(rest or key, value))
    return [
        sentences(name and Bold(name), joined(items))
        for name, items in sorted(sections.items(), key=lambda item: bool(item[0]))
    ]


def data(plan: Plan, digests: Mapping[str, str], with_recipes: bool = True) -> Blocks:
    """Pools and streams, by their keys in a lock or a record."""

    def item(key: str) -> Text:
        kind, _, name = key.partition("/")
        recipe = getattr(plan, kind).get(name, {}) if with_recipes else {}
        return sentences((Bold(key), ", digest ", number(digests[key])), joined(settings(recipe)))

    yield from bullets(map(item, digests))


def not_shared(unshared: Mapping[str, Unshared]) -> Blocks:
    """A row for each way of dividing the arms, with all the keys that divide them so."""
    rows: dict[Any, list[str]] = defaultdict(list)
    for key, each in sorted(unshared.items(), key=lambda item: not item[1].is_factor):
        by_value = defaultdict(list)
        for arm, value in each.values.items():
            by_value[repr(value)].append(arm)
        why = ("The factor under study.",) if each.is_factor else tuple(each.reasons)
        rows[tuple(map(tuple, by_value.values())), why].append(key)

    def line(arms: tuple[str, ...], keys: list[str]) -> Text:
        values = {key: unshared[key].values[arms[0]] for key in keys}
        found = [setting(key, value) for key, value in values.items() if value is not ABSENT]
        return sentences(Bold((listed(arms), ":")), joined(found)) if found else ""

    cells = [
        [first_few([line(arms, keys) for arms in division], LONGEST_LIST), stacked(*why)]
        for (division, why), keys in rows.items()
    ]
    yield from table(["Setting", "Why it differs"], cells)


def own_settings(plan: Plan, arm: str) -> Text:
    """Where an arm differs from its parent, or from the study's config."""
    changed = changes(plan, arm).items()
    return joined(setting(key, new) for key, (_, new) in changed if new is not ABSENT)


def origin(view: StudyView, stated: Prediction | Forecast) -> str:
    kind = "transcribed" if stated.origin == "transcribed" else "new"
    return f"{kind}, {stated.author}" if stated.author and not view.anonymous else kind


def _new(plan: Plan, before: Plan | None, section: str) -> dict[str, Any]:
    """The entries of a section that are not as they were in an earlier plan."""
    earlier = getattr(before, section) if before else {}
    return {k: v for k, v in getattr(plan, section).items() if earlier.get(k) != v}


def arms(view: StudyView, plan: Plan, before: Plan | None = None) -> Blocks:
    rows = [
        [
            Bold(view.arm(name)),
            arm.about,
            arm.parent or "",
            own_settings(plan, name) or "nothing",
            listed(map(str, arm.seeds)),
        ]
        for name, arm in _new(plan, before, "arms").items()
    ]
    yield from table(["Arm", "About", "Parent", "Differs in", "Seeds"], rows)


def predictions(view: StudyView, plan: Plan, before: Plan | None = None) -> Blocks:
    rows = []
    for name, each in _new(plan, before, "predictions").items():
        credit = "Half credit if only some of these hold." if each.half_credit else ""
        claim = stacked(each.says, *map(Code, each.clauses), credit)
        rows.append([name, claim, number(each.p), origin(view, each)])
    yield from table(["#", "Prediction and claim", "p", "Origin"], rows, "llrl")


def forecasts(view: StudyView, plan: Plan, before: Plan | None = None) -> Blocks:
    rows = [
        [
            name,
            stacked(each.says, Code(each.of)),
            number(each.point),
            span(*map(number, each.band)),
            origin(view, each),
        ]
        for name, each in _new(plan, before, "forecasts").items()
    ]
    yield from table(["#", "Forecast of", "Point", "Band", "Origin"], rows, "llrrl")


def gates(plan: Plan, before: Plan | None = None) -> Blocks:
    rows = []
    for name, each in _new(plan, before, "gates").items():
        over = f"for each arm of {each.over}" if each.over != "arms" else ""
        check = stacked(each.says, sentences(Code(each.check), over))
        rows.append([name, check, joined(each.voids) or "only flags"])
    yield from table(["Gate", "Check", "A failure voids"], rows)
