"""Commands that run things: run, reproduce, sync, and MLproject's entry point."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import click

from prespec.cli.terminal import scale_option
from prespec.errors import BadInput, PrespecError, unknown
from prespec.masking import Redactor
from prespec.plan.workspace import Workspace
from prespec.registry.history import load_history
from prespec.running import messages
from prespec.running.code.checkout import at_recorded_code
from prespec.running.data import build_data
from prespec.running.due import Due
from prespec.running.planned import Run, pipeline_plans, prepare, select, study_of
from prespec.running.progress import Display
from prespec.running.scheduler import Scheduler
from prespec.running.sealing import Sealer
from prespec.running.shards import Shard
from prespec.running.signals import Stop
from prespec.running.slurm import submit
from prespec.running.tally import Tally
from prespec.running.temporary import refuse_temporary
from prespec.running.versioning import Versioner
from prespec.tracking import sync as syncing
from prespec.tracking.sender import Tracker
from prespec.wording import counted, listed

PARAMETERS = ("arm", "study", "seed", "scale")
STOPPED = "stopped. The same command goes on from the last checkpoint."


@click.command()
@click.argument("target", metavar="STUDY[/ARM]")
@click.option("--seed", type=int, help="Only this seed.")
@click.option("--jobs", type=click.IntRange(1), help="Runs at a time. Default: params.yaml's.")
@click.option("--shard", metavar="I/N", help="Only the Ith of N shares, counting from 1.")
@click.option("--slurm", is_flag=True, help="Submit the runs to Slurm, and return at once.")
@click.option("--only", hidden=True)  # the folder of the one run that a Slurm job makes
@scale_option
def run(
    target: str,
    seed: int | None,
    jobs: int | None,
    shard: str | None,
    slurm: bool,
    only: str | None,
    scale: str | None,
) -> None:
    """Run what is not done yet in a study or one of its arms, and write its cards."""
    workspace = Workspace.find()
    study, _, arm = target.partition("/")
    share = Shard.parse(shard) if shard else None
    plan = workspace.study(study, scale).plan

    def asked() -> list[Run]:
        runs = prepare(workspace, plan, select(plan, arm or None, seed), click.echo)
        runs = share.of(runs) if share else runs
        return [each for each in runs if each.key.is_study or only in (None, str(each.key.folder))]

    if slurm:
        _submit(workspace, asked())
        return
    with _session(workspace, jobs, is_shard=bool(shard)) as session:
        tally = session.execute(asked())
        session.say("\n".join([tally.summary(), *tally.repeats()]))
        if not shard:
            _write_cards(workspace, study)
    if shard:
        session.say(messages.after_shard(shard, tally))
    else:
        _report(session, tally, study, plan.scale, arm)
    _check(session, tally, may_wait=bool(shard))


@click.command()
@click.argument("target", metavar="STUDY/ARM")
@click.option("--seed", type=int, help="Default: the arm's first counted seed.")
@scale_option
def reproduce(target: str, seed: int | None, scale: str | None) -> None:
    """Rerun a counted run, at its recorded commit if the code has changed, and compare them.

    Exit status is 1 unless the two are identical or within noise.
    """
    workspace = Workspace.find()
    study, _, arm = target.partition("/")
    history = load_history(workspace, study, workspace.scale(study, scale))
    plan = history.plan if history.locks else workspace.study(study, scale).plan
    if not arm:
        raise BadInput(f"name an arm, as in {study}/ARM. Valid: {', '.join(plan.arms)}.")
    records = (history.counted(*each) for each in select(plan, arm, seed))
    original = next((record for record in records if record and record.code), None)
    if not (original and original.code):
        raise BadInput(f"{target} has no counted run to reproduce. Run `prespec run {target}`.")
    with _session(workspace) as session:
        built = build_data(workspace, plan)
        data = {key: built[key] for key in plan.data_keys(arm)}
        lock, drawn = history.lock.digest, original.drawn_seed
        repeat = Run(workspace, plan, lock, original.key, data, again=True, drawn_seed=drawn)
        path = history.folder / original.path
        tally = session.execute([at_recorded_code(repeat, original.code, path, click.echo)])
        _write_cards(workspace, study)
    _report(session, tally, study, plan.scale, arm)
    _check(session, tally)
    if any(match.outcome == "different" for match in tally.replications):
        raise PrespecError("the run did not reproduce")
    if any(match.outcome == "inconclusive" for match in tally.replications):
        raise PrespecError("the runs differ, and without more seeds nothing says if that is noise")


@click.command()
def sync() -> None:
    """Rebuild MLflow's runs, artefacts and model versions from the registry and DVC's cache."""
    workspace = Workspace.find()
    with Versioner(workspace.root, click.echo):
        syncing.sync(workspace, click.echo)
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
        _run_pipeline(workspace)
        return
    with _session(workspace, follow_parent=True, launch=os.environ.get("MLFLOW_RUN_ID")) as session:
        if others:  # MLflow appends a parameter that MLproject does not declare
            raise BadInput(unknown("parameter", others[0].lstrip("-"), PARAMETERS))
        if seed and not seed.isdecimal():
            raise BadInput(f"seed: expected a whole number, but found {seed!r}")
        study = study or study_of(workspace, arm, scale or None)
        plan = workspace.study(study, scale or None).plan
        first = select(plan, arm, int(seed) if seed else None)[:1]
        tally = session.execute(prepare(workspace, plan, first, click.echo, again=True))
        _write_cards(workspace, study)
    _report(session, tally, study, plan.scale, arm)
    _check(session, tally)


def _run_pipeline(workspace: Workspace) -> None:
    """A failed run does not fail this stage, or DVC would skip the cards. Theirs reports it."""
    with _session(workspace, follow_parent=True) as session:
        plans = pipeline_plans(workspace)
        for study in sorted(set(workspace.studies()) - {plan.study for plan in plans}):
            click.echo(f"{study} has nothing to run at scale {workspace.params.scale}.")
        runs = [each for plan in plans for each in prepare(workspace, plan, plan.runs, click.echo)]
        tally = session.execute(runs)
        session.say("\n".join([tally.summary(), *tally.repeats()]))
    if session.stop.reason:
        raise PrespecError(STOPPED)


def _submit(workspace: Workspace, runs: Sequence[Run]) -> None:
    submitted = submit(Due(Sealer(workspace, Redactor(workspace.root), click.echo)).among(runs))
    for each, job in submitted:
        click.echo(f"{each.label}: job {job}")
    click.echo(f"Jobs submitted: {len(submitted)}. Follow them with `prespec status`.")


@dataclass(frozen=True)
class _Session:
    scheduler: Scheduler
    say: Callable[[str], None]
    stop: Stop
    versioner: Versioner

    def execute(self, runs: Sequence[Run]) -> Tally:
        """MLflow and DVC finish in the background, until the session closes."""
        tally = self.scheduler.execute(runs)
        self.versioner.finish()
        return tally


@contextmanager
def _session(
    workspace: Workspace,
    jobs: int | None = None,
    follow_parent: bool = False,
    launch: str | None = None,
    is_shard: bool = False,
) -> Iterator[_Session]:
    refuse_temporary(workspace.root)
    display = Display()
    with (
        Stop(follow_parent) as stop,
        Versioner(workspace.root, display.say, cache_only=is_shard) as versioner,
        Tracker(workspace, display.say, launch) as tracker,
    ):
        scheduler = Scheduler(workspace, jobs or workspace.params.jobs, display, tracker, stop)
        yield _Session(scheduler, display.say, stop, versioner)


def _write_cards(workspace: Workspace, study: str) -> None:
    from prespec.cards.folder import refresh_cards

    refresh_cards(workspace, study)


def _report(session: _Session, tally: Tally, study: str, scale: str, arm: str) -> None:
    """End with the result, how a replication matched, and where the card is."""
    for each, record in tally.sealed:
        if record.status == "complete" and record.key.is_arm and record.arm == arm:
            session.say(messages.result(each, record))
    for match in tally.replications:
        session.say(messages.comparison(match))
    session.say(f"Card: cards/{study}/{scale}/{arm or 'RESULT'}.md")


def _check(session: _Session, tally: Tally, may_wait: bool = False) -> None:
    if session.stop.reason:
        raise PrespecError(STOPPED)
    if failed := [each.label for each, record in tally.sealed if not record.ended]:
        raise PrespecError(f"{listed(failed, 5)} did not complete")
    if tally.unready and not may_wait:
        raise PrespecError(f"{counted(len(tally.unready), 'run')} could not start")
