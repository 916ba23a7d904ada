"""Rebuilds MLflow's view from the registry and the DVC cache."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from prespec.errors import PrespecError
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import History, load_history
from prespec.running.files import files_folder, find_files, hash_files, keep_files
from prespec.running.workdirs import settle_killed
from prespec.tracking import launches
from prespec.tracking.database import NO_TELEMETRY, open_store
from prespec.tracking.sender import UNSENT, brief, tracking_lock


def sync(workspace: Workspace, say: Callable[[str], None]) -> None:
    scales = workspace.frozen()
    try:
        client = open_store(workspace.root, say)
        from prespec.tracking.mirror import mirror

        client.get_experiment_by_name("Default")  # fails if the store is down
        launches.sweep(client, workspace.root)
        for study, scale in scales:
            settle_killed(workspace, study, scale)
            history = load_history(workspace, study, scale)
            absent = _restore_files(workspace, history)
            changed = 0
            for record in history.records:
                with tracking_lock(workspace):
                    changed += mirror(client, workspace, history, record)
                    marker = workspace.root / UNSENT / study / scale / (record.attempt or record.id)
                    marker.unlink(missing_ok=True)
            note = f" The files of {absent} are not here; `dvc pull` fetches them." * bool(absent)
            say(f"{study} at scale {scale}: {len(history.records)} runs, {changed} sent.{note}")
        describe_models(workspace, scales, say)
    except PrespecError:
        raise
    except Exception as error:  # a store can fail in any of its drivers' ways
        raise PrespecError(f"MLflow could not be synced: {brief(workspace, error)}") from None


def describe_models(
    workspace: Workspace, scales: Iterable[tuple[str, str]], say: Callable[[str], None]
) -> None:
    """Give registered models their cards. Call this after the cards are written."""
    for study, scale in scales:
        if any(record.model for record in load_history(workspace, study, scale).records):
            try:
                client = open_store(workspace.root, say)
                from prespec.tracking.models import describe

                describe(client, workspace, study, scale)
            except Exception as error:
                say(f"Warning: MLflow's models lack their new cards. {brief(workspace, error)}")
                return


def _restore_files(workspace: Workspace, history: History) -> int:
    """Copy lost files back from DVC's cache. Returns how many runs still lack theirs.

    `dvc checkout` would also delete the files of runs that DVC has not seen yet.
    """

    def lacking() -> list[Record]:
        return [r for r in history.records if r.files and not find_files(workspace, history, r)]

    if (records := lacking()) and (workspace.root / ".dvc/cache").is_dir():
        os.environ.update(NO_TELEMETRY)
        from dvc.repo import Repo

        with Repo(str(workspace.root)) as repo:
            cached = {
                workspace.root.joinpath(*key): Path(
                    repo.cache.local.oid_to_path(entry.hash_info.value)
                )
                for key, entry in repo.index.data["repo"].iteritems()
                if entry.hash_info
            }
        for record in records:
            folder = files_folder(workspace, history, record)
            with TemporaryDirectory(dir=workspace.root / ".prespec") as scratch:
                with suppress(KeyError, FileNotFoundError):
                    for name in record.files:
                        Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                        shutil.copyfile(cached[folder / name], Path(scratch, name))
                if hash_files(Path(scratch)) == record.files:
                    keep_files(Path(scratch), record.files, folder.parent)
        records = lacking()
    return len(records)
