"""A built folder: files plus a manifest of their hashes, replaced whole and under a lock.

The folder holds only what its recipe determines, so DVC can move it between clones. Locks, work in
progress and remembered hashes lie beside it in `.build/`, which git ignores.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from prespec.errors import PrespecError

FORMATS = {"pool": 2, "stream": 1}  # a pool of format 1 holds cleaned prose
MANIFEST = "manifest.json"
SETTLED_SECONDS = 2  # a file changed twice within one tick of the clock keeps its times

Manifest = dict[str, Any]


class NewerFormat(PrespecError):
    """It is not damaged, so it must not be rebuilt."""


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def beside(folder: Path, suffix: str) -> Path:
    """A path for one of the folder's working files."""
    area = folder.parent / ".build"
    if not (area / ".gitignore").exists():
        area.mkdir(parents=True, exist_ok=True)
        (area / ".gitignore").write_text("*\n")
    return area / f"{folder.name}.{suffix}"


def file_hashes(paths: Iterable[Path], folder: Path, memory: str) -> list[str]:
    """Each file's SHA-256. A file whose size and times have not changed is not read again."""
    known: dict[str, str] = {}
    with suppress(OSError, ValueError):
        known = json.loads(beside(folder, memory).read_bytes())
    hashes, settled = [], {}
    for path in paths:
        stat = path.stat()
        key = f"{path.name} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        hashes.append(known.get(key) or sha256(path))
        if time.time() - stat.st_ctime > SETTLED_SECONDS:
            settled[key] = hashes[-1]
    if settled != known:
        with suppress(OSError):  # a read-only copy is merely slower to check
            draft = beside(folder, f"{memory}.{os.getpid()}")
            draft.write_text(json.dumps(settled))
            draft.replace(beside(folder, memory))
    return hashes


def read_manifest(folder: Path, kind: str) -> Manifest:
    """The manifest of a folder whose files are all as they were built."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMATS[kind]:
            raise NewerFormat(
                f"{folder} is a {kind} of format {manifest['format']}, newer than "
                f"{FORMATS[kind]}; upgrade prespec to read it"
            )
        names = list(manifest["files"])
        found = file_hashes([folder / name for name in names], folder, "files")
        changed = [n for n, h in zip(names, found, strict=True) if manifest["files"][n] != h]
        if manifest["kind"] != kind:
            problem = f"it is a {manifest['kind']}"
        elif manifest["digest"] != _content_digest(manifest):
            problem = f"{MANIFEST} was edited"
        elif changed:
            problem = f"{', '.join(changed)} changed after it was built"
        else:
            return manifest
    except FileNotFoundError as error:
        problem = f"{Path(error.filename).name} is missing"
    except OSError, ValueError, KeyError, TypeError:
        problem = f"{MANIFEST} is unreadable"
    raise PrespecError(
        f"{folder} is not a usable {kind}: {problem}. `dvc repro` or `prespec run` rebuilds it."
    )


def intact(folder: Path, kind: str) -> Manifest | None:
    try:
        return read_manifest(folder, kind)
    except NewerFormat:
        raise
    except PrespecError:
        return None


def build(
    dest: Path, kind: str, inputs: dict[str, Any], write: Callable[[Path], dict[str, Any]]
) -> Manifest:
    """Have `write` fill the folder, unless it is intact and was built from the same inputs.

    `write` returns the manifest's "contents", which the digest covers, and any other fields.
    """
    if manifest := _current(dest, kind, inputs):
        return manifest
    from filelock import FileLock

    with FileLock(beside(dest, "lock")):
        if manifest := _current(dest, kind, inputs):
            return manifest
        if dest.exists() and not _is_replaceable(dest):
            raise PrespecError(f"{dest} holds files that are not a {kind}'s. Move them away.")
        work = beside(dest, "work")
        shutil.rmtree(work, ignore_errors=True)  # left by a build that was killed
        draft = work / "new"
        draft.mkdir(parents=True)
        try:
            manifest = {"kind": kind, "format": FORMATS[kind], **inputs, **write(draft)}
            manifest["files"] = {path.name: sha256(path) for path in sorted(draft.iterdir())}
            manifest["digest"] = _content_digest(manifest)
            (draft / MANIFEST).write_bytes(json.dumps(manifest, indent=1).encode() + b"\n")
            if dest.exists():
                dest.rename(work / "old")
            draft.rename(dest)
        finally:
            shutil.rmtree(work, ignore_errors=True)
    return manifest


def differing(manifest: Manifest, inputs: dict[str, Any]) -> list[str]:
    """An input that is None matches anything, such as a corpus that only another clone has."""
    return [key for key, value in inputs.items() if value not in (None, manifest.get(key))]


def _current(dest: Path, kind: str, inputs: dict[str, Any]) -> Manifest | None:
    manifest = intact(dest, kind)
    return manifest if manifest and not differing(manifest, inputs) else None


def _is_replaceable(dest: Path) -> bool:
    ours = (MANIFEST, "tokenizer.json")
    return dest.is_dir() and all(p.name in ours or p.suffix == ".bin" for p in dest.iterdir())


def _content_digest(manifest: Manifest) -> str:
    return digest_of([manifest["files"], manifest["contents"]])
