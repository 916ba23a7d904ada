"""A study made from a table of values, written through the real writers."""

import json

import numpy as np
from warmup_registry import WarmupRegistry

from prespec.items import ItemScores
from prespec.registry.items import write_items
from prespec.verdict.evaluate import evaluate


class MeasuredStudy(WarmupRegistry):
    """`values` gives each arm's result `x`, as a list over seeds 0, 1, ... or a dict by seed.

    `claims` become the predictions P1, P2, ... A value of None is planned, but not run.
    """

    def __init__(self, root, values, claims=(), **declared):
        self.values = {
            arm: found if isinstance(found, dict) else dict(enumerate(np.array(found).tolist()))
            for arm, found in values.items()
        }
        study = {
            "title": "Measured",
            "arms": {arm: {"seeds": list(found)} for arm, found in self.values.items()},
            "results": ["x"],
            "predictions": {f"P{n}": {"p": 0.7, "claim": c} for n, c in enumerate(claims, 1)},
        }
        super().__init__(root, json.dumps(study | declared))

    def measured(self):
        for arm, found in self.values.items():
            for seed, value in found.items():
                if value is not None:
                    self.run(arm, seed, results={"x": value})
        return self

    def scored(self, clusters=None, ids=None):
        """Each value is a list of item scores. Every run reports them in an order of its own."""
        random = np.random.default_rng(0)
        for arm, found in self.values.items():
            for seed, scores in found.items():
                names = np.array(ids(arm, seed) if ids else range(len(scores)))
                order, items = random.permutation(len(scores)), ItemScores("x")
                groups = None if clusters is None else np.array(clusters)[order]
                items.add(names[order], np.array(scores)[order], groups)
                files = write_items(self.folder, [items])
                self.run(arm, seed, results={"x": items.mean}, items=files)
        return self

    def evaluate(self, expression):
        return evaluate(self.history, expression)

    def summary(self):
        return json.loads(self.cli("score", "warmup", "--json").stdout)
