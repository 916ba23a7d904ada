"""A ready-made entry: train a language model, with a user's model and probes if they give any."""

from typing import Any

from pydantic import NonNegativeInt, PositiveInt

from prespec.context import Context
from prespec.lab.models.fock.model import Fock
from prespec.lab.models.gpt import GPT
from prespec.lab.models.mamba.model import Mamba
from prespec.lab.models.transformer import Transformer
from prespec.lab.settings import Fraction, Settings
from prespec.lab.training.language import LanguageTask
from prespec.lab.training.loop import Probe, train
from prespec.lab.training.saving import build_model, import_object, save_model
from prespec.lab.training.settings import TrainSettings

MODELS = {"fock": Fock, "gpt": GPT, "mamba": Mamba, "transformer": Transformer}


class Config(Settings):
    pool: str
    stream: str
    model: dict[str, Any]
    train: dict[str, Any]
    validation_blocks: PositiveInt = 256
    tuning_blocks: NonNegativeInt = 0
    probes: list[str] = []  # import paths of functions from a model to named numbers
    probe_at: list[Fraction] = [0, 0.25, 0.5, 0.75, 1]


def run(config: dict[str, Any], ctx: Context) -> None:
    plan = Config.parse(config)
    task = LanguageTask(ctx.pool, ctx.stream, plan.validation_blocks, plan.tuning_blocks)
    model = build_model(plan.model, MODELS, task.vocab_size, ctx.seed)
    task.prepare(model)
    probes = [import_object(path, "config.probes") for path in plan.probes]

    def measure(model: Any, step: int, fraction: float) -> None:
        for probe in probes:
            ctx.log(step, **(values := probe(model)))
            ctx.result(**values)

    settings = TrainSettings.parse(plan.train)
    trained = train(model, task, settings, ctx, [Probe(measure, plan.probe_at)])
    if ctx.rank == 0:
        ctx.result(**trained.evaluations[-1], **task.floors())
        task.report(model, ctx)
        scored = task.validation
        save_model(
            model, plan.model, task.vocab_size, ctx, task="language-model", validation=scored
        )
