"""The registry for a notebook. It only reads, and imports no study code.

>>> study = open_study("pooling")
>>> study.results().groupby("arm").before.mean()
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from prespec.errors import BadInput, unknown
from prespec.plan.configs import covering, flatten
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Lock, Record
from prespec.registry.history import History, load_history
from prespec.verdict.evaluate import evaluate
from prespec.verdict.flag import Flag
from prespec.verdict.flags import flags
from prespec.verdict.scoring import Verdict, score
from prespec.verdict.summary import summary
from prespec.wording import counted

__all__ = ["FrozenStudy", "open_study"]

ABOUT = ("run", "kind", "status", "role")


def open_study(name: str, scale: str | None = None, root: Path | str = ".") -> FrozenStudy:
    """A study of the workspace that holds `root`, as its locks and records stand now."""
    workspace = Workspace.find(root)
    history = load_history(workspace, name, workspace.scale(name, scale))
    verdict = score(history)
    return FrozenStudy(
        history.plan, history.locks, history.records, verdict, flags(history, verdict), history
    )


@dataclass(frozen=True, repr=False)
class FrozenStudy:
    plan: Plan  # of the lock in force
    locks: list[Lock]  # the first lock, then each amendment
    records: list[Record]  # every attempt, oldest first
    verdict: Verdict
    flags: list[Flag]  # whatever qualifies the verdict
    _history: History

    def __repr__(self) -> str:
        held = f"{counted(len(self.records), 'record')}, {counted(len(self.flags), 'flag')}"
        return f"<{self.plan.study} at scale {self.plan.scale}: {held}>"

    def results(self, every_attempt: bool = False) -> pd.DataFrame:
        """A row for each counted run, with a column for each factor and each result."""
        runs = [r for r in self.records if not r.key.is_study] if every_attempt else self._runs()
        factors = {run.id: self._factors(run) for run in runs}
        rows = [
            factors[run.id]
            | run.results
            | _identity(run)
            | dict(zip(ABOUT, [run.id, run.kind, run.status, self._history.role(run)], strict=True))
            for run in runs
        ]
        keys = [key for each in factors.values() for key in each]
        reported = [name for run in runs for name in run.results]
        columns = dict.fromkeys(["arm", "seed", *keys, *self.plan.results, *reported, *ABOUT])
        return pd.DataFrame(rows, columns=list(columns))

    def curves(self) -> pd.DataFrame:
        """Every point of the counted runs' curves."""
        rows = [
            (run.arm, run.seed, curve, step, value)
            for run in self._runs()
            for curve, points in self._history.evidence(run).curves.items()
            for step, value in points
        ]
        return pd.DataFrame(rows, columns=["arm", "seed", "curve", "step", "value"])

    def table(self, name: str) -> pd.DataFrame:
        """The rows that the counted runs and the comparison gave to `ctx.table`."""
        runs = [*self._runs(), *self._history.about_study()]
        tables = [(run, self._history.evidence(run).tables) for run in runs]
        if name not in (names := sorted({key for _, each in tables for key in each})):
            raise BadInput(unknown("table", name, names))
        return pd.DataFrame(_identity(run) | row for run, of in tables for row in of.get(name, []))

    def predictions(self) -> pd.DataFrame:
        """The Brier table, indexed by prediction, with the flags that bear on each."""
        rows = summary(self._history)["predictions"]
        for name, scored in self.verdict.predictions.items():
            arms = {key.arm for key in scored.standing.reads}
            rows[name]["flags"] = [flag.text for flag in self.flags if flag.bears_on(name, arms)]
        return pd.DataFrame.from_dict(rows, orient="index")

    def value(self, expression: str) -> Any:
        """The value of an expression in the claim language, or None if it is unresolved."""
        return evaluate(self._history, expression).value

    def _factors(self, run: Record) -> dict[str, Any]:
        """Its factor's and tuned settings. A result keeps a name that both have."""
        plan = self._history.lock_of(run).plan
        search = plan.search_of(run.arm)
        varied = [*plan.factor, *(search.over if search else ())]
        settings = flatten(run.config or plan.arms[run.arm].config).items()
        taken = {*run.results, *plan.results, "arm", "seed", *ABOUT}
        return {
            f"config.{key}" if key in taken else key: value
            for key, value in settings
            if covering(key, varied)
        }

    def _runs(self) -> list[Record]:
        return [run for arm in self.plan.arms for run in self._history.runs(arm)]


def _identity(run: Record) -> dict[str, Any]:
    return {} if run.key.is_study else {"arm": run.arm, "seed": run.seed}
