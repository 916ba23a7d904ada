"""The folder under .prespec/attempts/ in which one run is worked on.

A draft of the record lies there from before the worker starts. So after a kill, the next command
can put the attempt on record, and tell whose checkpoints it has found.
"""

import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from prespec.context import JOURNAL
from prespec.errors import PrespecError
from prespec.layout import ATTEMPTS, KEPT, write_atomically
from prespec.plan.keys import RunKey
from prespec.registry.formats import Record
from prespec.registry.upgrading import parse
from prespec.running.files import walk
from prespec.running.journal import Tail
from prespec.running.process import try_lock

DRAFT = "draft.json"
FILES, CHECKPOINTS = "files", "checkpoints"  # `ctx.dir` and `ctx.checkpoints`


def claim(folder: Path) -> IO[str] | None:
    """The lock that lets one command at a time work on a run, or None if another holds it."""
    return try_lock(folder.with_suffix(".lock"))


def write_draft(folder: Path, draft: Record) -> None:
    write_atomically(folder / DRAFT, draft.model_dump_json().encode())


def read_draft(folder: Path) -> Record | None:
    try:
        return parse(Record, (folder / DRAFT).read_bytes(), DRAFT)
    except FileNotFoundError, PrespecError:
        return None


def with_drafts(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        if DRAFT in names:
            subfolders.clear()
            yield Path(folder)


def unsealed(root: Path, study: str, scale: str) -> list[tuple[str, RunKey]]:
    """The attempts, running or killed, whose journals hold something that could have been seen.

    One that can resume is listed even once it has its record.
    """
    return [
        (draft.attempt, draft.key)
        for folder in with_drafts(root / ATTEMPTS / study / scale)
        if (draft := read_draft(folder)) and _has_reported(folder)
    ]


def kept(root: Path) -> list[Path]:
    """What attempts that did not count have left, until the user deletes it."""
    return sorted(folder.relative_to(root) for folder in with_drafts(root / KEPT))


def can_resume(record: Record, folder: Path) -> bool:
    return record.status in ("stopped", "failed") and any(folder.glob(f"{CHECKPOINTS}/*"))


def set_aside(root: Path, folder: Path) -> Path | None:
    """Empty a run's folder. If it has files or checkpoints they are kept, and this says where."""
    if not (folder / DRAFT).exists() or not any(work(folder)):
        clear(folder)
        return None
    draft = read_draft(folder)
    name = draft.attempt if draft else uuid.uuid4().hex[:16]
    aside = Path(KEPT, folder.relative_to(root / ATTEMPTS), name)
    (root / aside).parent.mkdir(parents=True, exist_ok=True)
    for link in [path for path in folder.rglob("*") if path.is_symlink()]:
        if (target := link.readlink()).is_relative_to(folder):  # it would dangle after the move
            link.unlink()
            link.symlink_to(os.path.relpath(target, link.parent))
    shutil.move(folder, root / aside)
    return aside


def work(folder: Path) -> Iterator[Path]:
    for name in (FILES, CHECKPOINTS):
        yield from walk(folder / name)


def clear(folder: Path) -> None:
    (folder / DRAFT).unlink(missing_ok=True)  # first, so that a half-cleared folder never resumes
    shutil.rmtree(folder, ignore_errors=True)


def _has_reported(folder: Path) -> bool:
    events = Tail(folder / JOURNAL).read()
    return any(event["event"] != "progress" or event["shown"] for event in events)
