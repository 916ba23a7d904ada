"""Runs that read different versions of one file cannot be compared."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from prespec.plan.keys import RunKey
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.registry.inputs import LIST, MODULE, Versions, anywhere, covering, disputed
from prespec.wording import listed

FILES_NAMED = 3


@dataclass(frozen=True)
class Difference:
    file: str
    runs: dict[str, list[Record]]  # by the version that they read
    cleared_by: str  # `replication`, `amendment`, or nothing: then it confounds


class Reading:
    """What the runs of one history read, and which versions it holds to be alike."""

    def __init__(self, history: History) -> None:
        self._plan, self._declared = history.plan, history.lock.inputs
        self.versions = Versions(history.records, self._declared)
        self._excluded = covering(anywhere(history.plan.not_inputs))
        self._accepted: dict[str, list[set[str]]] = defaultdict(list)
        for lock in history.locks:
            for file, digests in lock.accepts.items():
                self._accepted[file].append(set(digests))
        self._keys = {record.id: record.key for record in history.records}
        self._repeats = {r.id: found for r in history.records if (found := history.repeats(r))}

    def files(self, run: Record) -> dict[str, str]:
        """Its inputs, but for those that the plan in force excludes."""
        files = self.versions.of(run)
        if not self._plan.not_inputs:
            return files
        return {file: digest for file, digest in files.items() if not self.is_excluded(file)}

    def is_excluded(self, file: str) -> bool:
        return file not in self._declared and bool(self._excluded.match(file.removeprefix(LIST)))

    def alike(self, file: str, digests: Iterable[str]) -> set[str]:
        """These versions, and those that amendments accepted in their place."""
        found = set(digests)
        for accepted in self._accepted.get(file, ()):
            if accepted & found:
                found |= accepted
        return found

    def shown_alike(self, run: Record, file: str) -> set[str]:
        """The versions of a file on which a run, or a replication of it, gave its results."""
        same = [each for each in self._repeats.get(run.id, ()) if self._agree(run, each)]
        return {digest for each in (run, *same) if (digest := self.files(each).get(file))}

    def differences(self, runs: Sequence[Record]) -> list[Difference]:
        differences = []
        for file in disputed(map(self.files, runs)):
            found = defaultdict(list)
            for run in runs:
                if digest := self.files(run).get(file):
                    found[digest].append(run)
            differences.append(Difference(file, dict(found), self._cleared_by(file, found)))
        return differences

    def behind(self, run: Record) -> list[RunKey]:
        """The runs that a comparison read."""
        return [self._keys[id_] for id_ in run.reads if id_ in self._keys]

    def _agree(self, run: Record, repeat: Record) -> bool:
        """In all that a claim or a gap can read. Undeclared results, such as times, may differ."""
        arm = self._plan.arms.get(run.arm)
        names = arm.results if arm else self._plan.study_results

        def readable(record: Record) -> tuple[Any, ...]:
            results = [record.results.get(name) for name in names]
            return record.status, results, record.pairs, record.ablated

        return readable(run) == readable(repeat)

    def _cleared_by(self, file: str, found: dict[str, list[Record]]) -> str:
        shown = [self.shown_alike(run, file) for runs in found.values() for run in runs]
        if set.intersection(*shown):
            return "replication"
        return "amendment" if set.intersection(*(self.alike(file, s) for s in shown)) else ""


def reading(history: History) -> Reading:
    if history not in _readings:
        _readings[history] = Reading(history)
    return _readings[history]


def confound(history: History, runs: Iterable[Record]) -> str:
    """Why these runs cannot be compared, or "".

    A `compare` run stands for the runs that it read. Its own files bear on all of those alike, so
    they matter only where its results meet an arm's.
    """
    given = list({run.id: run for run in runs}.values())
    if not history.locks or not given:
        return ""
    seen = reading(history)
    keys = (key for run in given for key in seen.behind(run))
    behind = list(filter(None, map(history.counted_run, keys)))
    own = given if any(not run.key.is_study for run in given) else []
    files = [each.file for each in seen.differences(own + behind) if not each.cleared_by]
    return f"its runs read different versions of {named(files)}" if files else ""


def named(files: Iterable[str]) -> str:
    """Some inputs, for a sentence."""
    return listed(map(shown, files), FILES_NAMED)


def shown(file: str) -> str:
    if file.startswith(LIST):
        return f"the list of {file.removeprefix(LIST)}"
    return f"the module {file.removeprefix(MODULE)}" if file.startswith(MODULE) else file


_readings: WeakKeyDictionary[History, Reading] = WeakKeyDictionary()
