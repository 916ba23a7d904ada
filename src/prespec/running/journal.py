"""Reads the journal that a run's `ctx` writes."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Journal:
    """The events of a journal, folded. Call `read` again to follow a live run."""

    path: Path
    curves: dict[str, dict[int, float]] = field(default_factory=dict)
    results: dict[str, Any] = field(default_factory=dict)
    ablated: dict[str, dict[str, Any]] = field(default_factory=dict)
    pairs: dict[str, dict[str, Any]] = field(default_factory=dict)
    model: dict[str, Any] | None = None
    progress: dict[str, Any] | None = None
    _tables: dict[tuple[str, int | None], list[dict[str, Any]]] = field(default_factory=dict)
    _offset: int = 0

    def read(self) -> list[dict[str, Any]]:
        """Fold in the events written since the last call, and return them."""
        if not self.path.exists():
            return []
        with self.path.open("rb") as file:
            file.seek(self._offset)
            whole_lines, newline, _ = file.read().rpartition(b"\n")
        self._offset += len(whole_lines) + len(newline)
        events = []
        for line in whole_lines.splitlines():
            try:
                events.append(json.loads(line))
            except ValueError:
                continue  # cut short by a kill; the resumed run writes it again
            self._fold(events[-1])
        return events

    @property
    def tables(self) -> dict[str, list[dict[str, Any]]]:
        tables: dict[str, list[dict[str, Any]]] = {}
        for (name, step), rows in self._tables.items():
            stamp = {} if step is None else {"step": step}
            tables.setdefault(name, []).extend(stamp | row for row in rows)
        return tables

    def _fold(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "log":
                for name, value in event["values"].items():
                    self.curves.setdefault(name, {})[event["step"]] = value
            case "result":
                self.results |= event["values"]
            case "ablated":
                self.ablated.setdefault(event["name"], {}).update(event["values"])
            case "pair":
                self.pairs.setdefault(event["name"], {}).update(event["values"])
            case "table":
                self._tables[event["name"], event["step"]] = event["rows"]
            case "model":
                self.model = {key: event[key] for key in ("task", "modules", "parameters")}
            case "progress":
                self.progress = event
