"""Times the reading commands on a registry of generated records.

python benchmarks/growth_registry.py [RECORDS...]
"""

import hashlib
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.formats import Code, Evidence, File, Record, now
from prespec.registry.freezing import freeze
from prespec.registry.inputs import Inputs

SEEDS = 100
COMMANDS = ["--help", "status", "score sweep", "score sweep --json", "cards", "verify"]


def fill(root: Path, records: int) -> None:
    """Each record is the size of a trained run's: 30 modules, 8 libraries and a curve."""
    arms = "".join(f"  arm{n}: {{lr: {n}}}\n" for n in range(max(2, records // SEEDS)))
    (root / "registry/sweep").mkdir(parents=True)
    (root / "registry/sweep/study.yaml").write_text(
        f"title: A sweep\nentry: sweep:run\nconfig: {{lr: 0}}\nfactor: [lr]\narms:\n{arms}"
        f"seeds: {list(range(SEEDS))}\nresults: [loss, tokens]\n"
        "gates: {G1: {check: same(arms.tokens), voids: [P1]}, G2: {check: arm.loss < 5}}\n"
        "predictions: {P1: {p: 0.5, claim: cv(arms.loss) < 0.1}}\n"
    )
    plan = Workspace(root).study("sweep").plan
    lock, _ = freeze(Workspace(root), plan)
    noise, digest = random.Random(0), hashlib.sha256().hexdigest()
    for arm, seed in plan.runs:
        record = Record(
            lock=lock.digest,
            key=RunKey("arm", arm, seed),
            started=now(),
            results={"loss": noise.random(), "tokens": 1000},
            config=plan.arms[arm].config,
            code=Code(digest=digest, files={f"module{n}": digest for n in range(30)}),
            inputs=Inputs(read={f"module{n}.py": digest for n in range(30)}),
            libraries={f"library{n}": "1.0" for n in range(8)},
            files={"model.safetensors": File(sha256=digest, bytes=1)},
        )
        curve = [(step, noise.random()) for step in range(50)]
        store.write_record(
            root / "registry/sweep/default", record, Evidence(curves={"loss": curve})
        )


def main() -> None:
    for records in map(int, sys.argv[1:] or [1000, 10_000]):
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder), records)
            for command in COMMANDS:
                start = time.perf_counter()
                line = [sys.executable, "-m", "prespec", *command.split()]
                child = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL)
                _, status, usage = os.wait4(child.pid, 0)
                if status:
                    sys.exit(f"prespec {command} failed")
                print(
                    f"{records:>6} records  {command:<20} {time.perf_counter() - start:6.2f} s"
                    f"  {usage.ru_utime + usage.ru_stime:6.2f} s CPU  {usage.ru_maxrss >> 10:5} MB"
                )


if __name__ == "__main__":
    main()
