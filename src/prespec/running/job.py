"""What a worker is given, and the three ways to start one: fresh, forked and in the foreground."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from prespec.masking import Redactor
from prespec.plan.command import Script
from prespec.registry.formats import Record
from prespec.running import process, watching
from prespec.running.code.closure import Closure
from prespec.running.data import data_paths
from prespec.running.draft import Compared
from prespec.running.ending import Ending, read_ending
from prespec.running.output import Output
from prespec.running.planned import Run
from prespec.running.warm import preloads
from prespec.running.worker import JOB, WARM
from prespec.telemetry import NO_TELEMETRY

THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")
NOT_INHERITED = ("MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID")  # they name `mlflow run`'s own run
WORKER = ("-m", "prespec.running.worker")


@dataclass(frozen=True)
class Job:
    run: Run
    folder: Path
    gpus: Sequence[str] = ()  # as CUDA_VISIBLE_DEVICES names them
    compared: Compared = field(default_factory=list)
    changes: Mapping[str, Any] = field(default_factory=dict)  # to what `write` would write

    def write(self) -> None:
        """`reproduce` may give this to the worker of an earlier release, so its keys only grow."""
        run = self.run
        data = {} if run.key.is_study else data_paths(run.workspace, run.plan, run.arm)
        job = {
            "root": str(run.workspace.root),
            "entry": run.entry,
            "command": run.command,
            "script": Script.of(run.plan, run.arm).model_dump() if run.command else None,
            "config": run.config,
            "runs": [_finished(*each) for each in self.compared] if run.key.is_study else None,
            "arm": run.arm,
            "seed": (run.seed or 0) if run.drawn_seed is None else run.drawn_seed,
            "ranks": run.ranks,
            "device": "cuda" if self.gpus else run.workspace.params.device,
            "data": data,
            "rehearsal": False,
            "foreground": False,
            "debug": False,
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        text = json.dumps(job | dict(self.changes), default=os.fspath)
        (self.folder / JOB).write_text(text, encoding="utf-8")

    def command(self) -> list[str]:
        """Several ranks start under torchrun, and on several nodes under srun as well."""
        worker, plan = [*WORKER, str(self.folder)], self.run.plan
        if self.run.ranks == 1:
            return [sys.executable, "-P", *worker]
        torchrun = [sys.executable, "-P", "-m", "torch.distributed.run"]
        torchrun.append(f"--nproc-per-node={plan.processes}")
        if plan.nodes == 1:
            return [*torchrun, "--standalone", *worker]
        with socket.create_server(("", 0)) as free:
            meeting = f"{socket.gethostname()}:{free.getsockname()[1]}"
        srun = ["srun", "--overlap", f"--nodes={plan.nodes}", f"--ntasks={plan.nodes}"]
        srun += ["--ntasks-per-node=1", f"--cpus-per-task={self.run.cores}", "--kill-on-bad-exit"]
        torchrun += [f"--nnodes={plan.nodes}", "--rdzv-backend=c10d", f"--rdzv-endpoint={meeting}"]
        return [*srun, *torchrun, *worker]

    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
        path = [str(watching.HOOK), *map(str, self.run.import_roots)]
        path += filter(None, [os.environ.get("PYTHONPATH")])
        return (
            {"TORCH_ELASTIC_SHUTDOWN_TIMEOUT": str(process.GRACE_SECONDS)}  # torchrun's is 30 s
            | inherited
            | NO_TELEMETRY
            | {f"{library}_NUM_THREADS": str(self.run.plan.threads) for library in THREAD_VARIABLES}
            | {"PYTHONPATH": os.pathsep.join(path), "PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}
            | {"PYTHONIOENCODING": "utf-8:backslashreplace"}
            | ({"CUDA_VISIBLE_DEVICES": ",".join(self.gpus)} if self.gpus else {})
        )


def _finished(record: Record, folder: Path) -> dict[str, Any]:
    fields = {name: getattr(record, name) for name in ("arm", "seed", "config", "results")}
    return fields | {"dir": folder}


class Worker:
    """A job's process, with what it prints."""

    def __init__(
        self,
        job: Job,
        log: Path,
        redactor: Redactor,
        locks: Sequence[IO[str]] = (),
        forker: process.Forker | None = None,
        wake: threading.Event | None = None,
    ) -> None:
        """The `locks` are held for as long as it lives, and `wake` is set as it ends."""
        job.write()
        stdin, lifeline = os.pipe()  # never written: the worker dies when it closes
        self._lifeline = os.fdopen(lifeline, "wb")
        printed, stdout = os.pipe()
        self.output = Output(printed, log, redactor, wake or threading.Event())
        descriptors = [stdin, stdout, *(lock.fileno() for lock in locks)]
        try:
            if forker:
                self.process = forker.fork(str(job.folder), descriptors)
            else:
                root = job.run.workspace.root
                self.process = process.spawn(job.command(), root, job.environment(), descriptors)
        finally:
            os.close(stdin)
            os.close(stdout)

    def kill(self) -> None:
        process.kill_group(self.process)
        self._lifeline.close()
        self.output.drain()


class Forkers:
    """The warm processes of one command: one for each set of libraries and number of threads."""

    def __init__(self) -> None:
        self._modules: dict[object, tuple[str, ...]] = {}  # by the source that imports them
        self._forkers: dict[tuple[tuple[str, ...], int], process.Forker | None] = {}

    def get(self, job: Job, is_one_of_many: bool) -> tuple[process.Forker | None, Closure]:
        """The process to fork this job from, if any, and its code as it stands once that is up."""
        run, closure = job.run, job.run.closure()
        if run.command or run.ranks > 1 or run.checkout or run.workspace.params.device != "cpu":
            return None, closure
        if (source := frozenset(closure.hashes.items())) not in self._modules:
            self._modules[source] = preloads(closure.files.values(), closure.libraries)
        modules = self._modules[source]
        key = modules, run.plan.threads
        if modules and is_one_of_many and key not in self._forkers:
            command = [sys.executable, "-P", *WORKER, WARM, *modules]
            try:
                self._forkers[key] = process.Forker(command, run.workspace.root, job.environment())
            except OSError:  # it found that a fork would differ, or an import failed
                self._forkers[key] = None
            return self.get(job, is_one_of_many)  # seconds have passed
        forker = self._forkers.get(key)
        return forker if forker and forker.is_alive else None, closure

    def close(self) -> None:
        for forker in filter(None, self._forkers.values()):
            forker.close()


def run_in_foreground(
    run: Run, folder: Path, config: Mapping[str, Any], debug: bool = False
) -> Ending:
    """Run it on this terminal. With `debug`, an exception opens the debugger."""
    job = Job(run, folder, changes={"config": config, "foreground": True, "debug": debug})
    job.write()
    handler = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the worker
    try:
        code = subprocess.call(job.command(), cwd=run.workspace.root, env=job.environment())
    finally:
        signal.signal(signal.SIGINT, handler)
    return read_ending(folder, run.ranks) or Ending("failed", death(code))


def death(code: int, last_line: str = "") -> str:
    """Words for a process that ended without saying how."""
    if code == -signal.SIGKILL:
        return "its process died of SIGKILL, perhaps for lack of memory"
    if code < 0:
        return f"its process died of {signal.Signals(-code).name}"
    return ": ".join(filter(None, [f"its process ended with status {code}", last_line]))
