"""The entry for the toy encoder: one arm's measures, and the sweeps over heads and mu."""

from typing import Any

from prespec.context import Context
from prespec.studies.pooling import measures
from prespec.studies.pooling.attention import Encoder, States, build
from prespec.studies.pooling.measures import Protocol, Sample, Settings


class Sweeps(Settings):
    heads: list[int]
    mu: list[float]
    weak_mu: float  # where the channel is only partly read


class Config(Settings):
    states: States
    encoder: Encoder
    protocol: Protocol
    sweeps: Sweeps | None = None


def run(config: dict[str, Any], ctx: Context) -> None:
    plan = Config(**config)
    sample = measures.draw_sample(plan.encoder.vocabulary, plan.protocol, ctx.seed)
    encode = build(plan.encoder, plan.states, ctx.seed)
    ctx.result(**measures.measure(encode, sample, plan.protocol))
    if plan.sweeps:
        _sweep(plan, plan.sweeps, sample, ctx)


def _sweep(plan: Config, sweeps: Sweeps, sample: Sample, ctx: Context) -> None:
    """Vary one setting at a time, on the same weights and the same lines."""

    def variant(**change: float) -> measures.Encode:
        return build(Encoder(**plan.encoder.model_dump() | change), plan.states, ctx.seed)

    ranks = [
        measures.mean_rank(measures.shuffle_bags(variant(heads=heads), sample), plan.protocol)
        for heads in sweeps.heads
    ]
    lines = sample.bags[0][sample.orderings]
    readings = [
        measures.read_order(variant(mu=mu)(lines), sample, plan.protocol) for mu in sweeps.mu
    ]
    weak = measures.read_order(variant(mu=sweeps.weak_mu)(lines), sample, plan.protocol)
    ctx.result(
        rank_by_heads=ranks,
        before_by_mu=[aucs["before"] for aucs in readings],
        **{f"weak_{probe}": auc for probe, auc in weak.items()},
    )
    ctx.table("heads", ({"heads": h, "rank": r} for h, r in zip(sweeps.heads, ranks, strict=True)))
    ctx.table(
        "mu",
        (
            {"mu": mu, "probe": probe, "auc": auc}
            for mu, aucs in zip(sweeps.mu, readings, strict=True)
            for probe, auc in aucs.items()
        ),
    )
