"""Training steps on random tokens: forward, backward, clipping and AdamW."""

from typing import NamedTuple

import torch
import torch.nn.functional as F

from prespec.lab.training.hardware import join_ranks
from prespec.lab.training.language import NextToken
from prespec.lab.training.settings import TrainSettings
from prespec.lab.training.step import Stepper
from prespec.lab.training.task import Batch

LR = 1e-4


class Shape(NamedTuple):
    vocab: int = 4096
    width: int = 128
    layers: int = 4
    block: int = 128
    batch: int = 16

    def blocks(self):
        return random_blocks(self.vocab, self.batch, self.block)

    @property
    def tokens(self):
        return self.batch * self.block


USUAL = Shape()
ODD = Shape(vocab=3001, width=100, layers=3, block=75, batch=21)  # no size suits a vector unit


def random_blocks(vocab_size, batch, block):
    return torch.randint(vocab_size, (batch, block + 1), generator=torch.Generator().manual_seed(0))


def our_step(model, data, tokens, task=None):
    """The trainer's own step on one batch. The task is next-token prediction unless given."""
    with join_ranks("cpu") as ranks:
        stepper = Stepper(model.train(), task or NextToken(), TrainSettings(batch=1, lr=LR), ranks)
    return lambda: stepper.step([Batch(data, tokens, {})], [0], LR).tokens


def plain_step(model, loss, tokens):
    """The usual loop around `loss()`, with the fastest AdamW that torch has."""
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=LR, fused=True)

    def step():
        loss().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return tokens

    return step


def next_token_loss(logits, blocks):
    return F.cross_entropy(logits.flatten(0, 1), blocks[:, 1:].flatten())
