"""Reading results out of the counted runs. A value is whole, or it says what it lacks."""

import statistics
import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from prespec.masking import is_masked
from prespec.plan.operands import OfPair, OfStudy, Operand
from prespec.plan.schema import Plan
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.registry.items import ItemsFile
from prespec.verdict.confounds import confound
from prespec.wording import counted

# Of a value: differences up to these may be nothing but rounding.
FLOAT32_ROUNDING = 2**-23
FLOAT64_ROUNDING = 2**-48


@dataclass(frozen=True)
class Reading:
    """A result of one arm, one pair or the study, with the runs that it comes from."""

    subject: str  # as a claim writes it
    result: str
    values: tuple[Any, ...]  # one for each of `runs`
    runs: tuple[Record, ...]
    lacks: str = ""  # why there is no value
    arm: str = ""  # if it is an arm's own result: no pair's, and not ablated
    items: tuple[ItemsFile, ...] = ()  # one for each of `runs`, in the order of `by_seed`; or none
    seeded: dict[int, Any] | None = None  # the comparison's value for each seed, if it gave one

    @property
    def name(self) -> str:
        return f"{self.subject}.{self.result}"

    @cached_property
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

    @cached_property
    def by_seed(self) -> dict[Any, Any]:
        """In the seeds' order. A figure that stands for a whole arm or study is under None."""
        of_runs = zip((run.seed for run in self.runs), self.values, strict=True)
        found: dict[Any, Any] = dict(self.seeded.items() if self.seeded else of_runs)
        return dict(sorted(found.items(), key=lambda entry: entry[0] or 0))

    @property
    def sd(self) -> float | None:
        """The sample standard deviation over seeds, where there are several numbers."""
        several = len(self.by_seed) > 1 and isinstance(self.value, int | float)
        return statistics.stdev(self.by_seed.values()) if several else None

    @cached_property
    def rounding(self) -> float:
        """How far apart its numbers could lie by rounding alone."""
        numbers = [x for value in self.by_seed.values() for x in entries(value)]
        single = any(x % 1 for x in numbers) and all(map(_is_float32, numbers))
        return max(map(abs, numbers)) * (FLOAT32_ROUNDING if single else FLOAT64_ROUNDING)

    @property
    def kind(self) -> str | None:
        return self.runs[0].kind if self.runs else None


