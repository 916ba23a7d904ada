"""A tiny task with ragged rows, and a script that trains on it in a process of its own."""

import os
import signal
import sys
from pathlib import Path

import torch
import xxhash
from safetensors.torch import save_file
from torch import nn

from prespec.context import JOURNAL, Context
from prespec.lab.cpu import halves
from prespec.lab.training.cross_entropy import chunked_cross_entropy
from prespec.lab.training.loop import Probe, train
from prespec.lab.training.settings import TrainSettings
from prespec.lab.training.task import Batch
from prespec.running.journal import Journal

VOCAB = 11


class Toy(nn.Module):
    independent_rows = True

    def __init__(self, noise=0.0):
        super().__init__()
        torch.manual_seed(0)
        self.embedding = nn.Embedding(VOCAB, 8)
        self.hidden = nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Dropout(noise))
        self.readout = nn.Linear(8, VOCAB)
        self.unused = nn.Parameter(torch.ones(3))
        self.register_buffer("ramp", torch.zeros(()))

    def set_progress(self, fraction):
        self.ramp.fill_(fraction)

    def clip_groups(self):
        return [
            ([self.embedding.weight], 0.01, True),
            (list(self.hidden.parameters()), 0.05, False),
        ]

    def forward(self, tokens):
        return self.hidden(self.embedding(tokens)) * (1 + self.ramp)


class Counting:
    """Each row counts upwards, and the model must name the next number."""

    def __init__(self, rows=49):
        self.stream = [torch.arange(i, i + 2 + i * 7 % 5) % VOCAB for i in range(rows)]

    def rows(self, tokens):
        return len(self.stream)

    def batch(self, start, stop):
        rows = self.stream[start:stop]
        digest = sum(xxhash.xxh3_128_intdigest(row.numpy().tobytes()) for row in rows)
        data = torch.cat([row[:-1] for row in rows]), torch.cat([row[1:] for row in rows])
        return Batch(data, len(data[1]), {"digest": digest})

    def loss(self, model, data):
        (features,) = halves.in_halves(lambda tokens: (model(tokens),), data[0])
        nats = chunked_cross_entropy(features, model.readout.weight, model.readout.bias, data[1])
        return nats, 0.1 * features.square().mean()

    def evaluate(self, model):
        batch = self.batch(0, 8)
        return {"val_loss": self.loss(model, batch.data)[0].item() / batch.tokens}


def run(folder, *, model=None, task=None, probes=(), ctx=None, **settings):
    """Train, and return the weights, the journal and what `train` returned."""
    model = model or Toy()
    settings = TrainSettings.parse({"batch": 4, "lr": 0.05, "evaluations": 3} | settings)
    trained = train(model, task or Counting(), settings, ctx or Context(folder), probes)
    return model.state_dict(), read_journal(folder), trained


def read_journal(folder):
    journal = Journal(folder / JOURNAL)
    journal.read()
    return journal


def main(folder, kill_at):
    """`kill_at` is the share of the budget at which rank 0 kills itself, or a negative number."""
    halves.LEAST_WORK = 0
    ctx = Context(folder, rank=int(os.environ.get("RANK", 0)))
    kill = Probe(lambda *_: os.kill(os.getpid(), signal.SIGKILL), [kill_at] * (kill_at >= 0))
    weights, _, _ = run(folder, ctx=ctx, probes=[kill], checkpoint_seconds=0, **SCRIPT_SETTINGS)
    if ctx.rank == 0:
        save_file(weights, ctx.dir / "weights.safetensors")


SCRIPT_SETTINGS = {"batch": 3, "accumulate": 2, "clip": "groups"}  # the last batch is one row

if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
