"""Build a model from the `model:` section of a config, and save it so that it loads anywhere."""

import inspect
import json
import pkgutil
import shutil
from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from prespec.context import Context
from prespec.errors import BadInput, unknown
from prespec.lab.models import loading


def build_model(
    config: Mapping[str, Any], types: Mapping[str, Any], vocab_size: int, seed: int
) -> nn.Module:
    """`config["type"]` is a key of `types` or an import path; the other keys go to the class."""
    kind = config.get("type")
    if isinstance(kind, str) and ":" in kind:
        model_class = import_object(kind, "config.model.type")
    elif isinstance(kind, str) and kind in types:
        model_class = types[kind]
    else:
        raise BadInput(f"config.model: {unknown('type', kind, types)} Or give module:Class.")
    settings = _settings(config, vocab_size)
    accepted = inspect.signature(model_class).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for key in sorted(settings.keys() - accepted.keys()):
            raise BadInput(f"config.model: {unknown(f'{kind} setting', key, accepted)}")
    torch.manual_seed(seed)
    try:
        return model_class(**settings)
    except BadInput:
        raise
    except (TypeError, ValueError) as error:
        raise BadInput(f"config.model ({kind}): {error}") from error


def import_object(path: str, field: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise BadInput(f"{field}: cannot import {path!r} as module:name ({error}).") from error


def save_model(
    model: nn.Module,
    config: Mapping[str, Any],
    vocab_size: int,
    ctx: Context,
    *,
    task: str,
    validation: Tensor | None = None,
) -> None:
    """Leave in `ctx.dir` all that `load_model` needs, and the tokens that were scored."""
    module = type(model).__module__
    description = {
        "version": loading.VERSION,
        "class": f"{module}:{type(model).__qualname__}",
        "task": task,
        "settings": _settings(config, vocab_size),
    }
    (ctx.dir / loading.CONFIG).write_text(json.dumps(description, indent=2) + "\n", "utf-8")
    safetensors.torch.save_model(model, str(ctx.dir / loading.WEIGHTS))
    if ctx.pool is not None:
        shutil.copyfile(ctx.pool / loading.TOKENIZER, ctx.dir / loading.TOKENIZER)
    if validation is not None:
        compact = validation.to(torch.uint16 if vocab_size <= 2**16 else torch.int32)
        safetensors.torch.save_file({"tokens": compact.contiguous()}, ctx.dir / loading.VALIDATION)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    ctx.model(task=task, modules=[loading.__name__, module], parameters=parameters)
    ctx.result(parameters=parameters)


def _settings(config: Mapping[str, Any], vocab_size: int) -> dict[str, Any]:
    if "vocab_size" in config:
        raise BadInput("config.model.vocab_size: the pool sets this. Remove the key.")
    return {"vocab_size": vocab_size} | {k: v for k, v in config.items() if k != "type"}
