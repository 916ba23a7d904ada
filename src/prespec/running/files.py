"""Sealed runs' files, in data/runs/STUDY/SCALE/ARM/seed-N/DIGEST/, which DVC versions.

A folder is named by its contents. So a replication can never overwrite the counted run's files,
and one that is bit-identical brings them back.
"""

import hashlib
import shutil
from collections.abc import Mapping
from pathlib import Path

from prespec.layout import RUNS
from prespec.plan.workspace import Workspace
from prespec.registry.formats import File, Record
from prespec.registry.history import History


def files_folder(workspace: Workspace, history: History, record: Record) -> Path:
    """Where a record's files belong, whether or not they are there."""
    study, scale = history.folder.parts[-2:]
    return workspace.root / RUNS / study / scale / record.key.folder / _name(record.files)


def find_files(workspace: Workspace, history: History, record: Record) -> Path | None:
    """The folder of a record's files, if every one is here and has the recorded hash."""
    folder = files_folder(workspace, history, record)
    return folder if _is_intact(folder, record.files) else None


def available(workspace: Workspace, history: History, run: Record) -> tuple[Record, Path] | None:
    """A counted run with its files or, failing that, its latest replication that has them."""
    repeats = [r for r in history.records if r.replicates == run.id and r.status == run.status]
    for record in (run, *reversed(repeats)):
        if folder := find_files(workspace, history, record):
            return record, folder
    return None


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_files(folder: Path) -> dict[str, File]:
    return {
        path.relative_to(folder).as_posix(): File(sha256=sha256(path), bytes=path.stat().st_size)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def keep_files(source: Path, files: Mapping[str, File], slot: Path) -> None:
    """Copy, so that an attempt killed before its record is written can still resume."""
    folder = slot / _name(files)
    if _is_intact(folder, files):
        return
    partial = slot / ".partial"
    shutil.rmtree(partial, ignore_errors=True)
    try:
        partial.mkdir(parents=True)
        for name in files:
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, partial / name)
        shutil.rmtree(folder, ignore_errors=True)  # damaged, or it would have been intact
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    _list_file(folder).write_text(_listing(files), encoding="utf-8")


def _is_intact(folder: Path, files: Mapping[str, File]) -> bool:
    return _list_file(folder).exists() and all(
        (folder / name).is_file() and sha256(folder / name) == file.sha256
        for name, file in files.items()
    )


def _list_file(folder: Path) -> Path:
    """In `sha256sum` format. It also shows that a run with no files was made or pulled here."""
    return folder.with_suffix(".sha256")


def _listing(files: Mapping[str, File]) -> str:
    return "".join(f"{file.sha256}  {name}\n" for name, file in sorted(files.items()))


def _name(files: Mapping[str, File]) -> str:
    return hashlib.sha256(_listing(files).encode()).hexdigest()[:12]
