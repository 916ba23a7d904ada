"""The `ctx` that a study's entry receives, and the journal on disk that it writes.

Everything a run reports is appended to the journal at once, so a kill loses nothing and no
tracking server can slow training. A later event replaces an earlier one of the same name and
step, which lets a resumed run repeat the steps since its checkpoint.
"""

import json
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prespec.errors import BadInput
from prespec.items import ItemScores

JOURNAL = "journal.jsonl"
PROGRESS_INTERVAL_SECONDS = 0.25


class Diverged(Exception):
    """Raise this when the loss is no longer finite. The run counts, as a result."""


class Stopped(BaseException):
    """The run was asked to stop. It does not count, and resumes from its checkpoints."""


class BySeed(dict[int, Any]):
    """A `compare` entry's result with a value for each seed. Their mean is the result."""

    def plain(self) -> tuple[float | list[float], dict[int, Any]]:
        """The mean, and the values as Python's own numbers."""
        try:
            by_seed = {int(s): json.loads(json.dumps(v, default=_plain)) for s, v in self.items()}
            values = list(by_seed.values())
            if isinstance(values[0], list):
                return [sum(each) / len(values) for each in zip(*values, strict=True)], by_seed
            return sum(values) / len(values), by_seed
        except IndexError, TypeError, ValueError:
            raise BadInput(
                "BySeed needs {SEED: VALUE, ...}, whose values are numbers or lists of one length"
            ) from None


class Context:
    """One run's identity and folders, and the way it reports evidence."""

    def __init__(
        self,
        folder: Path,
        *,
        arm: str = "",
        seed: int = 0,
        pool: Path | None = None,
        stream: Path | None = None,
        device: str = "cpu",
        rank: int = 0,
        rehearsal: bool = False,
    ) -> None:
        self.arm, self.seed, self.device, self.rank = arm, seed, device, rank
        self.pool, self.stream = pool, stream
        self.rehearsal = rehearsal  # `prespec check` is timing it, and keeps nothing
        self.dir = folder / "files"  # every file left here is hashed into the record
        self.checkpoints = folder / "checkpoints"  # kept for a resume, deleted once sealed
        self.stopping = False
        self._stop_is_deferred = False
        self._progress_at = -math.inf
        self._items: dict[str, ItemScores] = {}
        self.dir.mkdir(parents=True, exist_ok=True)
        self.checkpoints.mkdir(exist_ok=True)
        self._journal = (folder / JOURNAL).open("a", encoding="utf-8", buffering=1)
        self._journal.write("\n")  # ends a line that a kill cut short

    def log(self, step: float, /, **metrics: Any) -> None:
        """Add one point to each named curve."""
        at = int(step) if float(step).is_integer() else float(step)
        self._write("log", step=at, values={k: float(v) for k, v in metrics.items()})

    def forget(self, name: str) -> None:
        """Drop the points logged so far for one curve."""
        self._write("forget", name=name)

    def result(self, /, **values: Any) -> None:
        """Report results: numbers, lists of numbers, or text such as a digest."""
        self._write("result", **_with_seeds(values))

    def items(
        self,
        result: str,
        ids: Iterable[Any],
        scores: Iterable[Any],
        clusters: Iterable[Any] | None = None,
    ) -> None:
        """Report a score for each test item, at once or in batches. Their mean is the result.

        Items that are not independent, such as questions about one passage, share a cluster.
        """
        batch = ItemScores(result)
        batch.add(ids, scores, clusters)
        columns = list(batch.scores), list(batch.scores.values())
        groups = list(batch.clusters.values()) or None
        self._items.setdefault(result, ItemScores(result)).add(*columns, groups)
        self._write("items", name=result, ids=columns[0], scores=columns[1], clusters=groups)

    def ablated(self, ablation: str, /, **values: Any) -> None:
        """Report results of the trained model with a mechanism off. No claim can read them."""
        self._write("ablated", name=ablation, values=values)

    def pair(self, first: str, second: str, /, **values: Any) -> None:
        """In a `compare` entry, report results about two arms."""
        self._write("pair", name=f"{first}:{second}", **_with_seeds(values))

    def table(self, name: str, rows: Iterable[Mapping[str, Any]], step: int | None = None) -> None:
        """Keep rows for the cards' figures. Rows given with a step gain a `step` column."""
        self._write("table", name=name, step=step, rows=[dict(row) for row in rows])

    def model(self, *, task: str, modules: Iterable[str], parameters: int) -> None:
        """Declare that `dir` holds a trained model, and name the modules that load it."""
        self._write("model", task=task, modules=list(modules), parameters=parameters)

    def progress(self, done: int, total: int, /, **shown: Any) -> None:
        """Move the progress bar. Keywords, such as `loss` and `tokens_per_s`, appear beside it."""
        now = time.monotonic()
        if done == total or now - self._progress_at >= PROGRESS_INTERVAL_SECONDS:
            self._progress_at = now
            self._write("progress", done=done, total=total, shown=shown)

    def request_stop(self) -> None:
        """What a signal handler calls."""
        self.stopping = True
        if not self._stop_is_deferred:
            raise Stopped

    @contextmanager
    def deferred_stop(self) -> Iterator[None]:
        """In this block a signal only sets `stopping`, so a loop can save a checkpoint first."""
        self._stop_is_deferred = True
        try:
            yield
        finally:
            self._stop_is_deferred = False
        if self.stopping:
            raise Stopped

    def _write(self, event: str, **body: Any) -> None:
        if self.rank == 0:
            line = json.dumps({"event": event, "time": time.time(), **body}, default=_plain)
            self._journal.write(line + "\n")


def _with_seeds(values: dict[str, Any]) -> dict[str, Any]:
    """An event's `values` and, for those given as `BySeed`, its `by_seed`."""
    seeded = {name: value.plain() for name, value in values.items() if isinstance(value, BySeed)}
    return {
        "values": values | {name: mean for name, (mean, _) in seeded.items()},
        "by_seed": {name: by_seed for name, (_, by_seed) in seeded.items()},
    }


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(
            f"a run reports numbers, text, lists and arrays, not {type(value).__name__}"
        )
    return value.tolist()


@dataclass(frozen=True)
class FinishedRun:
    """What a `compare` entry is given of each complete run."""

    arm: str
    seed: int
    dir: Path
    config: dict[str, Any]
    results: dict[str, Any]
