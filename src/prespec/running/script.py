"""Runs a study's `command` inside a worker, and turns what it logs to MLflow into evidence.

The program gets a private SQLite store, so nothing else can write to its run and no server can
stall it. The store is read with plain SQL, because importing MLflow would add seconds to each run.
"""

import json
import math
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import warnings
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from prespec.context import Context
from prespec.errors import PrespecError
from prespec.plan.command import arguments

POLL_SECONDS = 0.5
NOT_INHERITED = ("MLFLOW_EXPERIMENT_NAME", "MLFLOW_REGISTRY_URI")
# Nested runs, such as the trials of a grid search, are not the arm's own.
OWN = "NOT IN (SELECT run_uuid FROM tags WHERE key = 'mlflow.parentRunId')"


def run_script(job: Any, config: dict[str, Any], ctx: Context) -> str:
    command = job["command"] if isinstance(job, dict) else job
    store = _Store(ctx.dir.parent / "script.db", ctx)
    line = arguments(command, config, _run_values(ctx))
    with ctx.deferred_stop():
        try:
            process = subprocess.Popen(line, env=_environment(store.path))
        except OSError as error:
            raise PrespecError(f"cannot start {line[0]!r}: {error.strerror}") from None
        told = False
        while process.poll() is None:
            if ctx.stopping and not told:
                process.terminate()
                told = True
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
            with suppress(sqlite3.OperationalError):  # still being created, or busy
                store.copy_metrics()
    if process.returncode:
        os._exit(process.returncode % 256)  # the supervisor reports it, with its last line
    if not store.path.exists():
        warnings.warn("it logged nothing to the store in MLFLOW_TRACKING_URI", stacklevel=1)
        return ""
    store.copy_metrics()
    store.report_results()
    store.move_files()
    return ""


def result_name(metric: str) -> str:
    """A metric's name as a claim can spell it: `eval/loss` is `eval_loss`."""
    return re.sub(r"\W+", "_", metric, flags=re.ASCII)


class _Store:
    def __init__(self, path: Path, ctx: Context) -> None:
        path.unlink(missing_ok=True)  # an earlier attempt's, whose points the journal has
        self.path, self.ctx = path, ctx
        self._last_row = 0
        self._owners: dict[str, str] = {}  # by metric, the MLflow run that logged it first
        self._shared: set[str] = set()  # metrics that another run logged as well
        self._stepped: set[str] = set()  # metrics that have had a step above 0
        self._last: dict[str, float] = {}

    def copy_metrics(self) -> None:
        rows = self._select(
            "SELECT rowid, run_uuid, key, step, value, is_nan FROM metrics "
            f"WHERE rowid > {self._last_row} AND run_uuid {OWN} ORDER BY rowid"
        )
        steps: dict[int, dict[str, float]] = defaultdict(dict)
        for row, run, key, step, value, is_nan in rows:
            self._last_row, name = row, result_name(key)
            if self._owners.setdefault(name, run) != run:
                self._shared.add(name)
                continue
            # MLflow stores infinity as the largest float.
            self._last[name] = math.nan if is_nan or abs(value) >= sys.float_info.max else value
            if step:
                self._stepped.add(name)
            if step or name not in self._stepped:  # else it is a summary, logged with no step
                steps[step][name] = self._last[name]
        for step, values in steps.items():
            self.ctx.log(step, **values)

    def report_results(self) -> None:
        """Each metric's last value, unless it is unclear whose value that is."""
        self.ctx.result(**{k: v for k, v in self._last.items() if k not in self._shared})
        if self._shared:
            warnings.warn(
                f"two MLflow runs logged {', '.join(sorted(self._shared))}, so neither value is a "
                "result. Rename one, or start the other run with nested=True",
                stacklevel=1,
            )

    def move_files(self) -> None:
        """Artefacts, logged models and parameters join the run's files."""
        folders = self._select(
            f"SELECT artifact_uri, '' FROM runs WHERE run_uuid {OWN} UNION ALL "
            f"SELECT artifact_location, name FROM logged_models WHERE source_run_id {OWN}"
        )
        for location, name in folders:
            source = Path(location.removeprefix("file://"))
            if source.is_dir():
                shutil.copytree(source, self.ctx.dir / Path(name).name, dirs_exist_ok=True)
                shutil.rmtree(source)
                with suppress(OSError):
                    source.parent.rmdir()
        if parameters := dict(self._select(f"SELECT key, value FROM params WHERE run_uuid {OWN}")):
            text = json.dumps(parameters, indent=1, sort_keys=True)
            (self.ctx.dir / "mlflow-params.json").write_text(text, encoding="utf-8")

    def _select(self, query: str) -> list[Any]:
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as connection:
            return connection.execute(query).fetchall()


def _run_values(ctx: Context) -> dict[str, Any]:
    return {
        "seed": ctx.seed,
        "arm": ctx.arm,
        "dir": str(ctx.dir),
        "checkpoints": str(ctx.checkpoints),
        "device": ctx.device,
        "pool_dir": str(ctx.pool or ""),
        "stream_dir": str(ctx.stream or ""),
    }


def _environment(store: Path) -> dict[str, str]:
    """`python` is the one that runs prespec, even if its environment was never activated."""
    inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return inherited | {"MLFLOW_TRACKING_URI": f"sqlite:///{store}", "PATH": path}
