"""The mechanism ladder: train one arm, audit it for leaks, then switch its mechanisms off."""

from dataclasses import asdict
from statistics import fmean
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from prespec.context import Context
from prespec.errors import BadInput
from prespec.lab.data.multiset import Multiset
from prespec.lab.models.fock.model import Fock
from prespec.lab.models.gpt import GPT
from prespec.lab.models.transformer import Transformer
from prespec.lab.probes.audit import WINDOWS, Verdict, audit, worst
from prespec.lab.settings import Fraction, Settings
from prespec.lab.training.language import LanguageTask
from prespec.lab.training.loop import Probe, train
from prespec.lab.training.saving import build_model, save_model
from prespec.lab.training.settings import TrainSettings

MODELS = {"fock": Fock, "gpt": GPT, "transformer": Transformer}
SETTLING_EVALUATIONS = 3


class Config(Settings):
    pool: str
    stream: str
    model: dict[str, Any]
    train: dict[str, Any]
    validation_blocks: PositiveInt
    tuning_blocks: NonNegativeInt = 0
    floors: Literal["pool", "seen"] = "pool"  # what the counting models read
    audits: list[Fraction] = []  # when to audit, besides after the last step


def run(config: dict[str, Any], ctx: Context) -> None:
    plan = Config.parse(config)
    settings = TrainSettings.parse(plan.train)
    task = LanguageTask(ctx.pool, ctx.stream, plan.validation_blocks, plan.tuning_blocks)
    if (found := len(settings.evaluation_steps(settings.steps(task)))) < SETTLING_EVALUATIONS:
        raise BadInput(
            f"config.train.evaluations: settled perplexity is the mean of the last "
            f"{SETTLING_EVALUATIONS}, but this budget has {found}. Ask for more, or train longer."
        )
    model: Any = build_model(plan.model, MODELS, task.vocab_size, ctx.seed)
    task.prepare(model)
    scored = Multiset()
    scored.add(task.validation.numpy())
    floors = task.seen_floors(settings.tokens) if plan.floors == "seen" else task.floors()
    ctx.result(validation_digest=str(scored), **floors)

    def audit_now(model: Any, step: int, fraction: float) -> Verdict:
        report = audit(model, task.validation[:WINDOWS, :-1])
        ctx.table("audit", map(asdict, report.checks), step)
        return report.verdict

    trained = train(model, task, settings, ctx, [Probe(audit_now, sorted({*plan.audits, 1}))])
    if ctx.rank:
        return
    ppl = [evaluation["val_ppl"] for evaluation in trained.evaluations]
    ctx.result(
        ppl=fmean(ppl[-SETTLING_EVALUATIONS:]),
        final_ppl=ppl[-1],
        best_ppl=min(ppl),
        audit=worst(trained.findings),
    )
    task.report(model, ctx)
    save_model(
        model, plan.model, task.vocab_size, ctx, task="language-model", validation=task.validation
    )
    for mechanism in model.ablations() if hasattr(model, "ablations") else []:
        with model.ablated(mechanism):
            ctx.ablated(mechanism, final_ppl=task.evaluate(model)["val_ppl"])
