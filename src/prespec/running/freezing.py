"""Freezing as the commands do it: with the workspace's data, inputs and attempts."""

from collections.abc import Callable

from prespec.plan.keys import RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import freezing
from prespec.registry.formats import Lock
from prespec.running.code.closure import check_entry
from prespec.running.data import build_data
from prespec.running.watching.digests import declared
from prespec.running.workdirs import unsealed
from prespec.stamps.stamping import stamp_new_lock

Say = Callable[[str], None]


def check_entries(workspace: Workspace, plan: Plan) -> None:
    """A plan may be frozen before its module is written, but not with a misspelt function."""
    for entry in filter(None, (plan.entry, plan.compare)):
        check_entry(entry, [workspace.root])


def freeze(workspace: Workspace, plan: Plan, say: Say) -> tuple[Lock, bool]:
    """The lock for `plan`, and whether this call wrote it."""
    check_entries(workspace, plan)
    lock, is_new = freezing.freeze(workspace, plan, present(workspace, plan))
    if is_new:
        stamp_new_lock(workspace, lock, say)
    return lock, is_new


def present(workspace: Workspace, plan: Plan, new_data: bool = False) -> freezing.Present:
    def seen(study: str, scale: str) -> list[RunKey]:
        return [key for _, key in unsealed(workspace.root, study, scale)]

    return freezing.Present(
        data=lambda: build_data(workspace, plan, adopt=new_data),
        inputs=lambda: declared(workspace.root, plan.inputs, plan.not_inputs),
        unsealed=seen,
    )
