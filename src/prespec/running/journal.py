"""Reads the journal that a run's `ctx` writes."""

import json
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from prespec.items import ItemScores

Event = dict[str, Any]
GLANCE_BYTES = 1 << 16


class Curve(Mapping[float, float]):
    """Values by step, in the order of their steps, at 16 bytes a point."""

    def __init__(self) -> None:
        self.steps, self.points = array("d"), array("d")

    def add(self, step: float, value: float) -> None:
        if not self.steps or step > self.steps[-1]:
            self.steps.append(step)
            self.points.append(value)
        elif self.steps[index := bisect_left(self.steps, step)] == step:
            self.points[index] = value
        else:
            self.steps.insert(index, step)
            self.points.insert(index, value)

    def step(self, index: int) -> float:
        step = self.steps[index]
        return int(step) if step.is_integer() else step

    def __getitem__(self, step: float) -> float:
        index = bisect_left(self.steps, step)
        if index == len(self) or self.steps[index] != step:
            raise KeyError(step)
        return self.points[index]

    def __iter__(self) -> Iterator[float]:
        return map(self.step, range(len(self)))

    def __len__(self) -> int:
        return len(self.steps)


@dataclass
class Tail:
    """Follows a journal, and keeps nothing of it."""

    path: Path
    _offset: int = 0

    def read(self) -> Iterator[Event]:
        """The events written since the last call."""
        try:
            file = self.path.open("rb")
        except FileNotFoundError:
            return
        with file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                try:
                    yield json.loads(line.decode())
                except ValueError:
                    continue  # cut short by a kill; the resumed run writes it again

    def glance(self) -> Iterator[Event]:
        """As `read`, but only the latest."""
        if self.path.exists():
            self._offset = max(self._offset, self.path.stat().st_size - GLANCE_BYTES)
        return (event for event in self.read() if isinstance(event, dict) and "event" in event)


@dataclass
class Journal:
    """The events of a journal, folded. Call `read` again to follow a live run."""

    path: Path
    curves: dict[str, Curve] = field(default_factory=dict)
    items: dict[str, ItemScores] = field(default_factory=dict)
    by_seed: dict[str, dict[str, Any]] = field(default_factory=dict)
    ablated: dict[str, dict[str, Any]] = field(default_factory=dict)
    pairs: dict[str, dict[str, Any]] = field(default_factory=dict)
    model: dict[str, Any] | None = None
    progress: Event | None = None
    _results: dict[str, Any] = field(default_factory=dict)
    _tables: dict[tuple[str, int | None], list[dict[str, Any]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._tail = Tail(self.path)

    @classmethod
    def whole(cls, path: Path) -> Self:
        journal = cls(path)
        journal.read()
        return journal

    def read(self) -> None:
        """Fold in the events written since the last call."""
        for event in self._tail.read():
            self._fold(event)

    @property
    def results(self) -> dict[str, Any]:
        """The mean of a result's items is that result, whatever `ctx.result` was told."""
        return self._results | {name: scores.mean for name, scores in self.items.items()}

    @property
    def tables(self) -> dict[str, list[dict[str, Any]]]:
        tables: dict[str, list[dict[str, Any]]] = {}
        for (name, step), rows in self._tables.items():
            stamped = rows if step is None else ({"step": step} | row for row in rows)
            tables.setdefault(name, []).extend(stamped)
        return tables

    def _fold(self, event: Event) -> None:
        match event["event"]:
            case "log":
                for name, value in event["values"].items():
                    if name not in self.curves:
                        self.curves[name] = Curve()
                    self.curves[name].add(event["step"], value)
            case "forget":
                self.curves.pop(event["name"], None)
            case "result":
                self._results |= event["values"]
                self.by_seed |= event.get("by_seed", {})
            case "items":
                scores = self.items.setdefault(event["name"], ItemScores(event["name"]))
                scores.add(event["ids"], event["scores"], event["clusters"])
            case "ablated":
                self.ablated.setdefault(event["name"], {}).update(event["values"])
            case "pair":
                self.pairs.setdefault(event["name"], {}).update(event["values"])
                for name, values in event.get("by_seed", {}).items():
                    self.by_seed[f"{event['name']}.{name}"] = values
            case "table":
                self._tables[event["name"], event["step"]] = event["rows"]
            case "model":
                self.model = {key: event[key] for key in ("task", "modules", "parameters")}
            case "progress":
                self.progress = event