def entries(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def read(
    history: History,
    arm: str,
    result: str,
    *,
    plan: Plan | None = None,
    ablation: str | None = None,
) -> Reading:
    """An arm's result, over the seeds of `plan` or of the lock in force."""
    found = {seed: history.counted(arm, seed) for seed in (plan or history.plan).arms[arm].seeds}
    runs = tuple({record.id: record for record in found.values() if record}.values())
    values = tuple(
        (run.ablated.get(ablation, {}) if ablation else run.results).get(result) for run in runs
    )
    if unrun := [str(seed) for seed, record in found.items() if record is None]:
        lacks = f"{arm} has no counted run for seed {', '.join(unrun)}"
    else:
        lacks = _fault(runs, values, result)
    if ablation:
        return Reading(arm, result, values, runs, lacks)
    return Reading(arm, result, values, runs, lacks, arm, _items(runs, result))


def read_study(history: History, result: str, plan: Plan | None = None) -> Reading:
    for run in history.about_study(plan or history.plan):
        if result in run.results:
            return _of_comparison("study", result, run, run.results[result], result)
    return Reading("study", result, (), (), f"no {result} is recorded for the study")


def read_pair(
    history: History, first: str, second: str, result: str, plan: Plan | None = None
) -> Reading:
    """A pair is read in the order written, since a measure of two arms need not be symmetric."""
    subject, key = f"pair({first}, {second})", f"{first}:{second}"
    for run in history.about_study(plan or history.plan):
        if result in run.pairs.get(key, {}):
            return _of_comparison(subject, result, run, run.pairs[key][result], f"{key}.{result}")
    return Reading(subject, result, (), (), f"no {result} is recorded for the pair {key}")


def read_operand(history: History, plan: Plan, operand: Operand) -> list[Reading]:
    match operand:
        case OfStudy(result):
            return [read_study(history, result, plan)]
        case OfPair(result, (first, second)):
            return [read_pair(history, first, second, result, plan)]
    return [read(history, arm, operand.result, plan=plan) for arm in operand.arms]


def runs_of(readings: Iterable[Reading]) -> tuple[Record, ...]:
    return tuple({run.id: run for reading in readings for run in reading.runs}.values())


def why_incomparable(history: History, readings: list[Reading]) -> str:
    """Why these readings decide nothing together, or ""."""
    if lacks := dict.fromkeys(reading.lacks for reading in readings if reading.lacks):
        return "; ".join(lacks)
    return why_apart(history, runs_of(readings)) or _other_items(readings)


def why_apart(history: History, runs: Sequence[Record]) -> str:
    """Why these runs cannot stand in one claim or gap, or ""."""
    if len({run.kind for run in runs}) > 1:
        return "it would mix measured and reported figures"
    return confound(history, runs)


def _other_items(readings: list[Reading]) -> str:
    """Arms must share their items. If each seed draws its own, they must share those."""
    by_result = defaultdict(list)
    for reading in readings:
        if reading.arm and reading.items:
            by_result[reading.result].append(reading)
    for first, *rest in by_result.values():
        for other in rest:
            if _test_sets(first) != _test_sets(other):
                sizes = dict.fromkeys(map(_size, (first, other)))
                return (
                    f"{first.subject} and {other.subject} were scored on different items for "
                    f"{first.result} ({' against '.join(sizes)}"
                    f"{'' if len(sizes) > 1 else ' each, with other ids or clusters'})"
                )
    return ""


def _test_sets(reading: Reading) -> str | dict[int, str]:
    sets = [file.test_set for file in reading.items]
    return sets[0] if len(set(sets)) == 1 else dict(zip(reading.by_seed, sets, strict=True))


def _size(reading: Reading) -> str:
    sizes = dict.fromkeys(
        counted(file.count, "item")
        + (f" in {counted(file.clusters, 'cluster')}" if file.clusters else "")
        for file in reading.items
    )
    return " or ".join(list(sizes)[:3])


def _items(runs: tuple[Record, ...], result: str) -> tuple[ItemsFile, ...]:
    if not all(result in run.items for run in runs):
        return ()
    return tuple(run.items[result] for run in sorted(runs, key=lambda run: run.seed or 0))


def _of_comparison(subject: str, result: str, run: Record, value: Any, key: str) -> Reading:
    lacks = _fault((run,), (value,), result)
    if key in run.items:
        return Reading(subject, result, (value,), (run,), lacks, items=(run.items[key],))
    return Reading(subject, result, (value,), (run,), lacks, seeded=run.by_seed.get(key))


def _fault(runs: tuple[Record, ...], values: tuple[Any, ...], result: str) -> str:
    for run, value in zip(runs, values, strict=True):
        if None in entries(value):
            cause = "diverged and has no" if run.status == "diverged" else "has no"
            return f"{run.label} {cause} finite {result}"
        if is_masked(value):
            return f"the {result} of {run.label} held a secret, and was masked"
    if len({run.kind for run in runs}) > 1:
        return f"{runs[0].arm} mixes measured and reported runs"
    if len(set(map(_shape, values))) > 1:
        return f"the seeds of {runs[0].arm} give {result} in different shapes"
    return ""


def _shape(value: Any) -> str | int:
    if isinstance(value, list):
        return len(value)
    return "text" if isinstance(value, str) else "number"


def _is_float32(value: float) -> bool:
    return abs(value) < 1e38 and struct.unpack("f", struct.pack("f", value))[0] == value
