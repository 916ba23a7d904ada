"""The entry for the toy encoder: one arm's measures, and the sweeps over heads and mu."""

from typing import Any

from prespec.context import Context
from prespec.lab.settings import Settings
from prespec.studies.pooling import measures
from prespec.studies.pooling.attention import Encoder, States, build
from prespec.studies.pooling.measures import Protocol, Sample


class Sweeps(Settings):
    heads: list[int]
    mu: list[float]
    weak_mu: float  # where the channel is only partly read


class SweptEncoder(Encoder):
    sweeps: Sweeps


class Config(Settings):
    encoder: SweptEncoder
    states: States
    protocol: Protocol


def run(config: dict[str, Any], ctx: Context) -> None:
    """Each sweep varies one setting of the arm, on the same weights and the same lines."""
    plan = Config.parse(config)
    sample = measures.draw_sample(plan.encoder.vocabulary, plan.protocol, ctx.seed)
    encode = build(plan.encoder, plan.states, ctx.seed)
    ctx.result(**measures.measure(encode, sample, plan.protocol))
    _sweep_heads(plan, sample, ctx)
    _sweep_mu(plan, sample, ctx)


def _sweep_heads(plan: Config, sample: Sample, ctx: Context) -> None:
    rows = []
    for heads in plan.encoder.sweeps.heads:
        encoder = SweptEncoder(**plan.encoder.model_dump() | {"heads": heads})
        shuffled = measures.shuffle_bags(build(encoder, plan.states, ctx.seed), sample)
        rows.append({"heads": heads, "rank": measures.mean_rank(shuffled, plan.protocol)})
    ctx.table("heads", rows)
    ctx.result(rank_by_heads=[row["rank"] for row in rows])


def _sweep_mu(plan: Config, sample: Sample, ctx: Context) -> None:
    sweeps, lines = plan.encoder.sweeps, sample.bags[0][sample.orderings]
    aucs = {}
    for mu in sorted({*sweeps.mu, sweeps.weak_mu}):
        encode = build(plan.encoder, plan.states.model_copy(update={"mu": mu}), ctx.seed)
        aucs[mu] = measures.read_order(encode(lines), sample, plan.protocol)
    rows = [{"mu": mu, "probe": name, "auc": auc} for mu in aucs for name, auc in aucs[mu].items()]
    ctx.table("mu", rows)
    ctx.result(
        before_by_mu=[aucs[mu]["before"] for mu in sweeps.mu],
        weak_adjacent=aucs[sweeps.weak_mu]["adjacent"],
        weak_firsthalf=aucs[sweeps.weak_mu]["firsthalf"],
    )
