"""Where MLflow's store is, and the care that a local SQLite store needs.

MLflow creates one neither atomically nor under a lock, and writes absolute paths into it.
"""

import gc
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

if TYPE_CHECKING:
    from mlflow import MlflowClient

SQLITE = "sqlite:///"
DATABASE = "mlflow.db"
ARTIFACTS = "mlruns"
STUDY_TAG = "prespec.study"

NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1"}
CLIENT_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # we retry later; MLflow would block for minutes
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # the URL may hold a password
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
PATH_COLUMNS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]


def tracking_uri(root: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}{root / DATABASE}"


def artifact_folder(uri: str) -> Path | None:
    """Artefacts lie beside a SQLite store. Any other store chooses for itself."""
    database = database_path(uri)
    return database.parent / ARTIFACTS if database else None


def open_store(root: Path, say: Callable[[str], None]) -> "MlflowClient":
    """A client of the workspace's store, which is first created or repaired if need be."""
    os.environ.update(CLIENT_DEFAULTS | dict(os.environ) | NO_TELEMETRY)
    from mlflow import MlflowClient

    uri = tracking_uri(root)
    if database := database_path(uri):
        with FileLock(f"{database}.lock"):
            if database == (root / DATABASE).resolve() and database.exists():
                _repair(database, say)
            if not database.exists():
                _create(database)
    client = MlflowClient(uri, registry_uri=os.environ.get("MLFLOW_REGISTRY_URI") or uri)
    gc.freeze()  # collections that walk MLflow's modules would take a quarter of each batch's time
    return client


def database_path(uri: str) -> Path | None:
    if not uri.startswith(SQLITE):
        return None
    return Path(uri.removeprefix(SQLITE).partition("?")[0]).resolve()


def _create(database: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    draft = database.with_name(f"{database.name}.draft")
    for leftover in (draft, Path(f"{draft}-journal"), Path(f"{database}-journal")):
        leftover.unlink(missing_ok=True)
    SqlAlchemyStore(f"{SQLITE}{draft}", str(database.parent / ARTIFACTS)).engine.dispose()
    draft.replace(database)


def _repair(database: Path, say: Callable[[str], None]) -> None:
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        if _is_sound(connection):
            _follow_move(connection, database.parent / ARTIFACTS)
            return
    aside = database.replace(f"{database}.broken-{int(time.time())}")
    say(f"{DATABASE} was broken and is now {aside.name}. `prespec sync` refills the new store.")


def _is_sound(connection: sqlite3.Connection) -> bool:
    """MLflow adds the Default experiment last, so a half-made store has none."""
    try:
        intact = connection.execute("PRAGMA quick_check").fetchone() == ("ok",)
        return intact and bool(connection.execute("SELECT 1 FROM experiments").fetchone())
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"):
            return False
        raise


def _follow_move(connection: sqlite3.Connection, artifacts: Path) -> None:
    """After the workspace has moved, point the store at the artefacts that moved with it."""
    locations = connection.execute(
        "SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
        "WHERE key = ? AND artifact_location LIKE '/%'",
        [STUDY_TAG],
    )
    with connection:
        for old in {Path(location).parent for (location,) in locations} - {artifacts}:
            for table, column in PATH_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)",
                    [f"{old}/", f"{artifacts}/"],
                )
