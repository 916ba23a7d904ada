"""`prespec audit`: look for causal leaks in a counted run, an export or anyone's model."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from prespec import kit
from prespec.cli.exporting import find_model
from prespec.cli.terminal import print_table, scale_option
from prespec.errors import BadInput
from prespec.plan.workspace import Workspace

MEANINGS = {
    "CLEAN": "no prediction depended on a later token.",
    "LEAK": "a prediction depends on what follows it, so this model's perplexity means nothing.",
    "INVALID": "a control failed, so the audit shows nothing either way.",
}


@click.command()
@click.argument("target")
@scale_option
@click.option("--seed", type=int, help="Which run of STUDY/ARM. Default: its first seed.")
@click.option("--settings", metavar="JSON", help="Keyword arguments for MODULE:NAME.")
@click.option(
    "--weights",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A safetensors file to load into MODULE:NAME.",
)
@click.option(
    "--length",
    type=click.IntRange(4, 4096),
    help="Tokens in a window. Default: a run's own block, otherwise 64.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the checks as JSON.")
def audit(
    target: str,
    scale: str | None,
    seed: int | None,
    settings: str | None,
    weights: Path | None,
    length: int | None,
    as_json: bool,
) -> None:
    """Say whether a language model's predictions depend on later tokens.

    \b
    TARGET is one of:
      STUDY/ARM     a counted run
      FOLDER        an export, or a run's files
      MODULE:NAME   a class or function of yours that returns a torch model
      hf:NAME       a Hugging Face causal language model, by name or folder

    Exit status is 0 for CLEAN, and 1 for LEAK or INVALID.
    """
    is_folder = Path(target).is_dir()
    is_hub = target.startswith("hf:")
    is_own = ":" in target and not (is_hub or is_folder)
    is_run = not (is_folder or is_hub or is_own)
    if not is_own and (settings or weights):
        raise BadInput("--settings and --weights are for a TARGET of the form MODULE:NAME.")
    if not is_run and (scale or seed is not None):
        raise BadInput("--scale and --seed are for a TARGET of the form STUDY/ARM.")
    arguments = _keywords(settings or "{}")
    folder = _run_files(target, scale, seed) if is_run else Path(target)
    sys.path.append(str(Workspace.find().root if is_run else Path.cwd()))

    if is_hub:
        report = kit.audit("hub_model", target.removeprefix("hf:"), length)
    elif is_own:
        report = kit.audit("own_model", target, arguments, weights, length)
    else:
        report = kit.audit("saved_model", folder, length)

    if as_json:
        checks = [asdict(check) for check in report.checks]
        click.echo(json.dumps({"verdict": report.verdict, "checks": checks}, indent=1))
    else:
        print_table(
            ["Weights", "Mode", "Check", "Change", "Expected", "Outcome"],
            (
                [c.weights, c.mode, f"{c.name} (control)" if c.control else c.name]
                + ["not finite" if c.value is None else f"{c.value:.3g}", c.expected]
                + ["pass" if c.passed else "fail"]
                for c in report.checks
            ),
        )
        click.echo(f"{report.verdict}: {MEANINGS[report.verdict]}")
    sys.exit(int(report.verdict != "CLEAN"))


def _keywords(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise BadInput(f"""--settings: expected an object such as {{"width": 8}}, found {text}""")
    return value


def _run_files(target: str, scale: str | None, seed: int | None) -> Path:
    if target.count("/") != 1:
        raise BadInput(f"expected STUDY/ARM, a folder, MODULE:NAME or hf:NAME, found {target!r}.")
    _, _, model, folder = find_model(Workspace.find(), target, scale, seed)
    if model.task != "language-model":
        raise BadInput(f"{target}: the audit is for a language-model, found {model.task!r}.")
    return folder
