"""Amending as the command does it: with the changes to files that it may accept or adopt."""

from collections.abc import Sequence

from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import amending
from prespec.registry.formats import Lock, Record
from prespec.registry.history import History, load_history
from prespec.running.freezing import Say, check_entries, present
from prespec.running.reuse import acceptable, is_current
from prespec.running.watching.digests import Today
from prespec.stamps.stamping import stamp_new_lock


def amend(
    workspace: Workspace,
    plan: Plan,
    reason: str,
    say: Say,
    supersede: Sequence[str] = (),
    accept: Sequence[str] = (),
    new_data: bool = False,
) -> Lock:
    check_entries(workspace, plan)
    today = Today(workspace.root)

    def replaces(history: History, repeat: Record, original: Record) -> bool:
        return is_current(repeat, history, today) and not is_current(original, history, today)

    history = load_history(workspace, plan.study, plan.scale)
    lock = amending.amend(
        workspace,
        plan,
        reason,
        present(workspace, plan, new_data),
        supersede=supersede,
        accepts=acceptable(workspace, history, accept) if accept else None,
        new_data=new_data,
        replaces=replaces,
    )
    stamp_new_lock(workspace, lock, say)
    return lock
