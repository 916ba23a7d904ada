"""Keeps what a worker prints as a masked log, in bounded memory however it is printed."""

import codecs
import os
import re
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prespec.masking import Redactor
from prespec.running.ending import shortened

BLOCK_BYTES = 1 << 16
TAIL_LINES = 30
LONGEST_LINE = 1000  # of the tail; the log has the whole
WARNINGS_KEPT = 3
WARNING = re.compile(r" UserWarning: (.+)")


class Output:
    def __init__(self, pipe: int, log: Path, redactor: Redactor, closed: threading.Event) -> None:
        """It closes the descriptor `pipe`, and sets `closed` once nothing more can come."""
        log.parent.mkdir(parents=True, exist_ok=True)
        self.warnings: deque[str] = deque(maxlen=WARNINGS_KEPT)
        self.is_closed = False
        self._pipe, self._log, self._redactor, self._closed = pipe, log, redactor, closed
        self._lines: deque[str] = deque(maxlen=TAIL_LINES)
        self._reader = threading.Thread(target=self._keep, daemon=True)
        self._reader.start()

    @property
    def tail(self) -> str:
        return "".join(self._lines.copy())

    def drain(self) -> None:
        """A process that has left the worker's group may hold the pipe open for good."""
        self._reader.join(timeout=2)

    def _keep(self) -> None:
        for block in map(self._redactor.text, self._blocks()):
            lines = block.splitlines(keepends=True)[-TAIL_LINES:]
            if lines and self._lines and not self._lines[-1].endswith("\n"):
                lines[0] = self._lines.pop() + lines[0]
            self._lines.extend(map(_short, lines))
            self.warnings.extend(_short(warning).strip() for warning in WARNING.findall(block))
            with suppress(OSError), self._log.open("a", encoding="utf-8") as file:
                file.write(block)  # on a full disk the pipe is still drained
        os.close(self._pipe)
        self.is_closed = True
        self._closed.set()

    def _blocks(self) -> Iterator[str]:
        """Whole lines, or whole words of a long line, so that no secret is split in two."""
        decode, rest = codecs.getincrementaldecoder("utf-8")("replace").decode, ""
        while chunk := os.read(self._pipe, BLOCK_BYTES):
            text = rest + decode(chunk).replace("\r\n", "\n").replace("\r", "\n")
            end = text.rfind("\n") + 1
            if len(text) - end > BLOCK_BYTES:
                end = text.rfind(" ", end) + 1 or len(text)
            if end:
                yield text[:end]
            rest = text[end:]
        if rest:
            yield rest


def _short(line: str) -> str:
    if len(line) <= LONGEST_LINE:
        return line
    return shortened(line.removesuffix("\n"), LONGEST_LINE // 2) + line[len(line.rstrip("\n")) :]
