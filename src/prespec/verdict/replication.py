"""How closely a replication matched the counted run, and what had changed."""

import math
from dataclasses import dataclass
from statistics import stdev
from typing import Any, Literal

from prespec.plan.configs import differences
from prespec.registry.formats import Evidence, Record
from prespec.registry.history import History
from prespec.verdict.values import read

SEED_BANDS = 2  # a result is within noise this many standard deviations from the counted one
ROUNDING = 1e-4  # of a value: what float32 rounding may add up to over a run


@dataclass(frozen=True)
class Replication:
    original: Record
    repeat: Record
    outcome: Literal["identical", "within noise", "different"]
    results: dict[str, tuple[Any, Any]]  # those that differ: counted, then repeated
    outside_noise: list[str]  # the declared results that make it different
    changes: list[str]  # in code, data, libraries and hardware
    curves_part_at: int | None  # the first step at which a curve differs


def replications(history: History) -> list[Replication]:
    repeats = [record for record in history.records if history.role(record) == "replication"]
    pairs = [(history.original(repeat), repeat) for repeat in repeats]
    return [compare_runs(history, original, repeat) for original, repeat in pairs if original]


def compare_runs(history: History, original: Record, repeat: Record) -> Replication:
    plan = history.plan
    results = differences(original.results | original.pairs, repeat.results | repeat.pairs)
    parts_at = _first_difference(history.evidence(original), history.evidence(repeat))
    arm = plan.arms.get(original.arm)
    declared = arm.results if arm else [*plan.study_results, *plan.pair_results]
    outside = [
        name
        for name, (old, new) in results.items()
        if name.rpartition(".")[2] in declared and not _close(old, new, _sd(history, repeat, name))
    ]
    outcome: Literal["identical", "within noise", "different"] = "within noise"
    if outside or original.status != repeat.status:
        outcome = "different"
    elif not results and parts_at is None and original.files == repeat.files:
        outcome = "identical"
    changes = _changes(original, repeat)
    return Replication(original, repeat, outcome, results, outside, changes, parts_at)


def _sd(history: History, run: Record, result: str) -> float:
    """The spread over this arm's seeds, the plan's seed band, or the least spread of any arm."""
    if run.key.is_study:
        return 0.0
    plan, own = history.plan, _spread(history, run.arm, result)
    if own or result in plan.seed_band:
        return own or plan.seed_band[result]
    spreads = (_spread(history, arm, result) for arm in plan.arms)
    return min((spread for spread in spreads if spread is not None), default=0.0)


def _spread(history: History, arm: str, result: str) -> float | None:
    """The standard deviation over an arm's seeds, if it has several; of a list, the largest."""
    reading = read(history, arm, result)
    if isinstance(reading.value, list) and len(reading.values) > 1:
        return max(map(stdev, zip(*reading.values, strict=True)), default=0.0)
    return reading.sd


def _close(old: Any, new: Any, sd: float) -> bool:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(_close(a, b, sd) for a, b in zip(old, new, strict=True))
    if isinstance(old, int | float) and isinstance(new, int | float):
        rounding = 0 if isinstance(old, int) and isinstance(new, int) else ROUNDING
        return math.isclose(old, new, rel_tol=rounding, abs_tol=max(SEED_BANDS * sd, 1e-12))
    return old == new


def _first_difference(original: Evidence, repeat: Evidence) -> int | None:
    steps = [
        step
        for name in original.curves.keys() & repeat.curves.keys()
        for step, _ in set(original.curves[name]) ^ set(repeat.curves[name])
    ]
    return min(steps, default=None)


def _changes(original: Record, repeat: Record) -> list[str]:
    files = [run.code.files if run.code else {} for run in (original, repeat)]
    lines = [f"code: {path}" for path in differences(*files)]
    for key, (old, new) in differences(original.data, repeat.data).items():
        lines.append(f"data: {key} {old!s:.12} -> {new!s:.12}")
    for section in ("libraries", "hardware"):
        changed = differences(getattr(original, section), getattr(repeat, section))
        lines += [f"{section}: {key} {old} -> {new}" for key, (old, new) in changed.items()]
    return lines
