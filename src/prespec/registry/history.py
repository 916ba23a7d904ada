"""All the locks and records of one study at one scale, and which runs count."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from prespec.errors import BadInput, PrespecError
from prespec.plan.keys import RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.formats import Evidence, Lock, Record

Role = Literal["counted", "replication", "superseded", "attempt"]


class History:
    """A snapshot. Load it again to see what has been written since."""

    def __init__(self, folder: Path, locks: Iterable[Lock], records: Iterable[Record]) -> None:
        self.folder = folder
        earliest: dict[str, Lock] = {}  # two clones that froze one plan wrote one digest
        for lock in sorted(locks, key=lambda lock: (lock.number, lock.frozen_at, lock.digest)):
            earliest.setdefault(lock.digest, lock)
        self.locks = list(earliest.values())
        self.position = {digest: index for index, digest in enumerate(earliest)}
        self.records = sorted(records, key=lambda record: (record.started, record.id))

    @property
    def lock(self) -> Lock:
        """The lock in force."""
        if not self.locks:
            study, scale = self.folder.parts[-2:]
            raise BadInput(
                f"{study} is not frozen at scale {scale}. "
                f"Run `prespec freeze {study} --scale {scale}`"
            )
        return self.locks[-1]

    @property
    def plan(self) -> Plan:
        return self.lock.plan

    @property
    def heads(self) -> list[Lock]:
        """Locks that no other follows. Two clones that amended apart leave more than one."""
        followed = {digest for lock in self.locks for digest in lock.previous}
        return [lock for lock in self.locks if lock.digest not in followed]

    def counted(self, arm: str, seed: int) -> Record | None:
        """The first attempt at this arm and seed to complete or diverge."""
        own, whole_arm = (self._first.get(RunKey("arm", arm, each)) for each in (seed, None))
        if own and whole_arm:
            return min(own, whole_arm, key=lambda record: (record.started, record.id))
        return own or whole_arm

    @property
    def unrun(self) -> list[tuple[str, int]]:
        """The planned arms and seeds that have no counted run."""
        return [slot for slot in self.plan.runs if not self.counted(*slot)]

    def runs(self, arm: str) -> list[Record]:
        """An arm's counted runs, in the order of its planned seeds."""
        found = (self.counted(arm, seed) for seed in self.plan.arms[arm].seeds)
        return list({record.id: record for record in found if record}.values())

    def comparison(self, plan: Plan | None = None) -> Record | None:
        """The first `compare` run that read every planned run, all of which still count."""
        planned = [self.counted(*slot) for slot in (plan or self.plan).runs]
        if not all(planned):
            return None
        wanted = {record.id for record in planned if record}
        counted = {record.id for record in self._first.values()}
        fitting = (
            record
            for record in self._standing
            if record.key.is_study and wanted <= set(record.reads) <= counted
        )
        return next(fitting, None)

    def about_study(self, plan: Plan | None = None) -> list[Record]:
        """The counted records of figures about the whole study and its pairs, oldest first."""
        comparison = self.comparison(plan)
        return [
            record
            for record in self._standing
            if record is comparison or (record.key.is_study and record.kind == "reported")
        ]

    def role(self, record: Record) -> Role:
        if not record.ended:
            return "attempt"
        if record.id in self._counted_ids:
            return "counted"
        comparison = self.comparison() if record.key.is_study else None
        outdated = record.key.is_study and not (comparison and comparison.reads == record.reads)
        return "superseded" if outdated or self._is_superseded(record) else "replication"

    def original(self, replication: Record) -> Record | None:
        """The counted run that a replication repeats."""
        if replication.key.is_study:
            return self.comparison()
        return self._first.get(replication.key) or self._first.get(
            replace(replication.key, seed=None)
        )

    def evidence(self, record: Record) -> Evidence:
        return store.read_evidence(self.folder, record)

    def before(self, lock: Lock) -> "History":
        """The history as it stood when `lock` amended it."""
        locks = self.locks[: self.position[lock.digest]]
        digests = {each.digest for each in locks}
        return History(self.folder, locks, (r for r in self.records if r.lock in digests))

    def refreshed(self) -> "History":
        """With what has been written since. Only new files are read."""
        return _load(self.folder, self)

    def config(self, key: RunKey) -> dict[str, Any]:
        """The whole config that a run is to have."""
        return {} if key.is_study else self.plan.arms[key.arm].config

    def _is_superseded(self, record: Record) -> bool:
        if record.id in self._superseded_ids or record.replicates in self._superseded_ids:
            return True
        return not record.key.is_study and (record.lock, record.arm) not in self._unchanged

    @cached_property
    def _superseded_ids(self) -> set[str]:
        return {id_ for lock in self.locks for id_ in lock.supersedes}

    @cached_property
    def _unchanged(self) -> set[tuple[str, str]]:
        """(lock digest, arm) wherever that lock plans the arm as the one in force does."""
        return {
            (lock.digest, arm)
            for lock in self.locks
            for arm in lock.plan.arms.keys() & self.plan.arms.keys()
            if lock.plan.recipe(arm) == self.plan.recipe(arm)
        }

    @cached_property
    def _standing(self) -> list[Record]:
        return [
            record
            for record in self.records
            if record.ended and not record.replicates and not self._is_superseded(record)
        ]

    @cached_property
    def _first(self) -> dict[RunKey, Record]:
        slots = defaultdict(list)
        for record in self._standing:
            if not record.key.is_study:
                slots[record.key].append(record)
        return {slot: records[0] for slot, records in slots.items()}

    @cached_property
    def _counted_ids(self) -> set[str]:
        runs = (record for arm in self.plan.arms for record in self.runs(arm))
        return {record.id for record in (*runs, *self.about_study())}


def load_history(workspace: Workspace, study: str, scale: str) -> History:
    """Read a scale's files. An edited one, or a run without its lock, is an error."""
    return _load(workspace.registry / study / scale)


def _load(folder: Path, earlier: History | None = None) -> History:
    study, scale = folder.parts[-2:]
    known = {record.path: record for record in earlier.records} if earlier else {}
    # Records first: a lock is always older than the records that cite it.
    records = [
        known.get(path) or store.read_sealed(Record, folder, path)
        for path in store.listing(folder, "runs")
    ]
    locks = [store.read_sealed(Lock, folder, path) for path in store.listing(folder, "locks")]
    history = History(folder, locks, records)
    if moved := next(
        (k.plan for k in locks if (k.plan.study, k.plan.scale) != (study, scale)), None
    ):
        raise PrespecError(
            f"registry/{study}/{scale} was frozen as registry/{moved.study}/{moved.scale}. Move it "
            "back; to start a study under a new name, copy study.yaml alone"
        )
    if orphan := next((r for r in records if r.lock not in history.position), None):
        raise PrespecError(f"{store.shown(folder, orphan.path)} cites no lock in the registry")
    return history


def add_record(history: History, record: Record, evidence: Evidence) -> Record:
    return seal(Workspace(history.folder.parents[2]), history.plan, record, evidence)


def seal(workspace: Workspace, plan: Plan, record: Record, evidence: Evidence) -> Record:
    """Write an attempt's record. If its run already counts, it is a replication and cites it."""
    with store.exclusive(workspace.registry / plan.study / plan.scale):
        history = load_history(workspace, plan.study, plan.scale)
        if record.lock not in history.position:
            raise PrespecError(f"the lock that {record.label} ran under has left the registry")
        if original := history.original(record):
            record = record.model_copy(update={"replicates": original.id})
        return store.write_record(history.folder, record, evidence)
