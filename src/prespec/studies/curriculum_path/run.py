"""One arm: train an autoencoder on one order of the lines, and take its anatomy on the way."""

from typing import Any

import safetensors.numpy

from prespec.context import Context
from prespec.errors import BadInput
from prespec.lab.data.pool import Pool
from prespec.lab.data.stream import Stream
from prespec.lab.models.autoencoder import Autoencoder
from prespec.lab.settings import Settings
from prespec.lab.training.denoising import DenoisingTask, Noise
from prespec.lab.training.loop import Probe, Trained, train
from prespec.lab.training.saving import build_model, save_model
from prespec.lab.training.settings import TrainSettings
from prespec.studies.curriculum_path.anatomy import Anatomy, AnatomySettings

MODELS = {"autoencoder": Autoencoder}
FOLLOWED = ("f1_short", "f1_long", "surf_x")  # also reported as lists, one value a checkpoint


class Config(Settings):
    pool: str
    stream: str
    model: dict[str, Any]
    train: dict[str, Any]
    noise: dict[str, Any]
    anatomy: dict[str, Any]


def run(config: dict[str, Any], ctx: Context) -> None:
    sections = Config.parse(config)
    settings, probing = TrainSettings.parse(sections.train), AnatomySettings.parse(sections.anatomy)
    if ctx.pool is None or ctx.stream is None:
        raise BadInput("this study needs a built pool and stream. Start it with `prespec run`.")
    pool, stream = Pool(ctx.pool), Stream(ctx.stream)
    model: Any = build_model(sections.model, MODELS, pool.vocab_size, ctx.seed)
    longest = stream.recipe.max_tokens
    if longest is None or longest > model.context:
        raise BadInput(
            f"streams.{sections.stream}.max_tokens: expected at most config.model.context, "
            f"which is {model.context}, found {longest}. Change either."
        )
    anatomy = Anatomy(pool, stream, probing, model.context)
    task = DenoisingTask(pool, stream, Noise.parse(sections.noise), model.mask, anatomy.validation)

    def measure(model: Any, step: int, fraction: float) -> dict[str, float]:
        figures, rows = anatomy.measure(model, with_chrf=fraction == 1)
        ctx.log(step, **{name: figures[name] for name in FOLLOWED})
        ctx.table("over_training", ({"length": r["length"], "f1": r["f1"]} for r in rows), step)
        if fraction in (0, 1):
            name = "geometry" if fraction else "untrained_geometry"
            safetensors.numpy.save_file(anatomy.geometry(model), ctx.dir / f"{name}.safetensors")
        if fraction == 1:
            ctx.table("by_length", rows)
            ctx.table("samples", anatomy.samples(model))
            ctx.result(chrf_long=rows[-1]["chrf"])
        return figures

    fractions = [i / probing.checkpoints for i in range(probing.checkpoints + 1)]
    trained = train(model, task, settings, ctx, probes=[Probe(measure, at=fractions)])
    if ctx.rank == 0:
        _report(trained, ctx)
        save_model(model, sections.model, pool.vocab_size, ctx, task="autoencoder")


def _report(trained: Trained, ctx: Context) -> None:
    untrained, *checkpoints = trained.findings
    ctx.result(
        **trained.evaluations[-1],
        **checkpoints[-1],
        **{f"{name}_path": [figures[name] for figures in checkpoints] for name in FOLLOWED},
        best_val_f1=max(evaluation["val_f1"] for evaluation in trained.evaluations),
        untrained_surf_x=untrained["surf_x"],
        lines=trained.digests["lines"],  # added up like a digest, but better read as a number
    )
