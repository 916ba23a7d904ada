"""TensorBoard's event files and W&B's offline runs, each through the tool's own reader."""

import json
import os
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from prespec.errors import BadInput
from prespec.importing.readers.table import Row, Table, require
from prespec.plan.configs import flatten
from prespec.wording import listed

WANDB_ROWS = 1_000_000  # for each call
WANDB_OFFLINE = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}


def is_log(path: Path) -> bool:
    return ".tfevents." in path.name or path.suffix == ".wandb"


def read(files: Collection[Path]) -> Table:
    """One run's log. A W&B run may hold TensorBoard's files too, which then only repeat it."""
    runs = sorted({file.resolve() for file in files if file.suffix == ".wandb"})
    if runs[1:]:
        names = listed((run.parent.name for run in runs), 3)
        raise BadInput(f"it holds {len(runs)} W&B runs, {names}. Name the folder of each.")
    if not files:
        raise BadInput("it holds no TensorBoard events and no W&B run. Name a file in it.")
    return Table(_wandb(runs[0]) if runs else _tensorboard(files), is_log=True)


def _tensorboard(files: Collection[Path]) -> list[Row]:
    """Scalars. Those of a subfolder, such as Keras's `validation`, have its name before theirs."""
    require("tensorboard", "tensorboard", "TensorBoard's events")
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
    from tensorboard.util.tensor_util import make_ndarray

    root, rows = os.path.commonpath([file.parent.absolute() for file in files]), []
    for file in sorted(files, key=lambda file: file.name):  # the name begins with a time
        folder = file.parent.absolute().relative_to(root)
        for event in EventFileLoader(str(file)).Load():
            # The first event has no value, and marks when the writer was opened.
            cells = {"step": event.step, "wall_time": event.wall_time}
            for value in event.summary.value:
                if value.HasField("tensor") and not value.tensor.tensor_shape.dim:
                    scalar = make_ndarray(value.tensor)[()]
                    if getattr(scalar, "dtype", None) in ("float32", "float64", "int32", "int64"):
                        # Through text, so that the float32 nearest 2.1 is 2.1 again.
                        cells[(folder / value.tag).as_posix()] = float(str(scalar))
            rows.append(Row(f"step {event.step}", cells))
    return rows


def _wandb(file: Path) -> list[Row]:
    require("wandb", "wandb", "W&B's runs")
    run = _leet("summary", file, "--keys=*")
    context = flatten({"config": run["config"]})
    context |= {"run_name": run["name"], "run_id": run["run_id"], "state": run["state"]}
    context |= {"start_time": run["start_time"]}
    rows: list[Row] = []
    page: dict[str, Any] = {"has_more": bool(run["history_keys"]), "next_cursor": None}
    while page["has_more"]:
        after = [f"--after={page['next_cursor']}"] if page["next_cursor"] else []
        page = _leet("history", file, "--keys=*", "--x-axis=_step", f"--limit={WANDB_ROWS}", *after)
        rows += [Row(f"step {cells['_step']}", cells, context) for cells in page["rows"]]
    # What the script put in the summary itself, such as a best value, comes last and counts.
    summary = {
        key: value
        for key, value in flatten(run["summary"]).items()
        if not key.startswith("_") and value != run["history_keys"].get(key, {}).get("last")
    }
    return [*rows, Row("summary", summary, context)]


def _leet(query: str, file: Path, *options: str) -> dict[str, Any]:
    """`-P`, since the workspace may hold a folder called `wandb`."""
    line = [sys.executable, "-P", "-m", "wandb", "leet", query, str(file), *options]
    done = subprocess.run(line, capture_output=True, env=os.environ | WANDB_OFFLINE, check=False)
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip().rpartition("\n")[2]
        raise BadInput(f"`wandb leet {query}`, of wandb 0.32 or newer, cannot read it: {said}")
    return dict(json.loads(done.stdout))
