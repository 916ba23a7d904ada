"""The study's measures as columns of a table, with one entry a layer.

A measure's chance band is in the columns with `_chance_low` and `_chance_high` after its name.
"""

from collections.abc import Mapping
from dataclasses import astuple
from functools import cache
from typing import Any

import numpy as np
from torch import Tensor

from prespec.lab.probes import geometry, sparse
from prespec.studies.geometry.settings import Config

Columns = dict[str, np.ndarray]
GAUSSIAN_DRAWS = 100
DECIMALS = 4
SPARSE_MEASURES = ("alive_share", "active_share", "variance_explained")


def shape_columns(alone: np.ndarray, prefixed: np.ndarray, config: Config) -> Columns:
    """From the words' states [layers, words, d], fed alone and after the prefix."""
    domains = np.array(config.domains)
    columns = {
        "dimensionality": geometry.effective_dimensionality(alone),
        "participation_ratio": geometry.participation_ratio(alone),
        "participation_ratio_prefixed": geometry.participation_ratio(prefixed),
        "silhouette_prefixed": geometry.silhouette(prefixed, config.domains),
        **_gaussian_chance(*alone.shape[1:]),
    }
    for name, among in (
        ("silhouette", list(config.concepts)),
        ("foundational", config.foundational),
    ):
        chosen = np.isin(domains, among)
        points, labels = alone[:, chosen], domains[chosen].tolist()
        columns[name] = geometry.silhouette(points, labels)
        columns |= ends(f"{name}_chance", geometry.silhouette_null(points, labels, config.draws))
        columns |= ends(name, geometry.silhouette_bootstrap(points, labels, config.draws))
    return columns


def against_chance(states: np.ndarray, config: Config) -> dict[str, float]:
    """The mean silhouette of states [layers, words, d] beside that of their own permuted labels."""
    found = geometry.silhouette(states, config.domains).mean()
    null = geometry.silhouette_null(states, config.domains, config.draws).mean(0)
    return {
        "mean_silhouette_chance": null.mean(),
        "mean_silhouette_chance_high": geometry.band(null)[1],
        "silhouette_over_chance": found - null.mean(),
    }


def sparse_columns(states: Tensor, settings: sparse.SparseSettings, seed: int, on: Any) -> Columns:
    """From states [layers, inputs, d]: one autoencoder a layer, trained on the device `on`."""
    found = []
    for layer in states:
        inputs = layer.to(on)
        found.append(astuple(sparse.measure(sparse.fit(inputs, settings, seed), inputs)))
    features, alive, active, explained = map(np.array, zip(*found, strict=True))
    shares = (alive / features, active / features, explained)
    return {"alive": alive, "active": active, **dict(zip(SPARSE_MEASURES, shares, strict=True))}


def ends(name: str, draws: np.ndarray) -> Columns:
    low, high = geometry.band(draws)
    return {f"{name}_low": low, f"{name}_high": high}


def rows(columns: Mapping[str, Any], **constants: Any) -> list[dict[str, Any]]:
    """One row a layer. A column of one number is repeated."""
    lists = [column.round(DECIMALS).tolist() for column in np.broadcast_arrays(*columns.values())]
    return [
        {**constants, "layer": layer, **dict(zip(columns, values, strict=True))}
        for layer, values in enumerate(zip(*lists, strict=True))
    ]


@cache
def _gaussian_chance(words: int, width: int) -> Columns:
    noise = geometry.gaussian_points(words, width, GAUSSIAN_DRAWS)
    return {
        **ends("dimensionality_chance", geometry.effective_dimensionality(noise)),
        **ends("participation_ratio_chance", geometry.participation_ratio(noise)),
    }
