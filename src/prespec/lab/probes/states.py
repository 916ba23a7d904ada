"""Hidden states of a language model, ours or Hugging Face's, for words and for running text.

Layer 0 is the embedding output, and layer l the output of block l before any final norm.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from prespec.errors import BadInput

TOKENS_AT_ONCE = 4096


@torch.no_grad()
def layer_states(model: Any, tokens: Tensor, stride: int = 1) -> Tensor:
    """Every stride-th position of tokens [B, T], as [layers + 1, B, positions, d] on the CPU."""
    read = getattr(model, "hidden_states", partial(_hugging_face_states, model))
    device, batches = next(model.parameters()).device, []
    for rows in tokens.split(max(1, TOKENS_AT_ONCE // tokens.shape[1])):
        states = [state[:, ::stride] for state in read(rows.to(device))]
        batches.append(torch.stack(states).float().cpu())
    return torch.cat(batches, 1)


def word_states(
    model: Any, encode: Callable[[str], list[int]], words: Sequence[str], prefix: str = ""
) -> np.ndarray:
    """Each word's states, averaged over its own tokens: [layers + 1, words, d].

    A word is fed alone, or after `prefix`. It gets a leading space, so that it has the tokens
    that it has inside a sentence. `encode` must add no special tokens.
    """
    before = encode(prefix) if prefix else []
    spelt = [encode(f" {word}") for word in words]
    if not spelt or not all(spelt):
        raise BadInput(f"expected words of at least one token each, found {list(words)!r}.")
    means: dict[int, Tensor] = {}
    for length in set(map(len, spelt)):  # no padding, so a model need not be causal
        rows = [i for i, tokens in enumerate(spelt) if len(tokens) == length]
        states = layer_states(model, torch.tensor([before + spelt[i] for i in rows]))
        means |= dict(zip(rows, states[:, :, len(before) :].mean(2).unbind(1), strict=True))
    return torch.stack([means[i] for i in range(len(words))], 1).numpy()


def _hugging_face_states(model: Any, tokens: Tensor) -> list[Tensor]:
    """Listen at the blocks: what `output_hidden_states` holds differs between architectures."""
    depth = getattr(getattr(model, "config", None), "num_hidden_layers", None)
    stacks = [m for m in model.modules() if isinstance(m, nn.ModuleList) and len(m) == depth]
    if len(stacks) != 1:
        raise BadInput(
            f"{type(model).__name__} is not a Hugging Face model with one stack of blocks. "
            "Add hidden_states(tokens[B, T]), returning one [B, T, d] tensor a layer."
        )
    states: list[Tensor] = []

    def listen(_: nn.Module, given: tuple[Tensor, ...], output: Any) -> None:
        if not states:
            states.append(given[0])
        states.append(output[0] if isinstance(output, tuple) else output)

    with ExitStack() as hooks:
        for block in stacks[0]:
            hooks.enter_context(block.register_forward_hook(listen))
        model.base_model(tokens)
    return states
