"""Find each contender's quickest recipe for the case `learn`: python benchmarks/learn_search.py

Each has 30 candidates: five rates, three batch sizes, and two values of one more setting, which is
the optimiser for ours and the spread of the first weights for the peers. Every candidate trains on
the same tokens, on one thread. The three that promise the least time then have their steps fitted
to the target, and the quickest that reaches it is written to cases/learn.json. It takes about 25
core-minutes.
"""

import json
import math
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from operator import itemgetter
from pathlib import Path

import click
import torch
from cases._learning import BLOCK, CONTENDERS, PERPLEXITY, ladder_task
from cases.learn import RECIPES

from prespec.lab.training.hardware import keep_freed_memory

SHARED = {"lr": [1e-3, 2e-3, 4e-3, 8e-3, 16e-3], "batch": [4, 8, 16]}
OURS, THEIRS = {"optimizer": ["adamw", "muon"]}, {"init_std": [0.02, 0.1]}
FIRST_TOKENS = 400_000
FINALISTS, FITTINGS = 3, 4
REACHED = PERPLEXITY - 0.3  # another processor rounds differently
AIM = PERPLEXITY - 0.7
SLOPE = 0.45  # near the target, perplexity falls about as steps ** -SLOPE

task_in = cache(ladder_task)


def attempt(folder, name, recipe):
    torch.set_num_threads(1)
    keep_freed_memory()
    task, started = task_in(folder), time.process_time()
    ppl = CONTENDERS[name](task, **recipe)
    seconds = time.process_time() - started
    return {"name": name, "recipe": recipe, "ppl": ppl, "seconds": seconds}


def first_round(folder, name, recipe):
    attempt(folder, name, recipe | {"steps": 1})  # compiles, and fills the caches
    return shown(
        attempt(folder, name, recipe | {"steps": FIRST_TOKENS // BLOCK // recipe["batch"]})
    )


def stretch(found):
    """How many times as long it would have to train to reach the target."""
    return (found["ppl"] / AIM) ** (1 / SLOPE)


def fitted(folder, last):
    attempts = []
    for _ in range(FITTINGS):
        name, recipe = last["name"], last["recipe"]
        steps = math.ceil(recipe["steps"] * stretch(last))
        steps = min(steps, len(task_in(folder).stream) // recipe["batch"])
        attempts.append(last := shown(attempt(folder, name, recipe | {"steps": steps})))
        if abs(last["ppl"] - AIM) <= REACHED - AIM:
            break
    return attempts


def shown(found):
    tokens = found["recipe"]["steps"] * found["recipe"]["batch"] * BLOCK
    print(json.dumps(found | {"tokens": tokens}), flush=True)
    return found


def candidates(name):
    grid = SHARED | (OURS if name == "ours" else THEIRS)
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def best(attempts, name, key):
    return sorted((each for each in attempts if each["name"] == name), key=key)


def promise(found):
    return found["seconds"] * stretch(found)


@click.command(help="Search equally for each contender's recipe. Prints one JSON object a run.")
@click.option("--jobs", type=click.IntRange(1), help="Runs at a time. Default: one a core.")
def main(jobs):
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(jobs, spawn) as pool:
        ladder_task(folder := Path(scratch))
        names, recipes = zip(*((n, c) for n in CONTENDERS for c in candidates(n)), strict=True)
        first = list(pool.map(partial(first_round, folder), names, recipes))
        finalists = [each for name in CONTENDERS for each in best(first, name, promise)[:FINALISTS]]
        later = [each for runs in pool.map(partial(fitted, folder), finalists) for each in runs]
    reached = [each for each in first + later if each["ppl"] <= REACHED]
    if missed := CONTENDERS.keys() - {each["name"] for each in reached}:
        raise click.ClickException(f"no run of {', '.join(missed)} reached {REACHED}.")
    winners = {name: best(reached, name, itemgetter("seconds"))[0]["recipe"] for name in CONTENDERS}
    RECIPES.write_text(json.dumps(winners, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
