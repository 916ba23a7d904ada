"""All the locks and records of one study at one scale, and which runs count."""

from bisect import insort
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from prespec.errors import BadInput, PrespecError
from prespec.plan.keys import RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.formats import Evidence, Lock, Record
from prespec.registry.searches import search_result

Role = Literal["counted", "replication", "superseded", "attempt", "search"]


@dataclass
class _Newest:
    """Shared by the snapshots that grew from one reading, so that none repeats another's work."""

    history: History | None = None
    edition: list[object] | None = None  # of the folder, when it was known to hold no more


class History:
    """A snapshot. `refreshed` gives one with what has been written since."""

    def __init__(self, folder: Path, locks: Iterable[Lock], records: Iterable[Record]) -> None:
        self.folder = folder
        earliest: dict[str, Lock] = {}  # two clones that froze one plan wrote one digest
        self.paths: set[str] = set()  # of all the files that were read
        for lock in sorted(locks, key=lambda lock: (lock.number, lock.frozen_at, lock.digest)):
            earliest.setdefault(lock.digest, lock)
            self.paths.add(lock.path)
        self.locks = list(earliest.values())
        self.position = {digest: index for index, digest in enumerate(earliest)}
        self._superseded_ids = {id_ for lock in self.locks for id_ in lock.supersedes}
        self._adopted_ids = {id_ for lock in self.locks for id_ in lock.adopts}
        self._unchanged: dict[tuple[str, str, str, str], bool] = {}
        self.records: list[Record] = []  # oldest first
        self._first: dict[RunKey, Record] = {}
        self._runs: dict[str, list[Record]] = {}  # what `runs` has found
        self._repeats: dict[str, tuple[Record, ...]] = {}  # by the id that they replicate
        self._about_study: list[Record] = []
        self._followed: set[str] = set()
        self._latest: set[str] = set()
        self._newest = _Newest()
        for record in sorted(records, key=_start):
            self._add(record)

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

    @property
    def latest(self) -> list[str]:
        """The names of the records that no other follows."""
        return sorted(self._latest)

    def lock_of(self, record: Record) -> Lock:
        return self.locks[self.position[record.lock]]

    def counted(self, arm: str, seed: int) -> Record | None:
        """The first attempt at this arm and seed to complete or diverge."""
        own = self._first.get(RunKey("arm", arm, seed))
        whole_arm = self._first.get(RunKey("arm", arm))  # reported figures for all its seeds
        if own and whole_arm:
            return min(own, whole_arm, key=self._precedence)
        return own or whole_arm

    def counted_run(self, key: RunKey) -> Record | None:
        """The record that counts for any kind of run."""
        if key.is_study:
            return self.comparison()
        if key.is_arm and key.seed is not None:
            return self.counted(key.arm, key.seed)
        return self._first.get(key)

    @cached_property
    def unrun(self) -> list[tuple[str, int]]:
        """The planned arms and seeds that have no counted run."""
        return [run for run in self.plan.runs if not self.counted(*run)]

    def runs(self, arm: str) -> list[Record]:
        """An arm's counted runs, in the order of its planned seeds."""
        if arm not in self._runs:
            found = (self.counted(arm, seed) for seed in self.plan.arms[arm].seeds)
            self._runs[arm] = list({record.id: record for record in found if record}.values())
        return self._runs[arm].copy()

    def comparison(self, plan: Plan | None = None) -> Record | None:
        """The first `compare` run that read every planned run, all of which still count."""
        compared = [record for record in self._about_study if record.kind == "measured"]
        planned = [self.counted(*run) for run in (plan or self.plan).runs] if compared else []
        if not (planned and all(planned)):
            return None
        wanted = {record.id for record in planned if record}
        counted = {record.id for record in self._first.values()}
        return next((each for each in compared if wanted <= set(each.reads) <= counted), None)

    def about_study(self, plan: Plan | None = None) -> list[Record]:
        """The counted records of figures about the whole study and its pairs, oldest first."""
        comparison = self.comparison(plan)
        return [r for r in self._about_study if r is comparison or r.kind == "reported"]

    def role(self, record: Record) -> Role:
        if not record.ended:
            return "attempt"
        if record.id in self._counted_ids:
            return "counted"
        if self.is_superseded(record):
            return "superseded"
        if record.key.is_study:
            comparison = self.comparison()
            return (
                "replication" if comparison and comparison.reads == record.reads else "superseded"
            )
        is_first = record.key.purpose == "search" and self._first.get(record.key) is record
        return "search" if is_first else "replication"

    def original(self, replication: Record) -> Record | None:
        """The counted run that a replication repeats."""
        if replication.key.is_study:
            return self.comparison()
        whole_arm = self._first.get(replace(replication.key, seed=None))
        return self._first.get(replication.key) or whole_arm

    def repeats(self, run: Record) -> tuple[Record, ...]:
        """The runs that were made as its replications and that ended, oldest first."""
        return self._repeats.get(run.id, ())

    def tuned(self, arm: str) -> dict[str, Any] | None:
        """The settings that won an arm's search: none if it has no search, None if no winner."""
        if not (search := self.plan.search_of(arm)):
            return {}
        winner = search_result(self, search).winner
        return winner.settings if winner else None

    def config(self, key: RunKey) -> dict[str, Any]:
        """The whole config that a run is to have."""
        return self.plan.config_of(key, self.tuned(key.arm))

    def evidence(self, record: Record) -> Evidence:
        return store.read_evidence(self.folder, record)

    def is_seen(self, record: Record) -> bool:
        """Whether an attempt got far enough for its author to learn from it."""
        return record.ended or bool(record.results or record.pairs or self.evidence(record).curves)

    def is_superseded(self, record: Record) -> bool:
        """Whether an amendment set it aside, or changed what it ran."""
        return (
            record.id in self._superseded_ids
            or (record.replicates in self._superseded_ids and record.id not in self._adopted_ids)
            or not self.is_as_planned(record)
        )

    def is_as_planned(self, record: Record) -> bool:
        """Whether the lock in force plans its run as its own lock did."""
        key = record.key
        if record.lock not in self.position or not (key.is_study or key.arm in self.plan.arms):
            return False
        if record.lock == self.lock.digest or (key.is_study and record.kind == "reported"):
            return True
        memo = record.lock, key.purpose, key.arm, key.label if key.candidate else ""
        if memo not in self._unchanged:
            key = replace(key, seed=None) if key.is_arm else key
            then = self.lock_of(record).plan.recipe(key)
            self._unchanged[memo] = then is not None and then == self.plan.recipe(key)
        return self._unchanged[memo]

    def has_slow_clock(self, record: Record) -> bool:
        """A run cannot start before its own lock, so its machine's time was wrong."""
        return record.kind == "measured" and record.started < self.lock_of(record).frozen_at

    def before(self, lock: Lock) -> History:
        """The history as it stood when `lock` amended it."""
        locks = self.locks[: self.position[lock.digest]]
        digests = {each.digest for each in locks}
        return self.part(locks, [record for record in self.records if record.lock in digests])

    def part(self, locks: Iterable[Lock], records: Iterable[Record]) -> History:
        """Some of its locks and records. The others are left aside, and do not seem lost."""
        part = History(self.folder, locks, records)
        part.paths = self.paths
        return part

    def with_stand_in(self, record: Record) -> History:
        """As if this record counted. It takes the id of the run that it displaces."""
        other, counted = self._copy(), self.original(record)
        if counted:
            record = record.model_copy(update={"id": counted.id, "reads": counted.reads})
            other._first.pop(counted.key, None)
        if record.key.is_study:
            other._about_study.insert(0, record)
        else:
            other._first[record.key] = record
        return other

    def refreshed(self) -> History:
        """Lists the folder only if another has changed it, and then reads only the new files."""
        newest, edition = self._newest, store.edition(self.folder)
        history = newest.history or self
        return history if edition == newest.edition else history._reread()._succeed(newest, edition)

    def _reread(self) -> History:
        paths = {*store.listing(self.folder, "runs"), *store.listing(self.folder, "locks")}
        new = paths - self.paths
        if not paths >= self.paths or any(path.startswith("locks/") for path in new):
            return _load(self.folder)
        other = self._copy() if new else self
        for path in new:
            other._add(store.read_sealed(Record, self.folder, path))
        return other

    def _succeed(self, newest: _Newest, edition: list[object]) -> History:
        self._newest, newest.history, newest.edition = newest, self, edition
        return self

    def _copy(self) -> History:
        other = History(self.folder, self.locks, ())
        for name in vars(other):
            if isinstance(value := getattr(self, name), list | set | dict):
                setattr(other, name, value.copy())
        other._runs.clear()
        return other

    def _add(self, record: Record) -> None:
        if self.records and _start(record) < _start(self.records[-1]):
            insort(self.records, record, key=_start)
        else:
            self.records.append(record)
        self.paths.add(record.path)
        self._runs.pop(record.arm, None)
        self._followed.update(record.follows)
        self._latest.difference_update(record.follows)
        if record.name not in self._followed:
            self._latest.add(record.name)
        if record.replicates and record.ended:
            known = self._repeats.get(record.replicates, ())
            self._repeats[record.replicates] = tuple(sorted((*known, record), key=_start))
        is_repeat = record.replicates and record.id not in self._adopted_ids
        if not record.ended or is_repeat or self.is_superseded(record):
            return
        if record.key.is_study:
            insort(self._about_study, record, key=self._precedence)
        elif (rival := self._first.setdefault(record.key, record)) is not record:
            self._first[record.key] = min(rival, record, key=self._precedence)

    def _precedence(self, record: Record) -> tuple[bool, datetime, str]:
        """Of two clones' runs the earlier start counts, unless its clock is known to be wrong."""
        return self.has_slow_clock(record), *_start(record)

    @cached_property
    def _counted_ids(self) -> set[str]:
        runs = (record for arm in self.plan.arms for record in self.runs(arm))
        return {record.id for record in (*runs, *self.about_study())}


