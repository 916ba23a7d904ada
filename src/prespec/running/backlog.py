"""The runs that have not started, and which of them must wait until others are sealed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from prespec.running.planned import Run

Group = tuple[str, str]  # a study, and the arm whose search is meant or "" for all its runs


class Backlog:
    """A tuned arm waits for its search, and a comparison for all the other runs of its study."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._unsealed = Counter(group for run in runs for group in _groups(run))
        self._held: dict[Group, list[Run]] = defaultdict(list)
        self.ready: list[Run] = []
        for run in runs:
            awaited = _awaited(run)
            (self._held[awaited] if awaited and self._unsealed[awaited] else self.ready).append(run)

    def __iter__(self) -> Iterator[Run]:
        return chain(self.ready, self.held)

    @property
    def held(self) -> Iterator[Run]:
        return chain.from_iterable(self._held.values())

    def settle(self, run: Run) -> bool:
        """A run taken from `ready` is sealed, or needed no attempt. Returns whether any waited."""
        self._unsealed.subtract(groups := _groups(run))
        finished = (group for group in groups if not self._unsealed[group])
        released = [each for group in finished for each in self._held.pop(group, [])]
        self.ready += released
        return bool(released)


def _groups(run: Run) -> list[Group]:
    if run.key.is_study:
        return []
    study = run.plan.study
    return [(study, ""), (study, run.arm)] if run.key.purpose == "search" else [(study, "")]


def _awaited(run: Run) -> Group | None:
    if run.key.is_study:
        return run.plan.study, ""
    search = run.plan.search_of(run.arm) if run.key.is_arm else None
    return (run.plan.study, search.arms[0]) if search else None
