"""The scheduler's processor time for one run, as the registry and the plan grow.

python benchmarks/growth_overhead.py [COUNT...]
"""

import contextlib
import io
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.history import load_history
from prespec.running.planned import prepare
from prespec.running.progress import Display
from prespec.running.scheduler import Scheduler
from prespec.running.signals import Stop

TIMED_RUNS = 60
STUDY = "title: T\nentry: e:run\nconfig: {}\nfactor: []\narms: {a: {}}\nresults: [loss]\nseeds: "
ENTRY = "def run(config, ctx):\n    ctx.result(loss=ctx.seed)\n"


class Stopwatch:
    """Stands where the tracker does. Notes the time at each seal, and stops after enough."""

    def __init__(self, stop):
        self.stop, self.times = stop, []

    def follow(self, *_):
        pass

    start = follow

    def unfollow(self, record):
        self.times.append(time.process_time())
        if len(self.times) == TIMED_RUNS:
            self.stop.reason = "enough"


def execute(workspace, seeds):
    plan = workspace.study("s").plan
    with Stop() as stop, contextlib.redirect_stdout(io.StringIO()):
        runs = prepare(workspace, plan, [("a", seed) for seed in seeds], print)
        Scheduler(workspace, 1, Display(), watch := Stopwatch(stop), stop).execute(runs)
    return [1000 * (b - a) for a, b in pairwise(watch.times)]


def measure(root, count):
    (root / "registry/s").mkdir(parents=True)
    (root / "registry/s/study.yaml").write_text(f"{STUDY}{list(range(count + 2 * TIMED_RUNS))}")
    (root / "e.py").write_text(ENTRY)
    workspace = Workspace(root)
    found = {"waiting": execute(workspace, range(count))}
    history = load_history(workspace, "s", "default")
    for seed in range(TIMED_RUNS, count):
        changes = {"key": RunKey("arm", "a", seed), "attempt": f"{seed:016x}"}
        store.write_record(history.folder, history.records[0].model_copy(update=changes))
    found["recorded"] = execute(workspace, range(count, count + TIMED_RUNS))
    (root / "e.py").write_text(f"{ENTRY}EDITED = True\n")
    found["recorded, replicating"] = execute(workspace, range(TIMED_RUNS))
    return found


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or [TIMED_RUNS, 5000]):
        with tempfile.TemporaryDirectory() as folder:
            for state, times in measure(Path(folder), count).items():
                print(f"{count:>6} {state:<22} {statistics.median(times):5.1f} ms", flush=True)