def _start(record: Record) -> tuple[datetime, str]:
    return record.started, record.id


def load_history(workspace: Workspace, study: str, scale: str) -> History:
    """Read a scale's files. An edited one, or a run without its lock, is an error."""
    return _load(workspace.registry / study / scale)


def _load(folder: Path) -> History:
    study, scale = folder.parts[-2:]
    # Records first: a lock is always older than the records that cite it.
    records = [store.read_sealed(Record, folder, path) for path in store.listing(folder, "runs")]
    locks = [store.read_sealed(Lock, folder, path) for path in store.listing(folder, "locks")]
    history = History(folder, locks, records)
    for plan in (lock.plan for lock in locks):
        if (plan.study, plan.scale) != (study, scale):
            raise PrespecError(
                f"registry/{study}/{scale} was frozen as registry/{plan.study}/{plan.scale}. Move "
                "it back; to start a study under a new name, copy study.yaml alone"
            )
    if orphan := next((r for r in records if r.lock not in history.position), None):
        raise PrespecError(f"{store.shown(folder, orphan.path)} cites no lock in the registry")
    return history


def add_record(history: History, record: Record, evidence: Evidence | None = None) -> Record:
    return add_records(history, [(record, evidence)])[0]


def add_records(history: History, drafts: Iterable[tuple[Record, Evidence | None]]) -> list[Record]:
    """Write records, each citing those before it. One whose run counts is a replication."""
    written = []
    with store.exclusive(history.folder):
        newest, history = history._newest, history.refreshed()._copy()
        for record, evidence in drafts:
            if record.lock not in history.position:
                raise PrespecError(f"the lock that {record.label} ran under has left the registry")
            is_figure = record.key.is_study and record.kind == "reported"
            original = None if is_figure else history.original(record)
            cites = {"follows": history.latest, "replicates": original and original.id}
            sealed = store.write_record(history.folder, record.model_copy(update=cites), evidence)
            history._add(sealed)
            written.append(sealed)
        history._succeed(newest, store.edition(history.folder))
    return written
