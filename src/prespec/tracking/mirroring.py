"""Keeps MLflow abreast of one command's attempts, and sends what earlier commands left unsent.

For the command's own attempts it reads no other record and searches for nothing, so their cost
grows with neither the registry nor the store.
"""

import gc
import queue
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient

from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.tracking import launches, unsent
from prespec.tracking.curves import LivePoints
from prespec.tracking.database import file_store_warning, first_line, open_store
from prespec.tracking.mirror import Experiment, MirroredRun, run_name

INTERVAL_SECONDS = 2.0  # between looks at a live run; a shorter one is sent only once, whole

Step = Callable[[], None]


@dataclass
class Followed:
    study: str
    scale: str
    title: str
    draft: Record
    journal: Path
    due: float = field(default_factory=lambda: time.monotonic() + INTERVAL_SECONDS)
    sealed: str = ""  # the path of its record
    live: tuple[MirroredRun, LivePoints] | None = None


class Mirroring:
    def __init__(self, root: Path, say: Callable[[str], None], launch: str) -> None:
        """`launch` is the run that `mlflow run` opened, which the arm's attempt takes over."""
        self._workspace, self._say, self._launch = Workspace(root), say, launch
        self._client: MlflowClient | None = None
        self._experiments: dict[tuple[str, str], Experiment] = {}
        self._followed: dict[str, Followed] = {}  # by attempt
        self._with_models: set[tuple[str, str]] = set()
        self._is_closing = self._is_failing = False

    def work(self, messages: queue.SimpleQueue[list[Any]]) -> bool:
        """Until the message `close`. Returns whether MLflow then has everything."""
        if warning := file_store_warning(self._workspace.root):
            self._say(warning)
        while True:
            self._take(messages)
            try:
                self._send()
            except Exception as error:  # whatever the store does, the runs go on
                self._fail(error)
            else:
                if self._is_failing:
                    self._say("MLflow has caught up.")
                self._is_failing = False
            if self._is_closing:
                return not self._is_failing

    def _take(self, messages: queue.SimpleQueue[list[Any]]) -> None:
        """Wait for news, or until a live run is due. After a failure, give the store a rest."""
        until = time.monotonic() + (INTERVAL_SECONDS if self._client or self._is_failing else 0)
        with suppress(queue.Empty):
            while not self._is_closing:
                match messages.get(timeout=max(0, until - time.monotonic())):
                    case ["follow", study, scale, title, content, journal]:
                        draft = Record.model_validate_json(content)
                        followed = Followed(study, scale, title, draft, Path(journal))
                        self._followed[draft.attempt] = followed
                    case ["sealed", attempt, path] if attempt in self._followed:
                        self._followed[attempt].sealed = path
                        until = until if self._is_failing else 0
                    case ["close"]:
                        self._is_closing = True

    def _show_life(self) -> None:
        self._say("")

    def _fail(self, error: Exception) -> None:
        self._experiments.clear()
        for followed in self._followed.values():
            followed.live = None
        if not self._is_failing:
            cause = first_line(self._workspace.root, error)
            self._say(f"Warning: MLflow failed; runs go on. {cause}")
        self._is_failing = True

    def _send(self) -> None:
        if not self._client:
            self._client = open_store(self._workspace.root, self._say, waiting=self._show_life)
            gc.freeze()  # or each collection would walk MLflow's modules
            gc.enable()
        errors = []
        for step in self._steps(self._client):
            try:
                with unsent.tracking_lock(self._workspace.root):
                    step()
                self._show_life()
            except Exception as error:  # one run that MLflow refuses must not hold up the rest
                errors.append(error)
                self._client.get_experiment_by_name("Default")  # an outage ends the round here
        if errors:
            raise errors[0]

    def _steps(self, client: MlflowClient) -> Iterator[Step]:
        for followed in list(self._followed.values()):
            if followed.sealed:
                yield partial(self._send_sealed, client, followed)
            elif time.monotonic() >= followed.due or self._launch:
                yield partial(self._send_live, client, followed)
        if not self._is_closing:
            return
        if self._launch:
            yield partial(launches.close, client, self._launch, "nothing")
        yield partial(launches.sweep, client, self._workspace.root)
        for history, record in unsent.sealed(self._workspace):
            yield partial(self._send_left_over, client, history, record)
        for study, scale in self._with_models:
            from prespec.tracking.models import describe

            yield partial(describe, client, self._workspace, study, scale)

    def _send_live(self, client: MlflowClient, followed: Followed) -> None:
        if not followed.live:
            if not (run := self._open(client, followed, followed.draft)):
                return
            followed.live = run, LivePoints(followed.journal)
        run, points = followed.live
        followed.due = time.monotonic() + INTERVAL_SECONDS
        run.send(points.read())

    def _send_sealed(self, client: MlflowClient, followed: Followed) -> None:
        folder = self._workspace.registry / followed.study / followed.scale
        record = store.read_sealed(Record, folder, followed.sealed)
        marker = unsent.marker(self._workspace.root, followed.study, followed.scale, record.attempt)
        if marker.exists():  # or another command has just sent it
            live, followed.live = followed.live, None
            if run := live[0] if live else self._open(client, followed, record):
                run.finish(record, History(folder, [], []))
            marker.unlink()
        if record.key.is_arm:
            self._launch = ""  # whichever command sent the attempt has taken it over
        if record.model:
            self._with_models.add((followed.study, followed.scale))
        del self._followed[record.attempt]

    def _send_left_over(self, client: MlflowClient, history: History, record: Record) -> None:
        plan = history.plan
        marker = unsent.marker(self._workspace.root, plan.study, plan.scale, record.attempt)
        if marker.exists():
            experiment = self._experiment(client, plan.study, plan.scale, plan.title)
            launch = marker.read_text(encoding="utf-8").removesuffix(unsent.BEGUN)
            marker.write_text(unsent.BEGUN, encoding="utf-8")
            run = MirroredRun(experiment, record, experiment.find(record), launch)
            run.finish(record, history, history.role(record))
            marker.unlink()

    def _open(self, client: MlflowClient, followed: Followed, record: Record) -> MirroredRun | None:
        marker = unsent.marker(self._workspace.root, followed.study, followed.scale, record.attempt)
        if not marker.exists():
            return None
        experiment = self._experiment(client, followed.study, followed.scale, followed.title)
        found = experiment.find(record) if marker.read_bytes() else None
        marker.write_text(unsent.BEGUN, encoding="utf-8")
        if not (self._launch and record.key.is_arm):
            return MirroredRun(experiment, record, found)
        run = MirroredRun(experiment, record, found, self._launch)
        if run.id != self._launch:
            launches.close(client, self._launch, run_name(experiment, record))
        self._launch = ""
        return run

    def _experiment(self, client: MlflowClient, study: str, scale: str, title: str) -> Experiment:
        if (study, scale) not in self._experiments:
            experiment = Experiment(client, self._workspace, study, scale, title)
            self._experiments[study, scale] = experiment
        return self._experiments[study, scale]
