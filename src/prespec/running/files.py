"""Sealed runs' files, in data/runs/STUDY/SCALE/ARM/seed-N/DIGEST/, which DVC versions.

A folder is named by its contents. So a replication can never overwrite the counted run's files,
and one that is bit-identical brings them back.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from prespec.layout import CACHE, RUNS, UNVERSIONED, write_atomically
from prespec.plan.workspace import Workspace
from prespec.registry.formats import File, Record
from prespec.registry.history import History

MOST_FILES = 1000  # that a record lists
ALL_FILES = "all-files.sha256"  # lists them all, where the record does not
REHASHED_BYTES = 1 << 20  # larger folders are hashed again only when a file's status changes


def files_folder(workspace: Workspace, history: History, record: Record) -> Path:
    """Where a record's files belong, whether or not they are there."""
    study, scale = history.folder.parts[-2:]
    return workspace.root / RUNS / study / scale / record.key.folder / _name(record.files)


def find_files(workspace: Workspace, history: History, record: Record) -> Path | None:
    """The folder of a record's files, if every one is here and has the recorded hash."""
    folder = files_folder(workspace, history, record)
    return folder if _is_intact(workspace.root, folder, record.files) else None


def available(workspace: Workspace, history: History, run: Record) -> tuple[Record, Path] | None:
    """A counted run with its files or, failing that, its latest replication that has them."""
    if folder := find_files(workspace, history, run):
        return run, folder
    for record in reversed(history.repeats(run)):
        if record.status == run.status and (folder := find_files(workspace, history, record)):
            return record, folder
    return None


def missing_files(workspace: Workspace, history: History) -> list[Record]:
    """The counted runs whose files are not all here. Nothing is hashed."""

    def is_here(record: Record) -> bool:
        folder = files_folder(workspace, history, record)
        return all((folder / name).is_file() for name in record.files)

    counted = (r for r in history.records if r.files and history.role(r) == "counted")
    return [record for record in counted if not is_here(record)]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file, also behind links, but for a link that leads back to a folder above it."""
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.is_file():
            yield path
        elif path.is_dir() and not any(each.is_relative_to(path.resolve()) for each in above):
            yield from walk(path, above)


def hash_files(folder: Path) -> dict[str, File]:
    return {
        path.relative_to(folder).as_posix(): File(sha256=sha256(path), bytes=path.stat().st_size)
        for path in walk(folder)
    }


def files_to_record(folder: Path, declared: Collection[str]) -> dict[str, File]:
    """All of them or, of too many, the declared and the largest, with a file that lists all."""
    files = hash_files(folder)
    if len(files) <= MOST_FILES:
        return files
    files.pop(ALL_FILES, None)  # from a sealing that was cut short
    odd = [name for name in files if "\n" in name]  # no line of the listing can hold them
    listing = _listing({name: files[name] for name in files.keys() - odd}).encode()
    (folder / ALL_FILES).write_bytes(listing)
    first = sorted(
        files, key=lambda name: (name not in declared, name.count("/"), -files[name].bytes)
    )
    whole = File(sha256=hashlib.sha256(listing).hexdigest(), bytes=len(listing))
    return {name: files[name] for name in sorted([*first[:MOST_FILES], *odd])} | {ALL_FILES: whole}


def listed_files(folder: Path, files: Mapping[str, File]) -> dict[str, str]:
    """The SHA-256 of each of a record's files, with those that it names only in ALL_FILES."""
    hashes = {name: file.sha256 for name, file in files.items()}
    is_partial = len(files) > MOST_FILES and ALL_FILES in files
    if is_partial and sha256(folder / ALL_FILES) == hashes[ALL_FILES]:
        lines = (folder / ALL_FILES).read_bytes().decode().split("\n")[:-1]
        return {line[66:]: line[:64] for line in lines} | hashes
    return hashes


def keep_files(source: Path, files: Mapping[str, File], parent: Path, root: Path) -> None:
    """Put them in their folder under `parent`. `source` stays whole, in case this is cut short."""
    folder = parent / _name(files)
    if _is_intact(root, folder, files):
        return
    partial, ours = parent / ".sealing.partial", source.resolve().parent
    shutil.rmtree(partial, ignore_errors=True)
    try:
        partial.mkdir(parents=True)
        for name in listed_files(source, files):
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            _link_or_copy((source / name).resolve(), partial / name, ours)
        shutil.rmtree(folder, ignore_errors=True)  # damaged, or it would have been intact
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    _list_file(folder).write_text(_listing(files), encoding="utf-8")
    (root / UNVERSIONED).parent.mkdir(exist_ok=True)
    (root / UNVERSIONED).touch()


def _link_or_copy(file: Path, to: Path, ours: Path) -> None:
    """A hard link needs no room on the disk, but suits only a file that nobody else can change."""
    if file.is_relative_to(ours) and file.stat().st_nlink == 1:
        with suppress(OSError):
            os.link(file, to)
            return
    shutil.copyfile(file, to)


def _is_intact(root: Path, folder: Path, files: Mapping[str, File]) -> bool:
    try:
        _list_file(folder).stat()
        hashes = listed_files(folder, files)
        if (
            sum(file.bytes for file in files.values()) <= REHASHED_BYTES
            and len(files) <= MOST_FILES
        ):
            return _all_match(folder, hashes)
        found = ((folder / name).stat() for name in hashes)
        status = json.dumps([(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in found])
        memo = root / CACHE / "intact" / hashlib.sha256(f"{folder}{status}".encode()).hexdigest()
        if not memo.exists() and not _all_match(folder, hashes):
            return False
    except OSError:
        return False
    if not memo.exists():
        with suppress(OSError):
            write_atomically(memo, b"")
    return True


def _all_match(folder: Path, hashes: Mapping[str, str]) -> bool:
    return all(sha256(folder / name) == digest for name, digest in hashes.items())


def _list_file(folder: Path) -> Path:
    """In `sha256sum` format. It also shows that a run with no files was made or pulled here."""
    return folder.with_suffix(".sha256")


def _listing(files: Mapping[str, File]) -> str:
    return "".join(f"{file.sha256}  {name}\n" for name, file in sorted(files.items()))


def _name(files: Mapping[str, File]) -> str:
    return hashlib.sha256(_listing(files).encode()).hexdigest()[:12]
