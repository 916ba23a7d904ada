"""Reads a file of any earlier format as today's. The stored bytes are never rewritten."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from prespec.errors import PrespecError
from prespec.registry.formats import FORMAT, Lock, Record, Stored

Raw = dict[str, Any]


def parse[S: Stored](model: type[S], content: bytes, name: str) -> S:
    """`name` is what errors call the file. Its `format` stays the one that it was written in."""
    try:
        raw = from_json(content)
        written_in = raw.setdefault("format", 1)  # evidence had no version at first
        if written_in > FORMAT:
            raise PrespecError(
                f"{name} has format {written_in}, newer than {FORMAT}; upgrade prespec to read it"
            )
        for version in range(written_in, FORMAT):
            if upgrade := UPGRADES.get((model, version)):
                upgrade(raw)
        return model.model_validate(raw)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            raise PrespecError(
                f"{name} has the field {place}, from a newer prespec; upgrade prespec to read it"
            ) from None
        raise PrespecError(f"{name} cannot be read: {place}: {fault['msg']}") from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise PrespecError(f"{name} cannot be read: {error!r}") from None


def _key(subject: str, seed: int | None = None) -> Raw:
    if subject == "*":
        return {"purpose": "study"}
    return {"purpose": "arm", "arm": subject, "seed": seed}


def _lock_from_1(lock: Raw) -> None:
    lock["after"] = {id_: _key(subject) for id_, subject in lock["after"].items()}
    lock["order"] = list(lock["plan"]["arms"])


def _record_from_1(record: Raw) -> None:
    record["key"] = _key(record.pop("subject"), record.pop("seed", None))
    del record["preregistered"]  # its start and its locks' times say more
    record["start_known"] = record["kind"] == "measured" or bool(record["attempt"])


# By the kind of file and the format that it is in; each changes the JSON into the next format.
UPGRADES: dict[tuple[type[Stored], int], Callable[[Raw], None]] = {
    (Lock, 1): _lock_from_1,
    (Record, 1): _record_from_1,
}
