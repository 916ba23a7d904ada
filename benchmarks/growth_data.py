"""Time and memory of pools and streams as a corpus grows: python benchmarks/growth_data.py [LINES]

It builds a pool of generated text at a tenth of the size and at the whole, and then the five
streams of the curriculum study with their digests. The default is that study's published size,
which needs about 5 GB of disk. Memory is the peak of anonymous memory, so it leaves out mapped
files; reading it needs Linux.
"""

import json
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from prespec.lab.data.pool import build_pool
from prespec.lab.data.stream import build_stream

ORDERS = [
    ("shuffled", 1),
    ("shuffled", 2),
    ("short2long", 1),
    ("long2short", 1),
    ("common2rare", 1),
]


def pool(root):
    recipe = {"corpus": "text", "vocab_size": 4096, "drop_duplicates": True, "validation": 0.001}
    return sum(build_pool(recipe, root / "pool", root)["contents"]["train"]["tokens"])


def five_streams(root):
    built = [
        build_stream({"order": order, "seed": seed}, root / "pool", root / f"{order}-{seed}", root)
        for order, seed in ORDERS
    ]
    return built[0]["contents"]["tokens"]


def timed(step, root):
    wall, cpu = time.perf_counter(), time.process_time()
    tokens = step(root)
    return {
        "tokens": tokens,
        "seconds": round(time.perf_counter() - wall, 1),
        "cpu_seconds": round(time.process_time() - cpu, 1),
    }


def measure(step, root):
    """Run one step in a new process, and watch its memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        job, peak_kb = process.submit(timed, step, root), 0
        status = Path(f"/proc/{multiprocessing.active_children()[0].pid}/status")
        while not job.done():
            peak_kb = max([peak_kb, *map(int, re.findall(r"RssAnon:\s*(\d+)", status.read_text()))])
            time.sleep(0.01)
        return job.result() | {"peak_mb": peak_kb // 1024}


@click.command(help=__doc__)
@click.argument("lines", type=click.IntRange(10_000), default=19_900_000)
def main(lines):
    from cases._text import write_corpus

    for size in (lines // 10, lines):
        with tempfile.TemporaryDirectory() as scratch:
            write_corpus(Path(scratch) / "text", size)
            for step in (pool, five_streams):
                row = {"step": step.__name__, "lines": size} | measure(step, Path(scratch))
                print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
