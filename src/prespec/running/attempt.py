"""One attempt at one run, from the start of its worker to its sealed record."""

import json
import signal
import time
import uuid
from pathlib import Path
from typing import IO, Any

from prespec.context import JOURNAL
from prespec.errors import PrespecError
from prespec.layout import ATTEMPTS, LOGS
from prespec.masking import Redactor
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Code, Record, now
from prespec.registry.history import History
from prespec.running import provenance, workdirs
from prespec.running.code.closure import Closure
from prespec.running.data import data_paths
from prespec.running.files import available
from prespec.running.journal import Journal
from prespec.running.planned import Run
from prespec.running.process import Worker
from prespec.running.sealing import ended, seal_attempt
from prespec.running.worker import ENDING, JOB

Inputs = list[tuple[Record, Path]]  # the runs that a comparison reads, with their files


def log_path(workspace: Workspace, record: Record) -> Path:
    return workspace.root / LOGS / f"{record.attempt}.log"


class Attempt:
    def __init__(
        self, run: Run, history: History, closure: Closure, lock: IO[str], earlier: Record | None
    ) -> None:
        """Start the worker. `lock` holds the slot, which has the checkpoints of `earlier`."""
        self.run, self._lock = run, lock
        self.folder = run.workspace.root / ATTEMPTS / run.folder
        self.journal = Journal(self.folder / JOURNAL)
        self.stop_reason = ""
        self._first_progress: dict[str, Any] | None = None
        inputs = _inputs(run, history)
        self.draft = _after(earlier, _draft(run, history, closure, inputs))
        if not self.draft.resumes:
            workdirs.clear(self.folder)
        (self.folder / ENDING).unlink(missing_ok=True)
        workdirs.write_draft(self.folder, self.draft)
        (self.folder / JOB).write_text(json.dumps(_job(run, inputs)), encoding="utf-8")
        self.log = log_path(run.workspace, self.draft)
        self._started = time.monotonic()
        self.worker = Worker(
            run, self.folder, self.log, Redactor(run.workspace.root), lock.fileno()
        )

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def progress(self) -> tuple[float | None, float | None, dict[str, Any]]:
        """The fraction done and the seconds left, where they are known, and the values to show."""
        self.journal.read()
        last = self.journal.progress
        if not last or last["time"] < self.draft.started.timestamp():
            curves = list(self.journal.curves.items())[:3]
            return None, None, {name: next(reversed(points.values())) for name, points in curves}
        first = self._first_progress
        if not first or first["total"] != last["total"] or first["done"] > last["done"]:
            first = self._first_progress = last
        steps, seconds = last["done"] - first["done"], last["time"] - first["time"]
        left = (last["total"] - last["done"]) * seconds / steps if steps else None
        return last["done"] / (last["total"] or 1), left, last["shown"]

    def stop(self, reason: str) -> None:
        if not self.stop_reason:
            self.stop_reason = reason
            self.worker.process.terminate()

    def seal(self) -> Record:
        """Call this once the worker has ended."""
        with self._lock:
            self.worker.kill()
            draft = ended(self.draft, *self._ending(), self.elapsed)
            if draft.ended:  # from here on, not even a kill makes it train again
                workdirs.write_draft(self.folder, draft)
            log = "".join(self.worker.tail)
            record = seal_attempt(self.run.workspace, self.run.plan, draft, self.folder, log)
            if not workdirs.can_resume(record, self.folder):
                workdirs.clear(self.folder)
        return record

    def _ending(self) -> tuple[str, str]:
        code = self.worker.process.returncode
        try:
            status, reason = json.loads((self.folder / ENDING).read_bytes())
        except (OSError, ValueError):
            status, reason = "", ""
        if status == "stopped" or (self.stop_reason and not status):
            return "stopped", self.stop_reason or "its process was sent a signal"
        if status == "failed" or (status and code == 0):
            return status, reason
        if code < 0:
            hint = ", perhaps for lack of memory" * (code == -signal.SIGKILL)
            return "failed", f"its process died of {signal.Signals(-code).name}{hint}"
        last_line = self.worker.tail[-1].strip() if self.worker.tail else "it printed nothing"
        return "failed", f"its process ended with status {code}: {last_line}"


def _draft(run: Run, history: History, closure: Closure, inputs: Inputs) -> Record:
    stand_ins = ", ".join(record.label for record, _ in inputs if record.replicates)
    commit, dirty = (run.commit, False) if run.commit else provenance.commit(run.workspace.root)
    return Record(
        lock=run.lock,
        key=run.key,
        status="stopped",
        reason=stand_ins and f"read the files of a replication of {stand_ins}",
        started=now(),
        attempt=uuid.uuid4().hex[:16],
        reads=[record.id for record in _compared(run, history)],
        config=run.config,
        data=dict(run.data),
        code=Code(digest=closure.digest, files=closure.hashes, commit=commit, dirty=dirty),
        libraries=provenance.library_versions(closure.libraries),
        hardware=provenance.hardware(run.workspace.params.device),
        threads=run.plan.threads,
    )


def _after(earlier: Record | None, draft: Record) -> Record:
    """The draft, marked as resuming the earlier attempt or with the reason why it cannot."""
    if earlier is None:
        return draft
    was, is_ = _identity(earlier), _identity(draft)
    if changed := [name for name in was if was[name] != is_[name]]:
        reason = f"did not resume {earlier.id}: {', '.join(changed)} changed"
        return draft.model_copy(update={"reason": "; ".join(filter(None, [reason, draft.reason]))})
    return draft.model_copy(update={"resumes": earlier.id, "seconds": earlier.seconds})


def _identity(record: Record) -> dict[str, Any]:
    """All that must be the same for checkpoints to continue the same run."""
    return {
        "code": record.code and record.code.digest,
        "config": record.config,
        "data": (record.data, record.reads),
        "libraries": record.libraries,
        "threads": record.threads,
        "device": record.hardware["device"],
    }


def _compared(run: Run, history: History) -> list[Record]:
    arms = run.plan.arms if run.key.is_study else ()
    return [record for arm in arms for record in history.runs(arm)]


def job_of(run: Run, data: dict[str, Path]) -> dict[str, Any]:
    """What a worker reads."""
    return {
        "entry": run.entry,
        "command": run.command,
        "config": run.config,
        "runs": None,
        "arm": run.arm,
        "seed": run.seed or 0,
        "device": run.workspace.params.device,
        "data": {name: str(path) for name, path in data.items()},
    }


def _job(run: Run, inputs: Inputs) -> dict[str, Any]:
    if not run.key.is_study:
        return job_of(run, data_paths(run.workspace, run.plan, run.arm))
    runs = [
        {"arm": r.arm, "seed": r.seed, "dir": str(at), "config": r.config, "results": r.results}
        for r, at in inputs
    ]
    return job_of(run, {}) | {"runs": runs}


def _inputs(run: Run, history: History) -> Inputs:
    inputs = []
    for counted in (record for record in _compared(run, history) if record.status == "complete"):
        if not (found := available(run.workspace, history, counted)):
            raise PrespecError(f"the files of {counted.label} are no longer here")
        inputs.append(found)
    return inputs
