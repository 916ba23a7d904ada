"""Trial runs. They count for nothing, but each is a pilot, so the registry keeps their number."""

from pathlib import Path

from prespec.registry import store
from prespec.registry.formats import Trial
from prespec.registry.history import History


def trials(history: History) -> list[Trial]:
    """Oldest first."""
    return sorted(read_trials(history.folder), key=lambda trial: (trial.started, trial.id))


def read_trials(folder: Path) -> list[Trial]:
    return [store.read_sealed(Trial, folder, path) for path in store.listing(folder, "trials")]
