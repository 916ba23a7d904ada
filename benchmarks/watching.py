"""What watching its inputs adds to one run of the ladder, in CPU seconds.

python benchmarks/watching.py [SCALE [ARM]]

Two whole runs differ by more than this from noise alone, so the parts are timed: the set-up, the
hook's notes, its look at every other audit event, and the gathering.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.running.data import build_data
from prespec.running.job import Job
from prespec.running.planned import Run
from prespec.running.watching.attempts import gather, prepare

WORKER = """
import json, sys, time, timeit
from pathlib import Path
from prespec.running import worker

hook = sys.modules["_prespec_watching.hook"]
events, noting = [0], [0.0]
each_event = min(timeit.repeat(lambda: id(0), number=100_000)) / 100_000

def timed(handler):
    def call(*arguments):
        began = time.thread_time()
        try:
            return handler(*arguments)
        finally:
            noting[0] += time.thread_time() - began
    return call

def start(untimed=hook.start):
    timed(untimed)()
    hook._handlers.update({event: timed(each) for event, each in hook._handlers.items()})

hook.start = start
sys.addaudithook(lambda *_: events.__setitem__(0, events[0] + 1))
began = time.process_time()
assert worker.main(Path(sys.argv[1])) == 0
print(json.dumps([time.process_time() - began, noting[0], events[0], each_event]))
"""


def main(scale: str = "laptop", arm: str = "") -> None:
    """The lab is copied into the workspace, as in this repository, so that it is watched too."""
    project = Path(__file__).parents[1]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        shutil.copytree(project / "src/prespec", root / "prespec")
        (root / "registry/ladder").mkdir(parents=True)
        for name in ("params.yaml", "registry/ladder/study.yaml"):
            shutil.copy(project / name, root / name)
        workspace = Workspace(root)
        plan = workspace.study("ladder", scale).plan
        key = RunKey("arm", arm or next(iter(plan.arms)), 0)
        run = Run(workspace, plan, "", key, build_data(workspace, plan))
        job = Job(run, root / ".prespec/attempt", changes={"foreground": True})
        job.write()
        run.closure()  # which a run needs whether or not it is watched
        began = time.process_time()
        prepare(run, job.folder)
        outside = time.process_time() - began
        command = [sys.executable, "-P", "-c", WORKER, os.fspath(job.folder)]
        printed = subprocess.check_output(command, cwd=root, env=job.environment())
        whole, noting, events, each_event = json.loads(printed.splitlines()[-1])
        began = time.process_time()
        inputs = gather(job.folder)
        outside += time.process_time() - began
    watching = outside + noting + events * each_event
    print(f"{key.arm}: {whole:.1f} s, with {len(inputs.files)} inputs")
    print(f"set-up and gathering {outside:.3f} s, notes {noting:.3f} s")
    print(f"{events:,} audit events at {each_event * 1e9:.0f} ns: {events * each_event:.3f} s")
    print(f"watching: {watching:.3f} s, {watching / whole:.2%} of the run")


if __name__ == "__main__":
    main(*sys.argv[1:])
