"""Which of a table's columns hold a plan's results, its settings, and the labels of each run."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from prespec.errors import BadInput, unknown
from prespec.importing.cells import is_empty, label
from prespec.importing.options import Options
from prespec.importing.readers.table import Row, Sought, Table, step_heading
from prespec.plan.configs import covering, flatten
from prespec.plan.matching import plain, results_named, settings_named
from prespec.plan.schema import Plan
from prespec.wording import listed

# What a column can say of a row, and the headings that trackers give it, best first.
LABELS = {
    "arm": ("arm",),
    "seed": ("seed", "random_seed", "rng_seed", "random_state", "manual_seed", "seed_everything"),
    "ablation": ("ablation",),
    "item": ("item",),
    "cluster": ("cluster",),
    "status": ("status", "state"),
    "started": ("start_time", "started", "started_at", "datetime_start", "created", "created_at"),
    "logged": ("timestamp", "wall_time"),
    "elapsed": ("time_total_s", "runtime"),
    "run": ("run_id", "run_uuid", "trial_id", "rev"),
    "parent": ("mlflow.parentRunId", "parent_run_id"),
    "typ": ("typ",),  # DVC's, which marks the commits that experiments start from
}
NESTED_LABELS = ("arm", "seed")  # a script's own, which may lie anywhere in its config
RUN_NAMES = ("mlflow.runName", "run_name", "name", "run", "experiment", "index")


@dataclass
class Columns:
    results: dict[str, str] = field(default_factory=dict)  # by result or curve
    settings: dict[str, list[str]] = field(default_factory=dict)  # by config key
    labels: dict[str, list[str]] = field(default_factory=dict)  # by key of LABELS, and `step`
    names: list[str] = field(default_factory=list)  # those that may hold a run's name
    unread: list[str] = field(default_factory=list)

    def label(self, row: Row, name: str) -> Any:
        return first_cell(row, self.labels[name]) if name in self.labels else None


def first_cell(row: Row, headings: Iterable[str]) -> Any:
    for heading in headings:
        if (cell := row.get(heading)) not in (None, ""):
            return cell
    return None


def declared_results(plan: Plan) -> list[str]:
    names = [name for arm in plan.arms.values() for name in arm.results]
    names += [ablation.result for ablation in plan.ablations.values()]
    return list(dict.fromkeys(names + plan.study_results + plan.pair_results))


class Vocabulary:
    """The names that a plan gives a meaning to."""

    def __init__(self, plan: Plan, options: Options, optional: Iterable[str] = ()) -> None:
        """`optional` results are kept where a table has them."""
        self.plan, self.options = plan, options
        self.results = declared_results(plan)
        self.kept = list(dict.fromkeys([*self.results, *optional]))
        self.measured = list(dict.fromkeys(self.kept + plan.curves))
        self.configs = {name: flatten(arm.config) for name, arm in plan.arms.items()}
        self.keys = list({key: None for config in self.configs.values() for key in config})
        varied = [*plan.factor, *(key for arm in plan.arms.values() for key in arm.unshared)]
        self.factor = [key for key in self.keys if covering(key, varied)]
        valid = [*self.measured, *self.keys, *LABELS, "step"]
        if wrong := next((name for name in options.columns if name not in valid), None):
            raise BadInput(f"--column: {unknown('name', wrong, valid)}")

    @property
    def sought(self) -> Sought:
        chosen = self.options.columns
        results = [chosen.get(name) or name for name in self.measured]
        labels = [chosen.get(name) or name for name in (*LABELS, *self.keys)]
        arms = [*self.plan.arms, *self.options.rename]
        return Sought(results, labels, arms, self.options.encoding, self.options.sheet)

    def metrics_among(self, headings: Iterable[str]) -> list[str]:
        headings = list(headings)
        return [each for name in self.sought.results for each in results_named(name, headings)]

    def match(self, table: Table) -> Columns:
        columns = Columns()
        for name in self.measured:
            if found := self._one(table, name, self._result_headings(table, name)):
                columns.results[name] = found[0]
        for key in self.keys:
            if found := self._one(table, key, self._setting_headings(table, key)):
                columns.settings[key] = found
        settings = {each for found in columns.settings.values() for each in found}
        taken = {*columns.results.values(), *settings}
        for name in LABELS:
            if found := self._one(table, name, self._label_headings(name, table.headings, taken)):
                columns.labels[name] = found
        step = step_heading(each for each in table.own_headings if each not in settings)
        if found := _chosen(self.options.columns.get("step", step), table.headings, settings_named):
            columns.labels["step"] = found[:1]
        columns.names = [h for name in RUN_NAMES for h in settings_named(name, table.headings)]
        used = {*taken, *(each for found in columns.labels.values() for each in found)}
        columns.unread = [heading for heading in table.headings if heading not in used]
        return columns

    def check(self, table: Table, columns: Columns, found: Collection[str]) -> None:
        """Refuse a file with no result, or with one misspelt. `found` is what any file has."""
        for name, heading in self.options.columns.items():
            if heading and name not in found:
                raise BadInput(f"for {name}, {unknown('column', heading, table.headings[:40])}")
        for name in (n for n in self.results if n not in {*found, *self.options.columns}):
            if near := _resembling(name, columns.unread):
                raise BadInput(
                    f"no column is {name!r}, but {listed(map(repr, near), 4)} may be. Choose with "
                    f"`--column '{name}={near[0]}'`, or go without by `--column {name}=`."
                )
        if not columns.results:
            raise BadInput(
                f"no column is a result of {self.plan.study}. Expected {listed(self.results)}; "
                f"found {listed(map(repr, table.headings), 30)}. Name one with "
                f"`--column {self.results[0]}=COLUMN`."
            )

    def _result_headings(self, table: Table, name: str) -> list[str]:
        headings = table.own_headings
        if (chosen := self.options.columns.get(name)) is not None:
            return _chosen(chosen, headings, results_named)
        if found := results_named(name, headings):
            return found
        # Optuna and TensorBoard's download call their one result `value`.
        others = (results_named(each, headings) for each in self.results if each != name)
        return results_named("value", headings) if name == self.results[0] and all(others) else []

    def _setting_headings(self, table: Table, key: str) -> list[str]:
        # A log's own `lr` is a curve, and its config is in the context.
        headings = table.context_headings if table.is_log else table.headings
        if (chosen := self.options.columns.get(key)) is not None:
            return _chosen(chosen, headings, settings_named)
        found = settings_named(key, headings, any_prefix=key in self.factor)
        leaf = key.rpartition(".")[2]
        is_alone = sum(each.rpartition(".")[2] == leaf for each in self.keys) == 1
        if not found and key in self.factor and is_alone and leaf not in (*RUN_NAMES, "type"):
            return settings_named(leaf, headings)
        return found

    def _label_headings(self, name: str, headings: list[str], taken: set[str]) -> list[str]:
        """A study's own `state` or `item`, among the `taken` headings, is not a tracker's."""
        if (chosen := self.options.columns.get(name)) is not None:
            return _chosen(chosen, headings, settings_named)
        if name in NESTED_LABELS:
            found = (settings_named(each, headings, any_prefix=True) for each in LABELS[name])
        else:
            free = [heading for heading in headings if heading not in taken]
            found = (settings_named(each, free) for each in LABELS[name])
        return next(filter(None, found), [])

    def _one(self, table: Table, name: str, headings: list[str]) -> list[str]:
        """Several headings for one name will do only if they never disagree."""
        for row in table.rows if headings[1:] else ():
            cells = [row.get(heading) for heading in headings]
            if name not in self.measured:
                cells = [cell for cell in cells if not is_empty(cell)]
            if len(set(map(label, cells))) > 1:
                option = f"--{name}-key '" if name in NESTED_LABELS else f"--column '{name}="
                raise BadInput(
                    f"the columns {listed(map(repr, headings))} could each be {name}, and they "
                    f"differ on {row.where}. Choose one, as in `{option}{headings[-1]}'`."
                )
        return headings


def _chosen(
    heading: str | None, headings: list[str], named: Callable[[str, list[str]], list[str]]
) -> list[str]:
    if not heading:
        return []
    return [heading] if heading in headings else named(heading, headings)


def _resembling(name: str, headings: list[str]) -> list[str]:
    """Headings that misspell a name, or end in it as `val/loss` and `eval_loss` do in `loss`."""
    by_plain = {plain(heading): heading for heading in headings}
    near = get_close_matches(plain(name), by_plain, 3, 0.85)
    near += [each for each in by_plain if each.endswith(f"_{plain(name)}")]
    return [by_plain[each] for each in dict.fromkeys(near)]
