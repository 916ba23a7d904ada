"""The one list of flags. Every place that shows a verdict shows this list."""

from prespec.registry.history import History
from prespec.verdict.controls import controls
from prespec.verdict.flag import Flag


def flags(history: History) -> list[Flag]:
    """Empty for a clean study."""
    return [
        Flag("control", f"The counted runs differ in {each.name}.")
        for each in controls(history)
        if not each.holds
    ]
