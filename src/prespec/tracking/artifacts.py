"""Copies of a run's files in MLflow, up to a limit. DVC keeps them all."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from mlflow import MlflowClient
from mlflow.entities import Run

# The client's own calls would fetch the run again for each folder.
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from prespec.registry.formats import File

MOST_FILES = 100  # of one run
MOST_BYTES = 100_000_000


def files_to_copy(files: Mapping[str, File]) -> list[str]:
    """As many as the limits allow, from the top of the folder and from the smallest."""
    chosen: list[str] = []
    room = MOST_BYTES
    for name in sorted(files, key=lambda name: (name.count("/"), files[name].bytes)):
        if files[name].bytes <= room and len(chosen) < MOST_FILES:
            chosen.append(name)
            room -= files[name].bytes
    return chosen


def upload(client: MlflowClient, run: Run, files: Mapping[str, Path], is_empty: bool) -> bool:
    """Copy each file to its place, unless it is there. Returns whether any was lacking."""
    store = get_artifact_repository(run.info.artifact_uri, tracking_uri=client.tracking_uri)
    folders = {place: str(PurePosixPath(place).parent) for place in files}
    listed = () if is_empty else set(folders.values())
    sizes = {info.path: info.file_size for each in listed for info in store.list_artifacts(each)}
    lacking = [place for place, file in files.items() if sizes.get(place) != file.stat().st_size]
    for place in lacking:
        store.log_artifact(str(files[place]), folders[place])
    return bool(lacking)
