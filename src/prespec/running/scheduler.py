"""Keeps the cores busy with a list of runs, longest first, until each is sealed or reused."""

import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from prespec.layout import ATTEMPTS
from prespec.registry.formats import Record
from prespec.registry.history import History, load_history
from prespec.running import provenance
from prespec.running.attempt import Attempt
from prespec.running.files import available
from prespec.running.messages import ending, starting
from prespec.running.planned import Run
from prespec.running.progress import Display, Row, clock, describe
from prespec.running.reuse import why_run
from prespec.running.signals import Stop
from prespec.running.workdirs import settle, settle_killed, try_lock
from prespec.tracking.sender import Tracker
from prespec.verdict.replication import Replication, compare_runs

TICK_SECONDS = 0.03
REDRAW_SECONDS = 0.5
GRACE_SECONDS = 120  # for a stopped worker to save its checkpoint


class Batch:
    def __init__(self, jobs: int | None, display: Display, tracker: Tracker, stop: Stop) -> None:
        """With no number of `jobs`, runs start while their threads fit on the cores."""
        self._jobs, self.display, self.tracker, self.stop = jobs, display, tracker, stop
        self.sealed: list[tuple[Run, Record]] = []
        self.replications: list[Replication] = []
        self.reused = 0
        self._waiting: list[Run] = []
        self._active: list[Attempt] = []
        self._elsewhere: set[Run] = set()  # another launch holds their locks
        self._seconds: dict[tuple[str, str], float] = {}  # by study and arm, from records
        self._earlier: dict[tuple[str, str], float] = {}  # the same, before this launch

    def execute(self, runs: Sequence[Run]) -> None:
        self.stop.defer()
        self._queue(runs)
        self._earlier = dict(self._seconds)
        with self.display:
            self._work()

    def summary(self) -> str:
        counts = Counter[str](record.status for _, record in self.sealed)
        counts["already done"] = self.reused
        line = "Runs: " + (", ".join(f"{n} {word}" for word, n in counts.items() if n) or "none")
        outcomes = Counter(match.outcome for match in self.replications)
        matched = ", ".join(f"{n} {word}" for word, n in outcomes.most_common())
        return f"{line}. Replications: {matched}." if matched else f"{line}."

    def _work(self) -> None:
        deadline, drawn = math.inf, time.monotonic()
        try:
            while self._active or (self._waiting and not self.stop.reason):
                if not self.stop.reason:
                    self._dispatch()
                elif deadline == math.inf:
                    deadline = time.monotonic() + GRACE_SECONDS
                    self.display.say("Stopping at a checkpoint. Ctrl-C again stops at once.")
                    for attempt in self._active:
                        attempt.stop(self.stop.reason)
                elif self.stop.interrupts > 1 or time.monotonic() > deadline:
                    for attempt in self._active:
                        attempt.worker.kill()
                time.sleep(TICK_SECONDS)
                for attempt in [a for a in self._active if a.worker.process.poll() is not None]:
                    self._seal(attempt)
                if time.monotonic() - drawn > REDRAW_SECONDS:
                    drawn = time.monotonic()
                    self._draw()
        finally:
            for attempt in self._active:  # left by an error; the next launch records them
                attempt.worker.kill()

    def _queue(self, runs: Sequence[Run]) -> None:
        histories: dict[str, History] = {}
        digests: dict[tuple[str, str], str] = {}
        for run in runs:
            if run.plan.study not in histories:
                settle_killed(run.workspace, run.plan.study, run.plan.scale)
                histories[run.plan.study] = _history(run)
                for record in histories[run.plan.study].records:
                    self._learn(run.plan.study, record)
            if _arm(run) not in digests:
                digests[_arm(run)] = run.closure().digest
            if why_run(run, histories[run.plan.study], digests[_arm(run)]):
                self._waiting.append(run)
            else:
                self.reused += 1

    def _dispatch(self) -> None:
        """Start whatever fits. An arm never timed goes first, so that estimates come early."""
        if not self._has_room(threads=1):
            return
        self._waiting.sort(key=lambda run: (-self._seconds.get(_arm(run), math.inf), run.seed or 0))
        for run in list(self._waiting):
            if self._has_room(run.cores) and not self._awaits_arms(run):
                self._start(run)

    def _has_room(self, threads: int) -> bool:
        if self._jobs:
            return len(self._active) < self._jobs
        busy = sum(attempt.run.cores for attempt in self._active)
        return not busy or busy + threads <= provenance.cores()

    def _awaits_arms(self, run: Run) -> bool:
        if not run.key.is_study:
            return False
        unsealed = [*self._waiting, *(attempt.run for attempt in self._active)]
        return any(other is not run and other.plan is run.plan for other in unsealed)

    def _start(self, run: Run) -> None:
        folder = run.workspace.root / ATTEMPTS / run.folder
        lock = try_lock(folder)
        if lock is None:
            if run not in self._elsewhere:
                self._elsewhere.add(run)
                self.display.say(f"{run.label}: another launch is running it, so it waits.")
            return
        self._waiting.remove(run)
        earlier = settle(run.workspace, run.plan.study, run.plan.scale, folder)
        history, closure = _history(run), run.closure()  # either may have changed meanwhile
        why = why_run(run, history, closure.digest)
        if why and (not run.key.is_study or self._can_compare(run, history)):
            attempt = Attempt(run, history, closure, lock, earlier)
            self._active.append(attempt)
            self.tracker.follow(run.plan, attempt.draft, attempt.journal.path)
            self.display.say(starting(attempt, why))
        else:
            lock.close()
            self.reused += not why

    def _can_compare(self, run: Run, history: History) -> bool:
        counted = [history.counted(*slot) for slot in run.plan.runs]
        if not all(counted):
            return False
        complete = [record for record in counted if record and record.status == "complete"]
        absent = next((r for r in complete if not available(run.workspace, history, r)), None)
        if absent and not history.comparison():
            self.display.say(f"{run.label} needs the files of {absent.label}. Try `dvc pull`.")
        return not absent

    def _seal(self, attempt: Attempt) -> None:
        self._active.remove(attempt)
        record = attempt.seal()
        self.tracker.unfollow(record)
        self.sealed.append((attempt.run, record))
        self._learn(attempt.run.plan.study, record)
        self.display.say(ending(attempt, record))
        if record.ended and record.replicates:
            history = _history(attempt.run)
            if original := history.original(record):
                self.replications.append(compare_runs(history, original, record))

    def _learn(self, study: str, record: Record) -> None:
        if record.status == "complete" and record.seconds:
            self._seconds[study, record.arm] = record.seconds

    def _at_this_pace(self) -> dict[tuple[str, str], float]:
        """Earlier times may be another machine's, so scale them by the arms that were retimed."""
        timed = {arm: now for arm, now in self._seconds.items() if now != self._earlier.get(arm)}
        both = timed.keys() & self._earlier.keys()
        pace = sum(timed[a] for a in both) / sum(self._earlier[a] for a in both) if both else 1
        return {arm: pace * then for arm, then in self._earlier.items()} | timed

    def _draw(self) -> None:
        rows = []
        seconds, lefts = self._at_this_pace(), []
        for attempt in self._active:
            fraction, left, shown = attempt.progress()
            if left is not None:
                seconds.setdefault(_arm(attempt.run), attempt.elapsed + left)
            expected = seconds.get(_arm(attempt.run), 0)
            lefts.append(max(0, expected - attempt.elapsed) if left is None else left)
            note = f"{clock(attempt.elapsed)} so far" if left is None else f"{clock(left)} left"
            note = note if fraction is None else f"{fraction:.0%}, {note}"
            rows.append(Row(attempt.run.label, fraction, note, describe(shown)))
        done = len(self.sealed)
        total = done + len(self._active) + len(self._waiting)
        if total > 1:
            note = f"{done} of {total}"
            if seconds:
                arms = Counter(map(_arm, self._waiting))
                work = sum(lefts) + sum(n * _expected(arm, seconds) for arm, n in arms.items())
                note += f", about {clock(max([work / (len(lefts) or 1), *lefts]))} left"
            rows.append(Row("all runs", done / total, note))
        self.display.show(rows)


def _arm(run: Run) -> tuple[str, str]:
    return run.plan.study, run.arm


def _expected(arm: tuple[str, str], seconds: Mapping[tuple[str, str], float]) -> float:
    """An arm that has not been timed is taken to be like its study's others, or like any."""
    of_study = [each for (study, _), each in seconds.items() if study == arm[0]]
    return seconds.get(arm) or fmean(of_study or seconds.values())


def _history(run: Run) -> History:
    return load_history(run.workspace, run.plan.study, run.plan.scale)
