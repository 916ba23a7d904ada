"""Time prespec's own code against its peers: python benchmarks/run.py [NAME...] [--json]

A case is a file in `cases/`; `gpt_wide.py` is the case `gpt-wide`. It defines:

    UNIT = "tokens"               what is counted
    TARGET = 2.0                  the ratio aimed at
    def ours(): ...               set up, and return a function that works once and returns
                                  how many units it did
    PEERS = {"name": set_up}      the same for each peer; the fastest one is reported
    TUNED = True                  optional: also time each peer with our allocator settings
    FLOPS = 7.9e6                 optional: a unit's operations, for the share of the peak
    LONG = True                   optional: its work takes too long to do once more as a warm-up
    ROUNDS = 1                    optional: the most rounds, where a turn takes long

Each contender has its own process, whose working folder is temporary. They take turns, so that a
change in the machine's load falls on all alike, and the median rate of each is reported.
"""

import importlib
import json
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table

CASES = {
    path.stem.replace("_", "-"): f"cases.{path.stem}"
    for path in sorted(Path(__file__).parent.glob("cases/[!_]*.py"))
}
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
LEAST_TURN_SECONDS = 0.5
OURS, PEAK = "ours", "peak"

_work = None  # in a contender's process, the function to time


def _matrix_products():
    """The faster of torch's two float32 matrix libraries sets the peak."""
    import torch

    from prespec.lab.models.linear import product

    x = torch.randn(2048, 2048)

    def seconds(multiply):
        started = time.perf_counter()
        multiply(x, x)
        return time.perf_counter() - started

    best = min((torch.mm, product), key=lambda f: min(seconds(f) for _ in range(3)))
    return lambda: 2 * best(x, x).numel() * len(x)


def _set_up(name, contender, tuned, folder):
    global _work
    os.chdir(folder)
    os.dup2(2, 1)  # whatever a library prints must stay out of the JSON
    if tuned:
        from prespec.lab.training.hardware import keep_freed_memory

        keep_freed_memory()
    case = importlib.import_module(CASES[name])
    _work = ({OURS: case.ours, PEAK: _matrix_products} | case.PEERS)[contender]()
    if not getattr(case, "LONG", False):
        _work()  # compiles, and fills the caches


def _take_turn(clock):
    now = CLOCKS[clock]
    started, units = now(), _work()
    if now() - started < LEAST_TURN_SECONDS:  # a short first call only refills the caches
        started, units = now(), 0
    while (elapsed := now() - started) < LEAST_TURN_SECONDS:
        units += _work()
    return units / elapsed


def measure(name, rounds, clock):
    case = importlib.import_module(CASES[name])
    contenders = [(OURS, False), *((peer, False) for peer in case.PEERS)]
    if getattr(case, "TUNED", False):
        contenders += [(peer, True) for peer in case.PEERS]
    if hasattr(case, "FLOPS"):
        contenders.append((PEAK, True))
    with ExitStack() as stack:
        processes = {}
        for contender in contenders:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            processes[contender] = stack.enter_context(process)
            process.submit(_set_up, name, *contender, folder).result()
        turns = [
            {who: process.submit(_take_turn, clock).result() for who, process in processes.items()}
            for _ in range(min(rounds, getattr(case, "ROUNDS", rounds)))
        ]
    rates = {who: statistics.median(turn[who] for turn in turns) for who in contenders}
    ours, peer = rates[OURS, False], max(case.PEERS, key=lambda peer: rates[peer, False])
    row = {
        "name": name,
        "unit": f"{case.UNIT}/s",
        "ours": ours,
        "peer": rates[peer, False],
        "peer_name": peer,
        "ratio": ours / rates[peer, False],
        "target": case.TARGET,
    }
    if (peer, True) in rates:
        row["peer_tuned"] = max(rates[peer, True] for peer in case.PEERS)
        row["ratio_tuned"] = ours / row["peer_tuned"]
    if (PEAK, True) in rates:
        row["peak_gflops"] = rates[PEAK, True] / 1e9
        row["share_of_peak"] = ours * case.FLOPS / rates[PEAK, True]
    return row


def _rate(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def show(rows):
    table = Table("case", "ours", "peer", "ratio", "target", "peer tuned", "of peak", box=None)
    for row in rows:
        table.add_row(
            row["name"],
            f"{_rate(row['ours'])} {row['unit']}",
            f"{_rate(row['peer'])} ({row['peer_name']})",
            f"{row['ratio']:.2f}x",
            f"{row['target']:g}x",
            f"{row['ratio_tuned']:.2f}x" if "ratio_tuned" in row else "",
            f"{row['share_of_peak']:.0%}" if "share_of_peak" in row else "",
        )
    Console().print(table)


@click.command(help="Time our code and its peers in turn. A ratio above 1 means ours is faster.")
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)), metavar="[NAME]...")
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects.")
@click.option("--rounds", type=click.IntRange(1), default=5, show_default=True)
@click.option(
    "--clock",
    type=click.Choice(list(CLOCKS)),
    default="wall",
    show_default=True,
    help="On a busy machine use cpu, with OMP_NUM_THREADS=1.",
)
def main(names, as_json, rounds, clock):
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "HF_HUB_DISABLE_TELEMETRY": "1"}
    rows = []
    try:
        for name in names or CASES:
            print(f"timing {name}", file=sys.stderr)
            rows.append(measure(name, rounds, clock))
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"{name} needs {error.name}. Install the peers: pip install -e '.[bench]'"
        ) from error
    finally:  # a case that fails must not lose those before it
        if as_json:
            print(json.dumps(rows, indent=2))
        else:
            show(rows)


if __name__ == "__main__":
    main()
