"""The models that `prespec audit` can load, each with windows of tokens to audit it on."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from prespec.errors import BadInput, PrespecError
from prespec.lab.models.loading import CONFIG, VALIDATION, load_model
from prespec.lab.probes.audit import WINDOWS, read_logits
from prespec.lab.training.saving import import_object

DEFAULT_LENGTH = 64
_LOAD_ERRORS = (OSError, SafetensorError, RuntimeError, TypeError, ValueError)


def saved_model(folder: Path, length: int | None) -> tuple[nn.Module, Tensor]:
    """A run's files or an export, on the blocks that it was validated on."""
    if not (folder / CONFIG).is_file() or not (folder / VALIDATION).is_file():
        raise BadInput(
            f"{folder} holds no language model saved by prespec: expected {CONFIG} and "
            f"{VALIDATION}. For a Hugging Face folder, write hf:{folder}."
        )
    try:
        blocks = safetensors.torch.load_file(folder / VALIDATION)["tokens"]
        return load_model(folder), blocks[:WINDOWS, :-1][:, :length]
    except (*_LOAD_ERRORS, ImportError, AttributeError, KeyError) as error:
        raise BadInput(f"cannot load the model in {folder}: {error}") from error


def own_model(
    path: str, settings: dict[str, Any], weights: Path | None, length: int | None
) -> tuple[nn.Module, Tensor]:
    """What `module:name(**settings)` returns, on random tokens."""
    build = import_object(path, "TARGET")
    torch.manual_seed(0)
    try:
        model = build(**settings)
    except (TypeError, ValueError) as error:
        raise BadInput(f"cannot call {path} with --settings {settings}: {error}") from error
    if not isinstance(model, nn.Module):
        raise BadInput(f"{path} must return a torch.nn.Module, found {type(model).__name__}.")
    if weights:
        try:
            safetensors.torch.load_model(model, weights)
        except _LOAD_ERRORS as error:
            raise BadInput(f"{weights} is not a safetensors file of {path}: {error}") from error
    context = getattr(model, "context", None)
    return model, _random_tokens(model, length or _fitting(context))


def hub_model(name: str, length: int | None) -> tuple[nn.Module, Tensor]:
    """A Hugging Face causal language model, on random tokens. None of its own code is run."""
    try:
        import transformers
    except ImportError as error:
        raise PrespecError("a Hugging Face model needs `pip install 'prespec[hf]'`.") from error
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False
        )
    except _LOAD_ERRORS as error:
        raise BadInput(
            f"cannot load {name!r}. Give the name or folder of a causal language model with "
            f"safetensors weights. {error}"
        ) from error
    context = getattr(model.config, "max_position_embeddings", None)
    return model, _random_tokens(model, length or _fitting(context))


def _fitting(context: Any) -> int:
    return min(context, DEFAULT_LENGTH) if isinstance(context, int) else DEFAULT_LENGTH


def _random_tokens(model: nn.Module, length: int) -> Tensor:
    """The model's own output says how large its vocabulary is."""
    with torch.no_grad():
        vocab_size = read_logits(model.eval(), torch.zeros(1, length, dtype=torch.int64)).shape[-1]
    return torch.randint(vocab_size, (WINDOWS, length), generator=torch.Generator().manual_seed(0))
