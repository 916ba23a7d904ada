"""Flags about seeds: those that change nothing, and those added after a look at the results."""

from collections.abc import Iterator
from itertools import pairwise

from prespec.registry.history import History
from prespec.verdict.flag import Flag
from prespec.wording import listed


def flags(history: History) -> Iterator[Flag]:
    if arms := [arm for arm in history.plan.arms if _ignores_its_seed(history, arm)]:
        text = (
            f"Every seed of {listed(arms)} gave the same results and curves, so the seed may not "
            "reach the program. Such seeds give no interval."
        )
        yield Flag("identical-seeds", text, tuple(arms))
    for earlier, lock in pairwise(history.locks):
        grown = [
            name
            for name, arm in earlier.plan.arms.items()
            if name in lock.plan.arms and set(lock.plan.arms[name].seeds) - set(arm.seeds)
        ]
        if grown and any(key.is_arm for key in lock.after.values()):
            text = (
                f"Amendment {lock.number} added seeds to {listed(grown)} after results were seen. "
                "Adding seeds until a gap clears the noise finds false gaps more often than the "
                "intervals say."
            )
            yield Flag("seeds-added", text, tuple(grown))


def _ignores_its_seed(history: History, arm: str) -> bool:
    runs = [run for run in history.runs(arm) if run.status == "complete"]
    if len(runs) < 2:
        return False
    first, *rest = runs
    if any((run.results, run.items) != (first.results, first.items) for run in rest):
        return False
    curves = history.evidence(first).curves
    return all(history.evidence(run).curves == curves for run in rest)
