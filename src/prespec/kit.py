"""The one way from the core to the lab, which is optional: `pip install 'prespec[lab]'`.

The lab is reached by name and only when it is needed, so the core imports none of it.
"""

import json
import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from prespec.errors import PrespecError

PACKAGES = ("prespec.lab", "prespec.studies")
LIBRARIES = ("torch", "numba", "safetensors", "tokenizers", "sentencex", "sacrebleu", "xxhash")


def require(purpose: str) -> None:
    """Say in one line that `purpose` needs the extra, unless it is installed."""
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise PrespecError(
            f"{purpose} needs the lab, and {missing[0]} is not installed: "
            "pip install 'prespec[lab]'"
        )


def require_for(purpose: str, modules: Iterable[str]) -> None:
    """`require`, if any of these modules or `module:name` paths is the lab's or a study's."""
    if any(module.startswith(PACKAGES) for module in modules):
        require(purpose)


def build_pool(recipe: Mapping[str, Any], dest: Path, root: Path) -> dict[str, Any]:
    """Build the pool unless it is current, and return its manifest."""
    return _reach("data.pool:build_pool", f"the pool {dest.name!r}")(recipe, dest, root)


def build_stream(recipe: Mapping[str, Any], pool: Path, dest: Path, root: Path) -> dict[str, Any]:
    """Build the stream unless it is current, and return its manifest."""
    build = _reach("data.stream:build_stream", f"the stream {dest.name!r}")
    return build(recipe, pool, dest, root)


def stored_data(path: Path, kind: str) -> dict[str, Any] | None:
    """The manifest of a `pool` or a `stream` that is built and intact."""
    return _reach("data.folder:intact", f"the {kind} {path.name!r}")(path, kind)


def pool_changes(recipe: Mapping[str, Any], dest: Path, root: Path) -> list[str]:
    """What a built pool was made from that is different now: its recipe, corpus or tokenizer."""
    return _reach("data.pool:changes", f"the pool {dest.name!r}")(recipe, dest, root)


def open_stream(path: Path) -> Any:
    """A built stream. Its `len` counts items, and its `tokens` those to predict."""
    return _reach("data.stream:Stream", f"the stream {path.name!r}")(path)


def audit(kind: str, *arguments: Any) -> Any:
    """The leak audit's report on a `saved_model`, an `own_model` or a `hub_model`."""
    subject = _reach(f"probes.audit_subjects:{kind}", "the audit")(*arguments)
    return _reach("probes.audit:audit", "the audit")(*subject)


def _reach(path: str, purpose: str) -> Any:
    require(purpose)
    return pkgutil.resolve_name(f"prespec.lab.{path}")


@dataclass(frozen=True)
class TextTask:
    """A kind of saved model that takes text: the class that loads it, and what that answers."""

    text_class: str
    outputs: list[dict[str, Any]]
    params: list[dict[str, Any]] = field(default_factory=list)

    @property
    def signature(self) -> dict[str, str]:
        """As MLflow's `ModelSignature.from_dict` reads it."""
        outputs = [column | {"required": True} for column in self.outputs]
        parts = {"inputs": [{"type": "string"}], "outputs": outputs, "params": self.params}
        return {name: json.dumps(columns) for name, columns in parts.items() if columns}


TEXT_TASKS = {
    "language-model": TextTask(
        "prespec.lab.models.text:LanguageModel",
        outputs=[
            {"name": "tokens", "type": "long"},
            {"name": "nats", "type": "double"},
            {"name": "perplexity", "type": "double"},
            {"name": "continuation", "type": "string"},
        ],
        params=[
            {"name": "tokens", "type": "long", "default": 32},
            {"name": "temperature", "type": "double", "default": 0.0},
            {"name": "seed", "type": "long", "default": 0},
        ],
    ),
    "autoencoder": TextTask(
        "prespec.lab.models.text:TextAutoencoder",
        outputs=[
            {
                "name": "codes",
                "type": "array",
                "items": {"type": "array", "items": {"type": "double"}},
            },
            {"name": "reconstruction", "type": "string"},
        ],
    ),
}
