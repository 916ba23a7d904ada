"""The metric points that an MLflow run has, and those that it still lacks."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Run, RunTag

from prespec.running.journal import Tail
from prespec.tracking.names import distinct_keys

NAME_TAG = "prespec.name."  # with a key: the name that it stands for, where the two differ
UNTHINNED_POINTS = 1000  # of a live curve; each doubling of its length then adds half as many
MOST_LIVE_CURVES = 200

Point = tuple[str, float, float | None, float]  # name, step, value, and seconds since 1970


class Curves:
    """Remembers what it has handed out, so after an error make a new one from a fresh `run`."""

    def __init__(self, client: MlflowClient, run: Run) -> None:
        self._client, self._run = client, run
        tags = run.data.tags
        self._keys = {tags.get(NAME_TAG + key, key): key for key in run.data.metrics}
        self._sent: dict[str, set[object]] = {}

    def lacking(self, points: Iterable[Point]) -> tuple[list[Metric], list[RunTag]]:
        """The points to log, and the tags that explain their new keys."""
        points = list(points)
        new = distinct_keys({point[0] for point in points}, self._keys)
        self._keys |= new
        metrics = []
        for name, step, value, seconds in points:
            key, whole = self._keys[name], math.floor(step)
            number = math.nan if value is None else value
            # MLflow's steps are whole numbers, so points between two share one, in order of time.
            identity = whole if step == whole else (whole, repr(number))
            if identity not in (sent := self._stored(key)) and abs(whole) < 2**63:
                sent.add(identity)
                metrics.append(Metric(key, number, int((seconds + step - whole) * 1000), whole))
        return metrics, [RunTag(NAME_TAG + k, name[:5000]) for name, k in new.items() if k != name]

    def _stored(self, key: str) -> set[object]:
        if key not in self._sent:
            has_some = key in self._run.data.metrics
            stored = self._client.get_metric_history(self._run.info.run_id, key) if has_some else []
            self._sent[key] = {each for m in stored for each in (m.step, (m.step, repr(m.value)))}
        return self._sent[key]


class LivePoints:
    """Follows a journal, and thins its curves more as they grow."""

    def __init__(self, journal: Path) -> None:
        self._tail = Tail(journal)
        self._lengths = Counter[str]()

    def read(self) -> Iterator[Point]:
        for event in self._tail.read():
            for name, value in event["values"].items() if event["event"] == "log" else ():
                if name in self._lengths or len(self._lengths) < MOST_LIVE_CURVES:
                    index = self._lengths[name]
                    self._lengths[name] += 1
                    if index % 2 ** (index // UNTHINNED_POINTS).bit_length() == 0:
                        yield name, event["step"], value, event["time"]
