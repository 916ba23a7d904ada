"""The run that `mlflow run` opens in the Default experiment before our code starts.

MLflow's API cannot move a run, and `mlflow run` crashes if its run is deleted while it lives.
So in a SQLite store we move it ourselves, and it becomes the arm's run. In any other store it is
named for what it is, and deleted once its process has gone.
"""

import os
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from prespec.layout import LAUNCHES
from prespec.tracking.database import database_path

if TYPE_CHECKING:
    from mlflow import MlflowClient

DEFAULT_EXPERIMENT = "0"


def remember(root: Path, run_id: str) -> None:
    _folder(root).mkdir(parents=True, exist_ok=True)
    (_folder(root) / f"{run_id}.{os.getppid()}").touch()


def adopt(client: MlflowClient, run_id: str, experiment_id: str) -> bool:
    """Move it to a study's experiment, if the store allows and the user chose no other."""
    database = database_path(client.tracking_uri)
    if not database:
        return False
    artifacts = f"{client.get_experiment(experiment_id).artifact_location}/{run_id}/artifacts"
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        moved = connection.execute(
            "UPDATE runs SET experiment_id = ?, artifact_uri = ? "
            "WHERE run_uuid = ? AND experiment_id IN (?, ?) AND lifecycle_stage = 'active'",
            [experiment_id, artifacts, run_id, DEFAULT_EXPERIMENT, experiment_id],
        ).rowcount
        if moved:  # they are shell-quoted, and empty where a default was meant
            connection.execute("DELETE FROM params WHERE run_uuid = ?", [run_id])
    return bool(moved)


def close(client: MlflowClient, run_id: str, launched: str) -> None:
    """End one that was not adopted. `mlflow run` would leave it running if it were killed."""
    client.update_run(run_id, name=f"launch of {launched}")
    client.set_terminated(run_id)


def sweep(client: MlflowClient, root: Path) -> None:
    """Delete those left in Default by launches that have ended."""
    from mlflow.exceptions import MlflowException

    for marker in _folder(root).glob("*"):
        run_id, _, parent = marker.name.partition(".")
        if psutil.pid_exists(int(parent)):
            continue
        try:
            run = client.get_run(run_id)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
        else:
            is_stray = run.info.experiment_id == DEFAULT_EXPERIMENT and not run.data.metrics
            if is_stray and run.info.lifecycle_stage == "active":
                client.set_terminated(run_id, "KILLED" if run.info.status == "RUNNING" else None)
                client.delete_run(run_id)
        marker.unlink(missing_ok=True)


def _folder(root: Path) -> Path:
    """Process ids mean something on one host only, and a workspace may be shared."""
    return root / LAUNCHES / socket.gethostname()
