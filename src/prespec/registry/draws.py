"""Which lock draws each seed of a study that has a beacon.

The plan's seeds stay as labels in keys, records and claims. A label is drawn by the first lock that
plans it, so arms share their seeds and an amendment keeps the earlier ones.
"""

from collections.abc import Iterable
from datetime import datetime

from prespec.errors import BadInput
from prespec.plan.schema import Plan
from prespec.registry.formats import Lock
from prespec.registry.history import History


def round_to_name(history: History, plan: Plan, frozen_at: datetime) -> int | None:
    """The round for the next lock, if it plans a seed that no earlier lock has drawn."""
    if any(_chain(lock.plan) != _chain(plan) for lock in history.locks):
        raise BadInput(
            f"no amendment can add, remove or replace the beacon of {plan.study}, since its seeds "
            "would change. Put `beacon` back, and add a scale that has the new setting"
        )
    if plan.beacon and labels([plan]) - labels(lock.plan for lock in history.locks):
        return plan.beacon.round_after(frozen_at)
    return None


def drawing_locks(history: History, lock: Lock) -> dict[int, Lock]:
    """By label, the lock that draws each seed for the runs made under `lock`."""
    drawing: dict[int, Lock] = {}
    ancestors = {lock.digest}
    for each in reversed(history.locks):
        if each.digest in ancestors:
            ancestors.update(each.previous)
            drawing |= dict.fromkeys(labels([each.plan]), each)
    return drawing


def labels(plans: Iterable[Plan]) -> set[int]:
    return {seed for plan in plans for arm in plan.arms.values() for seed in arm.seeds}


def _chain(plan: Plan) -> tuple[str, int, int] | None:
    return plan.beacon.chain if plan.beacon else None
