"""Load a trained model from the folder of a run or an export. No pickle is read.

This file is exported with the weights, so it raises plain `ValueError`s.
"""

import json
import pkgutil
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import safetensors.torch
from torch import nn

VERSION = 1
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
VALIDATION = "validation.safetensors"


def load_model(folder: str | Path) -> nn.Module:
    """The model that `config.json` describes, in evaluation mode."""
    path = Path(folder, CONFIG)
    config = json.loads(path.read_text(encoding="utf-8"))
    if config.get("version", 1) > VERSION:
        raise ValueError(
            f"{path} is a model of format {config['version']}, and this prespec reads up to "
            f"{VERSION}. Upgrade prespec."
        )
    _require_own_code(Path(folder, "code").resolve())
    model_class = _model_class(config["class"])
    if model_class is None:
        raise ValueError(
            f"{path}: class: expected a subclass of torch.nn.Module on Python's path, as "
            f"module:Class, found {config['class']!r}."
        )
    model = model_class(**config["settings"])
    safetensors.torch.load_model(model, Path(folder, WEIGHTS))
    return model.eval()


def _model_class(path: str) -> type[nn.Module] | None:
    """Importing runs a module, so only one whose source defines this class is imported."""
    module, _, name = path.partition(":")
    if not all(part.isidentifier() for part in [*module.split("."), *name.split(".")]):
        return None
    definition = re.compile(rb"^\s*class %s\b" % name.rpartition(".")[2].encode(), re.MULTILINE)
    if module not in sys.modules and not definition.search(_source(module)):
        return None
    found = pkgutil.resolve_name(path)
    return found if isinstance(found, type) and issubclass(found, nn.Module) else None


def _source(module: str) -> bytes:
    top, *rest = module.split(".")
    spec = None if top in sys.stdlib_module_names else find_spec(top)
    if spec is None:
        return b""
    for place in spec.submodule_search_locations or [str(spec.origin)]:
        path = Path(place, *rest)
        for file in (path / "__init__.py", path.with_suffix(".py")):
            if file.is_file():
                return file.read_bytes()
    return b""


def _require_own_code(code: Path) -> None:
    """Whoever put an export's code on the path must get it, and not a prespec imported earlier."""
    if not (code / "prespec/__init__.py").exists() or code not in map(_resolved, sys.path):
        return
    running = Path(__file__).resolve().parents[3]
    for file in sorted(code.glob("prespec/**/*.py")):
        other = running / file.relative_to(code)
        if not other.exists() or other.read_bytes() != file.read_bytes():
            raise ValueError(
                f"prespec was already imported from {running}, so {file} would not run. Put "
                f"{code} on the path first, in a fresh process, or leave it off to use this code."
            )


def _resolved(entry: str) -> Path:
    return Path(entry).resolve()
