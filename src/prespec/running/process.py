"""Starts a worker in a process group of its own, and keeps what it prints as a redacted log."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from prespec.masking import Redactor
from prespec.running.planned import Run
from prespec.tracking.database import NO_TELEMETRY

TAIL_LINES = 30
WARNINGS_KEPT = 3
THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")
NOT_INHERITED = ("MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID")  # they name `mlflow run`'s own run


def worker_command(run: Run, folder: Path) -> list[str]:
    """Several ranks start under torchrun, and on several nodes under srun as well."""
    worker, plan = ["-m", "prespec.running.worker", str(folder)], run.plan
    if run.ranks == 1:
        return [sys.executable, "-P", *worker]
    torchrun = [sys.executable, "-P", "-m", "torch.distributed.run"]
    torchrun.append(f"--nproc-per-node={plan.processes}")
    if plan.nodes == 1:
        return [*torchrun, "--standalone", *worker]
    with socket.create_server(("", 0)) as free:
        meeting = f"{socket.gethostname()}:{free.getsockname()[1]}"
    srun = ["srun", "--overlap", f"--nodes={plan.nodes}", f"--ntasks={plan.nodes}"]
    srun += ["--ntasks-per-node=1", f"--cpus-per-task={run.cores}", "--kill-on-bad-exit"]
    torchrun += [f"--nnodes={plan.nodes}", "--rdzv-backend=c10d", f"--rdzv-endpoint={meeting}"]
    return [*srun, *torchrun, *worker]


def worker_environment(run: Run) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    path = [*map(str, run.import_roots), *filter(None, [os.environ.get("PYTHONPATH")])]
    return (
        inherited
        | NO_TELEMETRY
        | {f"{library}_NUM_THREADS": str(run.plan.threads) for library in THREAD_VARIABLES}
        | {"PYTHONPATH": os.pathsep.join(path), "PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}
    )


class Worker:
    def __init__(self, run: Run, folder: Path, log: Path, redactor: Redactor, lock: int) -> None:
        """The worker shares the descriptor `lock`, so the slot stays locked while it lives."""
        log.parent.mkdir(parents=True, exist_ok=True)
        self.tail: deque[str] = deque(maxlen=TAIL_LINES)
        self.warnings: deque[str] = deque(maxlen=WARNINGS_KEPT)
        self.process = subprocess.Popen(
            worker_command(run, folder),
            cwd=run.workspace.root,
            env=worker_environment(run),
            stdin=subprocess.PIPE,  # never written: the worker dies when it closes
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            pass_fds=[lock],
            start_new_session=True,
        )
        lines = map(redactor.text, self.process.stdout or ())
        self._reader = threading.Thread(target=self._keep, args=(lines, log), daemon=True)
        self._reader.start()

    def kill(self) -> None:
        """End it, and whatever it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()
        self._reader.join(timeout=2)

    def _keep(self, lines: Iterable[str], log: Path) -> None:
        for line in lines:
            self.tail.append(line)
            if warning := line.partition(" UserWarning: ")[2].strip():
                self.warnings.append(warning)
            with suppress(OSError), log.open("a", encoding="utf-8") as file:
                file.write(line)  # on a full disk the pipe is still drained
