"""Checks every lock and record against its hash and against the others, never against code."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from prespec.errors import PrespecError
from prespec.registry import store
from prespec.registry.formats import Lock, Record
from prespec.registry.freezing import lock_digest
from prespec.registry.history import History
from prespec.registry.items import item_faults


def faults(folder: Path) -> list[str]:
    """All that is wrong under registry/STUDY/SCALE/."""
    found: list[str] = []

    def attempt(read: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return read(*arguments)
        except PrespecError as error:
            found.append(str(error))
            return None

    locks = [attempt(store.read_sealed, Lock, folder, p) for p in store.listing(folder, "locks")]
    runs = [attempt(store.read_sealed, Record, folder, p) for p in store.listing(folder, "runs")]
    history = History(folder, filter(None, locks), filter(None, runs))
    ids = {record.id for record in history.records}
    for lock in filter(None, locks):
        found += (f"{store.shown(folder, lock.path)} {f}" for f in _of_lock(history, lock, ids))
    for record in history.records:
        attempt(history.evidence, record)
        found += item_faults(folder, record.items)
        name = store.shown(folder, record.path)
        found += (f"{name} {fault}" for fault in _of_record(history, record, ids))
    if len(history.heads) > 1:
        paths = " and ".join(lock.path for lock in history.heads)
        found.append(f"{store.shown(folder, paths)} were frozen apart; `prespec amend` joins them")
    return found


def _of_lock(history: History, lock: Lock, ids: set[str]) -> Iterator[str]:
    if lock_digest(json.loads((history.folder / lock.path).read_bytes())) != lock.digest:
        yield "was edited: its content does not give its digest"
    if (lock.plan.study, lock.plan.scale) != history.folder.parts[-2:]:
        yield f"belongs to {lock.plan.study} at scale {lock.plan.scale}"
    for digest in lock.previous:
        if digest not in history.position:
            yield f"amends lock {digest[:12]}, which is missing"
    for id_ in sorted({*lock.after, *lock.supersedes} - ids):
        yield f"cites run {id_}, which is missing"


def _of_record(history: History, record: Record, ids: set[str]) -> Iterator[str]:
    for id_ in filter(None, [record.replicates, record.resumes, *record.reads]):
        if id_ not in ids:
            yield f"cites run {id_}, which is missing"
    if record.lock not in history.position:
        yield "cites no lock in the registry"
        return
    plan = history.locks[history.position[record.lock]].plan
    if record.key.is_study:
        return
    if record.arm not in plan.arms:
        yield f"is a run of {record.arm}, which its lock does not plan"
        return
    arm = plan.arms[record.arm]
    if record.seed is not None and record.seed not in arm.seeds:
        yield f"has seed {record.seed}, which its lock does not plan"
    if record.kind == "measured" and record.config != arm.config:
        yield "ran with a config other than its lock's"
    if record.kind == "measured" and record.status == "complete":
        lacking = [name for name in arm.results if name not in record.results]
        lacking += [name for name in plan.files if name not in record.files]
        if lacking:
            yield f"is marked complete but lacks {', '.join(lacking)}"
