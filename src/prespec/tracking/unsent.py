"""An attempt has a marker until MLflow has all of it, so what an outage held back goes later."""

from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from prespec.errors import PrespecError
from prespec.layout import MUTEXES, UNSENT
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import History, load_history

BEGUN = "begun"  # in a marker: MLflow may have a run for it. Before, it is empty or names a launch.


def marker(root: Path, study: str, scale: str, attempt: str) -> Path:
    return root / UNSENT / study / scale / attempt


def markers(root: Path) -> list[Path]:
    return list((root / UNSENT).glob("*/*/*"))


def sealed(workspace: Workspace) -> Iterator[tuple[History, Record]]:
    """The records that have a marker. Other markers are of attempts that have not ended."""
    for folder in {each.parent for each in markers(workspace.root)}:
        try:
            history = load_history(workspace, *folder.parts[-2:])
        except PrespecError:  # which the commands about that study report
            continue
        attempts = {each.name for each in folder.iterdir()}
        yield from ((history, record) for record in history.records if record.attempt in attempts)


def tracking_lock(root: Path) -> FileLock:
    """Held while writing to MLflow, so that two launches never create one run twice."""
    return FileLock(root / MUTEXES / "tracking")
