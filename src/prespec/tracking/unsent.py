"""An attempt has a marker until MLflow has all of it, so what an outage held back goes later."""

from pathlib import Path

from filelock import FileLock

from prespec.layout import MUTEXES, UNSENT

BEGUN = "begun"  # in a marker: MLflow may have a run for it. Before that it is empty.


def marker(root: Path, study: str, scale: str, attempt: str) -> Path:
    return root / UNSENT / study / scale / attempt


def markers(root: Path) -> list[Path]:
    return list((root / UNSENT).glob("*/*/*"))


def tracking_lock(root: Path) -> FileLock:
    """Held while writing to MLflow, so that two launches never create one run twice."""
    return FileLock(root / MUTEXES / "tracking")
