"""A YAML file that a person wrote, read within limits, with the line of every key."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from prespec.errors import BadInput
from prespec.validation import Keys, faults

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000  # with every alias expanded
MAX_INTEGER = 2**53 - 1  # the largest that canonical JSON can hash


class Misplaced(ValueError):
    """A fault at some keys of a document. `Source.error` adds the file and the line."""

    def __init__(self, keys: Keys, cause: str) -> None:
        super().__init__(cause)
        self.keys = keys


class _Constructor(SafeConstructor):
    """Dates stay text, so that every value is JSON."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


@dataclass(frozen=True)
class Source:
    name: str
    data: dict[str, Any]
    lines: dict[Keys, int]

    def error(self, keys: Keys, cause: str, overlay: Keys = ()) -> BadInput:
        """An error at the deepest of `keys` that is written, under `overlay` if it is there."""
        for end in range(len(keys), 0, -1):
            for prefix in (overlay, ()):
                if line := self.lines.get(prefix + keys[:end]):
                    return BadInput(f"{self.name}:{line}: {_dotted(prefix + keys)}: {cause}")
        return BadInput(f"{self.name}:1: {_dotted(keys)}: {cause}")

    def validate[M: BaseModel](self, model: type[M], data: Any, overlay: Keys = ()) -> M:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            raise self.error(*faults(model, error)[0], overlay) from None


def read_source(path: Path, name: str) -> Source:
    """Read `path`, which errors call `name`."""
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{name}: larger than the limit of {MAX_BYTES // 1024} KiB")
    yaml = _parser()
    try:
        text = path.read_text(encoding="utf-8-sig")
        if pasted := re.search(r"^ *([\w-]+:)?\xa0", text, re.MULTILINE):
            line = text.count("\n", 0, pasted.end()) + 1
            raise BadInput(f"{name}:{line}: a no-break space; type a plain space in its place")
        root = yaml.compose(text)
        if not isinstance(root, MappingNode):
            raise BadInput(f"{name}:1: expected `key: value` lines")
        lines: dict[Keys, int] = {}
        _walk(root, (), lines, name)
        source = Source(name, yaml.constructor.construct_document(root), lines)
        _require_json(source.data, ())
    except UnicodeDecodeError as error:
        raise BadInput(f"{name}: not UTF-8 (byte {error.start}); save it as UTF-8") from None
    except MarkedYAMLError as error:
        line = (error.problem_mark or error.context_mark).line + 1
        cause = ", ".join(filter(None, [error.context, error.problem]))
        if "depth" in cause:
            cause = f"nested deeper than the limit of {MAX_DEPTH}"
        raise BadInput(f"{name}:{line}: {cause}") from None
    except Misplaced as error:
        raise source.error(error.keys, str(error)) from None
    except BadInput:
        raise
    except (YAMLError, ValueError) as error:
        raise BadInput(f"{name}: {error}") from None
    return source


def read_value(text: str, name: str) -> Any:
    """One value typed on the command line, read as a study file would read it."""
    try:
        value = _parser().load(text)
        _require_json(value, ())
    except (YAMLError, ValueError) as error:
        cause = getattr(error, "problem", error)
        raise BadInput(f"{name}: {cause}. To pass it as text, put it in quotes") from None
    return value


def _parser() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    yaml.max_depth = MAX_DEPTH + 2  # stops the parser's recursion; _walk names the limit
    return yaml


def _walk(node: Node, keys: Keys, lines: dict[Keys, int], name: str) -> None:
    """Note each key's line. An alias is walked wherever it is used, so the limits count it."""
    where = f"{name}:{node.start_mark.line + 1}"
    if len(keys) > MAX_DEPTH:
        raise BadInput(f"{where}: nested deeper than the limit of {MAX_DEPTH}, aliases included")
    if len(lines) > MAX_VALUES:
        raise BadInput(f"{where}: more than the limit of {MAX_VALUES:,} values, aliases included")
    if isinstance(node, SequenceNode):
        for index, item in enumerate(node.value):
            lines[*keys, index] = item.start_mark.line + 1
            _walk(item, (*keys, index), lines, name)
    elif isinstance(node, MappingNode):
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key.value, str):
                raise BadInput(f"{name}:{line}: a key must be text; quote text that has braces")
            if first := lines.get((*keys, key.value)):
                raise BadInput(f"{name}:{line}: duplicate key {key.value!r}, first on line {first}")
            lines[*keys, key.value] = line
            _walk(value, (*keys, key.value), lines, name)


def _require_json(value: Any, keys: Keys) -> None:
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                cause = "a key must be text. Start a name with a letter; quote any other key"
                raise Misplaced((*keys, str(key)), cause)
            _require_json(item, (*keys, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _require_json(item, (*keys, index))
    elif isinstance(value, float) and not math.isfinite(value):
        raise Misplaced(keys, "a number must be finite")
    elif isinstance(value, int) and abs(value) > MAX_INTEGER:
        raise Misplaced(keys, "an integer must be below 2**53; put it in quotes")
    elif not isinstance(value, str | int | float | None):
        raise Misplaced(keys, f"expected text, a number, a list or a mapping, not {value!r:.40}")


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))
