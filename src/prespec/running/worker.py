"""The process that calls a study's entry: `python -m prespec.running.worker FOLDER`.

It reads `job.json`, reports through the journal, and says how it ended in `ending.json`.
It imports nothing heavy, so a run costs what its entry's own imports cost.
With `--warm MODULE...` it imports those libraries, and then forks a worker for each run.
"""

import gc
import json
import os
import pkgutil
import sys
import traceback
from pathlib import Path
from typing import Any

from prespec.context import Context, Diverged, FinishedRun, Stopped
from prespec.errors import PrespecError
from prespec.running import watching
from prespec.running.ending import Ending, reserve_ending, write_ending
from prespec.running.process import die_with_supervisor, handle_stop_signals

JOB = "job.json"
WARM = "--warm"


def main(folder: Path) -> int:
    watching.start(folder)
    job = json.loads((folder / JOB).read_bytes())
    if not job["foreground"]:
        die_with_supervisor()
    ctx = Context(
        folder,
        arm=job["arm"],
        seed=job["seed"],
        device=job["device"],
        rehearsal=job["rehearsal"],
        rank=int(os.environ.get("RANK", 0)) if job["ranks"] > 1 else 0,
        **{name: Path(path) for name, path in job["data"].items()},
    )
    reserve_ending(folder, ctx.rank)
    status, reason = _call(job, ctx)
    write_ending(folder, ctx.rank, Ending(status, reason, _deterministic(ctx.device)))
    return int(status == "failed")


def _call(job: dict[str, Any], ctx: Context) -> tuple[str, str]:
    def stop(*_: object) -> None:
        if not ctx.stopping:
            ctx.request_stop()

    try:
        try:
            handle_stop_signals(stop)
            if job["script"]:
                from prespec.running.script import run_script

                return "complete", run_script(job["script"], job["config"], ctx)
            pkgutil.resolve_name(job["entry"])(_first_argument(job), ctx)
        finally:
            ctx.stopping = True  # the entry has ended, so a late signal has nothing to stop
    except Diverged as error:
        return "diverged", str(error)
    except Stopped:
        return "stopped", ""
    except PrespecError as error:
        return "failed", str(error)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        if job["debug"]:
            import pdb

            pdb.post_mortem(error.__traceback__)
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        return "failed", f"{type(error).__name__}: {error} ({place})"
    return "complete", ""


def _first_argument(job: dict[str, Any]) -> Any:
    if job["runs"] is None:
        return job["config"]
    return [FinishedRun(**run | {"dir": Path(run["dir"])}) for run in job["runs"]]


def _deterministic(device: str) -> str:
    if not device.startswith("cuda"):
        return ""
    if torch := sys.modules.get("torch"):
        return "yes" if torch.are_deterministic_algorithms_enabled() else "no"
    return "unknown"


if __name__ == "__main__":
    if sys.argv[1] == WARM:
        from prespec.running.warm import serve

        serve(sys.argv[2:], main)
    exit_status = main(Path(sys.argv[1]))
    gc.freeze()  # spares the interpreter a last walk over torch's objects
    sys.exit(exit_status)
