"""Hands live and sealed runs to a process that sends them to MLflow.

So MLflow can neither block nor fail a run, nor take the interpreter from the scheduler.
"""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.tracking import launches, unsent

STALL_SECONDS = 5.0  # a finished command waits this long for a store that does not answer
QUIET_SECONDS = 10.0  # and says why it waits, if there is this much left to send
SIGN_OF_LIFE_SECONDS = 0.1  # of processor time, which waiting for a reply does not use


class Tracker:
    """A context manager. Nothing is started unless there is something to send."""

    def __init__(
        self, workspace: Workspace, say: Callable[[str], None], launch: str | None = None
    ) -> None:
        """`launch` is the id of the run that `mlflow run` opened, if that started us."""
        self._root, self._say, self._launch = workspace.root, say, launch
        self._process: subprocess.Popen[str] | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._steps = 0  # that the process has reported
        self.is_current = True  # after closing: whether MLflow has everything

    def __enter__(self) -> Self:
        if self._launch:
            launches.remember(self._root, self._launch)
        return self

    def __exit__(self, *_: object) -> None:
        if not self._process and (self._launch or any(unsent.sealed(Workspace(self._root)))):
            self.start()
        if process := self._process:
            self._tell("close")
            try:
                is_stalled = self._wait(process)
            finally:
                process.kill()
                self._listener.join()
                with suppress(OSError), process:  # closes its pipes
                    pass
            self.is_current = process.returncode == 0
            if not self.is_current:
                why = f"gave no answer for {STALL_SECONDS:g} s, and " if is_stalled else ""
                self._say(
                    f"MLflow {why}is behind. The next launch, or `prespec sync`, sends the rest."
                )

    def start(self) -> None:
        """Call this early if runs will follow, since MLflow takes seconds to import."""
        if not self._process:
            module = "prespec.tracking.process"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(self._root), self._launch or ""],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
            self._listener.start()

    def follow(self, plan: Plan, draft: Record, journal: Path) -> None:
        launch = self._launch if draft.key.is_arm else None
        with suppress(OSError):  # on a full disk; `prespec sync` needs no marker
            marker = unsent.marker(self._root, plan.study, plan.scale, draft.attempt)
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.write_text(launch or "", encoding="utf-8")  # whoever sends it adopts that run
        self.start()
        content = draft.model_dump_json()
        self._tell("follow", plan.study, plan.scale, plan.title, content, str(journal))

    def unfollow(self, record: Record) -> None:
        """`record` is the sealed one."""
        self._tell("sealed", record.attempt, record.path)

    def _tell(self, *message: Any) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):  # it has died, which closing reports
                print(json.dumps(message), file=self._process.stdin, flush=True)

    def _listen(self) -> None:
        for line in (self._process and self._process.stdout) or ():
            self._steps += 1
            if line.strip():
                self._say(json.loads(line))

    def _wait(self, process: subprocess.Popen[str]) -> bool:
        """Wait for as long as it works. Returns whether it stalled."""
        started = active = time.monotonic()
        steps, used, is_quiet = self._steps, 0.0, True
        while self._listener.is_alive():
            self._listener.join(0.1)
            with suppress(psutil.Error):
                now_used = sum(psutil.Process(process.pid).cpu_times()[:2])
                if steps != self._steps or now_used > used + SIGN_OF_LIFE_SECONDS:
                    active, steps, used = time.monotonic(), self._steps, now_used
            if time.monotonic() - active > STALL_SECONDS:
                return True
            if is_quiet and active - started > QUIET_SECONDS:
                is_quiet = False
                self._say(f"Runs still to send to MLflow: {len(unsent.markers(self._root))}.")
        process.wait()
        return False
