"""Whether a run must be made or a record can stand for it, and what has changed since."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from prespec.errors import BadInput
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.registry.inputs import LIST, MODULE, as_listed
from prespec.running.data import data_changes
from prespec.running.files import find_files
from prespec.running.planned import Run
from prespec.running.watching.digests import Today
from prespec.verdict.confounds import named, reading
from prespec.wording import listed

RUNS_NAMED = 3


def why_run(run: Run, history: History, today: Today | None = None) -> str | None:
    """Why a run must be made, or None if a record with its files here can be reused."""
    counted = run.counted(history)
    if counted is None:
        return "it will count"
    if run.again:
        return "a replication"
    if counted.kind == "reported":
        return None
    today = today or Today(run.workspace.root)
    ended = [counted, *history.repeats(counted)]
    changed = [_changed(record, history, today, run.data) for record in ended]
    current = [r for r, files in zip(ended, changed, strict=True) if r.code and not files]
    if any(find_files(run.workspace, history, record) for record in current):
        return None
    if current:
        return "a replication, since its files are missing here or damaged"
    if not changed[-1]:
        return "a replication, since its code is unknown"
    return f"a replication, since {named(changed[-1])} changed"


def is_current(record: Record, history: History, today: Today) -> bool:
    """Whether the files that a run read are still as it read them."""
    return bool(record.code) and not _changed(record, history, today)


def changed_since(record: Record, today: Today, not_inputs: Sequence[str] = ()) -> list[str]:
    """What forbids resuming a stopped attempt: the files that it read and that now differ."""
    if not record.inputs:
        return []
    files = record.inputs.read | {
        name: digest
        for name, digest in record.inputs.named.items()
        if name not in record.inputs.changed
    }
    return [n for n, then in files.items() if today.digest(n, not_inputs) not in (then, None)]


def forewarning(due: Sequence[Run], history: History, today: Today) -> str:
    """What to say before runs start that could not be compared with those that count."""
    first = [run for run in due if run.key.is_arm and not run.counted(history)]
    data = {key: digest for run in first for key, digest in run.data.items()}
    stale = _stale(history, today, data) if first else {}
    if not stale:
        return ""
    plan, runs = history.plan, list({r.id: r for each in stale.values() for r in each}.values())
    study = f"{plan.study} --scale {plan.scale}"
    supersede = " ".join(f"--supersede {arm}" for arm in dict.fromkeys(run.arm for run in runs))
    accept = " ".join(f"--accept {_spelt(file)}" for file in stale)
    return (
        f"{plan.study}: {named(stale)} changed after {_who(runs)} ran. If the new runs read it, "
        "claims that compare them with those will be unresolved. Put it back, or:\n"
        f"  1. Replicate the earlier runs; identical results clear it: prespec run {study}\n"
        "  2. Let runs on the new version count in their place; replications are adopted:\n"
        f"     prespec amend {study} {supersede} --reason TEXT\n"
        "  3. Accept the change, which the cards will flag:\n"
        f"     prespec amend {study} {accept} --reason TEXT"
    )


def warning_since(last: Record | None, run: Run, history: History) -> str:
    """`forewarning` in the midst of a sweep, if a file has changed since its `last` run read it."""
    if not last or run.counted(history):
        return ""
    today = Today(run.workspace.root)
    moved = changed_since(last, today, run.plan.not_inputs)
    return forewarning([run], history, today) if moved else ""


def changes(workspace: Workspace, history: History) -> list[str]:
    """Sentences on what differs today from what the lock holds or the counted runs read."""
    today, plan = Today(workspace.root), history.plan
    lines = data_changes(workspace, plan)
    frozen = history.lock.inputs.items()
    if moved := [f for f, then in frozen if today.digest(f, plan.not_inputs) not in (then, None)]:
        lines.append(f"{named(moved)} changed after the freeze.")
    if stale := {f: runs for f, runs in _stale(history, today).items() if f not in moved}:
        runs = list({run.id: run for each in stale.values() for run in each}.values())
        lines.append(f"{named(stale)} changed after {_who(runs)} ran.")
    return lines


def acceptable(
    workspace: Workspace, history: History, names: Iterable[str]
) -> dict[str, list[str]]:
    """For `amend --accept`: the versions of each file that runs read, with today's."""
    today, seen = Today(workspace.root), reading(history)
    versions: dict[str, set[str]] = {}
    for run in (r for r in history.records if r.ended and history.role(r) != "superseded"):
        now = _now(run, history, today)
        for file, digest in seen.files(run).items():
            versions.setdefault(file, set()).update([digest, now.get(file, digest)])
    differing = {file: sorted(found) for file, found in versions.items() if len(found) > 1}
    accepted: dict[str, list[str]] = {}
    for name in (each.removeprefix("./") for each in names):
        found = {file: digests for file, digests in differing.items() if _means(name, file)}
        if not found:
            others = f"These differ: {listed(map(_spelt, differing))}." if differing else ""
            raise BadInput(f"--accept {name}: no run read another version of it. {others}".strip())
        accepted |= found
    return accepted


def _stale(
    history: History, today: Today, data: Mapping[str, str] | None = None
) -> dict[str, list[Record]]:
    """The counted runs that no replication has shown to give their results on today's files."""
    seen, found = reading(history), dict[str, list[Record]]()
    for run in (run for arm in history.plan.arms for run in history.runs(arm)):
        for file, now in _changed(run, history, today, data).items():
            if now not in seen.alike(file, seen.shown_alike(run, file)):
                found.setdefault(file, []).append(run)
    return dict(sorted(found.items()))


def _changed(
    record: Record, history: History, today: Today, data: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Today's digest of each file that a run read in another version, and no amendment accepts."""
    seen, now = reading(history), _now(record, history, today) | dict(data or {})
    return {
        file: now[file]
        for file, then in seen.files(record).items()
        if now.get(file, then) != then and now[file] not in seen.alike(file, [then])
    }


def _now(record: Record, history: History, today: Today) -> dict[str, str]:
    """A file that is absent here, as data is from a fresh clone, has not changed."""
    if record.inputs:
        files = reading(history).files(record).keys() & record.inputs.files
        return {f: now for f in files if (now := today.digest(f, history.plan.not_inputs))}
    if record.code:
        run = Run(Workspace(today.root), history.plan, record.lock, record.key, record.data)
        with suppress(BadInput):  # its entry is gone, which `run` reports
            return as_listed(run.closure().code, record.code.files)
    return {}


def _means(name: str, file: str) -> bool:
    """A folder means all that is in it, and a path the module that an unwatched record lists."""
    path, folder = _spelt(file).strip("'"), name.rstrip("/")
    module = name.removesuffix(".py").replace("/", ".")
    return path in (name, module) or path.startswith(f"{folder}/")


def _spelt(file: str) -> str:
    return shlex.quote(file.removeprefix(LIST).removeprefix(MODULE))


def _who(runs: Sequence[Record]) -> str:
    return listed((run.label for run in runs), RUNS_NAMED)
