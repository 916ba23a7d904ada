"""A saved model that takes and gives text of any length, loaded from a run's folder or an export.

This file is exported with the weights, so it raises plain `ValueError`s.
"""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from prespec.lab.models.loading import TOKENIZER, VALIDATION, load_model

TOKENS_PER_BATCH = 2048
MOST_NEW_TOKENS = 4096
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\s*\n\s*")


class Score(NamedTuple):
    tokens: int  # those predicted: all but the first
    nats: float  # their total loss
    perplexity: float | None  # None when there was nothing to predict


@torch.no_grad()
def token_losses(model: Any, blocks: Tensor) -> Tensor:
    """The nats [N, T] of each token of blocks [N, T + 1] but the first."""
    losses = [
        F.cross_entropy(
            model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten(), reduction="none"
        )
        for batch in blocks.split(max(TOKENS_PER_BATCH // blocks.shape[1], 1))
    ]
    return torch.cat(losses).double().view(len(blocks), -1)


class _TextModel:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.model: Any = load_model(folder)
        self.tokenizer = Tokenizer.from_file(str(self.folder / TOKENIZER))
        self.tokenizer.encode_special_tokens = True  # a marker typed in the text stays text

    def _tokens(self, text: str) -> list[int]:
        """Pools encode each sentence after a space, as it reads in running text."""
        return self.tokenizer.encode(" " + text.removeprefix(" "), add_special_tokens=False).ids


class LanguageModel(_TextModel):
    """Scores and continues text, through windows as long as the blocks that it was validated on."""

    def __init__(self, folder: str | Path) -> None:
        super().__init__(folder)
        self._validation = load_file(self.folder / VALIDATION)["tokens"].long()  # [N, T + 1]
        self.window = self._validation.shape[1] - 1

    def validation_perplexity(self) -> float:
        """On the blocks that the run was scored on, so it gives the run's last recorded value."""
        return math.exp(token_losses(self.model, self._validation).mean())

    def score(self, text: str) -> Score:
        """Each token but the first is predicted once. Long texts go in half-overlapping windows."""
        tokens = torch.tensor(self._tokens(text))
        predicted = len(tokens) - 1
        if predicted < 1:
            return Score(0, 0.0, None)
        width = min(self.window, predicted)
        ends = torch.tensor([*range(width, predicted, max(width // 2, 1)), predicted])
        losses = token_losses(self.model, tokens.unfold(0, width + 1, 1)[ends - width])
        new = ends.diff(prepend=torch.zeros(1, dtype=torch.long))  # not in the window before
        nats = float(losses[torch.arange(width) >= width - new[:, None]].sum())
        return Score(predicted, nats, math.exp(nats / predicted))

    @torch.no_grad()
    def continue_text(
        self, text: str, tokens: int = 32, temperature: float = 0.0, seed: int = 0
    ) -> str:
        """What follows `text`. A temperature of 0 always takes the likeliest token."""
        if not (0 <= tokens <= MOST_NEW_TOKENS and temperature >= 0):
            raise ValueError(
                f"expected 0 to {MOST_NEW_TOKENS} tokens and a temperature of at least 0, "
                f"found {tokens} and {temperature}"
            )
        line = self._tokens(text) or [0]
        given, generator = len(line), torch.Generator().manual_seed(seed)
        for _ in range(tokens):
            logits = self.model(torch.tensor([line[-self.window :]]))[0, -1].double()
            if temperature:
                chances = ((logits - logits.max()) / temperature).softmax(-1)
                line.append(int(torch.multinomial(chances, 1, generator=generator)))
            else:
                line.append(int(logits.argmax()))
        return self.tokenizer.decode(line[given:])


class TextAutoencoder(_TextModel):
    """Gives each sentence a code. A sentence that is too long for the model gets several."""

    def encode(self, text: str) -> Tensor:
        """The codes [pieces, Z] of the text, in order."""
        pieces = [piece for sentence in self._sentences(text) for piece in sentence]
        return self._encode(pieces)

    def reconstruct(self, text: str) -> str:
        """The text as it comes back from its codes, with a space between sentences."""
        sentences = self._sentences(text)
        codes = self._encode([piece for sentence in sentences for piece in sentence])
        decoded = (line for batch in codes.split(self._rows) for line in self.model.decode(batch))
        texts = [
            self.tokenizer.decode([token for _ in sentence for token in next(decoded)])
            for sentence in sentences
        ]
        return " ".join(text.strip() for text in texts)

    @property
    def _rows(self) -> int:
        return max(TOKENS_PER_BATCH // self.model.context, 1)

    def _sentences(self, text: str) -> list[list[list[int]]]:
        """For each sentence, its tokens in pieces that fit the model."""
        longest = self.model.context
        lines = (self._tokens(part) for part in SENTENCE_END.split(text.strip()) if part)
        return [[ids[i : i + longest] for i in range(0, len(ids), longest)] for ids in lines]

    @torch.no_grad()
    def _encode(self, pieces: list[list[int]]) -> Tensor:
        starts = range(0, len(pieces), self._rows)
        codes = [self.model.encode(pieces[start : start + self._rows]) for start in starts]
        return torch.cat(codes) if codes else self.model.encode([[0]])[:0]
