"""From nothing to a validation perplexity of 70, each with the recipe that its search found.

benchmarks/learn_search.py writes the recipes to learn.json.
"""

import json
from functools import partial
from pathlib import Path

from cases._learning import CONTENDERS, PERPLEXITY, ladder_task

RECIPES = Path(__file__).with_suffix(".json")


def set_up(name):
    task, recipe = ladder_task(Path.cwd()), json.loads(RECIPES.read_bytes())[name]
    CONTENDERS[name](task, **recipe | {"steps": 3})  # compiles, and fills the caches

    def work():
        if not (reached := CONTENDERS[name](task, **recipe)) <= PERPLEXITY:
            raise RuntimeError(f"{name} ended at {reached:.2f}. Run benchmarks/learn_search.py.")
        return 1

    return work


UNIT, TARGET, TUNED, LONG, ROUNDS = "trainings", 3.0, True, True, 3
PEERS = {name: partial(set_up, name) for name in CONTENDERS if name != "ours"}
ours = partial(set_up, "ours")
