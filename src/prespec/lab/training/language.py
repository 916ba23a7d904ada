"""The task of predicting the next token of fixed-length blocks."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import xxhash
from torch import Tensor

from prespec.context import Context
from prespec.errors import BadInput
from prespec.lab.cpu.halves import halving, in_halves
from prespec.lab.data.floors import floors
from prespec.lab.data.multiset import Multiset
from prespec.lab.data.pool import Pool
from prespec.lab.data.stream import Stream
from prespec.lab.models.text import token_losses
from prespec.lab.probes.ngrams import seen_floors
from prespec.lab.training.cross_entropy import chunked_cross_entropy
from prespec.lab.training.task import Batch

CPU_SCORING_TOKENS = 2048  # in one forward pass
GPU_SCORING_TOKENS = 8192
MOST_COUNTED_TOKENS = 2**26


class NextToken:
    """The loss on blocks [B, T + 1], by the fastest way that the model offers."""

    def loss(self, model: Any, blocks: Tensor) -> tuple[Tensor, Tensor | None]:
        blocks = blocks.to(next(model.parameters()).device, torch.int64)
        inputs, targets, penalty = blocks[:, :-1], blocks[:, 1:], None
        if not hasattr(model, "readout_weights"):
            score = _from_logits
        elif model.training and hasattr(model, "features_and_penalty"):
            score, (inputs, penalty) = _from_features, model.features_and_penalty(inputs)
        else:
            score = _from_tokens
        (nats,) = in_halves(lambda x, y: (score(model, x, y.flatten())[None],), inputs, targets)
        return nats.sum(), penalty

    @torch.no_grad()
    def mean_loss(self, model: Any, blocks: Tensor) -> float:
        """Nats a token, with the model in whichever mode it is in."""
        tokens = CPU_SCORING_TOKENS if next(model.parameters()).is_cpu else GPU_SCORING_TOKENS
        length = blocks.shape[1] - 1
        parts = blocks.split(max(1, tokens // length))
        with halving(model, len(parts[0]) * length):
            return sum(self.loss(model, part)[0].item() for part in parts) / (len(blocks) * length)


def _from_logits(model: Any, x: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(model(x).flatten(0, 1), targets, reduction="sum")


def _from_tokens(model: Any, x: Tensor, targets: Tensor) -> Tensor:
    return _from_features(model, model.features(x), targets)


def _from_features(model: Any, x: Tensor, targets: Tensor) -> Tensor:
    weight, bias = model.readout_weights()
    return chunked_cross_entropy(x.flatten(0, 1), weight, bias, targets)


class LanguageTask(NextToken):
    """A stream of blocks to train on, and validation blocks that are the same for every arm.

    `tuning` holds further blocks of the validation split, to choose settings on. None is scored.
    """

    def __init__(
        self, pool: Path | None, stream: Path | None, validation_blocks: int, tuning_blocks: int = 0
    ) -> None:
        if pool is None or stream is None:
            raise BadInput("config: a language model needs a `pool` and a `stream`. Name both.")
        self.pool, self.stream = Pool(pool), Stream(stream)
        self.vocab_size = self.pool.vocab_size
        self.counts = torch.tensor(self.pool.unigram)
        numbers = self.stream.sample_block_numbers(self.pool, validation_blocks + tuning_blocks)
        self.block = self.stream.block or 0
        self._scored = numbers[:validation_blocks]
        self.validation, self.tuning = (
            torch.from_numpy(self.pool.validation.blocks(part, self.block))
            for part in (self._scored, numbers[validation_blocks:])
        )
        if len(self.tuning) < tuning_blocks:
            raise BadInput(
                f"config.tuning_blocks: the validation split has {len(numbers):,} blocks, too few "
                f"for {validation_blocks:,} to score and {tuning_blocks:,} more. Ask for fewer."
            )
        if not len(self.validation):
            raise BadInput(
                f"pools.{pool.name}: the validation split is shorter than one block of "
                f"{self.block} tokens. Raise `validation` or add text."
            )

    def prepare(self, model: Any) -> None:
        """Check that a new model fits the blocks, and give it the unigram counts if it asks."""
        if getattr(model, "context", self.block) < self.block:
            raise BadInput(
                f"config.model.context: expected at least the stream's block, {self.block}, "
                f"found {model.context}."
            )
        if hasattr(model, "init_from_counts"):
            model.init_from_counts(self.counts)

    def rows(self, tokens: int | None) -> int:
        if tokens is None:
            return len(self.stream)
        rows, rest = divmod(tokens, self.block)
        if rest:
            raise BadInput(
                f"config.train.tokens: expected whole blocks of {self.block} tokens, found "
                f"{tokens}. The next such budget is {(rows + 1) * self.block}."
            )
        self.stream.require(rows)
        return rows

    def batch(self, start: int, stop: int) -> Batch:
        blocks, seen = self.stream.blocks(self.pool, start, stop), Multiset()
        seen.add(blocks)
        return Batch(torch.from_numpy(blocks), len(blocks) * self.block, {"digest": seen.total})

    def evaluate(self, model: Any) -> dict[str, float]:
        nats = self.mean_loss(model, self.validation)
        return {"val_loss": nats, "val_ppl": perplexity(nats)}

    def report(self, model: Any, ctx: Context) -> None:
        """Report `block_loss`, with each validation block as an item, and any `tuning_ppl`.

        A block belongs to the document that holds its middle. Its id names its tokens too, so that
        blocks of different pools are never paired.
        """
        blocks = self.validation.to(next(model.parameters()).device)
        ends = np.flatnonzero(self.pool.validation.tokens == self.pool.eos_id)
        documents = np.searchsorted(ends, self._scored * self.block + (self.block + 1) // 2)
        ids = [
            f"{number}-{xxhash.xxh32_hexdigest(block.tobytes())}"
            for number, block in zip(self._scored, self.validation.numpy(), strict=True)
        ]
        ctx.items("block_loss", ids, token_losses(model, blocks).mean(1).tolist(), documents)
        if len(self.tuning):
            ctx.result(tuning_ppl=perplexity(self.mean_loss(model, self.tuning)))

    def seen_floors(self, tokens: int | None) -> dict[str, float]:
        """`floors` and a trigram's, counted on the blocks that this budget reads, each once."""
        numbers = np.unique(self.stream.indices[: self.rows(tokens)])
        if len(numbers) * self.block > MOST_COUNTED_TOKENS:
            raise BadInput(
                f"config.floors: `seen` counts at most {MOST_COUNTED_TOKENS:,} tokens, and this "
                f"budget reads {len(numbers) * self.block:,}. Use `pool`."
            )
        seen = self.pool.train.blocks(numbers, self.block)
        return seen_floors(seen, self.validation.numpy(), self.vocab_size)

    def floors(self) -> dict[str, float]:
        """The perplexities that counting alone reaches on the validation blocks."""
        return floors(self.pool, self.validation.numpy())


def perplexity(nats: float) -> float:
    return torch.tensor(nats, dtype=torch.float64).exp().item()  # infinite where math.exp raises
