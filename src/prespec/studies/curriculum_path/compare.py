"""Measures across runs: the seed band, the gaps between orders, and the operators' agreement."""

from itertools import combinations
from statistics import fmean, stdev

import numpy as np
from safetensors.numpy import load_file

from prespec.context import Context, FinishedRun
from prespec.lab.probes.operators import EDITS, Agreement, agreement

BAND, REFERENCE = "band", "random_a"
ORDERS = ("random_a", "random_b", "short2long", "long2short", "common2rare")
MEASURES = ("val_f1", "knee_tok", "surf_x")
LEAST_SEEDS = 3


def compare(runs: list[FinishedRun], ctx: Context) -> None:
    """A figure that needs an absent run is left out, which leaves its claims unresolved."""
    runs = sorted(runs, key=lambda run: run.seed)
    band = [run for run in runs if run.arm == BAND]
    arms = {run.arm: run for run in reversed(runs) if run.arm != BAND}  # each one's first seed
    variation, cosines = [], []
    if len(band) >= LEAST_SEEDS:
        variation += _variation("seeds", band)
        ctx.result(**{f"seed_cv_{name}": _cv(band, name) for name in MEASURES})
        cosines.append(_across_seeds(band, ctx))
    if all(order in arms for order in ORDERS):
        variation += _variation("orders", [arms[order] for order in ORDERS])
    if reference := arms.pop(REFERENCE, None):
        cosines += [_against(reference, arms[name], ctx) for name in sorted(arms)]
    ctx.table("variation", variation)
    ctx.table("operators", cosines)


def _cv(runs: list[FinishedRun], name: str) -> float:
    values = [run.results[name] for run in runs]
    return stdev(values) / fmean(values) if any(values) else float("nan")


def _variation(across: str, runs: list[FinishedRun]) -> list[dict]:
    return [{"result": name, "across": across, "cv": _cv(runs, name)} for name in MEASURES]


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


def _against(reference: FinishedRun, other: FinishedRun, ctx: Context) -> dict:
    summary = _summary(_agreement(reference, other, "geometry"))
    gaps = {f"{name}_gap": abs(reference.results[name] - other.results[name]) for name in MEASURES}
    ctx.pair(reference.arm, other.arm, **summary, **gaps)
    return {"against": other.arm, **summary}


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
