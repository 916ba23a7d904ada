"""Which lock a statement is scored under: the last before the first run that it reads was seen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prespec.plan.claims import parse_claim
from prespec.plan.keys import STUDY_KEY, RunKey
from prespec.plan.schema import Plan
from prespec.registry import store
from prespec.registry.formats import Lock, Record
from prespec.registry.history import History

# What a plan states, by name, each with what it reads: arms with no seed, and the comparison.
Statements = Callable[[Plan], dict[str, set[RunKey]]]
BEFORE_ANY_LOCK = -1


@dataclass(frozen=True)
class Standing:
    lock: Lock
    reads: set[RunKey]
    post_hoc_reason: str = ""

    @property
    def post_hoc(self) -> bool:
        return bool(self.post_hoc_reason)

    @property
    def informed_by(self) -> list[str]:
        """Where its arms had been run on other seeds before it was stated."""
        earlier = (e for e in self.lock.earlier if RunKey("arm", e.arm) in self.reads)
        return list(dict.fromkeys(each.where for each in earlier if not each.same_seed))


def standings(history: History) -> dict[str, Standing]:
    """Every prediction and forecast that is scored, by name."""
    return _standings(history, _claims)


def ranking_standing(history: History) -> Standing | None:
    return _standings(history, _ranking).get("ranking")


def started_before(lock: Lock, record: Record) -> bool:
    """Whether an imported run is known to be older than a lock."""
    return record.kind == "reported" and record.start_known and record.started < lock.frozen_at


def _standings(history: History, statements: Statements) -> dict[str, Standing]:
    first_seen: dict[RunKey, tuple[int, str]] = {}
    for key, position, how in _sightings(history):
        read = RunKey(key.purpose, key.arm)
        if read not in first_seen or position < first_seen[read][0]:
            first_seen[read] = position, f"{key.label} {how}"

    def seen_before(position: int, reads: set[RunKey]) -> str:
        earliest = min((first_seen[key] for key in reads if key in first_seen), default=None)
        return earliest[1] if earliest and earliest[0] < position else ""

    found: dict[str, Standing] = {}
    for position, lock in enumerate(history.locks):
        stated = statements(lock.plan)
        for name in dict.fromkeys([*found, *stated]):
            old = found.get(name)
            in_time = old is not None and not old.post_hoc
            if old and in_time and seen_before(position, old.reads):
                continue  # its runs have begun, so no amendment changes or withdraws it
            if name not in stated:
                del found[name]
            elif not ((seen := seen_before(position, stated[name])) and in_time):
                found[name] = Standing(lock, stated[name], seen)
    return found


def _sightings(history: History) -> Iterator[tuple[RunKey, int, str]]:
    """Each time that a run was seen: under the lock at which position, and how.

    A lock lists what it came after, so deleting a record or an attempt cannot undo that.
    """
    for record in filter(history.is_seen, history.records):
        yield record.key, history.position[record.lock], "had been seen"
        if started_before(history.lock_of(record), record) and _has_counted(history, record):
            older = sum(not started_before(lock, record) for lock in history.locks)
            yield record.key, BEFORE_ANY_LOCK + older, "had started"
    for position, lock in enumerate(history.locks):
        lost = (path.removesuffix(".json").partition("/") for path in lock.lost)
        keys = [store.key_of(name) for kind, _, name in lost if kind == "runs"]
        for key in (*lock.after.values(), *lock.unsealed, *keys):
            yield key, position - 1, "had been seen"
        for each in (each for each in lock.earlier if each.same_seed):
            how = f"had been run with the same program, config and seed in {each.where}"
            yield RunKey("arm", each.arm), position - 1, how


def _has_counted(history: History, record: Record) -> bool:
    """A replication or a failed attempt, imported later, must not take a claim out of the score."""
    is_superseded = record.ended and not record.replicates and history.is_superseded(record)
    return is_superseded or history.original(record) is record


def _claims(plan: Plan) -> dict[str, set[RunKey]]:
    texts = {name: each.clauses for name, each in plan.predictions.items()}
    texts |= {name: [each.of] for name, each in plan.forecasts.items()}
    return {name: {k for text in each for k in _reads(plan, text)} for name, each in texts.items()}


def _reads(plan: Plan, text: str) -> Iterator[RunKey]:
    claim = parse_claim(text, plan)
    yield from (RunKey("arm", arm) for arm in claim.arms)
    if claim.reads_comparison:
        yield STUDY_KEY


def _ranking(plan: Plan) -> dict[str, set[RunKey]]:
    return {"ranking": {RunKey("arm", arm) for arm in plan.ranking.order}} if plan.ranking else {}
