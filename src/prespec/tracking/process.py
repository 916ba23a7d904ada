"""The process that a `Tracker` starts. It reads messages as lines of JSON, and answers in kind.

An empty line out reports a step done. It exits with 0 only if MLflow has everything.
"""

import gc
import json
import os
import queue
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from prespec.garbage import collect_seldom


def main(root: Path, launch: str) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # a stopped run is still to be sent
        signal.signal(stop, signal.SIG_IGN)
    messages: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=[messages], daemon=True).start()
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    os.dup2(2, 1)  # whatever a library prints is no answer

    def say(text: str) -> None:
        print(json.dumps(text) if text else "", file=answers)

    collect_seldom()
    gc.disable()  # collections would take a third of the time that MLflow needs to load
    from prespec.tracking.database import configure_client

    configure_client()
    from prespec.tracking.mirroring import Mirroring

    is_current = Mirroring(root, say, launch).work(messages)
    os._exit(0 if is_current else 1)  # MLflow takes a while to unload


def _receive(messages: queue.SimpleQueue[list[Any]]) -> None:
    for line in sys.stdin:
        if line.endswith("\n"):
            messages.put(json.loads(line))
    os._exit(1)  # the command has gone, and the markers tell the next what is left


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
