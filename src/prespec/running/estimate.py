"""What a scale would cost, from a few steps of each arm. Nothing is frozen, recorded or shown."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from prespec import kit
from prespec.context import JOURNAL
from prespec.layout import POOLS
from prespec.masking import Redactor
from prespec.plan.keys import RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.running.ending import Ending, read_ending
from prespec.running.files import walk
from prespec.running.job import Job, Worker
from prespec.running.journal import Journal, Tail
from prespec.running.planned import Run
from prespec.running.workdirs import FILES

POLL_SECONDS = 0.02
MOST_SECONDS = 120  # for an entry that is not on the shared trainer
STAND_IN: dict[str, Any] = {"corpus": "sotu", "validation": 0.3}  # a paper scale holds out much


@dataclass(frozen=True)
class Estimate:
    """For one run. None is what these few steps cannot tell, and `note` says why."""

    arm: str
    tokens: int | None = None
    seconds: float | None = None
    disk_bytes: int | None = None
    note: str = ""


def estimates(workspace: Workspace, plan: Plan) -> Iterator[Estimate]:
    kit.require_for(plan.study, [plan.entry or ""])
    alone = plan.model_copy(update={"processes": 1, "nodes": 1})
    with TemporaryDirectory(prefix="prespec-estimate-") as scratch:
        for name, arm in plan.arms.items():
            data, is_sized = _data(workspace, plan, name, Path(scratch))
            run = Run(workspace, alone, "", RunKey("arm", name, arm.seeds[0]), {})
            found = _rehearse(run, data, Path(scratch, "arms", name))
            if is_sized or not found.seconds:
                yield found
            else:
                speed = f"{(found.tokens or 0) / found.seconds:,.0f} tokens/s"
                note = f"{speed}; it reads the whole pool, which `prespec freeze` builds"
                yield Estimate(name, disk_bytes=found.disk_bytes, note=note)


def _rehearse(run: Run, data: dict[str, Path], folder: Path) -> Estimate:
    job, started = Job(run, folder, changes={"data": data, "rehearsal": True}), time.monotonic()
    worker = Worker(job, folder / "log", Redactor(run.workspace.root))
    try:
        while worker.process.poll() is None and time.monotonic() - started < MOST_SECONDS:
            time.sleep(POLL_SECONDS)
    finally:
        worker.kill()
    seconds = time.monotonic() - started
    steps = [event for event in Tail(folder / JOURNAL).read() if event["event"] == "progress"]
    status, reason, _ = read_ending(folder) or Ending("")
    if measured := Journal.whole(folder / JOURNAL).tables.get("rehearsal"):
        return Estimate(run.arm, **measured[0])
    if status == "complete":
        disk = sum(path.stat().st_size for path in walk(folder / FILES))
        return Estimate(run.arm, None, seconds, disk, "a whole run")
    if not status and steps and steps[-1]["done"] > steps[0]["done"]:
        first, last = steps[0], steps[-1]
        rate = (last["time"] - first["time"]) / (last["done"] - first["done"])
        return Estimate(run.arm, seconds=rate * last["total"], note="from its progress")
    return Estimate(run.arm, note=reason or f"no progress in {seconds:.0f} s")


def _data(
    workspace: Workspace, plan: Plan, name: str, scratch: Path
) -> tuple[dict[str, Path], bool]:
    """The arm's data, and whether its stream is as long as planned.

    A pool that is not built yet may take hours, so the default corpus stands in for it, with the
    same tokenizer and as many passes as make up the budget.
    """
    arm, root = plan.arms[name], workspace.root
    if arm.pool not in plan.pools:
        return {}, True
    recipe, pool = plan.pools[arm.pool], root / POOLS / arm.pool
    stands_in = not pool.exists() and recipe.get("corpus") != STAND_IN["corpus"]
    if stands_in:
        tokenizer = {key: recipe[key] for key in recipe if key in ("tokenizer", "vocab_size")}
        recipe, pool = STAND_IN | tokenizer, scratch / "pools" / arm.pool
    kit.build_pool(recipe, pool, root)
    if arm.stream not in plan.streams:
        return {"pool": pool}, not stands_in
    order: dict[str, Any] = plan.streams[arm.stream]
    stream = scratch / "streams" / arm.stream
    budget, subset = (arm.config.get("train") or {}).get("tokens"), order.get("subset")
    if stands_in:
        passes = sum(phase.get("passes", 1) for phase in order.get("phases") or [order])
        order = {key: order[key] for key in ("block", "min_tokens", "max_tokens") if key in order}
        kit.build_stream(order, pool, stream, root)
        once = kit.open_stream(stream)
        share = budget / once.tokens if budget else passes * (subset or 1) / len(once)
        order |= {"passes": math.ceil(share)}
    kit.build_stream(order, pool, stream, root)
    return {"pool": pool, "stream": stream}, not stands_in or bool(budget or subset)
