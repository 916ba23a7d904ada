"""`prespec export`: a trained model, its card and its code, in a folder that needs no prespec."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from prespec.cards.pages.loading import Export
from prespec.cards.site import exported_card
from prespec.cli.terminal import scale_option
from prespec.errors import BadInput, PrespecError
from prespec.plan.workspace import Workspace
from prespec.registry.formats import ModelInfo, Record
from prespec.registry.history import History, load_history
from prespec.running.code.bundle import copy_files, recorded_code
from prespec.running.files import available, find_files, hash_files, listed_files
from prespec.running.planned import select
from prespec.running.versioning import restore_files


@click.command()
@click.argument("target", metavar="STUDY/ARM")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed", type=int, help="Default: the arm's first seed with a counted model.")
@scale_option
def export(target: str, folder: Path, seed: int | None, scale: str | None) -> None:
    """Write an arm's weights, card and minimal code to DIR, which must be new or empty."""
    if folder.exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty, and export overwrites nothing. Name a new folder.")
    workspace = Workspace.find()
    history, record, model, files = find_model(workspace, target, scale, seed)
    code = recorded_code(workspace, history, record, model)
    if code.lost:
        raise PrespecError(
            f"{target} is loaded by the module {code.lost[0]!r}, which is neither in the "
            "workspace nor in the run's commit. Put it back, and export again."
        )
    with TemporaryDirectory() as scratch:
        staged, changed = Path(scratch), code.changed_since(record)
        copy_files(code.files, staged / "code")
        listed = [(name, file.bytes, file.sha256) for name, file in hash_files(staged).items()]
        about = Export(listed, code.requirements(record), changed)
        card = exported_card(workspace, history.plan.study, history.plan.scale, record, about)
        if taken := sorted(record.files.keys() & {*card, *(name for name, _, _ in listed)}):
            raise PrespecError(f"the run left a file {taken[0]}, and an export needs that name.")
        for name, content in card.items():
            (staged / name).parent.mkdir(exist_ok=True)
            (staged / name).write_bytes(content)
        copy_files({name: files / name for name in listed_files(files, record.files)}, folder)
        copy_files({name: staged / name for name in hash_files(staged)}, folder)
    if changed:
        click.echo(
            f"Warning: {', '.join(changed)} changed after the run, and no commit holds the old "
            "code. The export has today's, and its card says so.",
            err=True,
        )
    click.echo(f"Exported {record.label} to {folder}. Its README.md shows how to load it.")


def find_model(
    workspace: Workspace, target: str, scale: str | None, seed: int | None
) -> tuple[History, Record, ModelInfo, Path]:
    """A counted model with its checked files or, failing that, a replication of it."""
    study, _, arm = target.partition("/")
    history = load_history(workspace, study, workspace.scale(study, scale))
    plan = history.plan if history.locks else workspace.study(study, scale).plan
    if not arm:
        raise BadInput(f"name an arm, as in {study}/ARM. Valid: {', '.join(plan.arms)}.")
    runs = [run for each in select(plan, arm, seed) if (run := history.counted(*each))]
    again = f"`prespec run {target} --scale {plan.scale}`"
    if not runs:
        raise BadInput(f"{target} has no counted run. Make one with {again}.")
    counted = next((run for run in runs if run.model), None)
    if counted is None:
        raise BadInput(f"{target} saved no model. An entry declares one with `ctx.model`.")
    if not find_files(workspace, history, counted):
        restore_files(workspace, history, lambda line: click.echo(line, err=True))
    found = available(workspace, history, counted)
    if not (found and found[0].model):
        raise PrespecError(
            f"the files of {counted.label} are missing from data/runs/, or do not have their "
            f"recorded hashes. Fetch them with `dvc pull`, or train them again with {again}."
        )
    record, files = found
    if record is not counted:
        click.echo("The counted run's files are not here, so these are a replication's.", err=True)
    return history, record, found[0].model, files
