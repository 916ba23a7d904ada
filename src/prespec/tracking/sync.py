"""Rebuilds MLflow's view from the registry and the DVC cache."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from prespec.errors import PrespecError
from prespec.plan.workspace import Workspace
from prespec.registry.history import History, load_history
from prespec.running.sealing import settle_killed
from prespec.running.versioning import restore_files
from prespec.tracking import launches, unsent
from prespec.tracking.database import Say, file_store_warning, first_line, open_store

if TYPE_CHECKING:
    from mlflow import MlflowClient

PROGRESS_SECONDS = 10


def sync(workspace: Workspace, say: Say) -> None:
    scales = workspace.frozen()
    try:
        client = open_store(workspace.root, say, check_all=True)
        client.get_experiment_by_name("Default")  # fails if the store is down
        launches.sweep(client, workspace.root)
        for study, scale in scales:
            settle_killed(workspace, study, scale)
            history = load_history(workspace, study, scale)
            absent = len(restore_files(workspace, history, say))
            sent = _send(client, workspace, history, say)
            note = (
                f" The files of {absent} are not here; `dvc pull` fetches them." if absent else ""
            )
            say(f"{study} at scale {scale}: {len(history.records)} runs, {sent} sent.{note}")
        describe_models(workspace, scales, say)
    except PrespecError:
        raise
    except Exception as error:  # a store can fail in any of its drivers' ways
        cause = first_line(workspace.root, error)
        raise PrespecError(f"MLflow could not be synced: {cause}") from None
    if warning := file_store_warning(workspace.root):
        say(warning)


def describe_models(workspace: Workspace, scales: Iterable[tuple[str, str]], say: Say) -> None:
    """Give registered models their cards. Call this after the cards are written."""
    for study, scale in scales:
        if any(record.model for record in load_history(workspace, study, scale).records):
            try:
                client = open_store(workspace.root, say)
                from prespec.tracking.models import describe

                describe(client, workspace, study, scale)
            except Exception as error:
                cause = first_line(workspace.root, error)
                say(f"Warning: MLflow's models lack their new cards. {cause}")
                return


def _send(client: MlflowClient, workspace: Workspace, history: History, say: Say) -> int:
    """Returns how many runs lacked anything."""
    from prespec.tracking.mirror import Experiment, MirroredRun, attempt_of

    if not history.records:
        return 0
    plan, sent, said = history.plan, 0, time.monotonic()
    with unsent.tracking_lock(workspace.root):
        experiment = Experiment(client, workspace, plan.study, plan.scale, plan.title)
        runs = experiment.runs()
        for done, record in enumerate(history.records, 1):
            marker = unsent.marker(workspace.root, plan.study, plan.scale, attempt_of(record))
            if marker.exists():
                marker.write_text(unsent.BEGUN, encoding="utf-8")
            run = MirroredRun(experiment, record, runs.get(attempt_of(record)))
            sent += run.finish(record, history, history.role(record))
            marker.unlink(missing_ok=True)
            if time.monotonic() - said > PROGRESS_SECONDS:
                said = time.monotonic()
                say(f"{plan.study} at scale {plan.scale}: {done} of {len(history.records)} runs")
    return sent
