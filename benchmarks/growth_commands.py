"""Times each command on a grid whose results are imported from tables, as the grid grows.

python benchmarks/growth_commands.py [ARMS...] [--keep FOLDER]
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import click

from prespec.plan.workspace import Workspace

SEEDS, STEPS, ITEMS = range(5), 200, 400
ENTRY = "def run(config, ctx):\n    ctx.result(loss=config['rate'], acc=0.5)\n"
COMMANDS = [
    "check runs",
    "try runs/{arm}",
    "freeze runs",
    "import runs runs.csv",
    "import curves curves.csv",
    "import items items.csv",
    "status",
    "score runs",
    "score items",
    "paper runs paper",
    "amend runs --supersede {arm}/0 --reason test",
    "verify",
    "sync",
]


def write_inputs(root, arms):
    """Three studies of one design. Their tables have a row for each run, step or test item."""
    grid = {"norm": ["pre", "post"], "depth": [2, 4], "rate": list(range(1, arms // 4 + 1))}
    study = {
        "title": "A grid",
        "entry": "entry:run",
        "grid": grid,
        "seeds": list(SEEDS),
        "results": ["loss"],
        "predictions": {
            "P1": {"p": 0.8, "claim": 'significant(at(norm="pre").loss < at(norm="post").loss)'},
            "P2": {"p": 0.6, "claim": "significant(at(depth=4).loss < at(depth=2).loss)"},
        },
    }
    (root / "entry.py").write_text(ENTRY)
    noise = random.Random(0)
    for name, column, count in (
        ("runs", "", 1),
        ("curves", "step", STEPS),
        ("items", "item", ITEMS),
    ):
        (root / "registry" / name).mkdir()
        curves = {"curves": ["loss"]} if column == "step" else {}
        (root / "registry" / name / "study.yaml").write_text(json.dumps(study | curves))
        with (root / f"{name}.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow([*grid, "seed", "loss", column or "note"])
            for *cell, seed, index in product(*grid.values(), SEEDS, range(count)):
                loss = noise.gauss(3 - (cell[0] == "pre") / 20, 0.1)
                table.writerow([*cell, seed, round(loss, 4), index])


def measure(root, arms):
    prespec = [sys.executable, "-m", "prespec"]
    subprocess.run([*prespec, "init", root], stdout=subprocess.DEVNULL, check=True)
    write_inputs(root, arms)
    arm = next(iter(Workspace(root).study("runs").plan.arms))
    for command in COMMANDS:
        start, line = time.perf_counter(), [*prespec, *command.format(arm=arm).split()]
        child = subprocess.Popen(line, cwd=root, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise click.ClickException(f"prespec {command} failed")
        print(
            f"{arms:>5} arms  {command:<26.26} {time.perf_counter() - start:6.1f} s"
            f"  {usage.ru_utime + usage.ru_stime:6.1f} s CPU  {usage.ru_maxrss >> 10:5} MB",
            flush=True,
        )


@click.command(help="Time the commands on a grid of each number of arms, with five seeds.")
@click.argument("sizes", nargs=-1, type=click.IntRange(4), metavar="[ARMS]...")
@click.option("--keep", type=Path, help="Leave the workspaces in this folder, for profiling.")
def main(sizes, keep):
    for arms in sizes or (8, 400):
        with tempfile.TemporaryDirectory() as folder:
            measure((keep or Path(folder)).resolve() / str(arms), arms)


if __name__ == "__main__":
    main()
