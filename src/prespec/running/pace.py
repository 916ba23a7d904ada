"""How long runs take, which orders them and gives the time left."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from prespec.registry.formats import Record
from prespec.running.attempt import Attempt
from prespec.running.planned import Run
from prespec.running.progress import Row, describe
from prespec.wording import duration

Kind = tuple[str, str, str]  # study, purpose and arm: runs that take about as long as each other


class Pace:
    def __init__(self) -> None:
        self._earlier: dict[Kind, float] = {}  # seconds, from the records of earlier commands
        self._now: dict[Kind, float] = {}

    def recall(self, study: str, records: Iterable[Record]) -> None:
        self._earlier |= _timed(study, records)

    def learn(self, study: str, record: Record) -> bool:
        """Returns whether it is the first of its kind to be timed here, which changes the order."""
        known = len(self._now)
        self._now |= _timed(study, [record])
        return len(self._now) > known

    def order(self, run: Run) -> tuple[float, int]:
        """The longest first. An arm never timed precedes them, so that estimates come early."""
        kind = _kind(run)
        return -self._now.get(kind, self._earlier.get(kind, math.inf)), run.seed or 0

    def expected(self) -> dict[Kind, float]:
        """Earlier times may be another machine's, so scale them by the arms that were retimed."""
        both = self._now.keys() & self._earlier.keys()
        now, then = (sum(times[kind] for kind in both) for times in (self._now, self._earlier))
        factor = now / then if both else 1
        return {kind: factor * seconds for kind, seconds in self._earlier.items()} | self._now

    def rows(self, done: int, active: Sequence[Attempt], waiting: Sequence[Run]) -> list[Row]:
        """One for each attempt, and one for all the runs."""
        rows, lefts, seconds = [], [], self.expected()
        for attempt in active:
            fraction, left, shown = attempt.progress()
            if left is None:
                note = f"{duration(attempt.elapsed)} so far"
                left = max(0, seconds.get(_kind(attempt.run), 0) - attempt.elapsed)
            else:
                note = f"{duration(left)} left"
                seconds.setdefault(_kind(attempt.run), attempt.elapsed + left)
            lefts.append(left)
            note = note if fraction is None else f"{fraction:.0%}, {note}"
            rows.append(Row(attempt.run.label, fraction, note, describe(shown)))
        total = done + len(active) + len(waiting)
        if total > 1:
            note = f"{done} of {total}"
            if seconds:
                kinds = Counter(map(_kind, waiting))
                work = sum(lefts) + sum(n * _guess(kind, seconds) for kind, n in kinds.items())
                if left := max([work / (len(lefts) or 1), *lefts]):  # or they outlast the estimate
                    note += f", about {duration(left)} left"
            rows.append(Row("all runs", done / total, note))
        return rows


def _kind(run: Run) -> Kind:
    return run.plan.study, run.key.purpose, run.arm


def _timed(study: str, records: Iterable[Record]) -> dict[Kind, float]:
    complete = (record for record in records if record.status == "complete" and record.seconds)
    return {(study, record.key.purpose, record.arm): record.seconds for record in complete}


def _guess(kind: Kind, seconds: Mapping[Kind, float]) -> float:
    """An arm that has not been timed is taken to be like its study's others, or like any."""
    if kind in seconds:
        return seconds[kind]
    return fmean([s for other, s in seconds.items() if other[0] == kind[0]] or seconds.values())
