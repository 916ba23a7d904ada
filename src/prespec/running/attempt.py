"""One attempt at one run, from its locked folder under .prespec/ to its sealed record.

A draft of the record is written before the worker starts. So after a kill, the next launch can
record what happened, and tell whether the checkpoints belong to the same code, config and data.
"""

import fcntl
import json
import shutil
import signal
import time
import uuid
from pathlib import Path
from typing import IO, Any

from prespec.context import JOURNAL, Journal
from prespec.errors import PrespecError
from prespec.plan.claims import STUDY
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Code, Record, now
from prespec.registry.history import History, load_history
from prespec.running import provenance
from prespec.running.closure import Closure
from prespec.running.data import data_paths
from prespec.running.files import COMPARISON, available
from prespec.running.launcher import Worker
from prespec.running.planned import Run
from prespec.running.redaction import Redactor
from prespec.running.sealing import seal_attempt
from prespec.running.worker import ENDING, JOB

ATTEMPTS = ".prespec/attempts"
DRAFT = "draft.json"
RESUMABLE = ("stopped", "failed")


def log_path(workspace: Workspace, record: Record) -> Path:
    return workspace.root / ".prespec/logs" / f"{record.attempt}.log"


def try_lock(folder: Path) -> IO[str] | None:
    """An open file that locks a slot until every process has closed it; None if it is taken."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    file = folder.with_suffix(".lock").open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def settle(workspace: Workspace, history: History, folder: Path) -> Record | None:
    """The record of a locked folder's last attempt, written now if a kill prevented it."""
    if not (folder / DRAFT).exists():
        return None
    draft = Record.model_validate_json((folder / DRAFT).read_bytes())
    record = next((r for r in history.records if r.attempt == draft.attempt), None)
    if record is None and draft.lock in history.position:
        last_write = max(path.stat().st_mtime for path in folder.iterdir())
        seconds = max(0, last_write - draft.started.timestamp())
        killed = _ended(draft, "stopped", "killed before it could seal its record", seconds)
        record = seal_attempt(workspace, history.plan, killed, folder)
    if record is None or record.status not in RESUMABLE:
        _clear(folder)
    return record


def settle_killed(workspace: Workspace, study: str, scale: str) -> None:
    """Put on record every attempt at this study and scale whose launch has died."""
    attempts = workspace.root / ATTEMPTS / study / scale
    for draft in [*attempts.glob(f"*/seed-*/{DRAFT}"), *attempts.glob(f"{COMPARISON}/{DRAFT}")]:
        if lock := try_lock(draft.parent):
            with lock:
                settle(workspace, load_history(workspace, study, scale), draft.parent)


class Attempt:
    """Starts at once. Its slot must be locked by `lock`, which it closes when sealed."""

    def __init__(self, run: Run, history: History, closure: Closure, lock: IO[str]) -> None:
        self.run, self._lock = run, lock
        self.folder = run.workspace.root / ATTEMPTS / run.slot
        self.journal = Journal(self.folder / JOURNAL)
        self.stop_reason = ""
        self._first_progress: dict[str, Any] | None = None
        job = _job(run, history)
        earlier = settle(run.workspace, history, self.folder)
        self.draft = self._take_over(_draft(run, history, closure), earlier)
        (self.folder / JOB).write_text(json.dumps(job), encoding="utf-8")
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
            draft = _ended(self.draft, *self._ending(), self.elapsed)
            log = "".join(self.worker.tail)
            record = seal_attempt(self.run.workspace, self.run.plan, draft, self.folder, log)
            if record.status not in RESUMABLE or not has_checkpoints(self.folder):
                _clear(self.folder)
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

    def _take_over(self, draft: Record, earlier: Record | None) -> Record:
        """Continue from the earlier attempt's checkpoints, or else empty the folder."""
        update: dict[str, Any] = {}
        if earlier and has_checkpoints(self.folder):
            was, is_ = _identity(earlier), _identity(draft)
            if changed := [name for name in was if was[name] != is_[name]]:
                update = {"reason": f"did not resume {earlier.id}: {', '.join(changed)} changed"}
            else:
                update = {"resumes": earlier.id, "seconds": earlier.seconds}
        draft = draft.model_copy(update=update)
        if not draft.resumes:
            _clear(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / ENDING).unlink(missing_ok=True)
        partial = self.folder / f"{DRAFT}.partial"
        partial.write_text(draft.model_dump_json(), encoding="utf-8")
        partial.replace(self.folder / DRAFT)
        return draft


def has_checkpoints(folder: Path) -> bool:
    return any(folder.glob("checkpoints/*"))


def _draft(run: Run, history: History, closure: Closure) -> Record:
    commit, dirty = (run.commit, False) if run.commit else provenance.commit(run.workspace.root)
    return Record(
        lock=run.lock,
        subject=run.subject,
        seed=run.seed,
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
    arms = run.plan.arms if run.subject == STUDY else ()
    return [record for arm in arms for record in history.runs(arm)]


def _job(run: Run, history: History) -> dict[str, Any]:
    is_arm = run.subject != STUDY
    paths = data_paths(run.workspace, run.plan, run.subject) if is_arm else {}
    complete = [record for record in _compared(run, history) if record.status == "complete"]
    return {
        "entry": run.entry,
        "config": run.config,
        "runs": None if is_arm else [_finished(run.workspace, history, r) for r in complete],
        "arm": run.subject if is_arm else "",
        "seed": run.seed or 0,
        "device": run.workspace.params.device,
        "data": {name: str(path) for name, path in paths.items()},
    }


def _finished(workspace: Workspace, history: History, counted: Record) -> dict[str, Any]:
    if not (found := available(workspace, history, counted)):
        raise PrespecError(f"the files of {counted.label} are no longer here")
    record, folder = found
    fields = record.model_dump(include={"seed", "config", "results"})
    return fields | {"arm": record.subject, "dir": str(folder)}


def _ended(draft: Record, status: str, reason: str, seconds: float) -> Record:
    return draft.model_copy(
        update={
            "status": status,
            "reason": "; ".join(filter(None, [reason, draft.reason])),
            "seconds": round(draft.seconds + seconds, 2),
        }
    )


def _clear(folder: Path) -> None:
    (folder / DRAFT).unlink(missing_ok=True)  # first, so that a half-cleared folder never resumes
    shutil.rmtree(folder, ignore_errors=True)
