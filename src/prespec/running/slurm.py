"""Sends runs to Slurm through submitit, as a job array in which each job is `prespec run`."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from prespec.errors import BadInput, PrespecError
from prespec.registry.history import load_history
from prespec.running.planned import Run
from prespec.running.reuse import why_run

LOGS = ".prespec/slurm"


class Job:
    """On preemption or at its time limit, the run saves a checkpoint and the job is requeued."""

    def __call__(self, root: Path, arguments: list[str]) -> None:
        ended_by_slurm = []
        signal.signal(signal.SIGTERM, lambda *_: ended_by_slurm.append(True))
        self.process = subprocess.Popen([sys.executable, "-m", "prespec", *arguments], cwd=root)
        status = self.process.wait()
        while status and ended_by_slurm:
            signal.pause()  # a job that exited now would be called failed, and not be requeued
        if status:
            raise PrespecError(f"`prespec {' '.join(arguments)}` ended with status {status}")

    def checkpoint(self, root: Path, arguments: list[str]) -> Any:
        """submitit calls this from its signal handler, and requeues what it returns."""
        from submitit.helpers import DelayedSubmission

        self.process.terminate()
        with suppress(ChildProcessError):  # not Popen.wait, whose lock the interrupted call holds
            os.waitpid(self.process.pid, 0)
        return DelayedSubmission(Job(), root, arguments)


def submit(runs: Sequence[Run]) -> list[tuple[Run, str]]:
    """Submit those of one plan's runs that are not done. Returns each with its job's id."""
    if not find_spec("submitit"):
        raise BadInput("--slurm needs submitit. Install prespec with its `slurm` extra")
    from submitit import SlurmExecutor
    from submitit.core.utils import FailedJobError

    workspace, plan = runs[0].workspace, runs[0].plan
    history = load_history(workspace, plan.study, plan.scale)
    # The job that ends last makes the comparison.
    due = [r for r in runs if not r.key.is_study and why_run(r, history, r.closure().digest)]
    try:
        executor = SlurmExecutor(workspace.root / LOGS, max_num_timeout=100, python=sys.executable)
        executor.update_parameters(
            **{
                "job_name": plan.study,
                "time": 24 * 60,
                "nodes": plan.nodes,
                "cpus_per_task": plan.threads * plan.processes,
                "gpus_per_node": None if workspace.params.device == "cpu" else plan.processes,
                "srun_args": ["--nodes=1", "--ntasks=1"],  # one supervisor; it starts the others
                "stderr_to_stdout": True,
            }
            | workspace.params.slurm
        )
        with executor.batch():
            jobs = [executor.submit(Job(), workspace.root, _arguments(run)) for run in due]
    except ValueError as error:
        raise BadInput(f"params.yaml: slurm: {error}") from None
    except (RuntimeError, FailedJobError) as error:
        raise PrespecError(f"Slurm did not take the jobs: {error}") from None
    return [(run, job.job_id) for run, job in zip(due, jobs, strict=True)]


def _arguments(run: Run) -> list[str]:
    target = f"{run.plan.study}/{run.arm}"
    return ["run", target, "--seed", str(run.seed), "--scale", run.plan.scale]
