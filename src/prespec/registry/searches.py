"""What each search has found. The winner is derived from the records, and stored nowhere."""

from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

from prespec.plan.keys import RunKey
from prespec.plan.schema import Search
from prespec.registry.formats import Record

if TYPE_CHECKING:
    from prespec.registry.history import History


@dataclass(frozen=True)
class Candidate:
    name: str
    settings: dict[str, Any]
    runs: tuple[Record, ...]  # those that count
    is_done: bool
    value: float | None  # the mean over the search's seeds, if each gave a finite number

    @property
    def diverged(self) -> bool:
        return self.is_done and self.value is None


@dataclass(frozen=True)
class SearchResult:
    search: Search
    candidates: list[Candidate]

    @property
    def name(self) -> str:
        return self.search.arms[0]

    @property
    def arms(self) -> list[str]:
        return self.search.arms

    @property
    def is_done(self) -> bool:
        return all(each.is_done for each in self.candidates)

    @property
    def winner(self) -> Candidate | None:
        """A candidate that diverged loses, and of equal ones the first listed wins."""
        if not self.is_done:
            return None
        sign = 1 if self.search.lowest_wins else -1
        finite = [each for each in self.candidates if each.value is not None]
        return min(finite, key=lambda each: sign * (each.value or 0), default=None)

    @property
    def at_edge(self) -> list[str]:
        """The numeric keys in which the winner has the least or the greatest level."""
        winner = self.winner
        return [
            key
            for key, levels in self.search.over.items()
            if winner
            and len(levels) > 1
            and all(map(_is_number, levels))
            and winner.settings[key] in (min(levels), max(levels))
        ]


def searches(history: History) -> list[SearchResult]:
    return [search_result(history, search) for search in history.plan.searches.values()]


def search_result(history: History, search: Search) -> SearchResult:
    candidates = []
    for name, settings in search.candidates.items():
        keys = [RunKey("search", search.arms[0], seed, name) for seed in search.seeds]
        runs = tuple(filter(None, map(history.counted_run, keys)))
        values: list[Any] = [run.results.get(search.result) for run in runs]
        is_done = len(runs) == len(keys)
        is_finite = all(map(_is_number, values)) and all(r.status == "complete" for r in runs)
        value = fmean(values) if is_done and is_finite else None
        candidates.append(Candidate(name, settings, runs, is_done, value))
    return SearchResult(search, candidates)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
