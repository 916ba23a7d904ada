"""Where MLflow's store is, and the care that a local SQLite store needs.

MLflow creates one neither atomically nor under a lock, and writes absolute paths into it.
"""

import os
import re
import sqlite3
import time
import uuid
from collections.abc import Callable
from contextlib import chdir, closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from filelock import AcquireReturnProxy, BaseFileLock, FileLock, Timeout

from prespec.layout import ARTIFACTS, DATABASE
from prespec.masking import Redactor
from prespec.telemetry import NO_TELEMETRY

if TYPE_CHECKING:
    from mlflow import MlflowClient

Say = Callable[[str], None]

STUDY_TAG = "prespec.study"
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


def configure_client() -> None:
    """Call this before MLflow is imported."""
    os.environ.update(CLIENT_DEFAULTS | dict(os.environ) | NO_TELEMETRY)


def tracking_uri(root: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(root / DATABASE)


def sqlite_uri(database: Path) -> str:
    """Whether a path is percent-encoded depends on SQLAlchemy's version, so it decides."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()


def database_path(uri: str) -> Path | None:
    from sqlalchemy import make_url

    return Path(make_url(uri).database or "").resolve() if uri.startswith("sqlite:///") else None


def artifact_location(database: Path) -> str:
    """Artefacts lie beside a SQLite store. MLflow reads even a plain path as a URL."""
    return re.sub("[%#?]", lambda found: quote(found[0]), str(database.parent / ARTIFACTS))


def open_store(
    root: Path, say: Say, check_all: bool = False, waiting: Callable[[], None] = lambda: None
) -> MlflowClient:
    """A client of the workspace's store, which is first created or repaired if need be.

    `check_all` reads every page of a SQLite store for damage, which takes longer as it grows.
    `waiting` is called each second while another process is creating the store.
    """
    configure_client()
    from mlflow import MlflowClient

    uri = tracking_uri(root)
    if database := database_path(uri):
        with _turn(FileLock(f"{database}.lock"), waiting):
            if database == (root / DATABASE).resolve() and database.exists():
                _repair(database, say, check_all)
            if not database.exists():
                _create(database)
    return MlflowClient(uri, registry_uri=os.environ.get("MLFLOW_REGISTRY_URI") or uri)


def file_store_warning(root: Path) -> str:
    """`mlflow run` would choose an old file store and then refuse it, before prespec starts."""
    found = (file.parent.name for file in (root / ARTIFACTS).glob("*/meta.yaml"))
    if os.environ.get("MLFLOW_TRACKING_URI") or not any(map(str.isdigit, found)):
        return ""
    return (
        f"{ARTIFACTS}/ holds an old MLflow file store. prespec leaves it alone and uses "
        f"{DATABASE}, but `mlflow run` will not start until you type: "
        f'export MLFLOW_TRACKING_URI="{sqlite_uri(root / DATABASE)}"'
    )


def first_line(root: Path, error: Exception) -> str:
    """MLflow's errors are long, and quote the tracking URI with its password."""
    lines = Redactor(root).text(str(error)).splitlines() or [type(error).__name__]
    return lines[0][:160]


def _turn(lock: BaseFileLock, waiting: Callable[[], None]) -> AcquireReturnProxy:
    while True:
        try:
            return lock.acquire(timeout=1)
        except Timeout:
            waiting()


def _create(database: Path) -> None:
    from mlflow import MlflowClient

    for leftover in database.parent.glob(f"{database.name}.draft*"):
        leftover.unlink()
    Path(f"{database}-journal").unlink(missing_ok=True)
    # MLflow keeps its connection to each name that it has opened, so no name is used twice.
    draft = database.with_name(f"{database.name}.draft-{uuid.uuid4().hex}")
    with chdir(database.parent):  # where the Default experiment's artefacts go
        MlflowClient(sqlite_uri(draft)).get_experiment_by_name("Default")
    draft.replace(database)


def _repair(database: Path, say: Say, check_all: bool) -> None:
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        if _is_sound(connection, check_all):
            _follow_move(connection, artifact_location(database))
            return
    aside = database.replace(f"{database}.broken-{int(time.time())}")
    say(f"{DATABASE} was broken and is now {aside.name}. `prespec sync` refills the new store.")


def _is_sound(connection: sqlite3.Connection, check_all: bool) -> bool:
    """MLflow adds the Default experiment last, so a half-made store has none."""
    try:
        if check_all and connection.execute("PRAGMA quick_check").fetchone() != ("ok",):
            return False
        return bool(connection.execute("SELECT 1 FROM experiments").fetchone())
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"):
            return False
        raise


def _follow_move(connection: sqlite3.Connection, artifacts: str) -> None:
    """After the workspace has moved, point the store at its artefacts. MLflow's API cannot."""
    locations = connection.execute(
        "SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
        "WHERE key = ? AND artifact_location LIKE '/%'",
        [STUDY_TAG],
    )
    with connection:
        for old in {location.rpartition("/")[0] for (location,) in locations} - {artifacts}:
            for table, column in PATH_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)",
                    [f"{old}/", f"{artifacts}/"],
                )
