"""Keeps the machine busy with a list of runs, longest first, until each is sealed or reused."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Protocol

from prespec.layout import ATTEMPTS
from prespec.masking import Redactor
from prespec.plan.command import takes_turns
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.running import messages, provenance, workdirs
from prespec.running.attempt import Attempt, log_path
from prespec.running.backlog import Backlog
from prespec.running.draft import FilesAbsent, compared_runs, following, new_draft
from prespec.running.due import Due
from prespec.running.ending import Ending, forget_endings
from prespec.running.job import Forkers, Job, Worker
from prespec.running.machine import Machine, Share
from prespec.running.pace import Pace
from prespec.running.planned import Run
from prespec.running.progress import Display
from prespec.running.reuse import warning_since
from prespec.running.sealing import Sealer
from prespec.running.signals import Stop
from prespec.running.tally import Tally
from prespec.running.watching.attempts import prepare as prepare_watch

TICK_SECONDS = 0.05
LAST_TICK_SECONDS = 0.002  # while a worker that has closed its output is ending
ROUND_SECONDS = 0.5  # between looks at time limits, progress and runs held by other commands


class Follower(Protocol):
    """Is told of each attempt as it starts and once it is sealed."""

    def start(self) -> None:
        """Runs are due, so get ready."""

    def follow(self, plan: Plan, draft: Record, journal: Path) -> None: ...

    def unfollow(self, record: Record) -> None: ...


class Scheduler:
    def __init__(
        self,
        workspace: Workspace,
        jobs: int | None,
        display: Display,
        follower: Follower,
        stop: Stop,
    ) -> None:
        self._display, self._follower, self._stop = display, follower, stop
        self._sealer = Sealer(workspace, Redactor(workspace.root), display.say)
        self._machine, self._due = Machine(workspace, jobs), Due(self._sealer)
        self._forkers, self._pace, self._tally = Forkers(), Pace(), Tally()
        self._waiting = Backlog([])
        self._active: dict[Attempt, tuple[IO[str], Share]] = {}
        self._said: set[str] = set()
        self._commits: dict[str, tuple[str | None, bool]] = {}  # by code digest
        self._latest: dict[str, Record] = {}  # by study, to notice an edit in mid-sweep
        self._wake = threading.Event()

    def execute(self, runs: Sequence[Run]) -> Tally:
        due = self._due.among(runs)
        self._waiting, self._tally.reused = Backlog(due), len(runs) - len(due)
        for run in due:
            self._machine.check(run)
        for study, history in self._due.histories.items():
            self._pace.recall(study, history.records)
        self._waiting.ready.sort(key=self._pace.order)
        self._stop.defer()
        if any(not run.key.is_study for run in due):
            self._follower.start()
        try:
            with self._display:
                self._work()
        finally:
            for attempt, (lock, share) in self._active.items():
                attempt.worker.kill()  # left by an error; the next command records it
                lock.close()
                self._machine.release(share)
            self._forkers.close()
        for study, history in self._due.histories.items():
            self._tally.compare(study, history)
        return self._tally

    def _work(self) -> None:
        last_round, has_changed, is_stopping = time.monotonic(), True, False
        while self._active or (self._waiting.ready and not self._stop.reason):
            if self._stop.reason:
                if not is_stopping:
                    self._display.say("Stopping at a checkpoint. Ctrl-C again stops at once.")
                is_stopping = True
                self._stop_all()
            elif has_changed:
                self._dispatch()
            has_changed = self._seal_ended()
            if time.monotonic() - last_round > ROUND_SECONDS:
                last_round, has_changed = time.monotonic(), True
                for attempt in self._active:
                    attempt.supervise()
                done = len(self._tally.sealed)
                self._display.show(self._pace.rows(done, list(self._active), list(self._waiting)))

    def _stop_all(self) -> None:
        for attempt in self._active:
            attempt.stop(Ending("stopped", self._stop.reason))
            if self._stop.interrupts > 1:
                attempt.worker.kill()

    def _dispatch(self) -> None:
        for run in list(self._waiting.ready):
            if self._machine.is_full or self._stop.reason:
                return
            if self._awaits_turn(run):
                continue
            if (share := self._machine.take(run)) and not self._claim(run, share):
                self._machine.release(share)

    def _awaits_turn(self, run: Run) -> bool:
        if not (_takes_turns(run) and any(_takes_turns(each.run) for each in self._active)):
            return False
        self._say_once(messages.taking_turns(run.plan))
        return True

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._display.say(text)

    def _claim(self, run: Run, share: Share) -> bool:
        """Returns whether it started."""
        if not (lock := workdirs.claim(run.workspace.root / ATTEMPTS / run.folder)):
            self._say_once(f"{run.label}: another command is running it, so it waits.")
            return False
        self._waiting.ready.remove(run)
        attempt = None
        try:
            attempt = self._start(run, lock, share)
        except FilesAbsent as absent:
            if not self._due.history(run).comparison():
                self._display.say(str(absent))
        finally:
            if attempt is None:
                lock.close()
                self._settle(run)
        return attempt is not None

    def _start(self, asked: Run, lock: IO[str], share: Share) -> Attempt | None:
        """The registry and the code may both have changed since the run was found to be due."""
        workspace = asked.workspace
        folder = workspace.root / ATTEMPTS / asked.folder
        earlier = self._sealer.settle(self._due.histories[asked.plan.study], folder)
        history = self._due.history(asked)
        if not (run := asked.ready(history)):
            if not asked.key.is_study:  # a comparison is made by whichever command ends last
                self._tally.unready.append(asked)
                self._say_once(messages.unready(asked, history))
            return None
        is_one_of_many = any(other.entry == run.entry for other in self._waiting)
        forker, closure = self._forkers.get(Job(run, folder), is_one_of_many)
        if not (why := self._due.why(run, history)):
            self._tally.reused += 1
            return None
        if warning := warning_since(self._latest.pop(run.plan.study, None), run, history):
            self._say_once(warning)
        compared = compared_runs(run, history)
        if closure.digest not in self._commits:
            self._commits[closure.digest] = provenance.commit(workspace.root)
        draft = new_draft(run, history, closure, compared, self._commits[closure.digest])
        draft = following(earlier, draft, run)
        if not draft.resumes:
            self._sealer.set_aside(folder)
        forget_endings(folder)
        workdirs.write_draft(folder, draft)
        prepare_watch(run, folder)
        job = Job(run, folder, share.gpus, compared)
        log, locks = log_path(workspace, draft), [lock, *share.locks]
        worker = Worker(job, log, self._sealer.redactor, locks, forker, self._wake)
        attempt = Attempt(job, draft, worker)
        self._active[attempt] = lock, share
        self._follower.follow(run.plan, draft, attempt.journal.path)
        self._display.say(messages.starting(attempt, why))
        return attempt

    def _seal_ended(self) -> bool:
        """Wait a moment for attempts to end, and seal them. Returns whether any did."""
        is_ending = any(attempt.worker.output.is_closed for attempt in self._active)
        self._wake.wait(LAST_TICK_SECONDS if is_ending else TICK_SECONDS)
        self._wake.clear()
        ended = [attempt for attempt in self._active if attempt.has_ended]
        for attempt in ended:
            self._seal(attempt)
        return bool(ended) or not self._active

    def _seal(self, attempt: Attempt) -> None:
        lock, share = self._active.pop(attempt)
        run, draft = attempt.run, attempt.finish()
        self._machine.release(share)
        history = self._due.histories[run.plan.study]
        with lock:
            record = self._sealer.seal(history, draft, attempt.folder, attempt.worker.output.tail)
            left_in = self._sealer.tidy(record, attempt.folder)
        self._follower.unfollow(record)
        self._tally.sealed.append((run, record))
        if record.ended:
            self._latest[run.plan.study] = record
        self._settle(run, has_new_time=self._pace.learn(run.plan.study, record))
        self._display.say(messages.ending(attempt, record, left_in))

    def _settle(self, run: Run, has_new_time: bool = False) -> None:
        if self._waiting.settle(run) or has_new_time:
            self._waiting.ready.sort(key=self._pace.order)


def _takes_turns(run: Run) -> bool:
    return bool(run.command) and takes_turns(run.plan)
