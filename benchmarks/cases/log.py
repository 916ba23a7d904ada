"""Metric points stored in a SQLite store, against `mlflow.log_metric`.

Ours is timed from `ctx.log`, through the journal, until MLflow has stored the points. A run itself
waits only for the journal.
"""

from itertools import count, islice
from pathlib import Path

from prespec.context import JOURNAL, Context, Journal
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record, now
from prespec.tracking.database import open_store, tracking_uri

STEPS_A_BATCH = 1000
CURVES = ("loss", "lr", "grad_norm")  # what the trainer logs at each step


def ours():
    client = open_store(Path.cwd(), print)
    from prespec.tracking.mirror import MirroredRun

    plan = Plan(title="", results=["loss"], study="log", scale="default", arms={}, pools={})
    draft = Record(lock="", subject="arm", seed=0, started=now(), attempt="timed")
    run = MirroredRun(client, Workspace(Path.cwd()), plan, draft)
    ctx, journal, steps = Context(Path("run")), Journal(Path("run", JOURNAL)), count()

    def work():
        for step in islice(steps, STEPS_A_BATCH):
            ctx.log(step, **dict.fromkeys(CURVES, 1 / (1 + step)))
        run.send_new(journal)
        return STEPS_A_BATCH * len(CURVES)

    return work


def log_metric():
    open_store(Path.cwd(), print)
    import mlflow

    mlflow.set_tracking_uri(tracking_uri(Path.cwd()))
    mlflow.start_run()
    steps = count()

    def work():
        step = next(steps)
        for name in CURVES:
            mlflow.log_metric(name, 1 / (1 + step), step)
        return len(CURVES)

    return work


UNIT, TARGET = "points", 50.0
PEERS = {"mlflow.log_metric": log_metric}
