"""Any Hugging Face encoder, as a function from token ids to the mean of each layer's states."""

import inspect
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from huggingface_hub import hf_hub_download

from prespec.errors import BadInput, PrespecError
from prespec.studies.pooling.attention import scale_by_position

Kind = Literal["static", "scaled", "positionless", "encoded"]
LINES_PER_BATCH = 128
PINNED = {"sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}


class HubEncoder:
    """`static` and `scaled` pool the input embeddings; `positionless` gives every token place 0."""

    def __init__(self, name: str, states: Kind, device: str, revision: str | None = None) -> None:
        try:
            import transformers
        except ImportError as error:
            raise PrespecError("a pretrained encoder needs `pip install 'prespec[hf]'`.") from error
        transformers.logging.disable_progress_bar()
        try:
            self.revision = _commit(name, revision or PINNED.get(name))
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, revision=self.revision
            )
            model = transformers.AutoModel.from_pretrained(
                name, revision=self.revision, use_safetensors=True, dtype=torch.float32
            )
        except (OSError, ValueError) as error:
            raise BadInput(
                f"encoder.name: cannot load {name!r}. Give a folder or a Hugging Face model "
                f"with safetensors weights. {error}"
            ) from error
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        self._model, self._states, self._device = encoder.to(device), states, device
        takes_positions = "position_ids" in inspect.signature(encoder.forward).parameters
        if states == "positionless" and not takes_positions:
            raise BadInput(
                f"encoder.name: {name!r} takes no position ids, so they cannot be made equal. "
                "Drop this arm from the scale."
            )
        marked = self._tokenizer("a", return_special_tokens_mask=True)
        ordinary = np.flatnonzero(np.array(marked.special_tokens_mask) == 0)
        self._prefix = marked.input_ids[: ordinary[0]]
        self._suffix = marked.input_ids[ordinary[-1] + 1 :]

    def tokens(self, text: str) -> list[int]:
        """The leading space makes a word's tokens the same wherever it stands."""
        return self._tokenizer.encode(" " + text, add_special_tokens=False)

    def pool(self, lines: list[list[int]]) -> np.ndarray:
        """[lines, layers, width], with the special tokens included in the mean."""
        pooled: dict[int, np.ndarray] = {}
        lengths = np.array([len(line) for line in lines])
        for length in np.unique(lengths):  # equal lengths need no padding
            rows = np.flatnonzero(lengths == length)
            for batch in np.split(rows, range(LINES_PER_BATCH, len(rows), LINES_PER_BATCH)):
                ids = [self._prefix + lines[row] + self._suffix for row in batch]
                pooled.update(zip(batch, self._pool_batch(ids), strict=True))
        return np.stack([pooled[row] for row in range(len(lines))])

    @torch.inference_mode()
    def _pool_batch(self, lines: list[list[int]]) -> np.ndarray:
        ids = torch.tensor(lines, device=self._device)
        if self._states in ("static", "scaled"):
            layers = [self._model.get_input_embeddings()(ids)]
        else:
            equal = {"position_ids": 0 * ids} if self._states == "positionless" else {}
            layers = self._model(input_ids=ids, output_hidden_states=True, **equal).hidden_states
        states = [layer.double().cpu().numpy() for layer in layers]  # the sum adds no error
        if self._states == "scaled":
            states = [scale_by_position(layer) for layer in states]
        return np.stack([layer.mean(axis=1) for layer in states], axis=1)


def _commit(name: str, revision: str | None) -> str | None:
    """The hub's commit for a branch, a tag or the latest. A folder has none."""
    if Path(name).is_dir():
        return None
    return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
