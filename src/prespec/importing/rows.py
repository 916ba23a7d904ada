"""Matches a table's rows to a plan's arms, seeds and results."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from prespec.errors import BadInput, unknown
from prespec.importing import cells
from prespec.importing.reported import WHOLE_STUDY, Report, finite, planned_seed
from prespec.importing.tables import Row, column_key
from prespec.plan.claims import STUDY
from prespec.plan.schema import Plan

LABELS = ("arm", "seed", "ablation")


def from_table(plan: Plan, rows: list[Row], name: str, source: str) -> list[Report]:
    """One report for each arm and seed, and one for all that concerns the study or its pairs."""
    columns = _columns(plan, dict.fromkeys(h for row in rows for h in row.cells), name)
    declared = declared_results(plan)
    reports: dict[tuple[str, int | None], Report] = {}
    places: dict[tuple[str, int | None, str], str] = {}
    kinds: dict[str, tuple[bool, str]] = {}
    for row in rows:
        named = {columns[heading]: cell for heading, cell in row.cells.items()}
        arm, seed_text, ablation = (cells.label(named.pop(key, None)) for key in LABELS)
        try:
            arm, seed = _subject(plan, arm, seed_text, ablation)
            if earlier := places.get((arm, seed, ablation)):
                raise BadInput(f"it repeats the arm and seed of {earlier}. Keep one of the two.")
            values = _values(named, declared, kinds, row.where)
        except BadInput as error:
            raise BadInput(f"{name}, {row.where}: {error} Nothing was imported.") from None
        places[arm, seed, ablation] = row.where
        if not values:
            continue
        subject = arm if arm in plan.arms else STUDY
        report = reports.setdefault(
            (subject, seed), Report(f"{name}, {row.where}", subject, seed, source)
        )
        if ablation:
            report.ablated[ablation] = values
        elif ":" in arm:
            report.pairs[arm] = values
        else:
            report.results = values
    for report in reports.values():
        if report.ablated and not report.results:
            raise BadInput(f"{report.where}: add a row with this arm's results before ablation.")
        if report.seed is not None and (whole := reports.get((report.subject, None))):
            raise BadInput(f"{whole.where}: give this row a seed, as other rows of its arm have.")
    if not reports:
        raise BadInput(f"{name}: every result cell is empty. Nothing was imported.")
    return list(reports.values())


def _columns(plan: Plan, headings: Iterable[str], name: str) -> dict[str, str]:
    """The label or result that each heading stands for. Other columns are kept as extras."""
    declared = declared_results(plan)
    known = {column_key(result): result for result in [*declared, *LABELS]}
    columns = {heading: known.get(column_key(heading), column_key(heading)) for heading in headings}
    absent = [key for key, result in known.items() if result not in columns.values()]
    for heading, key in columns.items():
        if key not in known.values() and (near := get_close_matches(key, absent, 1, 0.8)):
            raise BadInput(
                f"{name}: the column {heading!r} looks like {known[near[0]]!r}, which the table "
                "lacks. Rename it, or add that column even if it stays empty."
            )
    if not set(declared) & set(columns.values()):
        raise BadInput(
            f"{name}: no column is a result of {plan.study}. Expected {', '.join(declared)}; "
            f"found {', '.join(columns)}."
        )
    return columns


def _subject(plan: Plan, name: str, seed: str, ablation: str) -> tuple[str, int | None]:
    if name != WHOLE_STUDY and name.count(":") != 1:
        number = planned_seed(plan, name, seed)
        ablations = [key for key, each in plan.ablations.items() if each.arm == name]
        if ablation and ablation not in ablations:
            raise BadInput(unknown(f"ablation of {name}", ablation, ablations))
        return name, number
    if seed or ablation:
        raise BadInput(f"{name} is not one run, so leave its seed and ablation empty.")
    if name == WHOLE_STUDY:
        return name, None
    pair = [arm.strip() for arm in name.split(":")]
    for arm in pair:
        planned_seed(plan, arm, "")
    return ":".join(pair), None


def _values(
    named: dict[str, Any], declared: list[str], kinds: dict[str, tuple[bool, str]], where: str
) -> dict[str, Any]:
    """A row's results. `kinds` remembers whether each declared column began with text."""
    values = {}
    for result, cell in sorted(named.items()):
        try:
            value = cells.value(cell)
        except ValueError as error:
            if result in declared:
                raise BadInput(f"{result}: {error}; found {cells.label(cell)[:60]!r}.") from None
            value = cells.label(cell)
        if value is None:
            continue
        here = f"{value!r:.60} on {where}"
        began_with_text, there = kinds.setdefault(result, (isinstance(value, str), here))
        if result in declared and began_with_text != isinstance(value, str):
            raise BadInput(
                f"{result} mixes numbers and text: {there}, {here}. Leave a missing value empty."
            )
        values[result] = finite(value)
    return values


def declared_results(plan: Plan) -> list[str]:
    names = [name for arm in plan.arms.values() for name in arm.results]
    names += [ablation.result for ablation in plan.ablations.values()]
    return list(dict.fromkeys(names + plan.study_results + plan.pair_results))
