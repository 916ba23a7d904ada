"""Turns Ctrl-C, SIGTERM and the death of the launching process into one orderly stop."""

import os
import signal
import threading
import time

PARENT_POLL_SECONDS = 0.2


class Stop:
    """Until `defer` is called a signal raises KeyboardInterrupt. After it, it sets `reason`."""

    def __init__(self, follow_parent: bool = False) -> None:
        self.reason = ""
        self.interrupts = 0  # `mlflow run` follows a Ctrl-C with SIGTERM, which must not count
        self._deferred = False
        signal.signal(signal.SIGINT, self._handle)
        signal.signal(signal.SIGTERM, self._handle)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup keeps its meaning
            signal.signal(signal.SIGHUP, self._handle)
        if follow_parent:
            threading.Thread(target=self._follow, args=(os.getppid(),), daemon=True).start()

    def defer(self) -> None:
        self._deferred = True

    def _handle(self, number: int, _: object) -> None:
        is_first = not self.reason
        self.reason = self.reason or f"stopped by {signal.Signals(number).name}"
        self.interrupts += number == signal.SIGINT
        if (is_first and not self._deferred) or self.interrupts > 2:
            raise KeyboardInterrupt

    def _follow(self, parent: int) -> None:
        """Neither `mlflow run` nor `dvc repro` passes SIGTERM on to its child."""
        while os.getppid() == parent:
            time.sleep(PARENT_POLL_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)
