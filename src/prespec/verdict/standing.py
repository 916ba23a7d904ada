"""Which lock a prediction is scored under: the last before the first run that it reads."""

from collections.abc import Iterable
from dataclasses import dataclass

from prespec.plan.claims import STUDY, parse_claim
from prespec.plan.schema import Forecast, Plan, Prediction
from prespec.registry.formats import Lock
from prespec.registry.history import History


@dataclass(frozen=True)
class Standing:
    lock: Lock
    post_hoc: bool


def standings(history: History) -> dict[str, Standing]:
    """Every prediction and forecast that is scored, by name."""
    first_seen = _first_seen(history)

    def seen_before(position: int, plan: Plan, name: str) -> bool:
        subjects = _subjects(plan, (plan.predictions | plan.forecasts)[name])
        return any(first_seen.get(subject, position) < position for subject in subjects)

    found: dict[str, Standing] = {}
    for position, lock in enumerate(history.locks):
        names = [*lock.plan.predictions, *lock.plan.forecasts]
        for name in dict.fromkeys([*found, *names]):
            old = found.get(name)
            in_time = old is not None and not old.post_hoc
            if old and in_time and seen_before(position, old.lock.plan, name):
                continue  # its runs have begun, so no amendment changes or withdraws it
            if name not in names:
                del found[name]
            elif not seen_before(position, lock.plan, name):
                found[name] = Standing(lock, post_hoc=False)
            elif not in_time:
                found[name] = Standing(lock, post_hoc=True)
    return found


def _first_seen(history: History) -> dict[str, int]:
    """For each subject, the position of the first lock under which one of its runs was seen.

    An amendment lists the runs that it came after, so deleting a record cannot change this.
    """
    seen = [
        (r.arm or STUDY, history.position[r.lock]) for r in history.records if r.ended or r.results
    ]
    for position, lock in enumerate(history.locks):
        seen += [(key.arm or STUDY, position - 1) for key in lock.after.values()]
    return dict(sorted(seen, key=lambda pair: -pair[1]))


def _subjects(plan: Plan, stated: Prediction | Forecast) -> Iterable[str]:
    texts = stated.clauses if isinstance(stated, Prediction) else [stated.of]
    for subject in {s for text in texts for s in parse_claim(text, plan).subjects}:
        if subject == STUDY:
            yield from (STUDY, *plan.arms)
        elif ":" in subject:
            yield from (STUDY, *subject.split(":"))
        else:
            yield subject
