"""The entry for a pretrained encoder: the toy's measures, then reversal, layers and roles."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from prespec.context import Context
from prespec.errors import BadInput
from prespec.lab.settings import Settings
from prespec.studies.pooling import measures
from prespec.studies.pooling.hub import HubEncoder, Kind
from prespec.studies.pooling.measures import Protocol, Sample
from prespec.studies.pooling.roles import Roles, role_transfer

PoolLayers = Callable[[np.ndarray], np.ndarray]  # lines [N, n] -> [N, layers, d]


class States(Settings):
    type: Kind


class Pretrained(Settings):
    type: Literal["pretrained"]
    name: str
    revision: str | None = None  # on the hub; by default the pinned one, or else the latest
    nouns: list[str]  # bags are drawn from the first `vocabulary` that are a single token
    vocabulary: int


class Config(Settings):
    states: States
    encoder: Pretrained
    protocol: Protocol
    roles: Roles


def run(config: dict[str, Any], ctx: Context) -> None:
    plan = Config.parse(config)
    encoder = HubEncoder(plan.encoder.name, plan.states.type, ctx.device, plan.encoder.revision)
    if encoder.revision:
        ctx.result(encoder_revision=encoder.revision)
    noun_ids = _single_token_nouns(encoder, plan.encoder)
    sample = measures.draw_sample(len(noun_ids), plan.protocol, ctx.seed)
    seen: dict[bytes, np.ndarray] = {}

    def pool_layers(lines: np.ndarray) -> np.ndarray:
        if (key := lines.tobytes()) not in seen:
            seen[key] = encoder.pool(noun_ids[lines].tolist())
        return seen[key]

    ctx.result(**measures.measure(lambda lines: pool_layers(lines)[:, -1], sample, plan.protocol))
    _reversal(pool_layers, sample, plan.protocol, ctx)
    _layers(pool_layers, sample, plan.protocol, ctx)
    _roles(encoder, plan.roles, plan.protocol, ctx)


def _single_token_nouns(encoder: HubEncoder, pretrained: Pretrained) -> np.ndarray:
    spelt = (encoder.tokens(noun) for noun in pretrained.nouns)
    ids = list(dict.fromkeys(tokens[0] for tokens in spelt if len(tokens) == 1))
    if len(ids) < pretrained.vocabulary:
        raise BadInput(
            f"encoder.nouns: expected {pretrained.vocabulary} that {pretrained.name!r} spells "
            f"as one token, and found {len(ids)}. Add nouns or lower encoder.vocabulary."
        )
    return np.array(ids[: pretrained.vocabulary])


def _reversal(pool_layers: PoolLayers, sample: Sample, protocol: Protocol, ctx: Context) -> None:
    """Split z into the part that changes sign when the line is reversed and the part that stays."""
    lines = sample.lines(sample.same_pair)
    forward, backward = pool_layers(lines)[:, -1], pool_layers(lines[:, ::-1])[:, -1]
    centre = forward.mean(axis=0)  # gives the odd part z's size, which the probe's floor needs
    ctx.result(
        odd_part=protocol.auc(centre + (forward - backward) / 2, sample.before),
        even_part=protocol.auc((forward + backward) / 2, sample.before),
    )


def _layers(pool_layers: PoolLayers, sample: Sample, protocol: Protocol, ctx: Context) -> None:
    """Layer 0 is the input to the first block."""
    shuffled = measures.shuffle_bags(pool_layers, sample)
    same_pair = pool_layers(sample.lines(sample.same_pair))
    rows = [
        {
            "layer": layer,
            "dispersion": np.mean([measures.dispersion(bag[:, layer]) for bag in shuffled]),
            "rank": measures.mean_rank([bag[:, layer] for bag in shuffled], protocol),
            "cross_context": protocol.auc(same_pair[:, layer], sample.before),
        }
        for layer in range(same_pair.shape[1])
    ]
    ctx.table("layers", rows)
    ctx.result(
        dispersion_by_layer=[row["dispersion"] for row in rows],
        cross_context_by_layer=[row["cross_context"] for row in rows],
    )


def _roles(encoder: HubEncoder, roles: Roles, protocol: Protocol, ctx: Context) -> None:
    def encode(sentences: list[str]) -> np.ndarray:
        return encoder.pool([encoder.tokens(sentence) for sentence in sentences])[:, -1]

    rows = role_transfer(encode, roles, protocol, ctx.seed)
    ctx.table("roles", rows)
    for relation in dict.fromkeys(row["relation"] for row in rows):
        aucs = [row["auc"] for row in rows if row["relation"] == relation]
        ctx.result(**{f"role_{relation}": np.mean(aucs)})
