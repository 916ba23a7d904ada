"""Amending a frozen plan: what it supersedes, adopts and admits, and what it may not do."""

from collections.abc import Callable, Iterable, Mapping

from prespec.errors import BadInput, unknown
from prespec.masking import find_secret
from prespec.plan.keys import RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import losses, store
from prespec.registry.formats import Lock, Record
from prespec.registry.freezing import (
    NOTHING_ELSE,
    Present,
    input_changes,
    plan_changes,
    refuse_other_pools,
    refuse_removals,
    write_lock,
)
from prespec.registry.history import History, load_history

# Whether a replication read today's files, where the run that it repeats read others.
Replaces = Callable[[History, Record, Record], bool]


def amend(
    workspace: Workspace,
    plan: Plan,
    reason: str,
    present: Present = NOTHING_ELSE,
    *,
    supersede: Iterable[str] = (),
    accepts: Mapping[str, list[str]] | None = None,
    new_data: bool = False,
    replaces: Replaces = lambda history, repeat, original: False,
) -> Lock:
    """Supersedes the runs whose plan or data has changed, and those that `supersede` names."""
    if not reason.strip():
        raise BadInput("an amendment needs a reason; the cards show it")
    if secret := find_secret(reason, workspace.root):
        raise BadInput(f"--reason: this looks like a secret: {secret[1]}. The cards show a reason")
    with store.exclusive(workspace.registry / plan.study / plan.scale):
        history = load_history(workspace, plan.study, plan.scale)
        lost = losses.unadmitted(history)
        fields = {"reason": reason.strip(), "lost": lost, "accepts": dict(accepts or {})}
        if lost and not history.locks:
            return write_lock(workspace, history, plan, present, data=present.data(), **fields)
        for lock in history.heads:
            refuse_removals(lock.plan, plan)
        data = _data(history, plan, present, new_data)
        named = [record for name in supersede for record in _named_runs(history, name)]
        outdated = _outdated(history, plan, data if new_data else {})
        _refuse_results_that_no_run_could_give(history, plan, named + outdated)
        changes = plan_changes(history.plan, plan) or input_changes(history.lock, present)
        is_news = named or lost or accepts or data != history.lock.data or history.heads[1:]
        if not (changes or is_news):
            raise BadInput(f"nothing to amend: {plan.study} is as it was frozen")
        adopts = _adopted(history, [run for run in named if run not in outdated], replaces)
        ids = [id_ for id_ in _ids(history, named + outdated) if id_ not in adopts]
        return write_lock(
            workspace, history, plan, present, data=data, supersedes=ids, adopts=adopts, **fields
        )


def _data(history: History, plan: Plan, present: Present, new_data: bool) -> dict[str, str]:
    """Arms that stay as they were keep their frozen digests, unless new data is asked for."""
    old = history.plan
    if new_data:
        return dict(present.data())
    refuse_other_pools(old, plan)
    keys = [RunKey("arm", arm) for arm in old.arms]
    same = [key.arm for key in keys if old.recipe(key) == plan.recipe(key)]
    kept = {key for arm in same for key in plan.data_keys(arm)}
    return dict(present.data()) | {k: v for k, v in history.lock.data.items() if k in kept}


def _outdated(history: History, plan: Plan, data: Mapping[str, str]) -> list[Record]:
    """The runs that count now, but were not made as `plan` or with `data`."""
    return [
        record
        for record in history.records
        if history.role(record) in ("counted", "search")
        and not (record.key.is_study and record.kind == "reported")
        and (
            history.plan.recipe(record.key) != plan.recipe(record.key)
            or any(data.get(key, digest) != digest for key, digest in record.data.items())
        )
    ]


def _ids(history: History, runs: list[Record]) -> list[str]:
    """With every other run of the same key, so that none of those steps into its place."""
    keys = {(run.key, run.kind if run.key.is_study else "") for run in runs}
    earlier = {id_ for lock in history.locks for id_ in lock.supersedes}
    return [
        record.id
        for record in history.records
        if record.ended
        and (record.key, record.kind if record.key.is_study else "") in keys
        and record.id not in earlier
    ]


def _adopted(history: History, runs: list[Record], replaces: Replaces) -> list[str]:
    """For each run, its first replication on today's files. A later one is a second try."""
    adopted: dict[str, str] = {}
    originals = {run.id: run for run in runs if run.key.is_arm}
    for repeat in history.records:
        original = originals.get(repeat.replicates or "")
        if original and repeat.ended and replaces(history, repeat, original):
            adopted.setdefault(original.id, repeat.id)
    return list(adopted.values())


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
    """`name` is ARM, ARM/SEED, ARM/search or `study`. A search takes its arms' runs with it."""
    plan = history.plan
    arm, _, part = name.partition("/")
    if arm == "study":
        runs = history.about_study()
    elif arm not in plan.arms:
        raise BadInput(unknown("arm", arm, plan.arms))
    elif part == "search" and (search := plan.search_of(arm)):
        runs = list(filter(None, map(history.counted_run, plan.search_runs(arm))))
        runs += [run for each in search.arms for run in history.runs(each)]
    else:
        runs = [record for record in history.runs(arm) if part in ("", str(record.seed))]
    if not runs:
        raise BadInput(f"{name} has no counted run to supersede")
    return runs
