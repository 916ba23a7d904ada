"""The errors that a user is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class PrespecError(Exception):
    """A check or a run failed."""

    exit_status = 1


class BadInput(PrespecError, ValueError):
    """A file or an argument is wrong. The message names it, the cause and what to do."""

    exit_status = 2


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """Words for a name that does not exist, with the nearest one and the valid ones."""
    names = list(valid)
    nearest = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Valid: {', '.join(names) or 'none is declared'}."
