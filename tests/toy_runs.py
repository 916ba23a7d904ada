"""A workspace with a torch-free study whose runs can be paused, and ways to look at its results."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from prespec.plan.workspace import Workspace
from prespec.registry.history import load_history
from prespec.running.planned import prepare, select
from prespec.running.progress import Display
from prespec.running.scheduler import Scheduler
from prespec.running.shards import Shard
from prespec.running.signals import Stop

PROJECT = Path(__file__).parents[1]
TEMPLATE = ("MLproject", "dvc.yaml", "params.yaml", ".gitignore", ".dvcignore")
STEPS = 30

# While a file `pause-N` exists, a run waits at step N, where it first touches `paused-N`.
ENTRY = """
import json, time
from pathlib import Path
from toy_rule import decay

def run(config, ctx):
    saved = ctx.checkpoints / "state.json"
    start, loss = json.loads(saved.read_text()) if saved.exists() else (0, 3.0 + ctx.seed / 100)
    print("from step", start)
    exec(config.get("first") or "")
    with ctx.deferred_stop():
        for step in range(start, 30):
            while Path(f"pause-{step}").exists() and not ctx.stopping:
                Path(f"paused-{step}").touch()
                time.sleep(0.02)
            if step % 4 == 0 or ctx.stopping:
                saved.write_text(json.dumps([step, loss]))
            if ctx.stopping:
                return
            loss = decay(loss, config["lr"], step)
            ctx.log(step, loss=loss)
            ctx.progress(step + 1, 30, loss=loss)
    (ctx.dir / "weights.txt").write_text(repr(loss))
    ctx.result(loss=loss)
    exec(config.get("last") or "")

def compare(runs, ctx):
    weights = [float((run.dir / "weights.txt").read_text()) for run in runs]
    ctx.result(spread=max(weights) - min(weights), compared=len(runs))
"""
RULE = "def decay(loss, lr, step):\n    return loss * (1 - lr)\n"
STUDY = {
    "title": "Does a higher rate lower the loss?",
    "entry": "toy:run",
    "config": {"lr": 0.01, "first": None, "last": None},
    "factor": ["lr", "first", "last"],
    "arms": {"slow": {}, "fast": {"lr": 0.02}},
    "results": ["loss"],
    "files": ["weights.txt"],
}


def bare_workspace(root):
    for name in (*TEMPLATE, ".dvc/config", ".dvc/.gitignore"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROJECT / name, root / name)
    (root / "registry").mkdir()
    git(root, "init", "-q", "-b", "main")
    return root


def toy_workspace(root, **changes):
    (bare_workspace(root) / "registry/toy").mkdir()
    (root / "registry/toy/study.yaml").write_text(json.dumps(STUDY | changes))
    (root / "toy.py").write_text(ENTRY)
    (root / "toy_rule.py").write_text(RULE)
    with (root / ".gitignore").open("a") as file:
        file.write("pause*\n")
    commit(root)
    return root


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return call(root, "git", *identity, *arguments).strip()


def commit(root):
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Save")
    return git(root, "rev-parse", "HEAD")


def call(root, *command, status=0, **environment):
    with started(root, *command, **environment) as process:
        return finish(process, status)


@contextmanager
def started(root, *command, **environment):
    """A command in a process group of its own, as a shell would start it."""
    with subprocess.Popen(
        command,
        cwd=root,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, 9)


def finish(process, status=0):
    output = process.communicate(timeout=400)[0]
    assert status is None or process.returncode == status, output
    return output


def wait_for(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def still_running(root):
    """The processes that work in this workspace."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()) == root and process.pid != os.getpid():
                found.append(process)
    return found


class Untracked:
    """Stands where the tracker does, in the tests that are not about MLflow."""

    def follow(self, *_):
        pass

    start = unfollow = follow


def execute(root, arm=None, *, seed=None, again=False, jobs=2, shard="1/1", tracker=None):
    """What `prespec run` does, in this process and without the cards."""
    workspace = Workspace(root)
    plan = workspace.study("toy").plan
    with Stop() as stop:
        scheduler = Scheduler(workspace, jobs, Display(), tracker or Untracked(), stop)
        runs = prepare(workspace, plan, select(plan, arm, seed), print, again)
        return scheduler.execute(Shard.parse(shard).of(runs))


def history(root, study="toy", scale="default"):
    return load_history(Workspace(root), study, scale)


def roles(root):
    past = history(root)
    return [(r.arm, past.role(r) if r.ended else r.status) for r in past.records]


def query(database, sql):
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        return connection.execute(sql).fetchall()


def mlflow_runs(database):
    """Each run that the UI shows: its experiment, name, status and number of loss points."""
    return query(
        database,
        "SELECT e.name, r.name, r.status, "
        "(SELECT count(*) FROM metrics m WHERE m.run_uuid = r.run_uuid AND m.key = 'loss') "
        "FROM runs r JOIN experiments e USING (experiment_id) "
        "WHERE r.lifecycle_stage = 'active' ORDER BY r.start_time",
    )
