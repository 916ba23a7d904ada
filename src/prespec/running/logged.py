"""The parameters that a script logged, on their way from its worker to its record."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prespec.context import Context
from prespec.errors import PrespecError
from prespec.layout import write_atomically
from prespec.masking import Redactor
from prespec.plan.command import Script, factor_of, option_names
from prespec.plan.matching import contradictions

PARAMETERS = "parameters.json"  # in the attempt's folder
AMONG_FILES = "mlflow-params.json"
LONGEST_VALUE = 500


def keep_parameters(parameters: Mapping[str, str], ctx: Context) -> dict[str, str]:
    """The run's folders are spelt as in a command, so that they read the same in every run."""
    kept = {
        name: value.replace(str(ctx.dir), "{dir}").replace(str(ctx.checkpoints), "{checkpoints}")
        for name, value in sorted(parameters.items())
    }
    redactor = Redactor(Path.cwd())
    masked = redactor.settings(kept)
    if masked:
        write_atomically(ctx.dir / AMONG_FILES, json.dumps(masked, indent=1).encode())
    recorded = {name: _short(redactor.reason(value)) for name, value in masked.items()}
    write_atomically(ctx.dir.parent / PARAMETERS, json.dumps(recorded).encode())
    return kept


def logged_parameters(folder: Path) -> dict[str, str]:
    path = folder / PARAMETERS
    return json.loads(path.read_bytes()) if path.exists() else {}


def refuse_lost_factor(
    script: Script, config: Mapping[str, Any], parameters: Mapping[str, str]
) -> None:
    """A run whose factor never arrived is no run of its arm."""
    factor = factor_of(script, config)
    for key, name in contradictions(factor, parameters, option_names(script.command)).items():
        if isinstance(factor[key], bool):
            advice = "Choose how it is spelt with `arguments: {booleans: ...}`, or mend the script"
        else:
            advice = (
                f"If the script changes it on purpose, add `arguments: {{changed: [{key}]}}`; "
                "otherwise see that the script reads it"
            )
        raise PrespecError(
            f"its factor never arrived: {key} is {json.dumps(factor[key]):.80} in this arm, but "
            f"the script logged {name} = {parameters[name]:.80}. {advice}"
        )


def _short(value: str) -> str:
    if len(value) <= LONGEST_VALUE:
        return value
    return f"sha256:{hashlib.sha256(value.encode()).hexdigest()}"
