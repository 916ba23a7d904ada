"""Words for what pydantic refuses in settings that a person wrote: a study, a recipe, a config."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from prespec.errors import unknown

Keys = tuple[str | int, ...]


def faults(model: type[BaseModel], error: ValidationError) -> list[tuple[Keys, str]]:
    """Where each fault is, and its cause.

    Unknown keys come first, because a misspelt key also leaves a required one missing.
    """
    ordered = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    places = [tuple(key for key in fault["loc"] if key != "[key]") for fault in ordered]
    return [(keys, _cause(model, keys, fault)) for keys, fault in zip(places, ordered, strict=True)]


def _cause(model: type[BaseModel], keys: Keys, fault: Mapping[str, Any]) -> str:
    match fault["type"]:
        case "extra_forbidden" if fault["input"] is None:
            return "unknown key. Inside braces, put quotes around text that has a comma"
        case "extra_forbidden":
            return unknown("key", keys[-1], _keys_beside(model, keys))
        case "missing":
            return "this key is required"
        case "value_error":
            return str(fault["ctx"]["error"])
    return f"{fault['msg'].replace('Input', 'it')}; found {fault['input']!r:.80}"


def _keys_beside(model: type[BaseModel], keys: Keys) -> list[str]:
    """The keys that `model` allows in the mapping that holds the last of `keys`."""
    root = model.model_json_schema()

    def opened(schema: dict[str, Any]) -> list[dict[str, Any]]:
        if "$ref" in schema:
            return opened(root["$defs"][schema["$ref"].rpartition("/")[2]])
        options = schema.get("anyOf") or schema.get("oneOf")
        return [each for option in options for each in opened(option)] if options else [schema]

    schemas = opened(root)
    for key in keys[:-1]:
        inner = [
            s.get("properties", {}).get(key) or s.get("items") or s.get("additionalProperties")
            for s in schemas
        ]
        tagged = [s for s in schemas if s.get("properties", {}).get("kind", {}).get("const") == key]
        schemas = tagged or [each for s in inner if isinstance(s, dict) for each in opened(s)]
    return list({name: None for schema in schemas for name in schema.get("properties", {})})
