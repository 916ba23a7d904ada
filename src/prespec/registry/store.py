"""Sealed files under registry/STUDY/SCALE/: each is written once and names its own hash."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from pydantic import ValidationError

from prespec.errors import PrespecError
from prespec.plan.claims import STUDY
from prespec.registry.formats import FORMAT, Evidence, Lock, Record, Sealed

ID_LENGTH = 16
S = TypeVar("S", bound=Sealed)


def listing(folder: Path, kind: str) -> list[str]:
    """The paths of a scale's `locks` or `runs`, relative to its folder."""
    names = os.listdir(folder / kind) if (folder / kind).is_dir() else []  # noqa: PTH208
    return sorted(f"{kind}/{name}" for name in names if name.endswith(".json"))


def read_sealed(model: type[S], folder: Path, path: str) -> S:
    content = (folder / path).read_bytes()
    id_ = _sha256(content)[:ID_LENGTH]
    if not path.endswith(f"-{id_}.json"):
        raise PrespecError(f"{shown(folder, path)} was edited: its hash is not the one in its name")
    try:
        sealed = model.model_validate_json(content)
    except ValidationError as error:
        raise PrespecError(_unreadable(shown(folder, path), content, error)) from None
    if sealed.format > FORMAT:
        raise PrespecError(_too_new(shown(folder, path)))
    return sealed.model_copy(update={"id": id_, "path": path})


def read_evidence(folder: Path, record: Record) -> Evidence:
    if record.evidence is None:
        return Evidence()
    path = _evidence_path(record.evidence)
    if not (folder / path).exists():
        raise PrespecError(f"{shown(folder, path)} is missing; {record.path} cites it")
    content = (folder / path).read_bytes()
    if _sha256(content) != record.evidence:
        raise PrespecError(f"{shown(folder, path)} was edited: {record.path} has another hash")
    return Evidence.model_validate_json(content)


def write_lock(folder: Path, lock: Lock) -> Lock:
    return _write_sealed(folder, f"locks/{lock.number:03}", lock)


def write_record(folder: Path, record: Record, evidence: Evidence | None = None) -> Record:
    """The evidence goes first, so a record that exists is whole."""
    if evidence is not None and evidence != Evidence():
        content = evidence.model_dump_json().encode() + b"\n"
        _write_once(folder / _evidence_path(_sha256(content)), content)
        record = record.model_copy(update={"evidence": _sha256(content)})
    subject = "study" if record.subject == STUDY else record.subject
    seed = "" if record.seed is None else f"-s{record.seed}"
    return _write_sealed(folder, f"runs/{subject}{seed}", record)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold this while deciding what to write to a scale from what is already there."""
    locks = folder.parents[2] / ".prespec" / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with FileLock(locks / f"registry.{folder.parent.name}.{folder.name}", is_singleton=True):
        yield


def shown(folder: Path, path: str) -> str:
    return "/".join([*folder.parts[-3:], path])


def _write_sealed(folder: Path, stem: str, sealed: S) -> S:
    content = sealed.model_dump_json(indent=1).encode() + b"\n"
    path = f"{stem}-{_sha256(content)[:ID_LENGTH]}.json"
    _write_once(folder / path, content)
    return read_sealed(type(sealed), folder, path)


def _write_once(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _evidence_path(sha256: str) -> str:
    """Named by content, so an identical replication adds no second copy."""
    return f"evidence/{sha256[:ID_LENGTH]}.json"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _too_new(name: str) -> str:
    return f"{name} has a format newer than {FORMAT}; upgrade prespec to read it"


def _unreadable(name: str, content: bytes, error: ValidationError) -> str:
    fault = error.errors()[0]
    if fault["loc"] and json.loads(content).get("format", FORMAT) != FORMAT:
        return _too_new(name)
    return f"{name} cannot be read: {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
