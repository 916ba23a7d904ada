"""Checks every lock and record against its hash and against the others, never against code."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from prespec.errors import PrespecError
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import losses, store
from prespec.registry.formats import Lock, Record, Trial
from prespec.registry.freezing import lock_digest
from prespec.registry.history import History
from prespec.registry.items import item_faults


def known_scales(workspace: Workspace) -> list[tuple[str, str]]:
    """Those that are frozen, and those that git says were, unless their whole study has gone."""
    frozen = workspace.frozen()
    studies = {*workspace.studies(), *(study for study, _ in frozen)}
    once = (
        (s, scale) for s in studies for scale in losses.committed_scales(workspace.registry / s)
    )
    return sorted({*frozen, *once})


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
    admitted = (path.removesuffix(".json") for lock in history.locks for path in lock.lost)
    ids = {record.id for record in history.records} | {
        path[-store.ID_LENGTH :] for path in admitted
    }
    for path in store.listing(folder, "trials"):
        attempt(store.read_sealed, Trial, folder, path)
    history.paths.update(store.listing(folder, "locks"), store.listing(folder, "runs"))  # if edited
    if gone := losses.unadmitted(history):
        found.append(losses.advice(history, gone))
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
    if lock.order != list(lock.plan.arms):
        yield "was edited: its arms are not in their frozen order"
    for digest in lock.previous:
        if digest not in history.position:
            yield f"amends lock {digest[:12]}, which is missing"
    for id_ in sorted({*lock.after, *lock.supersedes, *lock.adopts} - ids):
        yield f"cites run {id_}, which is missing"


def _of_record(history: History, record: Record, ids: set[str]) -> Iterator[str]:
    for id_ in filter(None, [record.replicates, record.resumes, *record.reads]):
        if id_ not in ids:
            yield f"cites run {id_}, which is missing"
    if record.lock not in history.position:
        yield "cites no lock in the registry"
        return
    plan, key = history.lock_of(record).plan, record.key
    if key.is_study:
        return
    if key.arm not in plan.arms:
        yield f"is a run of {key.arm}, which its lock does not plan"
    elif not plan.has(key):
        yield f"has seed {key.seed}, which its lock does not plan"
    elif record.kind == "measured":
        yield from _of_measured(plan, record)


def _of_measured(plan: Plan, record: Record) -> Iterator[str]:
    search = plan.search_of(record.arm)
    choices = search.candidates.values() if search else [{}]
    if all(record.config != plan.config_of(record.key, tuned) for tuned in choices):
        yield "ran with a config other than its lock's"
    required = plan.required(record.key)
    lacking = [name for name in required.results if name not in record.results]
    lacking += [name for name in required.files if name not in record.files]
    if lacking and record.status == "complete":
        yield f"is marked complete but lacks {', '.join(lacking)}"
