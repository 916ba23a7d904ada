"""A training step of the `attention` arm at laptop size, against the plain autograd reference."""

import sys
from pathlib import Path

import torch
from cases._steps import next_token_loss, our_step, plain_step, random_blocks

from prespec.lab.models.fock.model import Fock

sys.path.append(str(Path(__file__).parents[2] / "tests"))

from fock_oracle import LAPTOP, Oracle  # noqa: E402

VOCAB, BATCH = 2048, 16


def build(settings):
    torch.manual_seed(0)
    model = Fock(VOCAB, **settings)
    model.open_paths()  # as in a model that has trained for a while
    return model, random_blocks(VOCAB, BATCH * LAPTOP["context"] // model.context, model.context)


def flops(settings):
    """A token's large products: the wells of each layer and of the penalty, and the readout."""
    model, _ = build(settings)
    return 6 * ((model.settings.layers + 1) * model.wells.shape.numel() + model.readout.numel())


def ours(settings=LAPTOP):
    model, blocks = build(settings)
    return our_step(model, blocks, blocks[:, 1:].numel())


def reference(settings=LAPTOP):
    model, blocks = build(settings)
    oracle = Oracle(model)

    def loss():
        logits, penalty = oracle(blocks[:, :-1])
        return next_token_loss(logits, blocks) + penalty

    return plain_step(oracle, loss, blocks[:, 1:].numel())


UNIT, TARGET, TUNED, FLOPS = "tokens", 3.0, True, flops(LAPTOP)
PEERS = {"plain autograd": reference}
