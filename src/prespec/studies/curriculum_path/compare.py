"""Measures across runs: the seed band, the gaps between orders, and the operators' agreement."""

from itertools import combinations
from statistics import fmean, stdev

import numpy as np
from safetensors.numpy import load_file

from prespec.context import BySeed, Context, FinishedRun
from prespec.lab.probes.operators import EDITS, Agreement, agreement

BAND, REFERENCE = "band", "random_a"
ORDERS = ("random_a", "random_b", "short2long", "long2short", "common2rare")
MEASURES = ("val_f1", "knee_tok", "surf_x")
LEAST_SEEDS = 3


def compare(runs: list[FinishedRun], ctx: Context) -> None:
    """A figure that needs an absent run is left out, which leaves its claims unresolved."""
    arms: dict[str, list[FinishedRun]] = {}
    for run in sorted(runs, key=lambda run: run.seed):
        arms.setdefault(run.arm, []).append(run)
    band = arms.pop(BAND, arms.get(REFERENCE, []))  # a plan with several seeds needs no band arm
    variation, cosines = [], []
    if len(band) >= LEAST_SEEDS:
        seeds = [[run] for run in band]
        variation += _variation("seeds", seeds)
        ctx.result(**{f"seed_cv_{name}": _cv(seeds, name) for name in MEASURES})
        cosines.append(_across_seeds(band, ctx))
    if all(order in arms for order in ORDERS):
        variation += _variation("orders", [arms[order] for order in ORDERS])
    reference = {run.seed: run for run in arms.pop(REFERENCE, [])}
    for name in sorted(arms):
        if pairs := [(reference[run.seed], run) for run in arms[name] if run.seed in reference]:
            cosines.append(_against(pairs, ctx))
    ctx.table("variation", variation)
    ctx.table("operators", cosines)


def _cv(groups: list[list[FinishedRun]], name: str) -> float:
    """Of the groups' means."""
    values = [fmean(run.results[name] for run in group) for group in groups]
    return stdev(values) / fmean(values) if any(values) else float("nan")


def _variation(across: str, groups: list[list[FinishedRun]]) -> list[dict]:
    return [{"result": name, "across": across, "cv": _cv(groups, name)} for name in MEASURES]


def _across_seeds(band: list[FinishedRun], ctx: Context) -> dict:
    pairs = list(combinations(band, 2))
    summaries = [_summary(_agreement(a, b, "geometry")) for a, b in pairs]
    mean = {key: fmean(summary[key] for summary in summaries) for key in summaries[0]}
    untrained = (_summary(_agreement(a, b, "untrained_geometry")) for a, b in pairs)
    ctx.result(
        seed_raw_cosine=mean["raw_cosine"],
        seed_aligned_cosine=mean["aligned_cosine"],
        untrained_aligned_cosine=fmean(summary["aligned_cosine"] for summary in untrained),
    )
    return {"against": "seed against seed", **mean}


def _against(pairs: list[tuple[FinishedRun, FinishedRun]], ctx: Context) -> dict:
    """Each pair is the reference's run and another arm's, from one initialisation."""
    summaries = {a.seed: _summary(_agreement(a, b, "geometry")) for a, b in pairs}
    first, second = pairs[0]
    cosines = {
        key: BySeed({seed: summary[key] for seed, summary in summaries.items()})
        for key in summaries[first.seed]
    }
    gaps = {
        f"{name}_gap": BySeed({a.seed: abs(a.results[name] - b.results[name]) for a, b in pairs})
        for name in MEASURES
    }
    ctx.pair(first.arm, second.arm, **cosines, **gaps)
    return {"against": second.arm, **{key: fmean(each.values()) for key, each in cosines.items()}}


def _agreement(first: FinishedRun, second: FinishedRun, file: str) -> Agreement:
    a, b = (load_file(run.dir / f"{file}.safetensors") for run in (first, second))
    return agreement(a["operators"], a["codes"], b["operators"], b["codes"])


def _summary(found: Agreement) -> dict[str, float]:
    return {
        "raw_cosine": float(np.median(found.raw)),
        "aligned_cosine": float(np.median(found.aligned)),
        "chance_cosine": found.chance,
        **dict(zip(EDITS, found.aligned.tolist(), strict=True)),
    }
