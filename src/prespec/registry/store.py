"""Sealed files under registry/STUDY/SCALE/: each is written once and names its own hash."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from prespec.errors import PrespecError
from prespec.layout import MUTEXES, write_atomically
from prespec.plan.keys import STUDY_KEY, RunKey
from prespec.registry.formats import Evidence, Lock, Record, Sealed, Trial
from prespec.registry.upgrading import parse

ID_LENGTH = 16
NAME = re.compile(r"(.*?)(?:-s(\d+))?(?:-[0-9a-f]{16})?$")


def listing(folder: Path, kind: str) -> list[str]:
    """The paths of a scale's `locks`, `runs` or `trials`, relative to its folder."""
    names = os.listdir(folder / kind) if (folder / kind).is_dir() else []  # noqa: PTH208
    return sorted(f"{kind}/{name}" for name in names if name.endswith(".json"))


def edition(folder: Path) -> list[object]:
    """Changes whenever a scale gains or loses a lock or a record, and needs no listing.

    The folders' times show what git or a user did. Two commands can write within one tick of that
    clock, so each also notes its last file.
    """
    note, kinds = _last_written(folder), (folder / "locks", folder / "runs")
    times = [kind.stat().st_mtime_ns for kind in kinds if kind.is_dir()]
    return [note.exists() and note.read_bytes(), *times]


def key_of(name: str) -> RunKey:
    """The run that a record's name, such as `cold-s0-ID`, tells of."""
    stem, seed = NAME.match(name).groups()  # type: ignore[union-attr]
    if stem == "study":
        return STUDY_KEY
    arm, _, candidate = stem.partition(".search.")
    return RunKey("search" if candidate else "arm", arm, int(seed) if seed else None, candidate)


def read_sealed[S: Sealed](model: type[S], folder: Path, path: str) -> S:
    content = (folder / path).read_bytes()
    id_ = _sha256(content)[:ID_LENGTH]
    if not path.endswith(f"-{id_}.json"):
        raise PrespecError(f"{shown(folder, path)} was edited: its hash is not the one in its name")
    return parse(model, content, shown(folder, path)).model_copy(update={"id": id_, "path": path})


def read_evidence(folder: Path, record: Record) -> Evidence:
    if record.evidence is None:
        return Evidence()
    path = _evidence_path(record.evidence)
    if not (folder / path).exists():
        raise PrespecError(f"{shown(folder, path)} is missing; {record.path} cites it")
    content = (folder / path).read_bytes()
    if _sha256(content) != record.evidence:
        raise PrespecError(f"{shown(folder, path)} was edited: {record.path} has another hash")
    return parse(Evidence, content, shown(folder, path))


def write_lock(folder: Path, lock: Lock) -> Lock:
    return _write_sealed(folder, f"locks/{lock.number:03}", lock)


def write_record(folder: Path, record: Record, evidence: Evidence | None = None) -> Record:
    """The evidence goes first, so a record that exists is whole."""
    if evidence is not None and evidence != Evidence():
        content = evidence.model_dump_json().encode() + b"\n"
        write_atomically(folder / _evidence_path(_sha256(content)), content, durable=True)
        record = record.model_copy(update={"evidence": _sha256(content)})
    return _write_sealed(folder, f"runs/{_stem(record.key)}", record)


def write_trial(folder: Path, trial: Trial) -> Trial:
    return _write_sealed(folder, f"trials/{trial.key.arm}", trial)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold this while deciding what to write to a scale from what is already there."""
    _mutex(folder).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(_mutex(folder), is_singleton=True):
        yield


def shown(folder: Path, path: str) -> str:
    return "/".join([*folder.parts[-3:], path])


def _mutex(folder: Path) -> Path:
    return folder.parents[2] / MUTEXES / f"registry.{folder.parent.name}.{folder.name}"


def _last_written(folder: Path) -> Path:
    return _mutex(folder).with_name(f"written.{folder.parent.name}.{folder.name}")


def _stem(key: RunKey) -> str:
    name = f"{key.arm}.search.{key.candidate}" if key.candidate else key.arm or "study"
    return name if key.seed is None else f"{name}-s{key.seed}"


def _write_sealed[S: Sealed](folder: Path, stem: str, sealed: S) -> S:
    content = sealed.model_dump_json(indent=1).encode() + b"\n"
    path = f"{stem}-{_sha256(content)[:ID_LENGTH]}.json"
    write_atomically(folder / path, content, durable=True)
    with suppress(OSError):  # the file is sealed, though the disk is now full
        write_atomically(_last_written(folder), path.encode())
    return read_sealed(type(sealed), folder, path)


def _evidence_path(sha256: str) -> str:
    """Named by content, so an identical replication adds no second copy."""
    return f"evidence/{sha256[:ID_LENGTH]}.json"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
