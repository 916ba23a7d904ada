"""The ladder's models on associative recall, where a mechanism of memory has a price."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from prespec.context import Context
from prespec.errors import BadInput
from prespec.lab.settings import Fraction, Settings
from prespec.lab.training.loop import train
from prespec.lab.training.recall import RecallSettings, RecallTask
from prespec.lab.training.saving import build_model
from prespec.lab.training.settings import TrainSettings
from prespec.studies.ladder import MODELS


class Config(Settings):
    model: dict[str, Any]
    train: dict[str, Any]
    recall: dict[str, Any] = {}
    learnt_at: Fraction = 0.9  # the accuracy at which an arm has learnt the task


def run(config: dict[str, Any], ctx: Context) -> None:
    # A scale of the ladder cannot remove the keys that text needs, so it sets them to null.
    plan = Config.parse({key: value for key, value in config.items() if value is not None})
    settings, task = TrainSettings.parse(plan.train), RecallTask(RecallSettings.parse(plan.recall))
    model = build_model(plan.model, MODELS, task.vocab_size, ctx.seed)
    if getattr(model, "context", task.block) < task.block:
        raise BadInput(
            f"config.model.context: expected at least a row's {task.block} tokens, "
            f"found {model.context}."
        )
    trained = train(model, task, settings, ctx)
    if ctx.rank:
        return
    steps = sorted(settings.evaluation_steps(trained.steps))
    accuracies = [evaluation["accuracy"] for evaluation in trained.evaluations]
    ctx.result(
        **trained.evaluations[-1],
        steps_to_learn=steps_to_reach(plan.learnt_at, steps, accuracies),
        mean_val_loss=fmean(evaluation["val_loss"] for evaluation in trained.evaluations),
        learnt=int(max(accuracies) >= plan.learnt_at),
        parameters=sum(parameter.numel() for parameter in model.parameters()),
    )


def steps_to_reach(level: float, steps: Sequence[int], accuracies: Sequence[float]) -> int:
    """The first evaluation at that level. An arm that never gets there is charged its budget."""
    reached = (step for step, found in zip(steps, accuracies, strict=True) if found >= level)
    return next(reached, steps[-1])
