"""Turns Ctrl-C, SIGTERM and the death of the parent process into one orderly stop."""

import os
import signal
import threading
import time
from typing import Self

PARENT_POLL_SECONDS = 0.2


class Stop:
    """In this context a signal sets `reason` and, until `defer`, raises KeyboardInterrupt."""

    def __init__(self, follow_parent: bool = False) -> None:
        self.reason = ""
        self.interrupts = 0  # `mlflow run` follows a Ctrl-C with SIGTERM, which must not count
        self._deferred = False
        self._parent = os.getppid() if follow_parent else None

    def __enter__(self) -> Self:
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup keeps its meaning
            numbers.append(signal.SIGHUP)
        self._handlers = {number: signal.signal(number, self._handle) for number in numbers}
        if self._parent:
            threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._parent = None
        if self.reason:  # a SIGTERM may still be on its way, and the cards are not written yet
            del self._handlers[signal.SIGTERM]
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def defer(self) -> None:
        self._deferred = True

    def _handle(self, number: int, _: object) -> None:
        is_first = not self.reason
        self.reason = self.reason or f"interrupted by {signal.Signals(number).name}"
        self.interrupts += number == signal.SIGINT
        if (is_first and not self._deferred) or self.interrupts > 2:
            raise KeyboardInterrupt

    def _follow(self) -> None:
        """Neither `mlflow run` nor `dvc repro` passes SIGTERM on to its child."""
        while os.getppid() == self._parent:
            time.sleep(PARENT_POLL_SECONDS)
        if self._parent:
            os.kill(os.getpid(), signal.SIGTERM)
