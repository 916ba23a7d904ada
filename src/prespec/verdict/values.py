"""Reading results out of the counted runs. A value is whole, or it says what it lacks."""

import statistics
from dataclasses import dataclass
from typing import Any

from prespec.plan.claims import STUDY
from prespec.plan.schema import Plan
from prespec.registry.formats import Record
from prespec.registry.history import History


@dataclass(frozen=True)
class Reading:
    """One subject's result, with the runs that it comes from."""

    subject: str
    result: str
    values: tuple[Any, ...]  # one for each of `runs`
    runs: tuple[Record, ...]
    lacks: str = ""  # why there is no value

    @property
    def value(self) -> Any:
        """The mean over all planned seeds, or None. Lists average entry by entry."""
        if self.lacks:
            return None
        if all(value == self.values[0] for value in self.values):
            return self.values[0]
        if isinstance(self.values[0], str):
            return " | ".join(sorted(set(self.values)))
        if isinstance(self.values[0], list):
            return [statistics.fmean(column) for column in zip(*self.values, strict=True)]
        return statistics.fmean(self.values)

    @property
    def sd(self) -> float | None:
        """The sample standard deviation over seeds, where there are several numbers."""
        several = len(self.values) > 1 and isinstance(self.value, int | float)
        return statistics.stdev(self.values) if several else None

    @property
    def kind(self) -> str | None:
        return self.runs[0].kind if self.runs else None


def read(
    history: History,
    subject: str,
    result: str,
    *,
    plan: Plan | None = None,
    ablation: str | None = None,
) -> Reading:
    """A result of an arm, a pair `a:b` or STUDY, over the seeds of `plan` or the lock in force."""
    plan = plan or history.plan
    if subject == STUDY or ":" in subject:
        return _read_about_study(history, subject, result, plan)
    counted = {seed: history.counted(subject, seed) for seed in plan.arms[subject].seeds}
    runs = tuple({record.id: record for record in counted.values() if record}.values())
    values = tuple(
        (run.ablated.get(ablation, {}) if ablation else run.results).get(result) for run in runs
    )
    if unrun := [str(seed) for seed, record in counted.items() if record is None]:
        lacks = f"{subject} has no counted run for seed {', '.join(unrun)}"
    else:
        lacks = _fault(runs, values, result)
    return Reading(subject, result, values, runs, lacks)


def _read_about_study(history: History, subject: str, result: str, plan: Plan) -> Reading:
    """A pair is read in the order written, since a measure of two arms need not be symmetric."""
    for record in history.about_study(plan):
        results = record.results if subject == STUDY else record.pairs.get(subject, {})
        if result in results:
            values = (results[result],)
            return Reading(subject, result, values, (record,), _fault((record,), values, result))
    name = "the study" if subject == STUDY else f"the pair {subject}"
    return Reading(subject, result, (), (), f"no {result} is recorded for {name}")


def _fault(runs: tuple[Record, ...], values: tuple[Any, ...], result: str) -> str:
    for run, value in zip(runs, values, strict=True):
        if value is None or (isinstance(value, list) and None in value):
            cause = "diverged and has no" if run.status == "diverged" else "has no"
            return f"{run.label} {cause} finite {result}"
    if len({run.kind for run in runs}) > 1:
        return f"{runs[0].arm} mixes measured and reported runs"
    if len({len(v) if isinstance(v, list) else isinstance(v, str) - 2 for v in values}) > 1:
        return f"the seeds of {runs[0].arm} give {result} in different shapes"
    return ""
