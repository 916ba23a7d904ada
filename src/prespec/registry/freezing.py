"""Freezing a plan into a lock. A lock also notes all that had been seen by then."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import rfc8785

from prespec.errors import BadInput, PrespecError
from prespec.plan.configs import differences
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import losses, store
from prespec.registry.draws import round_to_name
from prespec.registry.earlier import Unsealed, earlier_runs
from prespec.registry.formats import Lock, now
from prespec.registry.history import History, load_history


@dataclass(frozen=True)
class Present:
    """What a lock needs to know of the workspace beyond its registry. Each is asked at need."""

    data: Callable[[], Mapping[str, str]] = dict  # digests of pools and streams, once built
    inputs: Callable[[], Mapping[str, str]] = dict  # digests of the plan's `inputs`
    unsealed: Unsealed = lambda study, scale: []  # noqa: E731


NOTHING_ELSE = Present()


def freeze(workspace: Workspace, plan: Plan, present: Present = NOTHING_ELSE) -> tuple[Lock, bool]:
    """The lock for `plan`, and whether this call wrote it. A changed plan is refused."""
    with store.exclusive(workspace.registry / plan.study / plan.scale):
        history = load_history(workspace, plan.study, plan.scale)
        if gone := losses.unadmitted(history):
            raise PrespecError(losses.advice(history, gone))
        if not history.locks:
            return write_lock(workspace, history, plan, present, data=dict(present.data())), True
    if changed := plan_changes(history.plan, plan) or input_changes(history.lock, present):
        refuse_removals(history.plan, plan)
        refuse_other_pools(history.plan, plan)
        raise BadInput(
            f"{plan.study} has changed since it was frozen at scale {plan.scale}:\n"
            + "".join(f"  {line}\n" for line in changed)
            + f"Undo that, or run `prespec amend {plan.study} --scale {plan.scale} --reason TEXT`"
        )
    return history.lock, False


def write_lock(
    workspace: Workspace, history: History, plan: Plan, present: Present, **fields: Any
) -> Lock:
    """The next lock of a history. Call it while holding `store.exclusive`."""
    workspace.refuse_secrets(plan)
    frozen_at = now()
    draft = Lock(
        digest="",
        frozen_at=frozen_at,
        beacon=round_to_name(history, plan, frozen_at),
        number=max((lock.number for lock in history.locks), default=0) + 1,
        previous=[lock.digest for lock in history.heads],
        after={record.id: record.key for record in history.records if history.is_seen(record)},
        unsealed=present.unsealed(plan.study, plan.scale),
        earlier=earlier_runs(workspace, plan, present.unsealed),
        inputs=dict(present.inputs()),
        order=list(plan.arms),
        plan=plan,
        **fields,
    )
    digest = lock_digest(draft.model_dump(mode="json"))
    return store.write_lock(history.folder, draft.model_copy(update={"digest": digest}))


def lock_digest(lock: Mapping[str, Any]) -> str:
    """The SHA-256 of a lock's JSON in canonical form (RFC 8785), without its time."""
    hashed = {key: value for key, value in lock.items() if key not in ("digest", "frozen_at")}
    return hashlib.sha256(rfc8785.dumps(hashed)).hexdigest()


def plan_changes(old: Plan, new: Plan) -> list[str]:
    """A line for each thing that differs between two plans."""
    before, after = old.model_dump(mode="json"), new.model_dump(mode="json")
    added = []
    for section in ("arms", "gates", "predictions", "forecasts"):
        for one, other, word in ((after, before, "added"), (before, after, "removed")):
            for name in [name for name in one[section] if name not in other[section]]:
                added.append(f"{section}.{name}: {word}")
                del one[section][name]
    if (order := list(before["arms"])) != list(after["arms"]):
        added.append(f"the order of the arms: {', '.join(order)} -> {', '.join(after['arms'])}")
    pairs = differences(before, after).items()
    return added + [f"{key}: {was!r} -> {is_!r}" for key, (was, is_) in pairs]


def input_changes(lock: Lock, present: Present) -> list[str]:
    return [f"the input {path} has changed" for path in differences(lock.inputs, present.inputs())]


def refuse_removals(old: Plan, new: Plan) -> None:
    for name, arm in old.arms.items():
        if name not in new.arms:
            raise BadInput(f"arm {name} is frozen, and no amendment can remove an arm. Put it back")
        if lost := [seed for seed in arm.seeds if seed not in new.arms[name].seeds]:
            raise BadInput(f"{name} is frozen with seeds {lost}, which no amendment can remove")


def refuse_other_pools(old: Plan, new: Plan) -> None:
    for name, arm in old.arms.items():
        if old.pools.get(arm.pool or "") != new.pools.get(new.arms[name].pool or ""):
            raise BadInput(
                f"the recipe of {name}'s pool has changed, but scale {old.scale} of {old.study} "
                "is frozen with the old one. Put the recipe back and add a scale that names a new "
                f"pool, or supersede the runs that read the old one: `prespec amend {old.study} "
                f"--scale {old.scale} --new-data --reason TEXT`"
            )
