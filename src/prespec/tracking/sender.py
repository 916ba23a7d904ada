"""Sends live and sealed runs to MLflow from a thread that can neither block nor fail a run.

An attempt leaves a marker in .prespec/unsent/ until MLflow has all of it. So whatever an outage
or a kill held back goes with the next launch, or with `prespec sync`.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from filelock import FileLock

from prespec.masking import Redactor
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import History, load_history
from prespec.running.journal import Journal
from prespec.tracking import launches
from prespec.tracking.database import open_store

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from prespec.tracking.mirror import MirroredRun

UNSENT = ".prespec/unsent"
INTERVAL_SECONDS = 2
PATIENCE_SECONDS = 120  # how long a finished command waits for the store


def tracking_lock(workspace: Workspace) -> FileLock:
    """Held while writing to MLflow, so that two launches never create one run twice."""
    return FileLock(workspace.root / ".prespec/locks/tracking")


def brief(workspace: Workspace, error: Exception) -> str:
    """MLflow's errors are long, and quote the tracking URI with its password."""
    lines = Redactor(workspace.root).text(str(error)).splitlines() or [type(error).__name__]
    return lines[0][:160]


class Tracker:
    """A context manager. MLflow is imported only once there is something to send."""

    def __init__(
        self, workspace: Workspace, say: Callable[[str], None], launch: str | None = None
    ) -> None:
        """`launch` is the id of the run that `mlflow run` opened, if that started us."""
        self._workspace, self._say, self._launch = workspace, say, launch
        self._unsent = workspace.root / UNSENT
        self._live: dict[str, tuple[Plan, Record, Path]] = {}
        self._open: dict[str, tuple[MirroredRun, Journal]] = {}
        self._first: tuple[Plan, Record] | None = None
        self._client: MlflowClient | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._is_failing = False

    def __enter__(self) -> Self:
        if self._launch:
            launches.remember(self._workspace.root, self._launch)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self._launch or self._sealed_but_unsent():
            self._start()
        if self._thread.ident:
            self._thread.join(PATIENCE_SECONDS)
            if not self.is_current:
                self._say("MLflow is behind. The next launch, or `prespec sync`, sends the rest.")

    @property
    def is_current(self) -> bool:
        """After closing, whether MLflow has everything."""
        return not (self._is_failing or self._thread.is_alive())

    def follow(self, plan: Plan, draft: Record, journal: Path) -> None:
        self._live[draft.attempt] = plan, draft, journal
        launch = None if self._first else self._launch  # whoever sends this attempt adopts it
        self._first = self._first or (plan, draft)
        with suppress(OSError):  # `prespec sync` needs no marker
            marker = self._unsent / plan.study / plan.scale / draft.attempt
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.write_text(launch or "", encoding="utf-8")
        self._start()

    def unfollow(self, record: Record) -> None:
        del self._live[record.attempt]

    def _start(self) -> None:
        if not self._thread.ident:
            self._thread.start()

    def _work(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closing.is_set()
            try:
                self._flush()
                if self._is_failing:
                    self._say("MLflow has caught up.")
                self._is_failing = False
            except Exception as error:  # whatever the store does, the runs go on
                self._open.clear()
                if not self._is_failing:
                    self._say(
                        f"Warning: MLflow failed; runs go on. {brief(self._workspace, error)}"
                    )
                self._is_failing = True
                is_last = self._closing.is_set()
            self._closing.wait(INTERVAL_SECONDS)

    def _flush(self) -> None:
        client = self._client = self._client or open_store(self._workspace.root, self._say)
        steps = [partial(self._settle_launch, client, self._launch)] if self._launch else []
        steps += [partial(launches.sweep, client, self._workspace.root)]
        steps += [partial(self._send_live, client, *live) for live in list(self._live.values())]
        steps += [partial(self._send_sealed, client, *each) for each in self._sealed_but_unsent()]
        errors = []
        for step in steps:
            try:
                with tracking_lock(self._workspace):
                    step()
            except Exception as error:
                errors.append(error)
                client.get_experiment_by_name("Default")  # an outage ends the round here
        if errors:
            raise errors[0]

    def _sealed_but_unsent(self) -> list[tuple[History, Record]]:
        found = []
        for folder in self._unsent.glob("*/*"):
            if attempts := {marker.name for marker in folder.iterdir()} - set(self._live):
                history = load_history(self._workspace, *folder.parts[-2:])
                found += [(history, r) for r in history.records if r.attempt in attempts]
        return found

    def _send_live(self, client: "MlflowClient", plan: Plan, draft: Record, path: Path) -> None:
        from prespec.tracking.mirror import MirroredRun

        if draft.attempt not in self._live:
            return
        if draft.attempt not in self._open:
            run = MirroredRun(client, self._workspace, plan, draft)
            self._open[draft.attempt] = run, Journal(path)
        run, journal = self._open[draft.attempt]
        run.send_new(journal)

    def _send_sealed(self, client: "MlflowClient", history: History, record: Record) -> None:
        from prespec.tracking.mirror import mirror

        self._open.pop(record.attempt, None)
        marker = self._unsent.joinpath(*history.folder.parts[-2:], record.attempt)
        if marker.exists():  # or another launch has just sent it
            mirror(client, self._workspace, history, record, marker.read_text(encoding="utf-8"))
            marker.unlink()

    def _settle_launch(self, client: "MlflowClient", launch: str) -> None:
        from prespec.tracking.mirror import MirroredRun

        run = self._first and MirroredRun(client, self._workspace, *self._first, launch)
        if not run or run.id != launch:
            launches.close(client, launch, run.run.info.run_name if run else "nothing")
        self._launch = None
