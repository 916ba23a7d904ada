"""Where things lie in a workspace, relative to its root, and the one way to write a file."""

import os
import threading
from pathlib import Path

PARAMS = "params.yaml"
REGISTRY = "registry"
CARDS = "cards"

# DVC's outputs, as in dvc.yaml.
POOLS = "data/pools"
STREAMS = "data/streams"
RUNS = "data/runs"
METRICS = "data/metrics"

# MLflow's store.
DATABASE = "mlflow.db"
ARTIFACTS = "mlruns"

# What belongs to this clone alone.
LOCAL = ".prespec"
ASIDE = f"{LOCAL}/aside"  # a user's files that stood where a script writes, while it runs
ATTEMPTS = f"{LOCAL}/attempts"  # journals, files and checkpoints of unfinished runs
CACHE = f"{LOCAL}/cache"  # safe to delete
CARD_MEMOS = f"{LOCAL}/cards"  # what each folder of cards was last rendered from
KEPT = f"{LOCAL}/kept"  # what attempts that do not count left, until the user deletes it
LAUNCHES = f"{LOCAL}/launches"  # the runs that `mlflow run` opened
LOGS = f"{LOCAL}/logs"  # what each attempt printed
MUTEXES = f"{LOCAL}/locks"  # files that processes lock, to take turns
REPLACED = f"{LOCAL}/replaced"  # a user's files that stood where a card belongs
SLURM = f"{LOCAL}/slurm"
TRIALS = f"{LOCAL}/trials"  # the files of `prespec try`
UNSENT = f"{LOCAL}/unsent"  # a marker for each attempt that MLflow still lacks
UNVERSIONED = f"{LOCAL}/unversioned"  # exists while DVC lacks some run's files


def write_atomically(path: Path, content: bytes, durable: bool = False) -> None:
    """A reader sees the old file or the whole new one. If `durable`, also after a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
