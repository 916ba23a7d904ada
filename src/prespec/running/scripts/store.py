"""The private SQLite store to which a script logs with MLflow.

Nothing else can write to its run, and no server can stall it. It is read with plain SQL, because
importing MLflow would add seconds to each run.
"""

import json
import math
import re
import shutil
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlparse

from prespec.errors import PrespecError
from prespec.importing import cells
from prespec.importing.series import Point
from prespec.plan.collect import Collect

# Nested runs, such as the trials of a grid search, are not the arm's own.
OWN = "NOT IN (SELECT run_uuid FROM tags WHERE key = 'mlflow.parentRunId')"
BUSY_SECONDS = 30

Logged = tuple[int, float, int, float]  # time, step, row and value


class Store:
    def __init__(self, path: Path, collect: Mapping[str, Collect]) -> None:
        path.unlink(missing_ok=True)  # an earlier attempt's, whose points the journal has
        self._path, self._collect = path, collect
        self.uri = f"sqlite:///{quote(str(path))}"
        self.faults: dict[str, str] = {}  # by name, why it has no result
        self._last_row = 0
        self._logged: dict[str, dict[str, list[Logged]]] = defaultdict(lambda: defaultdict(list))

    def read(self, is_final: bool) -> dict[str, list[Point]]:
        """Each metric's values in the order of the calls that logged them.

        That is not the order of the rows: MLflow commits asynchronous calls from many threads.
        """
        try:
            rows = self._select(
                "SELECT rowid, run_uuid, key, timestamp, step, value, is_nan FROM metrics "
                f"WHERE rowid > {self._last_row} AND run_uuid {OWN} ORDER BY rowid",
                BUSY_SECONDS if is_final else 0,
            )
        except sqlite3.OperationalError as error:  # still being created, or busy
            if is_final and "no such table" not in str(error):
                raise PrespecError(f"cannot read what it logged to MLflow: {error}") from None
            rows = []
        for row, run, key, time, step, value, is_nan in rows:
            self._last_row = row
            self._logged[key][run].append((time, step, row, math.nan if is_nan else value))
        self.faults = {}
        return {name: self._points(name, key) for name, key in self._names().items()}

    def parameters(self) -> dict[str, str]:
        """The first run's value stands where two runs logged one name."""
        return dict(self._rows(f"SELECT key, value FROM params WHERE run_uuid {OWN}")[::-1])

    def move_files(self, folder: Path) -> None:
        """Artefacts and logged models join the run's files."""
        for location, name in self._rows(
            f"SELECT artifact_uri, '' FROM runs WHERE run_uuid {OWN} UNION ALL "
            f"SELECT artifact_location, name FROM logged_models WHERE source_run_id {OWN}"
        ):
            is_url = location.startswith("file:")
            source = Path(unquote(urlparse(location).path) if is_url else location)
            if source.is_dir():
                shutil.copytree(source, folder / Path(name).name, dirs_exist_ok=True)
                shutil.rmtree(source)
                with suppress(OSError):
                    source.parent.rmdir()

    def _names(self) -> dict[str, str]:
        """By name, its metric. `eval/loss` is `eval_loss`, unless another metric would be too."""
        spelt = {key: re.sub(r"\W+", "_", key) for key in self._logged}
        uses = Counter(spelt.values())
        names = {(name if uses[name] == 1 else key): key for key, name in spelt.items()}
        for name in (name for name in uses if uses[name] > 1 and name not in names):
            keys = [key for key in spelt if spelt[key] == name]
            self.faults[name] = (
                f"the metrics {' and '.join(keys)} could each be {name}. Choose one, as in "
                f"`collect: {{{name}: {{metric: {json.dumps(keys[0], ensure_ascii=False)}}}}}`"
            )
        for name, each in self._collect.items():
            if each.output or each.file or each.metric:
                names.pop(name, None)
                self.faults.pop(name, None)
            if each.metric in self._logged:
                names[name] = str(each.metric)
        return names

    def _points(self, name: str, key: str) -> list[Point]:
        for logged in self._logged[key].values():
            logged.sort(key=lambda each: each[:3])
        runs = sorted(self._logged[key].values(), key=lambda logged: logged[0][:3])
        chosen = self._collect.get(name, Collect()).run
        if runs[1:] and not chosen:
            metric = f"metric: {json.dumps(key, ensure_ascii=False)}, " if key != name else ""
            self.faults[name] = (
                f"{len(runs)} MLflow runs logged {key}. Say whose value counts, with "
                f"`collect: {{{name}: {{{metric}run: last}}}}` or `run: first`"
            )
        logged = runs[-1 if chosen == "last" else 0]
        return [(step, cells.value(value)) for _, step, _, value in logged]

    def _rows(self, query: str) -> list[Any]:
        with suppress(sqlite3.OperationalError):  # `read` has told any fault but an unused store
            return self._select(query, BUSY_SECONDS)
        return []

    def _select(self, query: str, patience: float) -> list[Any]:
        if not self._path.exists():
            return []
        with closing(sqlite3.connect(self._path, timeout=patience)) as connection:
            return connection.execute(query).fetchall()
