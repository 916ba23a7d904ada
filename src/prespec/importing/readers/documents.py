"""JSON and JSON Lines. A nested key is spelt with dots, and a list of objects gives rows."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from prespec.errors import BadInput
from prespec.importing.readers import harness
from prespec.importing.readers.table import Row, Sought, Table
from prespec.plan.matching import results_named

TRAINER_LOG = "log_history"  # of Hugging Face's trainer_state.json


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def read(path: Path, text: str, sought: Sought) -> Table:
    try:
        objects = list(_objects(text))
        only = objects[0][1] if len(objects) == 1 else {}
        if harness.is_results(only):
            return harness.read(path, only)
        if _is_by_column(only):
            objects = [
                (f"row {index}", {heading: column[index] for heading, column in only.items()})
                for index in next(iter(only.values()))
            ]
        rows = [row for where, each in objects for row in _rows(where, each, {}, sought)]
    except RecursionError:
        raise BadInput("this JSON is nested too deeply.") from None
    return Table(rows, is_log=TRAINER_LOG in only)


def _objects(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Objects one after another, or in one list. An object's place is the line where it starts."""

    def checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = {key.strip(): value for key, value in pairs}
        if len(found) < len(pairs):
            ((twice, _),) = Counter(key.strip() for key, _ in pairs).most_common(1)
            raise BadInput(f"{where}: the key {twice!r} appears twice. Remove one.")
        return found

    decoder, gap = json.JSONDecoder(object_pairs_hook=checked), re.compile(r"[\s,]*")
    body, listed = text.rstrip(), text.lstrip().startswith("[")
    if listed and not body.endswith("]"):
        raise BadInput("the JSON list is not closed. Is the file cut short?")
    position, end = (body.index("[") + 1, len(body) - 1) if listed else (0, len(body))
    line, counted, item = 1, 0, 0
    while (position := gap.match(body, position).end()) < end:  # type: ignore[union-attr]
        line, counted, item = line + body.count("\n", counted, position), position, item + 1
        where = f"line {line}, item {item}" if listed else f"line {line}"
        try:
            found, position = decoder.raw_decode(body, position)
        except json.JSONDecodeError as error:
            raise BadInput(f"line {error.lineno}: this is not JSON ({error.msg}).") from None
        if not isinstance(found, dict):
            raise BadInput(f'{where}: expected an object such as {{"arm": "cold", "loss": 2.3}}.')
        yield where, found


def _is_by_column(document: Mapping[str, Any]) -> bool:
    """pandas' `to_json` writes each column as an object, keyed by the row's number."""
    columns = list(document.values())
    if not columns or not all(isinstance(column, dict) and column for column in columns):
        return False
    return all(
        column.keys() == columns[0].keys() and key.isdigit() and not isinstance(cell, dict)
        for column in columns
        for key, cell in column.items()
    )


def _rows(
    where: str, found: dict[str, Any], context: dict[str, Any], sought: Sought, key: str = ""
) -> Iterator[Row]:
    """The rows within an object, and then its own, which sums them up.

    A cell of an inner row goes by its whole path, `key`, and also by its own name unless the outer
    object has that result: the `loss` of a fold never stands for the `loss` of its run.
    """
    own: dict[str, Any] = {}
    inner: list[tuple[str, Any, dict[str, str]]] = []
    _sort("", found, own, inner, () if "arm" in found or "arm" in context else sought.arms)
    for path, each, labels in inner:
        for number, child in enumerate(each if isinstance(each, list) else [each], 1):
            place = f"{where}, {path}" + (f" {number}" if isinstance(each, list) else "")
            yield from _rows(place, child, context | own | labels, sought, f"{path}.")
    cells = {f"{key}{name}": cell for name, cell in own.items()}
    outer = [name for name in sought.results if context and results_named(name, context)]
    taken = {heading for name in outer for heading in results_named(name, own)}
    cells |= {name: cell for name, cell in own.items() if name not in taken}
    if cells:
        yield Row(where, cells, context)


def _sort(
    prefix: str, found: dict[str, Any], own: dict[str, Any], inner: list[Any], arms: Collection[str]
) -> None:
    """Put each value with the object's `own` cells, or with the `inner` objects that are rows."""
    for name, value in found.items():
        path = f"{prefix}{name}"
        are_objects = isinstance(value, list) and value and all(isinstance(v, dict) for v in value)
        if name in arms and _is_by_seed(value):
            inner += [(f"{path}.{s}", run, {"arm": name, "seed": s}) for s, run in value.items()]
        elif name in arms and (are_objects or isinstance(value, dict)):
            inner.append((path, value, {"arm": name}))
        elif are_objects:
            inner.append((path, value, {}))
        elif isinstance(value, dict) and value:
            _sort(f"{path}.", value, own, inner, arms)
        else:
            own[path] = value


def _is_by_seed(value: Any) -> bool:
    return isinstance(value, dict) and all(
        re.fullmatch(r"(seed\D?)?\d+", seed) and isinstance(run, dict)
        for seed, run in value.items()
    )
