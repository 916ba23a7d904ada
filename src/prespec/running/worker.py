"""The process that calls a study's entry: `python -m prespec.running.worker FOLDER`.

It reads `job.json`, reports through the journal, and says how it ended in `ending.json`.
It imports nothing heavy, so a run costs what its entry's own imports cost.
"""

import gc
import json
import os
import pkgutil
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

from prespec.context import Context, Diverged, FinishedRun, Stopped
from prespec.errors import PrespecError
from prespec.running.script import run_script

JOB = "job.json"
ENDING = "ending.json"


def main(folder: Path) -> int:
    _die_with_supervisor()
    job = json.loads((folder / JOB).read_bytes())
    ctx = Context(
        folder,
        arm=job["arm"],
        seed=job["seed"],
        device=job["device"],
        rehearsal=job.get("rehearsal", False),
        rank=int(os.environ.get("RANK", 0)),
        **{name: Path(path) for name, path in job["data"].items()},
    )
    status, reason = _call(job, ctx)
    if ctx.rank == 0:
        (folder / ENDING).write_text(json.dumps([status, reason]), encoding="utf-8")
    gc.freeze()  # spares the interpreter a last walk over torch's objects
    return int(status == "failed")


def _call(job: dict[str, Any], ctx: Context) -> tuple[str, str]:
    def stop(*_: object) -> None:
        if not ctx.stopping:
            ctx.request_stop()

    try:
        try:
            signal.signal(signal.SIGTERM, stop)
            signal.signal(signal.SIGINT, stop)
            if job["command"]:
                run_script(job["command"], job["config"], ctx)
            else:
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
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        return "failed", f"{type(error).__name__}: {error} ({place})"
    return "complete", ""


def _first_argument(job: dict[str, Any]) -> Any:
    if job["runs"] is None:
        return job["config"]
    return [FinishedRun(**run | {"dir": Path(run["dir"])}) for run in job["runs"]]


def _die_with_supervisor() -> None:
    """Standard input is a pipe that the supervisor never writes to. It ends when that dies."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
