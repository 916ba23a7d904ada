"""Sends runs to Slurm through submitit, as a job array in which each job is `prespec run`."""

import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from prespec.errors import BadInput, PrespecError
from prespec.layout import SLURM
from prespec.running.backlog import Backlog
from prespec.running.planned import Run
from prespec.running.process import GRACE_SECONDS, wait_in_handler

WARNING_SECONDS = GRACE_SECONDS + 60  # before the time limit: for a checkpoint, then its record
# As sbatch reads it: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.
TIME = re.compile(r"(?:(\d+)-)?(\d+(?::\d+){0,2})")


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
        wait_in_handler(self.process)
        return DelayedSubmission(Job(), root, arguments)


def submit(runs: Sequence[Run]) -> list[tuple[Run, str]]:
    """Submit runs of one plan, those that wait for a search as a second array. Gives jobs' ids."""
    if not find_spec("submitit"):
        raise BadInput("--slurm needs submitit. Install prespec with its `slurm` extra")
    backlog = Backlog([run for run in runs if not run.key.is_study])  # the last job compares
    first, later = _submit_array(backlog.ready, after=""), list(backlog.held)
    return first + _submit_array(later, after=first[0][1].partition("_")[0] if first else "")


def settings(run: Run) -> dict[str, Any]:
    """For submitit's SlurmExecutor: ours, under those of params.yaml."""
    plan, params = run.plan, run.workspace.params
    chosen: dict[str, Any] = {
        "job_name": plan.study,
        "time": 24 * 60,
        "nodes": plan.nodes,
        "cpus_per_task": plan.threads * plan.processes,
        "gpus_per_node": None if params.device == "cpu" else plan.processes,
        "srun_args": ["--nodes=1", "--ntasks=1"],  # one supervisor; it starts the others
        "stderr_to_stdout": True,
    } | params.slurm
    limit = minutes(chosen["time"])  # submitit passes text on, but fails on it at a requeue
    return {"signal_delay_s": min(WARNING_SECONDS, limit * 60 // 2)} | chosen | {"time": limit}


def minutes(time: object) -> int:
    """A time limit, rounded up as Slurm rounds it."""
    found = TIME.fullmatch(str(time))
    parts = [int(part) for part in found[2].split(":")] if found else []
    in_hours = len(parts) == 3 or (found and found[1])
    seconds = sum(
        n * unit for n, unit in zip(parts, (3600, 60, 1) if in_hours else (60, 1), strict=False)
    )
    if not (found and (seconds := seconds + int(found[1] or 0) * 86400)):
        raise BadInput(
            f"params.yaml: slurm: time: expected minutes, H:MM:SS or D-H:MM:SS, but found {time!r}"
        )
    return -(-seconds // 60)


def _submit_array(runs: Sequence[Run], after: str) -> list[tuple[Run, str]]:
    from submitit import SlurmExecutor
    from submitit.core.utils import FailedJobError

    if not runs:
        return []
    root, chosen = runs[0].workspace.root, settings(runs[0])
    try:
        executor = SlurmExecutor(root / SLURM, max_num_timeout=100, python=sys.executable)
        executor.update_parameters(
            **chosen | ({"dependency": f"afterany:{after}"} if after else {})
        )
        with executor.batch():
            jobs = [executor.submit(Job(), root, _arguments(run)) for run in runs]
    except ValueError as error:
        raise BadInput(f"params.yaml: slurm: {error}") from None
    except (RuntimeError, FailedJobError) as error:
        raise PrespecError(f"Slurm did not take the jobs: {error}") from None
    return [(run, job.job_id) for run, job in zip(runs, jobs, strict=True)]


def _arguments(run: Run) -> list[str]:
    return ["run", run.plan.study, "--scale", run.plan.scale, "--only", str(run.key.folder)]
