"""How closely a replication matched the counted run, and what had changed.

A number is different when it falls outside the interval that the seeds predict for one more
run. The intervals are corrected over all the numbers that changed in one repeat of the study.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, variance
from typing import Any, Literal

from prespec.plan.configs import differences
from prespec.plan.keys import RunKey
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.registry.inputs import differing
from prespec.verdict.confounds import shown
from prespec.verdict.intervals import LARGEST, t_quantile
from prespec.verdict.values import entries

ROUNDING = 1e-4  # of a value: what float32 rounding may add up to over a run
KNOWN = 10**6  # the degrees of freedom of a deviation that the plan states

Outcome = Literal["identical", "within noise", "inconclusive", "different"]
Place = tuple[str, int, int]  # a result, one entry's index in it, and how many entries it has


@dataclass(frozen=True)
class Replication:
    original: Record
    repeat: Record
    results: dict[str, tuple[Any, Any]]  # those that differ: counted, then repeated
    outside_noise: list[str]  # the declared results that make it different
    unjudged: list[str]  # the declared results that differ, and have no noise estimate
    _history: History = field(compare=False, repr=False)

    @property
    def is_different(self) -> bool:
        return bool(self.outside_noise) or self.original.status != self.repeat.status

    @property
    def outcome(self) -> Outcome:
        if self.is_different:
            return "different"
        if self.unjudged:
            return "inconclusive"
        kept = [(run.files, run.items) for run in (self.original, self.repeat)]
        same = not self.results and kept[0] == kept[1] and self.curves_part_at is None
        return "identical" if same else "within noise"

    @cached_property
    def curves_part_at(self) -> float | None:
        """The first step at which a curve differs."""
        if self.original.evidence == self.repeat.evidence:
            return None
        old, new = (self._history.evidence(run).curves for run in (self.original, self.repeat))
        apart = (set(old[name]) ^ set(new[name]) for name in old.keys() & new.keys())
        return min((step for points in apart for step, _ in points), default=None)

    @property
    def changes(self) -> list[str]:
        """In the files that it read, its libraries and its hardware."""
        original, repeat = self.original, self.repeat
        lines = [f"input: {shown(file)}" for file in differing(original, repeat)]
        for section in ("libraries", "hardware"):
            changed = differences(getattr(original, section), getattr(repeat, section))
            lines += [f"{section}: {key} {old} -> {new}" for key, (old, new) in changed.items()]
        return lines


def replications(history: History) -> list[Replication]:
    """Oldest first."""
    found = [each for pairs in rounds(history) for each in judge(history, pairs)]
    return sorted(found, key=lambda each: (each.repeat.started, each.repeat.id))


def compare_runs(history: History, repeats: Iterable[Record]) -> list[Replication]:
    """Some replications, each corrected over as much of its repeat of the study as has run."""
    judged = {each.repeat.id: each for each in replications(history)}
    return [
        judged.get(repeat.id) or judge(history, [(original, repeat)])[0]
        for repeat in repeats
        if (original := history.original(repeat))
    ]


def rounds(history: History) -> list[list[tuple[Record, Record]]]:
    """Counted runs with their first replications, then with their second, and so on."""
    found, earlier = defaultdict(list), Counter[RunKey]()
    for repeat in history.records:
        if history.role(repeat) == "replication" and (original := history.original(repeat)):
            found[earlier[repeat.key]].append((original, repeat))
            earlier[repeat.key] += 1
    return list(found.values())


def judge(history: History, pairs: Sequence[tuple[Record, Record]]) -> list[Replication]:
    seeds = _Seeds(history)
    changed = [differences(a.results | a.pairs, b.results | b.pairs) for a, b in pairs]
    shifts = [
        list(seeds.shifts(*pair, results)) for pair, results in zip(pairs, changed, strict=True)
    ]
    tests = sum(shift.freedom > 0 for found in shifts for shift in found)
    probability = 1 - (1 - history.plan.confidence) / 2 / max(1, tests)
    judged = []
    for (original, repeat), results, found in zip(pairs, changed, shifts, strict=True):
        outside = dict.fromkeys(each.name for each in found if each.is_outside(probability))
        unjudged = dict.fromkeys(e.name for e in found if e.t is None and e.name not in outside)
        judged.append(Replication(original, repeat, results, [*outside], [*unjudged], history))
    return judged


@dataclass(frozen=True)
class _Shift:
    """A change in one declared result, or in one entry of a list."""

    name: str
    t: float | None  # None with no noise estimate; infinite where noise could not explain it
    freedom: int = 0

    def is_outside(self, probability: float) -> bool:
        if self.t is None or not self.freedom:
            return self.t is not None
        return self.t > t_quantile(probability, self.freedom)


class _Seeds:
    """What the counted seeds say of each result's noise."""

    def __init__(self, history: History) -> None:
        self.history, self.plan = history, history.plan
        self._by_arm: dict[Place, dict[str, list[float]]] = {}
        self._pooled: dict[Place, tuple[float, int]] = {}

    def shifts(
        self, original: Record, repeat: Record, results: dict[str, tuple[Any, Any]]
    ) -> Iterator[_Shift]:
        plan, arm = self.plan, self.plan.arms.get(original.arm)
        declared = arm.results if arm else [*plan.study_results, *plan.pair_results]
        for name, (old, new) in results.items():
            if (name if arm else name.rpartition(".")[2]) not in declared:
                continue
            if len(entries(old)) != len(entries(new)):
                yield _Shift(name, math.inf)
                continue
            for index, (a, b) in enumerate(zip(entries(old), entries(new), strict=True)):
                if _are_numbers([a, b]) and not _within_rounding(a, b):
                    yield self._shift(original, repeat, (name, index, len(entries(old))), a, b)
                elif a != b and not _are_numbers([a, b]):
                    yield _Shift(name, math.inf)

    def _shift(
        self, original: Record, repeat: Record, place: Place, old: float, new: float
    ) -> _Shift:
        name = place[0]
        if original.key.is_study:  # a mean over seeds, against another
            own, again = (
                _column(run.by_seed.get(name, {}).values(), place) for run in (original, repeat)
            )
            spread, freedom = _pool([own, again])
            averaged = max(1, len(again) or len(own))
        else:
            own, averaged = self._arms(place).get(original.arm, []), 1
            spread, freedom = self._pooled[place]
        own = own or [old]
        if not freedom and self.plan.seed_band.get(name):
            spread, freedom = self.plan.seed_band[name] ** 2, KNOWN
        if not freedom:
            return _Shift(name, None)
        # An arm that is noisier than the rest is judged by its own noise.
        sd = math.sqrt(max(spread, variance(own) if len(own) > 1 else 0))
        if abs(new - old) <= sd / math.sqrt(averaged):
            return _Shift(name, 0, freedom)  # however far out the counted run itself lay
        error = sd * math.sqrt(1 / averaged + 1 / len(own))
        return _Shift(name, abs(new - fmean(own)) / error, freedom)

    def _arms(self, place: Place) -> dict[str, list[float]]:
        if place not in self._by_arm:
            self._by_arm[place] = {
                arm: _column((run.results.get(place[0]) for run in self.history.runs(arm)), place)
                for arm in self.plan.arms
            }
            self._pooled[place] = _pool(self._by_arm[place].values())
        return self._by_arm[place]


def _column(values: Iterable[Any], place: Place) -> list[float]:
    """One entry of each value that has the length of the one in question."""
    _, index, length = place
    found = (entries(value)[index] for value in values if len(entries(value)) == length)
    return [value for value in found if _are_numbers([value]) and abs(value) < LARGEST]


def _pool(samples: Iterable[list[float]]) -> tuple[float, int]:
    """A pooled variance and its degrees of freedom. Seeds that agree say nothing of the noise."""
    varied = [s for s in samples if s and not math.isclose(min(s), max(s), rel_tol=1e-9)]
    freedom = sum(len(sample) - 1 for sample in varied)
    return sum(variance(s) * (len(s) - 1) for s in varied) / max(1, freedom), freedom


def _are_numbers(values: list[Any]) -> bool:
    return all(isinstance(value, int | float) for value in values)


def _within_rounding(old: float, new: float) -> bool:
    whole = isinstance(old, int) and isinstance(new, int)
    return math.isclose(old, new, rel_tol=0 if whole else ROUNDING, abs_tol=1e-12)
