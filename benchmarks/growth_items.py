"""Times `prespec score` on many test items: `python benchmarks/growth_items.py`."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from prespec.items import ItemScores
from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.registry import freezing
from prespec.registry.formats import Record, now
from prespec.registry.history import add_records, load_history
from prespec.registry.items import write_items
from prespec.wording import size


def build(root: Path, arms: int, seeds: int, items: int) -> Path:
    """Every arm is tested against the first, in one family. Ten items share a cluster."""
    tests = {
        f"P{n}": {"p": 0.5, "claim": f"significant(a{n}.acc > a0.acc)"} for n in range(1, arms)
    }
    study = {
        "title": "Many items",
        "arms": {f"a{n}": {} for n in range(arms)},
        "seeds": list(range(seeds)),
        "results": ["acc"],
        "predictions": tests,
        "families": {"all": list(tests)},
    }
    (root / "registry/many").mkdir(parents=True)
    (root / "registry/many/study.yaml").write_text(json.dumps(study))
    workspace = Workspace(root)
    lock, _ = freezing.freeze(workspace, workspace.study("many").plan, freezing.Present(dict))
    history, random, drafts = (
        load_history(workspace, "many", "default"),
        np.random.default_rng(0),
        [],
    )
    ease = random.random(items)
    for arm, seed in lock.plan.runs:
        scores, right = ItemScores("acc"), random.random(items) < ease + int(arm[1:]) / 1000
        scores.add(range(items), right, np.arange(items) // 10)
        fields = {"results": {"acc": scores.mean}, "items": write_items(history.folder, [scores])}
        key = RunKey("arm", arm, seed)
        drafts.append((Record(lock=lock.digest, key=key, started=now(), **fields), None))
    add_records(history, drafts)
    return history.folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("arms", 20), ("seeds", 5), ("items", 15_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        folder = build(Path(root), options.arms, options.seeds, options.items)
        start = time.perf_counter()
        score = [sys.executable, "-m", "prespec", "score", "many"]
        subprocess.run(score, cwd=root, check=True, stdout=subprocess.DEVNULL)
        wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        stored = sum(path.stat().st_size for path in folder.glob("items/*"))
    print(
        f"score: {wall:.2f} s, {used.ru_utime + used.ru_stime:.2f} s of CPU; items: {size(stored)}"
    )


if __name__ == "__main__":
    main()
