"""Commands that run things: run, reproduce, sync, and MLproject's entry point."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from prespec.cards.folder import refresh_cards
from prespec.cli.stages import some
from prespec.cli.terminal import scale_option
from prespec.errors import BadInput, PrespecError, unknown
from prespec.plan.workspace import Workspace
from prespec.registry.history import load_history
from prespec.running.code.checkout import at_recorded_code
from prespec.running.data import build_data
from prespec.running.messages import comparison, result
from prespec.running.planned import Run, pipeline_plans, prepare, select, study_of
from prespec.running.progress import Display
from prespec.running.scheduler import Batch
from prespec.running.signals import Stop
from prespec.running.slurm import submit
from prespec.tracking import sync as syncing
from prespec.tracking.sender import Tracker

PARAMETERS = ("arm", "study", "seed", "scale")
STOPPED = "stopped. The same command goes on from the last checkpoint."


@click.command()
@click.argument("target", metavar="STUDY[/ARM]")
@click.option("--seed", type=int, help="Only this seed.")
@click.option("--jobs", type=click.IntRange(1), help="Runs at a time. Default: params.yaml's.")
@click.option("--slurm", is_flag=True, help="Submit the runs to Slurm, and return at once.")
@scale_option
def run(target: str, seed: int | None, jobs: int | None, slurm: bool, scale: str | None) -> None:
    """Run what is not done yet in a study or one of its arms, and write its cards."""
    workspace = Workspace.find()
    study, _, arm = target.partition("/")
    if slurm:
        plan = workspace.study(study, scale).plan
        submitted = submit(prepare(workspace, plan, select(plan, arm or None, seed), click.echo))
        for each, job in submitted:
            click.echo(f"{each.label}: job {job}")
        click.echo(f"Jobs submitted: {len(submitted)}. Follow them with `prespec status`.")
        return
    with _batch(workspace, jobs) as batch:
        plan = workspace.study(study, scale).plan
        batch.execute(prepare(workspace, plan, select(plan, arm or None, seed), click.echo))
    click.echo(batch.summary())
    _conclude(workspace, batch, study, plan.scale, arm)


@click.command()
@click.argument("target", metavar="STUDY/ARM")
@click.option("--seed", type=int, help="Default: the arm's first counted seed.")
@scale_option
def reproduce(target: str, seed: int | None, scale: str | None) -> None:
    """Rerun a counted run, at its recorded commit if the code has changed, and compare them.

    Exit status is 1 if the two are different.
    """
    workspace = Workspace.find()
    study, _, arm = target.partition("/")
    history = load_history(workspace, study, workspace.scale(study, scale))
    plan = history.plan if history.locks else workspace.study(study, scale).plan
    if not arm:
        raise BadInput(f"name an arm, as in {study}/ARM. Valid: {', '.join(plan.arms)}.")
    counted = (history.counted(*slot) for slot in select(plan, arm, seed))
    original = next((record for record in counted if record and record.code), None)
    if not (original and original.code):
        raise BadInput(f"{target} has no counted run to reproduce. Run `prespec run {target}`.")
    with _batch(workspace) as batch:
        built = build_data(workspace, plan)
        data = {key: built[key] for key in plan.data_keys(arm)}
        repeat = Run(workspace, plan, history.lock.digest, original.key, data, again=True)
        path = history.folder / original.path
        batch.execute([at_recorded_code(repeat, original.code, path, click.echo)])
    _conclude(workspace, batch, study, plan.scale, arm)
    if any(match.outcome == "different" for match in batch.replications):
        raise PrespecError("the run did not reproduce")


@click.command()
def sync() -> None:
    """Rebuild MLflow's runs, artefacts and model versions from the registry and DVC's cache."""
    syncing.sync(Workspace.find(), click.echo)
    click.echo("MLflow is up to date.")


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--arm", default="")
@click.option("--study", default="")
@click.option("--seed", default="")
@click.option("--scale", default="")
@click.option("--pending", is_flag=True, help="Every run of every study that is not done yet.")
@click.argument("others", nargs=-1, type=click.UNPROCESSED)
def launch(
    arm: str, study: str, seed: str, scale: str, pending: bool, others: tuple[str, ...]
) -> None:
    """The entry point of MLproject, and of the `arms` stage in dvc.yaml."""
    workspace = Workspace.find()
    if pending:
        _launch_pending(workspace)
        return
    with _batch(workspace, follow_parent=True, launch=os.environ.get("MLFLOW_RUN_ID")) as batch:
        if others:  # MLflow appends a parameter that MLproject does not declare
            raise BadInput(unknown("parameter", others[0].lstrip("-"), PARAMETERS))
        if seed and not seed.isdecimal():
            raise BadInput(f"seed: expected a whole number, but found {seed!r}")
        study = study or study_of(workspace, arm, scale or None)
        plan = workspace.study(study, scale or None).plan
        slots = select(plan, arm, int(seed) if seed else None)[:1]
        batch.execute(prepare(workspace, plan, slots, click.echo, again=True))
    _conclude(workspace, batch, study, plan.scale, arm)


def _launch_pending(workspace: Workspace) -> None:
    """A failed run does not fail this stage, or DVC would skip the cards. Theirs reports it."""
    with _batch(workspace, follow_parent=True) as batch:
        plans = pipeline_plans(workspace)
        for study in sorted(set(workspace.studies()) - {plan.study for plan in plans}):
            click.echo(f"{study} has nothing to run at scale {workspace.params.scale}.")
        batch.execute(
            [r for plan in plans for r in prepare(workspace, plan, plan.runs, click.echo)]
        )
    click.echo(batch.summary())
    if batch.stop.reason:
        raise PrespecError(STOPPED)


@contextmanager
def _batch(
    workspace: Workspace,
    jobs: int | None = None,
    follow_parent: bool = False,
    launch: str | None = None,
) -> Iterator[Batch]:
    params, display = workspace.params, Display()
    jobs = jobs or params.jobs or (None if params.device == "cpu" else 1)
    with Stop(follow_parent) as stop, Tracker(workspace, display.say, launch) as tracker:
        yield Batch(jobs, display, tracker, stop)


def _conclude(workspace: Workspace, batch: Batch, study: str, scale: str, arm: str) -> None:
    """Write the cards, and end with the result, how a replication matched and where the card is."""
    say = batch.display.say
    refresh_cards(workspace, study)
    if batch.tracker.is_current and batch.sealed:
        syncing.describe_models(workspace, [(study, scale)], say)
    for each, record in batch.sealed:
        if record.status == "complete" and record.arm == arm:
            say(result(each, record))
    for match in batch.replications:
        say(comparison(match))
    say(f"Card: cards/{study}/{scale}/{arm or 'RESULT'}.md")
    if batch.stop.reason:
        raise PrespecError(STOPPED)
    if failed := [each.label for each, record in batch.sealed if not record.ended]:
        raise PrespecError(f"{some(failed)} did not complete")
