"""A 2 × 2 × 3 grid with a tuned rate and no `card:` section, whose results follow a formula."""

import math
import random

from warmup_registry import WarmupRegistry

from prespec.plan.keys import RunKey
from prespec.registry.formats import Evidence, Record, now
from prespec.registry.history import add_records

STUDY = """\
title: Which of width, norm and bias lowers the loss?
entry: warmup:run
config: {lr: 1e-3, width: 16, norm: none, bias: false}
grid: {norm: [none, layer], bias: [false, true], width: [16, 64, 256]}
tune: {over: {lr: [1e-3, 3e-3, 1e-2]}, by: min(loss), seeds: [100]}
seeds: [0, 1, 2]
results: [loss]
predictions:
  P1: {p: 0.8, claim: significant(at(width=256).loss < at(width=16).loss)}
  P2: {p: 0.5, claim: significant(-0.1 < at(bias=True).loss - at(bias=False).loss < 0.1)}
"""


def loss(config, seed):
    """Best at a rate of 3e-3. Layer norm helps more the wider the model is."""
    noise = random.Random(f"{sorted(config.items())}{seed}").gauss(0, 0.02)
    gain = math.log2(config["width"] / 16) * (0.2 if config["norm"] == "layer" else 0.1)
    return 3 - gain + math.log10(config["lr"] / 3e-3) ** 2 + noise


def grid_study(root, text=STUDY):
    registry = WarmupRegistry(root, text)
    lock = registry.freeze()
    plan = lock.plan
    searches = dict.fromkeys(key for arm in plan.arms for key in plan.search_runs(arm))
    for keys in (searches, [RunKey("arm", arm, seed) for arm, seed in plan.runs]):
        history, drafts = registry.history, []
        for key in keys:
            config = history.config(key)
            results = {"loss": loss(config, key.seed)}
            record = Record(
                lock=lock.digest, key=key, started=now(), results=results, config=config
            )
            drafts.append((record, Evidence()))
        add_records(history, drafts)
    return registry
