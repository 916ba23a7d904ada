"""A finished study that uses every kind of figure, with markup in every string a user writes."""

import json
import math

from warmup_registry import LOSSES, WarmupRegistry

from prespec.cards.folder import write_cards
from prespec.plan.keys import RunKey
from prespec.registry.formats import Code, Evidence, File, ModelInfo, Record, now
from prespec.registry.history import add_record

MARKUP = "a|b <script>alert(1)</script> {{ x }} \"q\" 'r' *s* `t\n--- </svg> é中"
AS_TEXT = " ".join(MARKUP.split())
STUDY = """\
title: @
question: @
entry: warmup:run
config: {lr: 1e-3, warmup_steps: 0, note: @}
factor: [warmup_steps]
arms:
  cold: {about: @}
  short: {warmup_steps: 10, lr: 1, unshared: {lr: @}}
  long: {warmup_steps: 50}
seeds: [0, 1, 2]
results: [loss, tokens]
gates:
  G1: {says: @, check: arm.loss < 3}
predictions:
  P1: {p: 0.7, says: @, author: A. N. Author, claim: long.loss < cold.loss}
forecasts:
  F1: {of: long.loss, point: 2, band: [1.5, 2.5], says: @}
ranking: {result: loss, order: [long, cold, short]}
gaps: [{from: long, to: cold, result: loss, prices: @}, {from: cold, to: short, result: loss}]
ablations: {ramp: {arm: long, result: loss, without: cold, says: @}}
pilots: [@]
interpretation: "The loss fell to ${long.loss | .2f}. <script>alert(2)</script> ![x](pixel.png)"
card:
  columns: {loss: {label: @, digits: 2}, tiny: Tiny}
  terms: {@: What it *means*.}
  perplexity: true
  budget: tokens
  floors: {Guessing: 2 * cold.loss}
  citation: @
  model: {equation: "a < b", language: "no", license: apache-2.0, dataset: @, tags: [@]}
  figures:
    loss: {kind: curves, title: @, y: loss, note: Lower is better., on_model_cards: true}
    final: {kind: bars, y: loss, marks: {@: mean(arms.loss)}}
    depth: {kind: lines, table: points, x: layer, y: x, chance: [low, high], panels: kind}
    heat: {kind: heatmap, table: points, x: layer, y: kind, value: x}
    samples: {kind: table, table: points, columns: [arm, label], rows: 1}
    words: {kind: map, table: points, group: kind, slider: layer, arms: [cold, long]}
""".replace("@", json.dumps(MARKUP, ensure_ascii=False))


def shown_study(root):
    registry = WarmupRegistry(root, STUDY)
    lock = registry.freeze()
    for arm, losses in LOSSES.items():
        for seed, loss in enumerate(losses):
            record = Record(
                lock=lock.digest,
                key=RunKey("arm", arm, seed),
                started=now(),
                seconds=12,
                results={"loss": loss, "tokens": 100, "tiny": 1e-05},
                ablated={"ramp": {"loss": 4 * loss}},
                config=lock.plan.arms[arm].config,
                code=Code(digest="c" * 64, commit="d" * 40),
                files={"model.safetensors": File(sha256=f"{seed}" * 64, bytes=2_500_000)},
                model=ModelInfo(task="language-model", modules=["m"], parameters=9, code=["m.py"]),
            )
            curves = {"loss": [(step, loss + 1 / (step + 1)) for step in range(20)]}
            evidence = Evidence(curves=curves, tables={"points": _points(loss)})
            add_record(registry.history, record, evidence)
    registry.run("cold", 0, status="failed", reason=MARKUP)
    write_cards(registry.workspace)
    return registry


def _points(phase):
    return [
        {
            "label": label,
            "kind": MARKUP if i % 2 else "plain",
            "layer": layer,
            "x": math.cos(i * (layer + phase)),
            "y": math.sin(i * (layer + phase)),
            "low": -0.1,
            "high": 0.1,
        }
        for layer in range(3)
        for i, label in enumerate([MARKUP, "mass", "duty", "tariff"])
    ]
