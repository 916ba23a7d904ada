"""Where a figure's rows come from: the runs' curves, results or tables, and the arms' settings."""

from dataclasses import dataclass
from typing import Any

from prespec.cards.figures.rows import Row, matching
from prespec.cards.view import StudyView
from prespec.errors import BadInput, unknown
from prespec.plan.configs import covering, flatten
from prespec.plan.keys import RunKey
from prespec.plan.presentation import Curves, Figure, Heatmap
from prespec.plan.schema import Plan
from prespec.registry.formats import Record

_NEEDED = ("x", "panels", "series", "group", "slider", "label", "chance", "columns")
_VALUES = ("y", "value")


@dataclass(frozen=True)
class Source:
    rows: list[Row]
    settings: list[str]  # the columns that are config keys
    is_thinned: bool  # the registry keeps only a part of some run's curve or table


def arms_of(plan: Plan, figure: Figure) -> list[str]:
    members = {arm: [arm] for arm in plan.arms} | plan.groups
    for name in figure.arms:
        if name not in members:
            raise BadInput(unknown("arm or group", name, members))
    return list(dict.fromkeys(a for name in figure.arms for a in members[name]) or plan.arms)


def source(view: StudyView, figure: Figure) -> Source:
    """A figure's rows. A column that it names and that they lack is an error."""
    arms = arms_of(view.plan, figure)
    runs = [run for arm in arms for run in view.history.runs(arm)]
    is_thinned = False
    if isinstance(figure, Curves):
        rows = _curves(view, runs, figure.y)
        is_thinned = _is_thinned(view, runs, "curves", figure.y)
    elif figure.table:
        runs += view.history.about_study()
        left_out = view.plan.arms.keys() - arms
        rows = [r for r in _table(view, runs, figure.table) if str(r.get("arm")) not in left_out]
        is_thinned = _is_thinned(view, runs, "tables", [figure.table])
    else:
        rows = [{**run.results, "arm": run.arm, "seed": run.seed} for run in runs]
    # A scale may lack a curve or a result that another has, which only leaves its figure out.
    is_tabled = not isinstance(figure, Curves) and figure.table
    needed = [*_columns(figure, _NEEDED + _VALUES if is_tabled else _NEEDED), *figure.where]
    if isinstance(figure, Heatmap):
        needed.append(figure.y)
    rows, settings = _with_settings(view, rows, needed)
    return Source(matching(rows, figure.where), settings, is_thinned)


def _curves(view: StudyView, runs: list[Record], names: list[str]) -> list[Row]:
    return [
        {"arm": run.arm, "seed": run.seed, "step": step, name: value}
        for run in runs
        for name in names
        for step, value in view.evidence(run).curves.get(name, [])
    ]


def _table(view: StudyView, runs: list[Record], name: str) -> list[Row]:
    rows: list[Row] = []
    for run in runs:
        own = {} if run.key.is_study else {"arm": run.arm, "seed": run.seed}
        rows += [own | row for row in view.evidence(run).tables.get(name, [])]
    return rows


def _is_thinned(view: StudyView, runs: list[Record], kind: str, names: list[str]) -> bool:
    thinned = (view.evidence(run).thinned.get(kind, {}) for run in runs)
    return any(name in each for each in thinned for name in names)


def _columns(figure: Figure, options: tuple[str, ...]) -> list[str]:
    named = [getattr(figure, option, []) for option in options]
    names = [name for each in named for name in (each if isinstance(each, list) else [each])]
    return [name for name in names if name and name != "measure"]


def _with_settings(
    view: StudyView, rows: list[Row], named: list[str]
) -> tuple[list[Row], list[str]]:
    """If a column that the rows lack is a config key, they gain it and the study's factors."""
    own = {column: None for row in rows for column in row}
    lacking = [name for name in named if name not in own]
    if not (rows and lacking):
        return rows, []
    configs = {arm: settings_of(view, arm) for arm in view.plan.arms}
    keys = dict.fromkeys(key for config in configs.values() for key in config if key not in own)
    if wrong := [name for name in lacking if name not in keys]:
        raise BadInput(unknown("column", wrong[0], own | keys))
    settings = [key for key in keys if key in lacking or covering(key, view.plan.factor)]
    added = {
        arm: {k: config[k] for k in settings if k in config} for arm, config in configs.items()
    }
    return [{**added.get(str(row.get("arm")), {}), **row} for row in rows], settings


def settings_of(view: StudyView, arm: str) -> dict[str, Any]:
    """By dotted key, with the values that a search chose."""
    cell = view.plan.arms[arm].cell or {}
    leaves = flatten(view.history.config(RunKey("arm", arm)))
    return {key: value for key, value in leaves.items() if not covering(key, cell)} | cell
