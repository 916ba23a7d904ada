"""The folder under .prespec/attempts/ in which one arm and seed is worked on, and its lock.

A draft of the record lies there from before the worker starts. So after a kill, the next launch
can put the attempt on record, and tell whose checkpoints it has found.
"""

import fcntl
import shutil
from pathlib import Path
from typing import IO

from prespec.errors import PrespecError
from prespec.layout import ATTEMPTS, write_atomically
from prespec.plan.keys import STUDY_KEY
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import load_history
from prespec.registry.upgrading import parse
from prespec.running.sealing import ended, seal_attempt

DRAFT = "draft.json"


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


def write_draft(folder: Path, draft: Record) -> None:
    write_atomically(folder / DRAFT, draft.model_dump_json().encode())


def settle(workspace: Workspace, study: str, scale: str, folder: Path) -> Record | None:
    """Seal a locked slot's last attempt if a kill prevented that. Returns it if it can resume."""
    try:
        draft = parse(Record, (folder / DRAFT).read_bytes(), DRAFT)
    except (FileNotFoundError, PrespecError):
        return None
    history = load_history(workspace, study, scale)
    record = next((r for r in history.records if r.attempt == draft.attempt), None)
    if record is None and draft.lock in history.position:
        if not draft.ended:
            last_write = max(path.stat().st_mtime for path in folder.iterdir())
            seconds = max(0, last_write - draft.started.timestamp())
            draft = ended(draft, "stopped", "killed before it could seal its record", seconds)
        plan = history.locks[history.position[draft.lock]].plan
        record = seal_attempt(workspace, plan, draft, folder)
    if record and can_resume(record, folder):
        return record
    clear(folder)
    return None


def settle_killed(workspace: Workspace, study: str, scale: str) -> None:
    """Put on record every attempt at this study and scale whose launch has died."""
    attempts = workspace.root / ATTEMPTS / study / scale
    for draft in [
        *attempts.glob(f"*/seed-*/{DRAFT}"),
        *attempts.glob(f"{STUDY_KEY.folder}/{DRAFT}"),
    ]:
        if lock := try_lock(draft.parent):
            with lock:
                settle(workspace, study, scale, draft.parent)


def can_resume(record: Record, folder: Path) -> bool:
    return record.status in ("stopped", "failed") and any(folder.glob("checkpoints/*"))


def clear(folder: Path) -> None:
    (folder / DRAFT).unlink(missing_ok=True)  # first, so that a half-cleared folder never resumes
    shutil.rmtree(folder, ignore_errors=True)
