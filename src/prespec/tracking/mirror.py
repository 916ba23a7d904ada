"""How a record appears in MLflow. Every step can be repeated without doubling anything.

A sealed run that MLflow has not seen costs three calls: create it, log one batch, end it. Its end
time is set last, so a run that has its record's is whole.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Param, Run, RunTag

from prespec.layout import POOLS, REGISTRY, STREAMS
from prespec.masking import Redactor
from prespec.plan.configs import flatten
from prespec.plan.study import DEFAULT_SCALE
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.running.attempt import log_path
from prespec.running.files import files_folder, find_files
from prespec.tracking import artifacts, launches
from prespec.tracking.curves import Curves, Point
from prespec.tracking.database import STUDY_TAG, artifact_location, database_path
from prespec.tracking.names import distinct_keys

ATTEMPT_TAG = "prespec.attempt"
ROLE_TAG = "prespec.role"
STATUS = {"complete": "FINISHED", "diverged": "FINISHED", "stopped": "KILLED"}
DATASET_DIGEST_LENGTH = 32  # MLflow has no room for a whole SHA-256
LONGEST_VALUE = 6000  # of a parameter or a tag


class Experiment:
    """Where the runs of one study at one scale go. MLflow's experiment is the whole study's."""

    def __init__(
        self, client: MlflowClient, workspace: Workspace, study: str, scale: str, title: str
    ) -> None:
        self.client, self.workspace, self.study, self.scale = client, workspace, study, scale
        self.folder = workspace.registry / study / scale
        self.redactor = Redactor(workspace.root)
        self.id = self._find_or_create(title)

    def find(self, record: Record) -> Run | None:
        query = f"tags.`{ATTEMPT_TAG}` = '{attempt_of(record)}'"
        return next(iter(self.client.search_runs([self.id], query, max_results=1)), None)

    def runs(self) -> dict[str, Run]:
        """All of them, by attempt."""
        pages = [self.client.search_runs([self.id])]
        while token := pages[-1].token:
            pages.append(self.client.search_runs([self.id], page_token=token))
        return {run.data.tags.get(ATTEMPT_TAG, ""): run for page in pages for run in page}

    def _find_or_create(self, title: str) -> str:
        if experiment := self.client.get_experiment_by_name(self.study):
            if experiment.lifecycle_stage != "active":
                self.client.restore_experiment(experiment.experiment_id)
            return experiment.experiment_id
        database = database_path(self.client.tracking_uri)
        tags = {
            STUDY_TAG: self.study,
            "mlflow.note.content": title,
            "mlflow.experimentKind": "custom_model_development",  # opens on runs, not on traces
        }
        location = f"{artifact_location(database)}/{self.study}" if database else None
        return self.client.create_experiment(self.study, location, tags)


class MirroredRun:
    """The MLflow run of one attempt. After an error, make a new one."""

    def __init__(
        self, experiment: Experiment, record: Record, found: Run | None, launch: str = ""
    ) -> None:
        """`record` is a draft or a sealed one. `launch` is the run that `mlflow run` opened."""
        self._experiment, self._client, self._is_new = experiment, experiment.client, not found
        self.run = found or self._create(record, launch)
        self.id = self.run.info.run_id
        self._curves = Curves(self._client, self.run)
        self._unsent_params = [] if self.run.data.params else _params(experiment, record)
        if self._unsent_params and record.data:
            self._client.log_inputs(self.id, list(_datasets(experiment, record)))

    def send(self, points: Iterable[Point], tags: Mapping[str, str] | None = None) -> None:
        """Log the points that the run lacks, and the tags that it does not have as they are."""
        metrics, legend = self._curves.lacking(points)
        changed = [RunTag(k, v) for k, v in (tags or {}).items() if self.run.data.tags.get(k) != v]
        params, self._unsent_params = self._unsent_params, []
        if legend:  # first, so that no key is ever there without its name
            self._client.log_batch(self.id, tags=legend, synchronous=True)
        self._client.log_batch(self.id, metrics, params, changed, synchronous=True)

    def finish(self, record: Record, history: History, role: str | None = None) -> bool:
        """Bring it up to date with its sealed record. Returns whether anything was lacking.

        `history` need hold no record. With no `role`, the record has the one it was sealed with.
        """
        experiment, end = self._experiment, record.started.timestamp() + record.seconds
        is_whole = self.run.info.end_time == int(end * 1000)
        tags = _sealed_tags(experiment, record, history, role)
        if not is_whole or self.run.data.tags.get(ROLE_TAG) != tags[ROLE_TAG]:
            self.send(() if is_whole else _points(record, history, end), tags)
        files = _files(experiment.workspace, history, record)
        was_lacking = artifacts.upload(self._client, self.run, files, self._is_new)
        if record.model and record.key.is_arm:
            from prespec.tracking.models import register

            register(experiment, record, self.id)
        if not is_whole:
            status = STATUS.get(record.status, "FAILED")
            self._client.set_terminated(self.id, status, int(end * 1000))
        return was_lacking or not is_whole

    def _create(self, record: Record, launch: str) -> Run:
        experiment = self._experiment
        tags = _tags(experiment, record)
        if launch and launches.adopt(self._client, launch, experiment.id):
            entities = [RunTag(*tag) for tag in tags.items()]
            self._client.log_batch(launch, tags=entities, synchronous=True)
            return self._client.get_run(launch)
        if record.id:  # it is sealed, and tags cost least here
            tags |= _sealed_tags(experiment, record, History(experiment.folder, [], []))
        return self._client.create_run(experiment.id, int(record.started.timestamp() * 1000), tags)


def attempt_of(record: Record) -> str:
    """Imported figures had no attempt."""
    return record.attempt or record.id


def run_name(experiment: Experiment, record: Record, remark: str = "") -> str:
    scale = "" if experiment.scale == DEFAULT_SCALE else experiment.scale
    remarks = ", ".join(filter(None, [scale, remark]))
    return f"{record.label} ({remarks})" if remarks else record.label


def _identity(experiment: Experiment, record: Record) -> dict[str, str]:
    arm = "study" if record.key.is_study else record.arm
    return {"arm": arm, "seed": str(record.seed), "scale": experiment.scale}


def _params(experiment: Experiment, record: Record) -> list[Param]:
    """The config, with the arm, seed and scale wherever it leaves those names free."""
    values = _identity(experiment, record) | flatten(experiment.redactor.settings(record.config))
    keys = distinct_keys(values)
    return [Param(keys[name], str(value)[:LONGEST_VALUE]) for name, value in values.items()]


def _tags(experiment: Experiment, record: Record) -> dict[str, str]:
    tags = {
        ATTEMPT_TAG: attempt_of(record),
        "prespec.kind": record.kind,
        "prespec.lock": record.lock,
        "prespec.purpose": record.key.purpose,
        "prespec.candidate": record.key.candidate,
        "prespec.drawn_seed": record.drawn_seed,
        "mlflow.runName": run_name(experiment, record),
        "mlflow.source.type": "PROJECT",
        "mlflow.source.name": f"{REGISTRY}/{experiment.study}",
        "mlflow.source.git.commit": record.code and record.code.commit,
    }
    tags |= {f"prespec.{name}": value for name, value in _identity(experiment, record).items()}
    return {key: str(value) for key, value in tags.items() if value not in (None, "")}


def _sealed_tags(
    experiment: Experiment, record: Record, history: History, role: str | None = None
) -> dict[str, str]:
    if not record.ended:
        role = "attempt"
    role = role or ("replication" if record.replicates else "counted")
    if role == "counted" and record.key.purpose == "search":
        role = "search"  # no claim reads it
    remark = {"counted": "", "search": "", "attempt": record.status}.get(role, role)
    note, place = record.reason or record.source, ""
    if record.files:
        folder = files_folder(experiment.workspace, history, record)
        place = folder.relative_to(experiment.workspace.root).as_posix()
    if len(artifacts.files_to_copy(record.files)) < len(record.files):
        note = f"Its files are too many or too large to copy them all. See `{place}`.\n\n{note}"
    texts = {name: value for name, value in record.results.items() if isinstance(value, str)}
    tags = {f"result.{key}": texts[name] for name, key in distinct_keys(texts).items()} | {
        ROLE_TAG: role,
        "prespec.status": record.status,
        "prespec.record": record.id,
        "prespec.files": place,
        "mlflow.runName": run_name(experiment, record, remark),
        "mlflow.note.content": note.strip(),
    }
    return {key: text[:LONGEST_VALUE] for key, text in tags.items() if text}


def _points(record: Record, history: History, end: float) -> Iterator[Point]:
    """The curves, and then the results. One that shares a curve's name is no point on it."""
    curves = history.evidence(record).curves
    for name, points in curves.items():
        yield from ((name, step, value, end) for step, value in points)
    others: dict[str, Any] = flatten({"ablated": record.ablated, "pair": record.pairs})
    taken = set(curves)
    for name, value in (*record.results.items(), *others.items()):
        if isinstance(value, int | float | None):
            while name in taken:
                name = f"result.{name}"
            taken.add(name)
            yield name, 0, value, end


def _files(workspace: Workspace, history: History, record: Record) -> dict[str, Path]:
    """By their place among the run's artefacts."""
    own, log = history.folder / record.path, log_path(workspace, record)
    files = {f"registry/{own.name}": own}
    if log.is_file() and log.stat().st_size <= artifacts.MOST_BYTES:
        files[f"logs/{log.name}"] = log
    names = artifacts.files_to_copy(record.files)
    if names and (folder := find_files(workspace, history, record)):
        files |= {f"files/{name}": folder / name for name in names}
    return files


def _datasets(experiment: Experiment, record: Record) -> Iterator[DatasetInput]:
    folders = {"pools": POOLS, "streams": f"{STREAMS}/{experiment.study}/{experiment.scale}"}
    for key, digest in record.data.items():
        kind, name = key.split("/")
        source = json.dumps({"uri": f"{folders[kind]}/{name}"})
        dataset = Dataset(key, digest[:DATASET_DIGEST_LENGTH], "local", source)
        yield DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
