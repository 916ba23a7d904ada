"""Check and time the `paper` scale of each model on a GPU: python benchmarks/gpu.py [STUDY/ARM...]

Each arm takes its model and training settings from its study file, and trains for a few steps on
generated tokens through the shared trainer. Three things are checked: the device gives the CPU's
loss and gradients, a stopped run resumes to the losses of an unbroken one, and the loss falls.
"""

import contextlib
import copy
import json
import pkgutil
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import click
import torch

from prespec.context import JOURNAL, Context, Stopped
from prespec.lab.training.denoising import reconstruction_nats
from prespec.lab.training.language import NextToken
from prespec.lab.training.loop import Probe, train
from prespec.lab.training.saving import build_model
from prespec.lab.training.settings import TrainSettings
from prespec.lab.training.task import Batch
from prespec.plan.workspace import Workspace
from prespec.running.journal import Journal

ARMS = (
    "ladder/attention",
    "ladder/gpt2-matched",
    "geometry/gpt-shuffled",
    "geometry/mamba-shuffled",
    "curriculum-path/random_a",
)
MODELS = {
    "fock": "prespec.lab.models.fock.model:Fock",
    "gpt": "prespec.lab.models.gpt:GPT",
    "transformer": "prespec.lab.models.transformer:Transformer",
    "mamba": "prespec.lab.models.mamba.model:Mamba",
    "autoencoder": "prespec.lab.models.autoencoder:Autoencoder",
}
GPT2_VOCAB = 50_257
COMPARED_TOKENS = 48  # of each of two rows; the CPU has to run them too
DEVICE_TOLERANCE, RESUME_TOLERANCE = 1e-3, 1e-3  # relative


class Blocks(NextToken):
    """Blocks of tokens whose frequencies fall with their rank, so there is something to learn."""

    def __init__(self, vocab_size, block, rows):
        uniform = torch.rand(rows, block + 1, generator=torch.Generator().manual_seed(0))
        self.tokens = (vocab_size**uniform).long() - 1

    def rows(self, tokens):
        return len(self.tokens)

    def batch(self, start, stop):
        blocks = self.tokens[start:stop]
        return Batch(blocks, blocks[:, 1:].numel(), {})

    def sample(self):
        return self.tokens[:2, : COMPARED_TOKENS + 1]

    def evaluate(self, model):
        return {"val_loss": self.loss(model, self.sample())[0].item()}


class Lines(Blocks):
    """The same, cut to mixed lengths, for an autoencoder to rebuild."""

    def batch(self, start, stop):
        rows = self.tokens[start:stop].tolist()
        lines = [row[: 4 + sum(row) % (len(row) - 4)] for row in rows]
        return Batch(lines, sum(len(line) + 1 for line in lines), {})

    def sample(self):
        return self.batch(0, 2).data

    def loss(self, model, lines):
        return reconstruction_nats(model, lines, lines), None


def set_up(name, scale, steps, changes, device="cpu"):
    """A new model, its task and its training settings."""
    study, _, arm_name = name.partition("/")
    plan = Workspace.find(Path(__file__).parent).study(study, scale).plan
    arm = plan.arms[arm_name]
    vocab_size = plan.pools[arm.pool].get("vocab_size", GPT2_VOCAB)
    kind = arm.config["model"]["type"]
    types = {kind: pkgutil.resolve_name(MODELS[kind])}
    with torch.device(device):
        model = build_model(arm.config["model"], types, vocab_size, 0)
    settings = TrainSettings.parse(arm.config["train"] | {"evaluations": 1} | changes)
    length = plan.streams[arm.stream].get("block", model.context)
    rows = steps * settings.batch * settings.accumulate
    return model, (Lines if kind == "autoencoder" else Blocks)(vocab_size, length, rows), settings


def device_error(model, task, device):
    """How far the device's loss and gradient are from the CPU's, without TF32 or noise."""
    torch.set_float32_matmul_precision("highest")
    model = copy.deepcopy(model).eval()
    if hasattr(model, "open_paths"):
        model.open_paths()
    found = []
    for place in ("cpu", device):
        model.zero_grad()
        nats, _ = task.loss(model.to(place), task.sample())
        nats.backward()
        gradient = torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None])
        found.append((nats.detach().cpu().double(), gradient.cpu().double()))
    return max(((x - y).norm() / x.norm()).item() for x, y in zip(*found, strict=True))


def losses(model, task, settings, device, steps, stop_at=None):
    """Train a copy, stopping once and starting again if asked. Returns each step's loss and end."""
    ends = []

    def after_step(model, step, fraction):
        ends.append(time.perf_counter())  # the trainer has just waited for the device
        ctx.stopping = step == stop_at

    probes = [Probe(after_step, at=[step / steps for step in range(1, steps)])]
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2 if stop_at else 1):
            ctx = Context(Path(folder), device=device)
            with contextlib.suppress(Stopped):
                train(copy.deepcopy(model), task, settings, ctx, probes)
        journal = Journal(Path(folder) / JOURNAL)
        journal.read()
    return list(journal.curves["loss"].values()), ends, journal.results["tokens"]


def measure(name, scale, device, steps, changes):
    model, task, settings = set_up(name, scale, steps, changes)
    error = device_error(model, task, device)
    started = time.perf_counter()
    unbroken, ends, tokens = losses(model, task, settings, device, steps)
    resumed, _, _ = losses(model, task, settings, device, steps, stop_at=steps // 2)
    drift = max(abs(x / y - 1) for x, y in zip(resumed, unbroken, strict=True))
    return {
        "arm": name,
        "parameters": sum(p.numel() for p in model.parameters()),
        "mixed_precision": settings.mixed_precision,
        "compile": settings.compile,
        "deterministic": settings.deterministic,
        "tokens_per_s": round(tokens / steps / statistics.median(b - a for a, b in pairwise(ends))),
        "first_step_s": round(ends[0] - started, 1),
        "loss": [unbroken[0], unbroken[-1]],
        "device_error": error,
        "resume_error": drift,
        "passed": error < DEVICE_TOLERANCE
        and drift < RESUME_TOLERANCE
        and unbroken[-1] < unbroken[0],
    }


@click.command(help="Check and time each arm on a GPU. Prints one JSON object a line.")
@click.argument("arms", nargs=-1, metavar="[STUDY/ARM]...")
@click.option("--device", default="cuda", show_default=True)
@click.option("--scale", default="paper", show_default=True)
@click.option("--steps", type=click.IntRange(4, 100), default=10, show_default=True)
@click.option("--mixed-precision/--no-mixed-precision", default=None, help="Default: the study's.")
@click.option("--compile/--no-compile", default=None, help="Default: the study's.")
@click.option("--deterministic/--no-deterministic", default=None, help="Default: the study's.")
def main(arms, device, scale, steps, **switches):
    cuda = device.startswith("cuda")
    if cuda and not torch.cuda.is_available():
        raise click.UsageError("torch sees no GPU. To try this script: --device cpu --scale smoke")
    changes = {name: value for name, value in switches.items() if value is not None}
    passed = True
    for name in arms or ARMS:
        row = measure(name, scale, device, steps, changes)
        if cuda:
            row["card"] = torch.cuda.get_device_name(device)
            row["peak_gib"] = round(torch.cuda.max_memory_allocated(device) / 2**30, 1)
            torch.cuda.reset_peak_memory_stats(device)
        print(json.dumps(row), flush=True)
        passed &= row["passed"]
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
