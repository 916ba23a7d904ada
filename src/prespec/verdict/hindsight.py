"""The other outcomes that results once gave a prediction, so that a second try never pays.

They come from the runs as they stood before each supersession, from each clone's runs before a
merge, and from each failed attempt's results, put in singly.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from prespec.plan.keys import RunKey
from prespec.registry import losses, store
from prespec.registry.formats import Lock, Record, Value
from prespec.registry.history import History
from prespec.verdict.outcomes import decide_prediction
from prespec.verdict.standing import Standing, standings, started_before

CREDIT = {"true": 1.0, "partial": 0.5, "false": 0.0}


@dataclass(frozen=True)
class Earlier:
    outcome: str  # true, partial or false; `lost` if the record that gave it has gone
    brier: float
    why: str  # follows the outcome in a sentence
    runs: tuple[Record, ...]  # those that gave it and do not count
    standing: Standing


def brier(p: float, credit: float) -> float:
    return round((p - credit) ** 2, 12)


def most_wrong(p: float) -> float:
    return max(brier(p, 0), brier(p, 1))


def earlier_outcomes(history: History) -> dict[str, list[Earlier]]:
    """By prediction. It is empty for a study with no second try."""
    found: dict[str, dict[tuple[object, ...], Earlier]] = defaultdict(dict)
    for past, why, stand_in in _pasts(history):
        for name, standing in standings(past).items():
            plan = standing.lock.plan
            if standing.post_hoc or name not in plan.predictions:
                continue
            if stand_in and RunKey(stand_in.key.purpose, stand_in.arm) not in standing.reads:
                continue
            decided = decide_prediction(past, plan, name)
            if decided.outcome in CREDIT:
                read = {run.id: run for clause in decided.clauses for run in clause.runs}.values()
                others = (
                    (stand_in,)
                    if stand_in
                    else tuple(run for run in read if history.role(run) != "counted")
                )
                term = brier(decided.prediction.p, CREDIT[decided.outcome])
                same = decided.outcome, term, *(run.path for run in others)
                found[name].setdefault(same, Earlier(decided.outcome, term, why, others, standing))
    for name, earlier in _from_losses(history):
        found[name][()] = earlier
    return {name: list(each.values()) for name, each in found.items()}


def _pasts(history: History) -> Iterator[tuple[History, str, Record | None]]:
    """Each way that the runs have stood, other than the way that they stand now."""
    views = [(history, ""), *((view, "in one clone, before a merge") for view in _clones(history))]
    for view, why in views:
        states = [(view, why), *_before_supersessions(view)]
        for state, why in states:
            if state is not history:
                yield state, why, None
            for attempt in _uncounted(state):
                kind = "another clone's run" if attempt.ended else "a failed attempt"
                why = f"with the results of {kind} of {attempt.label}"
                yield state.with_stand_in(_as_counted(state, attempt)), why, attempt


def _before_supersessions(history: History) -> Iterator[tuple[History, str]]:
    superseded = [r for r in history.records if history.is_superseded(r) and history.is_seen(r)]
    for lock in history.locks[1:] if superseded else ():
        before = history.before(lock)
        if any(r.lock in before.position and not before.is_superseded(r) for r in superseded):
            yield before, f"before amendment {lock.number - 1} superseded runs"


def _uncounted(history: History) -> Iterator[Record]:
    """Attempts that reported results but did not end, and first runs that a clone's displaced."""
    resumed = {record.resumes for record in history.records}
    for record in history.records:
        if record.replicates or record.key.purpose == "search" or history.is_superseded(record):
            continue
        if started_before(history.lock_of(record), record):
            continue
        if _is_displaced(history, record):
            yield record
        elif not record.ended and (results := _reported(history, record, record.id in resumed)):
            yield record.model_copy(update={"results": results})


def _is_displaced(history: History, record: Record) -> bool:
    return record.ended and not record.replicates and history.role(record) == "replication"


def _reported(history: History, attempt: Record, was_resumed: bool) -> dict[str, Value]:
    """Its results, with the end of each curve that got as far as the counted run's.

    A script's result is its latest point, and so may be that of a run which was then resumed.
    Half way through, such a value says nothing of the end.
    """
    own, counted = history.evidence(attempt).curves, history.original(attempt)
    whole = history.evidence(counted).curves if counted and own else {}
    is_latest_point = was_resumed or bool(history.lock_of(attempt).plan.command)
    results = dict(attempt.results)
    for name, points in own.items():
        if counted and points and whole.get(name) and points[-1][0] >= whole[name][-1][0]:
            if counted.results.get(name) == whole[name][-1][1]:
                results.setdefault(name, points[-1][1])
        elif is_latest_point and (whole.get(name) or points[1:]):
            results.pop(name, None)
    return results


def _as_counted(history: History, attempt: Record) -> Record:
    """Mending a crash changes the code, which must not hide what the attempt showed."""
    counted = history.original(attempt)
    results = (counted.results if counted else {}) | attempt.results
    return attempt.model_copy(update={"results": results, "code": None, "data": {}, "inputs": None})


def _clones(history: History) -> Iterator[History]:
    """What each clone held before a merge, where that could have given another verdict."""
    records = {record.name: record for record in history.records}
    merged = (name for r in history.records if r.follows[1:] for name in r.follows)
    unmerged = history.latest if history.latest[1:] else []
    tips = [records[n] for n in {*merged, *unmerged} if n in records and records[n].format > 1]
    has_rivals = tips and any(_is_displaced(history, record) for record in history.records)
    if not (has_rivals or history.locks[1:]):
        return
    for tip in sorted(tips, key=lambda record: record.path):
        known, pending = {}, [tip.name]
        while pending:
            if (name := pending.pop()) in records and name not in known:
                known[name] = records[name]
                pending += records[name].follows
        yield history.part(_locks_behind(history, list(known.values())), known.values())


def _locks_behind(history: History, records: list[Record]) -> list[Lock]:
    digests = {record.lock for record in records}
    for lock in reversed(history.locks):
        if lock.digest in digests:
            digests.update(lock.previous)
    return [lock for lock in history.locks if lock.digest in digests]


def _from_losses(history: History) -> Iterator[tuple[str, Earlier]]:
    """A lost run may have given any outcome, and a lost lock may have stated any probability."""
    lost = [path.removesuffix(".json").partition("/") for path in losses.lost(history)]
    keys = [store.key_of(name) for kind, _, name in lost if kind == "runs"]
    reads = {RunKey("arm" if key.arm else "study", key.arm) for key in keys}
    has_lost_lock = len(keys) < len(lost)
    for name, standing in standings(history).items() if keys else ():
        prediction = standing.lock.plan.predictions.get(name)
        if prediction and reads & standing.reads and (has_lost_lock or not standing.post_hoc):
            term = 1.0 if has_lost_lock else most_wrong(prediction.p)
            yield name, Earlier("lost", term, "with a record that has gone", (), standing)
