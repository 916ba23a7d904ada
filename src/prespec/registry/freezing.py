"""Freezing a plan, and amending a frozen one."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

import rfc8785

from prespec.errors import BadInput, unknown
from prespec.plan.configs import differences
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.formats import FORMAT, Lock, Record, now
from prespec.registry.history import History, load_history

# Builds a plan's pools and streams, and returns their digests by `Plan.data_keys`.
DataDigests = Callable[[], Mapping[str, str]]


def freeze(workspace: Workspace, plan: Plan, data: DataDigests = dict) -> tuple[Lock, bool]:
    """The lock for `plan`, and whether this call wrote it. A changed plan is refused."""
    with store.exclusive(workspace.registry / plan.study / plan.scale):
        history = load_history(workspace, plan.study, plan.scale)
        if not history.locks:
            return _write(history, plan, dict(data()), reason="", supersedes=[]), True
    if changed := plan_changes(history.plan, plan):
        _refuse_what_no_amendment_allows(history.plan, plan)
        raise BadInput(
            f"{plan.study} has changed since it was frozen at scale {plan.scale}:\n"
            + "".join(f"  {line}\n" for line in changed)
            + f"Undo that, or run `prespec amend {plan.study} --scale {plan.scale} --reason TEXT`"
        )
    return history.lock, False


def amend(
    workspace: Workspace,
    plan: Plan,
    reason: str,
    data: DataDigests = dict,
    supersede: Iterable[str] = (),
) -> Lock:
    """Supersedes the runs of changed arms, and those named as ARM, ARM/SEED or `study`."""
    if not reason.strip():
        raise BadInput("an amendment needs a reason; the cards show it")
    with store.exclusive(workspace.registry / plan.study / plan.scale):
        history = load_history(workspace, plan.study, plan.scale)
        old = history.plan
        for lock in history.heads:
            _refuse_what_no_amendment_allows(lock.plan, plan)
        changed = [arm for arm in old.arms if old.recipe(arm) != plan.recipe(arm)]
        targets = [record for name in supersede for record in _named_runs(history, name)]
        targets += [record for arm in changed for record in history.runs(arm)]
        _refuse_results_that_no_run_could_give(history, plan, targets)
        if not (targets or plan_changes(old, plan) or len(history.heads) > 1):
            raise BadInput(f"nothing to amend: {plan.study} is as it was frozen")
        # Another clone's run of the same slot must not step into a superseded run's place.
        keys = {record.key for record in targets}
        ids = [r.id for r in history.records if r.ended and r.key in keys]
        earlier = {id_ for lock in history.locks for id_ in lock.supersedes}
        kept = {
            key: digest
            for key, digest in history.lock.data.items()
            if any(key in plan.data_keys(arm) for arm in old.arms if arm not in changed)
        }
        fresh = [id_ for id_ in ids if id_ not in earlier]
        return _write(history, plan, dict(data()) | kept, reason.strip(), fresh)


def plan_changes(old: Plan, new: Plan) -> list[str]:
    """A line for each thing that differs between two plans."""
    before, after = old.model_dump(mode="json"), new.model_dump(mode="json")
    added = []
    for section in ("arms", "gates", "predictions", "forecasts"):
        for one, other, word in ((after, before, "added"), (before, after, "removed")):
            for name in [name for name in one[section] if name not in other[section]]:
                added.append(f"{section}.{name}: {word}")
                del one[section][name]
    pairs = differences(before, after).items()
    return added + [f"{key}: {was!r} -> {is_!r}" for key, (was, is_) in pairs]


def lock_digest(lock: Mapping[str, Any]) -> str:
    """The SHA-256 of a lock's JSON in canonical form (RFC 8785), without its time."""
    hashed = {key: value for key, value in lock.items() if key not in ("digest", "frozen_at")}
    return hashlib.sha256(rfc8785.dumps(hashed)).hexdigest()


def revealed_anything(history: History, record: Record) -> bool:
    """Whether an attempt got far enough for its author to learn from it."""
    return record.ended or bool(record.results or history.evidence(record).curves)


def _write(
    history: History, plan: Plan, data: dict[str, str], reason: str, supersedes: list[str]
) -> Lock:
    body = {
        "format": FORMAT,
        "number": max((lock.number for lock in history.locks), default=0) + 1,
        "previous": [lock.digest for lock in history.heads],
        "reason": reason,
        "after": {r.id: asdict(r.key) for r in history.records if revealed_anything(history, r)},
        "supersedes": supersedes,
        "data": data,
        "inputs": {},
        "accepts": {},
        "beacon": None,
        "order": list(plan.arms),
        "plan": plan.model_dump(mode="json"),
    }
    lock = Lock.model_validate(body | {"digest": lock_digest(body), "frozen_at": now()})
    return store.write_lock(history.folder, lock)


def _refuse_what_no_amendment_allows(old: Plan, new: Plan) -> None:
    for name, arm in old.arms.items():
        if name not in new.arms:
            raise BadInput(f"arm {name} is frozen, and no amendment can remove an arm. Put it back")
        if lost := [seed for seed in arm.seeds if seed not in new.arms[name].seeds]:
            raise BadInput(f"{name} is frozen with seeds {lost}, which no amendment can remove")
        if old.pools.get(arm.pool or "") != new.pools.get(new.arms[name].pool or ""):
            raise BadInput(
                f"the recipe of {name}'s pool has changed, but scale {old.scale} of {old.study} "
                "is frozen with the old one. To run on other data, put the recipe back and add "
                "a scale that names a new pool"
            )


def _refuse_results_that_no_run_could_give(
    history: History, plan: Plan, superseded: list[Record]
) -> None:
    """A counted run is never made again, so a result that it lacks would stay missing for good."""
    for name, arm in history.plan.arms.items():
        added = [result for result in plan.arms[name].results if result not in arm.results]
        for run in history.runs(name):
            lacking = [result for result in added if result not in run.results]
            if lacking and run.status == "complete" and not plan.source and run not in superseded:
                raise BadInput(
                    f"{run.label} counts, and has no {lacking[0]}. To run it again for that, add "
                    f"`--supersede {name}`, and likewise for the other arms that have run"
                )


def _named_runs(history: History, name: str) -> list[Record]:
    arm, _, seed = name.partition("/")
    if arm == "study":
        runs = history.about_study()
    elif arm in history.plan.arms:
        runs = [record for record in history.runs(arm) if seed in ("", str(record.seed))]
    else:
        raise BadInput(unknown("arm", arm, history.plan.arms))
    if not runs:
        raise BadInput(f"{name} has no counted run to supersede")
    return runs
