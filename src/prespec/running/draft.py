"""What is known of an attempt before it starts: its record's draft, and what it is to read."""

import uuid
from pathlib import Path
from typing import Any

from prespec.errors import PrespecError
from prespec.registry.formats import Code, Record, now
from prespec.registry.history import History
from prespec.running import provenance
from prespec.running.code.closure import Closure
from prespec.running.files import available
from prespec.running.planned import Run
from prespec.running.reuse import changed_since
from prespec.running.watching.digests import Today
from prespec.wording import listed

Compared = list[tuple[Record, Path]]  # the runs that a comparison reads, with their files


def new_draft(
    run: Run,
    history: History,
    closure: Closure,
    compared: Compared,
    commit: tuple[str | None, bool],
) -> Record:
    """`commit` is the workspace's, with whether it is dirty."""
    stand_ins = ", ".join(record.label for record, _ in compared if record.replicates)
    head, dirty = (run.commit, False) if run.commit else commit
    return Record(
        lock=run.lock,
        key=run.key,
        drawn_seed=run.drawn_seed,
        status="stopped",
        reason=stand_ins and f"read the files of a replication of {stand_ins}",
        started=now(),
        attempt=uuid.uuid4().hex[:16],
        reads=[record.id for record in _counted(run, history)],
        config=run.config,
        data=dict(run.data),
        code=Code(digest=closure.digest, files=closure.code, commit=head, dirty=dirty),
        libraries=provenance.library_versions(closure.libraries),
        hardware=provenance.hardware(run.workspace.params.device),
        threads=run.plan.threads,
    )


def following(earlier: Record | None, draft: Record, run: Run) -> Record:
    """The draft, marked as resuming the earlier attempt or with the reason why it cannot."""
    if earlier is None:
        return draft
    was, is_ = _identity(earlier), _identity(draft)
    changed = [name for name in was if was[name] != is_[name]]
    if changed := changed or changed_since(earlier, Today(run.workspace.root), run.plan.not_inputs):
        reason = f"did not resume {earlier.id}: {listed(changed)} changed"
        return draft.model_copy(update={"reason": "; ".join(filter(None, [reason, draft.reason]))})
    return draft.model_copy(update={"resumes": earlier.id, "seconds": earlier.seconds})


class FilesAbsent(PrespecError):
    """A comparison cannot read a run's files."""


def compared_runs(run: Run, history: History) -> Compared:
    compared = []
    for counted in (record for record in _counted(run, history) if record.status == "complete"):
        if not (found := available(run.workspace, history, counted)):
            raise FilesAbsent(f"{run.label} needs the files of {counted.label}. Try `dvc pull`.")
        compared.append(found)
    return compared


def _identity(record: Record) -> dict[str, Any]:
    """All that must be the same for checkpoints to continue the same run."""
    return {
        "code": record.code and record.code.digest,
        "config": (record.config, record.drawn_seed),
        "data": (record.data, record.reads),
        "libraries": record.libraries,
        "threads": record.threads,
        "device": record.hardware["device"],
    }


def _counted(run: Run, history: History) -> list[Record]:
    arms = run.plan.arms if run.key.is_study else ()
    return [record for arm in arms for record in history.runs(arm)]
