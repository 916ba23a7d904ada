"""Metric points stored in a SQLite store, against `mlflow.log_metric`.

Ours is timed from `ctx.log`, through the journal, until MLflow has stored the points. Each batch
is a new run, too short for its curves to be thinned. A run itself waits only for the journal.
"""

import gc
from itertools import count
from pathlib import Path

from prespec.context import JOURNAL, Context
from prespec.garbage import collect_seldom
from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record, now
from prespec.tracking.curves import UNTHINNED_POINTS, LivePoints
from prespec.tracking.database import open_store, tracking_uri
from prespec.tracking.mirror import Experiment, MirroredRun

CURVES = ("loss", "lr", "grad_norm")  # what the trainer logs at each step


def ours():
    experiment = Experiment(open_store(Path.cwd(), print), Workspace(Path.cwd()), "log", "one", "")
    collect_seldom()  # as the process that sends runs does
    gc.freeze()
    batches = count()

    def work():
        folder = Path(f"run-{next(batches)}")
        draft = Record(lock="", key=RunKey("arm", "a", 0), started=now(), attempt=folder.name)
        ctx = Context(folder)
        for step in range(UNTHINNED_POINTS):
            ctx.log(step, **dict.fromkeys(CURVES, 1 / (1 + step)))
        MirroredRun(experiment, draft, None).send(LivePoints(folder / JOURNAL).read())
        return UNTHINNED_POINTS * len(CURVES)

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
