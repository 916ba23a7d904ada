"""What a plan declares: its arms, settings, predictions and gates, with no result."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from prespec.cards.sections.scores import origin
from prespec.cards.text import (
    LONGEST_LIST,
    Markdown,
    bold,
    code,
    first_few,
    joined,
    listed,
    number,
    stacked,
    table,
)
from prespec.plan.configs import ABSENT, flatten
from prespec.plan.rules import changes
from prespec.plan.schema import Plan
from prespec.verdict.controls import Unshared


def setting(key: str, value: Any) -> Markdown:
    words = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return code(f"{key}: {words}")


def settings(config: Mapping[str, Any]) -> list[Markdown]:
    """An item for each section of a config, and one for the keys outside any."""
    sections = defaultdict(list)
    for key, value in flatten(config).items():
        section, _, rest = key.partition(".")
        sections[section if rest else ""].append(setting(rest or key, value))
    return [
        joined([bold(name) if name else "", joined(items)], " ")
        for name, items in sorted(sections.items(), key=lambda item: bool(item[0]))
    ]


def not_shared(unshared: Mapping[str, Unshared]) -> Markdown:
    """A row for each way of dividing the arms, with all the keys that divide them so."""
    rows: dict[Any, list[str]] = defaultdict(list)
    for key, each in sorted(unshared.items(), key=lambda item: not item[1].is_factor):
        by_value = defaultdict(list)
        for arm, value in each.values.items():
            by_value[repr(value)].append(arm)
        why = ("The factor under study.",) if each.is_factor else tuple(each.reasons)
        rows[tuple(map(tuple, by_value.values())), why].append(key)

    def line(arms: tuple[str, ...], keys: list[str]) -> Markdown | str:
        values = {key: unshared[key].values[arms[0]] for key in keys}
        found = [setting(key, value) for key, value in values.items() if value is not ABSENT]
        return joined([bold(Markdown(f"{listed(arms)}:")), joined(found)], " ") if found else ""

    cells = [
        [first_few([line(arms, keys) for arms in division], LONGEST_LIST), stacked(why)]
        for (division, why), keys in rows.items()
    ]
    return table(["Setting", "Why it differs"], cells)


def _new(plan: Plan, before: Plan | None, section: str) -> dict[str, Any]:
    """The entries of a section that are not as they were in an earlier plan."""
    earlier = getattr(before, section) if before else {}
    return {k: v for k, v in getattr(plan, section).items() if earlier.get(k) != v}


def arms(plan: Plan, before: Plan | None = None) -> Markdown:
    rows = []
    for name, arm in _new(plan, before, "arms").items():
        changed = changes(plan, name).items()
        own = joined(setting(key, new) for key, (_, new) in changed if new is not ABSENT)
        seeds = listed(arm.seeds)
        rows.append([bold(name), arm.about, arm.parent or "", own or "nothing", seeds])
    return table(["Arm", "About", "Parent", "Differs in", "Seeds"], rows)


def predictions(plan: Plan, before: Plan | None = None) -> Markdown:
    rows = []
    for name, each in _new(plan, before, "predictions").items():
        credit = "Half credit if only some of these hold." * each.half_credit
        claim = stacked([each.says, *map(code, each.clauses), credit])
        rows.append([name, claim, number(each.p), origin(each)])
    return table(["#", "Prediction and claim", "p", "Origin"], rows, "llrl")


def forecasts(plan: Plan, before: Plan | None = None) -> Markdown:
    rows = []
    for name, each in _new(plan, before, "forecasts").items():
        band = " to ".join(map(number, each.band))
        of = stacked([each.says, code(each.of)])
        rows.append([name, of, number(each.point), band, origin(each)])
    return table(["#", "Forecast of", "Point", "Band", "Origin"], rows, "llrrl")


def gates(plan: Plan, before: Plan | None = None) -> Markdown:
    rows = []
    for name, each in _new(plan, before, "gates").items():
        over = f"for each arm of {each.over}" if each.over != "arms" else ""
        check = stacked([each.says, joined([code(each.check), over], " ")])
        rows.append([name, check, joined(each.voids) or "only flags"])
    return table(["Gate", "Check", "A failure voids"], rows)
