"""Store metric points in MLflow.

Its API spends nine tenths of the time on building objects, so in a SQLite store the ordinary points
of a curve are inserted as rows. The API still gets each curve's latest point, and so checks the
run and the key and keeps its own summaries.
"""

import math
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric

from prespec.tracking.database import database_path

COLUMNS = ("run_uuid", "key", "step", "value", "timestamp", "is_nan")

Stored = tuple[int, float, int]  # step, value, and milliseconds since 1970


def store_points(client: MlflowClient, run_id: str, curves: Mapping[str, list[Stored]]) -> None:
    """Add points that the run lacks, at most one for each step of a curve."""
    database = database_path(client.tracking_uri)
    direct = database is not None and _has_known_columns(database)
    metrics, rows = [], []
    for key, points in curves.items():
        latest = max(points)[0]
        for step, value, time in points:
            if direct and step != latest and math.isfinite(value):
                rows.append((run_id, key, step, value, time))
            else:
                metrics.append(Metric(key, value, time, step))
    client.log_batch(run_id, metrics=metrics, synchronous=True)
    if database and rows:
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            insert = f"INSERT OR IGNORE INTO metrics ({', '.join(COLUMNS)})"
            connection.executemany(f"{insert} VALUES (?, ?, ?, ?, ?, 0)", rows)


def _has_known_columns(database: Path) -> bool:
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        found = connection.execute("SELECT name FROM pragma_table_info('metrics')").fetchall()
    return {name for (name,) in found} == set(COLUMNS)
