"""The parameters that a script logged, on their way from its worker to its record."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from prespec.context import Context
from prespec.layout import write_atomically

PARAMETERS = "parameters.json"
LONGEST_VALUE = 500


def keep_parameters(parameters: Mapping[str, str], ctx: Context) -> None:
    """The run's folders are spelt as in a command, so that they read the same in every run."""
    kept = {}
    for name, value in parameters.items():
        value = value.replace(str(ctx.dir), "{dir}").replace(str(ctx.checkpoints), "{checkpoints}")
        if len(value) > LONGEST_VALUE:
            value = f"sha256:{hashlib.sha256(value.encode()).hexdigest()}"
        kept[name] = value
    write_atomically(ctx.dir.parent / PARAMETERS, json.dumps(kept, sort_keys=True).encode())


def logged_parameters(folder: Path) -> dict[str, str]:
    path = folder / PARAMETERS
    return json.loads(path.read_bytes()) if path.exists() else {}
