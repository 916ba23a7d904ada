"""One attempt at one run, from the start of its worker until it has ended."""

import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from prespec.context import JOURNAL
from prespec.layout import LOGS
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.running import workdirs
from prespec.running.ending import Ending, read_ending
from prespec.running.job import Job, Worker, death
from prespec.running.journal import Event, Tail
from prespec.running.process import GRACE_SECONDS
from prespec.running.sealing import ended
from prespec.wording import duration

LINGER_SECONDS = 20  # for a process whose entry has ended, counted from its last write to a file
LEAST_GRACE_SECONDS = 2
VALUES_SHOWN = 3


def log_path(workspace: Workspace, record: Record) -> Path:
    return workspace.root / LOGS / f"{record.attempt}.log"


class Attempt:
    def __init__(self, job: Job, draft: Record, worker: Worker) -> None:
        self.run, self.folder, self.draft, self.worker = job.run, job.folder, draft, worker
        self.journal = Tail(job.folder / JOURNAL)
        self._started = time.monotonic()
        self._stopped_as: Ending | None = None
        self._deadline = math.inf  # for it to end once it has been told to stop
        self._quiet: tuple[object, float] | None = None  # its files, and since when they stand so
        self._has_hung = False
        self._first_progress: Event | None = None
        self._progress: Event | None = None
        self._latest: dict[str, float] = {}

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def has_ended(self) -> bool:
        return self.worker.process.poll() is not None

    def progress(self) -> tuple[float | None, float | None, dict[str, Any]]:
        """The fraction done and the seconds left, where they are known, and the values to show."""
        for event in self.journal.glance():
            if event["event"] == "log":
                self._latest |= event["values"]
            elif event["event"] == "progress" and event["time"] >= self.draft.started.timestamp():
                self._progress = event
        if not (last := self._progress):
            return None, None, dict(list(self._latest.items())[:VALUES_SHOWN])
        first = self._first_progress
        if not first or first["total"] != last["total"] or first["done"] > last["done"]:
            first = self._first_progress = last
        steps, seconds = last["done"] - first["done"], last["time"] - first["time"]
        left = (last["total"] - last["done"]) * seconds / steps if steps else None
        return last["done"] / (last["total"] or 1), left, last["shown"]

    def stop(self, ending: Ending, grace_seconds: float = GRACE_SECONDS) -> None:
        """Ask it to save a checkpoint and end. It is recorded as `ending` unless it finishes."""
        if not self._stopped_as:
            self._stopped_as, self._deadline = ending, time.monotonic() + grace_seconds
            self.worker.process.terminate()

    def supervise(self) -> None:
        """End it if it is past its time, or if its entry is done and its process hangs."""
        limit = self.run.plan.time_limit
        if read_ending(self.folder, self.run.ranks):
            if self._has_gone_quiet():
                self._has_hung = True
                self.worker.kill()
        elif limit and self.elapsed > limit:
            overdue = Ending("failed", f"it ran past its time limit of {duration(limit)}")
            self.stop(overdue, min(GRACE_SECONDS, max(LEAST_GRACE_SECONDS, limit)))
        if time.monotonic() > self._deadline:
            self.worker.kill()

    def finish(self) -> Record:
        """Once its process has ended: the draft, with how and when."""
        self.worker.kill()
        draft = ended(self.draft, self._ending(), self.elapsed)
        if draft.ended:
            with suppress(OSError):  # on a full disk, its ending tells the next command the same
                workdirs.write_draft(self.folder, draft)
        return draft

    def _ending(self) -> Ending:
        code = self.worker.process.wait()
        if self._stopped_as and (first := read_ending(self.folder)) and first.status == "stopped":
            return self._stopped_as  # though another rank may have failed as this one left
        # The worker of an earlier release, which `reproduce` may run, reports for rank 0 alone.
        ending = read_ending(self.folder, self.run.ranks if code else 1)
        if ending and ending.status != "stopped":
            if code and ending.status != "failed":
                cause = "its process hung, and was ended" if self._has_hung else death(code)
                remarks = filter(None, [ending.reason, f"after its entry had ended, {cause}"])
                return ending._replace(reason="; ".join(remarks))
            return ending
        if ending or self._stopped_as:
            return self._stopped_as or Ending("stopped", "its process was sent a signal")
        lines = self.worker.output.tail.strip().splitlines() or ["it printed nothing"]
        return Ending("failed", death(code, lines[-1].strip()))

    def _has_gone_quiet(self) -> bool:
        """A thread that the entry left behind may still be writing its weights."""
        try:
            found = map(Path.stat, workdirs.work(self.folder))
            files: object = [(each.st_size, each.st_mtime_ns) for each in found]
        except OSError:
            files = object()
        if not self._quiet or self._quiet[0] != files:
            self._quiet = files, time.monotonic()
        return time.monotonic() - self._quiet[1] > LINGER_SECONDS
