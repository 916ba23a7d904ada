"""Across arms: CKA with its controls, the concept maps, and silhouettes at equal loss.

Arms are compared only with arms of the same model, at equal fractions of their budgets. In a
pair the sequenced arm comes first, and otherwise the first in the alphabet.
"""

from dataclasses import dataclass
from itertools import combinations, permutations, product
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from prespec.context import BySeed, Context, FinishedRun
from prespec.lab.probes import geometry
from prespec.studies.geometry.measures import DECIMALS, ends, rows
from prespec.studies.geometry.settings import CONCEPTS, Config


class Course(NamedTuple):
    val_loss: np.ndarray  # [checkpoints]
    silhouette: np.ndarray  # [checkpoints], the mean over every layer but 0


@dataclass(frozen=True)
class Arm:
    name: str
    config: Config
    states: dict[int, np.ndarray]  # by seed: [checkpoints, layers, words, d]
    course: Course  # the mean over seeds
    courses: dict[int, Course]  # by seed


def compare(runs: list[FinishedRun], ctx: Context) -> None:
    arms = [_load([run for run in runs if run.arm == name]) for name in {run.arm for run in runs}]
    arms.sort(key=lambda arm: (arm.config.stream != "sequenced", arm.name))
    alignments, maps = [], []
    for first, second in combinations(arms, 2):
        # A seed sets the first weights, so runs that share one differ only in what they read.
        seeds = sorted(first.states.keys() & second.states.keys())
        if first.config.model != second.config.model or not seeds:
            continue
        alignments += _align(first, second, seeds, ctx)
        if len(seeds) > 2:
            ctx.pair(
                first.name, second.name, cka_lost_to_order=_lost_to_order(first, second, seeds)
            )
        leads = {
            seed: _lead_at_equal_loss(first.courses[seed], second.courses[seed]) for seed in seeds
        }
        ctx.pair(
            first.name,
            second.name,
            lead_at_equal_loss=_lead_at_equal_loss(first.course, second.course),
            seed_lead_at_equal_loss=BySeed(leads),
        )
        if (first.config.stream, second.config.stream) == ("sequenced", "shuffled"):
            maps += _map(first, second, seeds[0])
    ctx.table("cka", alignments)
    ctx.table("map", maps)
    ctx.table(
        "against_loss",
        [
            {
                "arm": arm.name,
                "model": arm.config.model["type"],
                "val_loss": round(loss, 3),
                "mean_silhouette": round(score, DECIMALS),
            }
            for arm in arms
            for loss, score in zip(*arm.course, strict=True)
        ],
    )


def _load(runs: list[FinishedRun]) -> Arm:
    config = Config.parse(runs[0].config)
    kept = {run.seed: safetensors.numpy.load_file(run.dir / CONCEPTS) for run in runs}
    states = {seed: kept[seed]["states"] for seed in sorted(kept)}
    scores = geometry.silhouette(np.stack(list(states.values()))[:, :, 1:], config.domains)
    val_loss = np.mean([kept[seed]["val_loss"] for seed in states], axis=0)
    courses = {
        seed: Course(kept[seed]["val_loss"], scores[i].mean(1)) for i, seed in enumerate(states)
    }
    return Arm(runs[0].arm, config, states, Course(val_loss, scores.mean((0, 2))), courses)


def _align(first: Arm, second: Arm, seeds: list[int], ctx: Context) -> list[dict[str, Any]]:
    """Report the pair's results, and return its rows for every checkpoint and layer."""
    same = [(first.states[seed], second.states[seed]) for seed in seeds]
    kinds = {
        "cka": same,
        "cka_other_seed": [
            (first.states[a], second.states[b])
            for a, b in product(first.states, second.states)
            if a != b
        ],
        "cka_two_seeds": [
            two for arm in (first, second) for two in combinations(arm.states.values(), 2)
        ],
    }
    columns = {
        name: np.mean([geometry.cka(*two) for two in pairs], axis=0)
        for name, pairs in kinds.items()
        if pairs
    }
    final = {name: column[-1, 1:] for name, column in columns.items()}
    ctx.pair(
        first.name,
        second.name,
        **{name: column.round(DECIMALS) for name, column in final.items()},
        **{f"mean_{name}": column.mean() for name, column in final.items()},
    )
    # One permutation serves every seed, so this is the null of the mean that is plotted.
    null = np.mean([geometry.cka_null(*two, first.config.draws) for two in same], axis=0)
    columns |= ends("cka_chance", null)
    by_seed = {s: geometry.cka(*two)[-1, 1:].mean() for s, two in zip(seeds, same, strict=True)}
    ctx.pair(
        first.name,
        second.name,
        seed_cka=BySeed(by_seed),
        mean_cka_chance_high=geometry.band(null[-1, 1:].mean(0))[1],
    )
    label = f"{first.name} / {second.name}"
    return [
        row
        for index, fraction in enumerate(first.config.fractions)
        for row in rows({k: v[index] for k, v in columns.items()}, pair=label, budget=fraction)
    ]


def _lost_to_order(first: Arm, second: Arm, seeds: list[int]) -> BySeed:
    """How much lower the last CKA between two seeds is when their orders differ too.

    Pairs of seeds overlap, so each seed is given its jackknife pseudo-value. Those have the mean
    over the pairs as their mean, and a spread that gives its standard error.
    """

    def cka(one: Arm, a: int, other: Arm, b: int) -> float:
        return geometry.cka(one.states[a][-1, 1:], other.states[b][-1, 1:]).mean()

    lost = {
        (a, b): np.mean(
            [cka(x, a, x, b) - cka(x, a, y, b) for x, y in permutations((first, second))]
        )
        for a, b in combinations(seeds, 2)
    }
    whole, count = np.mean([*lost.values()]), len(seeds)
    without = {s: np.mean([value for two, value in lost.items() if s not in two]) for s in seeds}
    return BySeed({seed: count * whole - (count - 1) * without[seed] for seed in seeds})


def _lead_at_equal_loss(first: Course, second: Course) -> float:
    """The first's silhouette less the second's, where each first reached a loss that both did."""
    loss = max(first.val_loss.min(), second.val_loss.min())

    def on_reaching(arm: Course) -> float:
        after = int(np.argmax(arm.val_loss <= loss))
        around = [after, max(after - 1, 0)]
        return float(np.interp(loss, arm.val_loss[around], arm.silhouette[around]))

    return on_reaching(first) - on_reaching(second)


def _map(first: Arm, second: Arm, seed: int) -> list[dict[str, Any]]:
    """The last checkpoint of one seed, in units of the first arm's spread at that layer."""
    both = np.stack(geometry.shared_map(first.states[seed][-1], second.states[seed][-1]))
    both /= both[0].std((1, 2), keepdims=True)
    words, domains = first.config.words, first.config.domains
    return [
        {"arm": arm.name, "layer": layer, "word": word, "domain": domain, "x": x, "y": y}
        for arm, layers in zip((first, second), both.round(3).tolist(), strict=True)
        for layer, points in enumerate(layers)
        for word, domain, (x, y) in zip(words, domains, points, strict=True)
    ]
