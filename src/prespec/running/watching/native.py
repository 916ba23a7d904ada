"""Libraries that open files in native code, which raises no audit event.

The Python function through which each takes a path is wrapped as its module is imported, to raise
an event of ours. A name that some version of a library lacks is passed over.
"""

from __future__ import annotations

import functools
import os
import re
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec
from typing import Any

NAMED = "prespec.named"
WROTE = "prespec.wrote"
QUOTED = re.compile(r"'([^'\n]+)'")  # a path within SQL
LONGEST_TEXT = 1 << 14
_DUCKDB = ("sql", "query", "execute", "read_csv", "read_json", "read_parquet")

# By module: the functions that are handed a path.
READERS = {
    "pyarrow.util": ["_stringify_path"],  # the paths of Parquet, Feather, ORC, CSV and JSON
    "pyarrow.lib": ["memory_map"],
    "polars._utils.various": ["normalize_filepath"],
    "h5py._hl.files": ["make_fid"],
    "safetensors": ["safe_open"],
    "tokenizers": ["Tokenizer.from_file"],
    "duckdb": ["connect", *_DUCKDB, *(f"DuckDBPyConnection.{name}" for name in _DUCKDB)],
    "cv2": ["imread"],
    "soundfile": ["SoundFile.__init__"],
    "sentencepiece": ["SentencePieceProcessor.LoadFromFile"],
    "onnxruntime.capi.onnxruntime_inference_collection": ["InferenceSession.__init__"],
}
WRITERS = {"torch.serialization": ["save"]}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in READERS and name not in WRITERS:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and getattr(spec.loader, "name", None) == name:  # a loader of this module alone
            loader: Any = spec.loader
            loader.exec_module = functools.partial(_execute, loader)
        return spec


def _execute(loader: Any, module: Any) -> None:
    del loader.exec_module
    loader.exec_module(module)
    for event, table in ((NAMED, READERS), (WROTE, WRITERS)):
        for dotted in table.get(loader.name, ()):
            with suppress(AttributeError, TypeError):
                *owners, name = dotted.split(".")
                owner = functools.reduce(getattr, owners, module)
                wrapped = _announcing(event, getattr(owner, name))
                is_static = isinstance(vars(owner).get(name), staticmethod)
                setattr(owner, name, staticmethod(wrapped) if is_static else wrapped)


def _announcing(event: str, function: Any) -> Any:
    @functools.wraps(function, updated=())
    def announce(*arguments: Any, **keywords: Any) -> Any:
        for value in (*arguments, *keywords.values()):
            if isinstance(value, (str, bytes, os.PathLike)):  # noqa: UP038
                text = os.fsdecode(
                    value if isinstance(value, os.PathLike) else value[:LONGEST_TEXT]
                )
                for path in QUOTED.findall(text) or [text]:
                    sys.audit(event, path)
        return function(*arguments, **keywords)

    return announce
