"""How a record appears in MLflow. Every step can be repeated without doubling anything."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Param, Run, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.validation import MAX_ENTITY_KEY_LENGTH, MAX_PARAM_VAL_LENGTH

from prespec.masking import Redactor
from prespec.plan.configs import flatten
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.running.attempt import log_path
from prespec.running.files import find_files
from prespec.running.journal import Journal
from prespec.tracking import launches
from prespec.tracking.database import STUDY_TAG, artifact_folder
from prespec.tracking.points import Stored, store_points

ATTEMPT_TAG = "prespec.attempt"
RECORD_TAG = "prespec.record"  # set last, so a run that has it is whole
STATUS = {"complete": "FINISHED", "diverged": "FINISHED", "stopped": "KILLED"}
DATASET_DIGEST_LENGTH = 32  # MLflow has no room for a whole SHA-256

Point = tuple[str, int, float | None, float]  # curve, step, value, and seconds since 1970


class MirroredRun:
    """The MLflow run of one attempt, found or created."""

    def __init__(
        self,
        client: MlflowClient,
        workspace: Workspace,
        plan: Plan,
        record: Record,
        launch: str | None = None,
    ) -> None:
        """`launch` is the run that `mlflow run` opened for this attempt."""
        self._client = client
        experiment = _experiment(client, plan)
        query = f"tags.`{ATTEMPT_TAG}` = '{record.attempt or record.id}'"
        found = client.search_runs([experiment], query, max_results=1)
        self.run = found[0] if found else _create(client, experiment, plan, record, launch)
        self.id = self.run.info.run_id
        self._sent: dict[str, set[int]] = {}
        if not self.run.data.params:
            self._describe(plan, record, Redactor(workspace.root))

    def send_new(self, journal: Journal) -> None:
        logged = [event for event in journal.read() if event["event"] == "log"]
        self.send((k, e["step"], v, e["time"]) for e in logged for k, v in e["values"].items())

    def send(self, points: Iterable[Point]) -> None:
        """Store the points that the run lacks. After an error, open the run again."""
        curves: dict[str, list[Stored]] = {}
        for name, step, value, seconds in points:
            key = _key(name)
            if key not in self._sent:
                has_some = key in self.run.data.metrics
                stored = self._client.get_metric_history(self.id, key) if has_some else []
                self._sent[key] = {metric.step for metric in stored}
            if step not in self._sent[key]:
                self._sent[key].add(step)
                number = math.nan if value is None else value
                curves.setdefault(key, []).append((step, number, int(seconds * 1000)))
        if curves:
            store_points(self._client, self.id, curves)

    def _describe(self, plan: Plan, record: Record, redactor: Redactor) -> None:
        if datasets := [_dataset(plan, key, digest) for key, digest in record.data.items()]:
            self._client.log_inputs(self.id, datasets)
        own = {"arm": _arm(record), "seed": record.seed, "scale": plan.scale}
        params = {_key(name): value for name, value in flatten(record.config).items()} | own
        texts = {key: redactor.text(str(value)) for key, value in params.items()}
        entities = [Param(key, text[:MAX_PARAM_VAL_LENGTH]) for key, text in texts.items()]
        self._client.log_batch(self.id, params=entities, synchronous=True)


def mirror(
    client: MlflowClient,
    workspace: Workspace,
    history: History,
    record: Record,
    launch: str | None = None,
) -> bool:
    """Bring a sealed record's run up to date. Returns whether anything was lacking."""
    mirrored = MirroredRun(client, workspace, history.plan, record, launch)
    is_new = RECORD_TAG not in mirrored.run.data.tags
    end = record.started.timestamp() + record.seconds
    if is_new:
        curves = history.evidence(record).curves
        mirrored.send((name, *point, end) for name in curves for point in curves[name])
        mirrored.send((name, 0, value, end) for name, value in _numbers(record, curves).items())
    folder = find_files(workspace, history, record) if record.files else None
    added = _upload(client, mirrored.run, history.folder / record.path, "registry")
    added |= _upload(client, mirrored.run, log_path(workspace, record), "logs")
    if folder and not _holds(client, mirrored.run, "files", folder):
        client.log_artifacts(mirrored.id, str(folder), "files")
        added = True
    if folder and record.model:
        from prespec.tracking.models import register

        register(client, workspace, history.plan, record, mirrored.id, folder)
    role = history.role(record)
    if is_new or mirrored.run.data.tags["prespec.role"] != role:
        client.set_terminated(mirrored.id, STATUS.get(record.status, "FAILED"), int(end * 1000))
        remark = {"counted": "", "attempt": record.status}.get(role, role)
        client.update_run(mirrored.id, name=_name(history.plan, record, remark))
        tags = {f"result.{k}": v for k, v in record.results.items() if isinstance(v, str)}
        tags |= {"prespec.role": role, "prespec.status": record.status}
        tags |= {"mlflow.note.content": record.reason or record.source, RECORD_TAG: record.id}
        entities = [
            RunTag(_key(k), text[:MAX_PARAM_VAL_LENGTH]) for k, text in tags.items() if text
        ]
        client.log_batch(mirrored.id, tags=entities, synchronous=True)
    return is_new or added


def _experiment(client: MlflowClient, plan: Plan) -> str:
    if experiment := client.get_experiment_by_name(plan.study):
        if experiment.lifecycle_stage != "active":
            client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id
    artifacts = artifact_folder(client.tracking_uri)
    tags = {
        STUDY_TAG: plan.study,
        "mlflow.note.content": plan.title,
        "mlflow.experimentKind": "custom_model_development",  # opens on runs, not on traces
    }
    location = str(artifacts / plan.study) if artifacts else None
    return client.create_experiment(plan.study, location, tags)


def _create(
    client: MlflowClient, experiment: str, plan: Plan, record: Record, launch: str | None
) -> Run:
    tags = {
        ATTEMPT_TAG: record.attempt or record.id,
        "prespec.kind": record.kind,
        "prespec.lock": record.lock,
        "mlflow.source.type": "PROJECT",
        "mlflow.source.name": f"registry/{plan.study}",
    }
    if record.code and record.code.commit:
        tags["mlflow.source.git.commit"] = record.code.commit
    if launch and launches.adopt(client, launch, experiment):
        tags["mlflow.runName"] = _name(plan, record)
        client.log_batch(launch, tags=[RunTag(*tag) for tag in tags.items()], synchronous=True)
        return client.get_run(launch)
    started = int(record.started.timestamp() * 1000)
    return client.create_run(experiment, started, tags, _name(plan, record))


def _arm(record: Record) -> str:
    return "study" if record.key.is_study else record.arm


def _name(plan: Plan, record: Record, remark: str = "") -> str:
    remarks = ", ".join(filter(None, [plan.scale * (plan.scale != "default"), remark]))
    return f"{record.label} ({remarks})" if remarks else record.label


def _dataset(plan: Plan, key: str, digest: str) -> DatasetInput:
    kind, name = key.split("/")
    path = (
        f"data/pools/{name}"
        if kind == "pools"
        else f"data/streams/{plan.study}/{plan.scale}/{name}"
    )
    dataset = Dataset(key, digest[:DATASET_DIGEST_LENGTH], "local", f'{{"uri": "{path}"}}')
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])


def _numbers(record: Record, curves: Mapping[str, Any]) -> dict[str, float | None]:
    """Results as metrics. One that shares a curve's name must not become a point on it."""
    values = {f"result.{k}" if k in curves else k: v for k, v in record.results.items()}
    values |= flatten({"ablated": record.ablated, "pair": record.pairs})
    return {name: value for name, value in values.items() if isinstance(value, int | float | None)}


@cache
def _key(name: str) -> str:
    """MLflow refuses names such as `acc@1`, and any that could be read as an odd path."""
    return re.sub(r"[^\w.:/ -]|^[./]|/$|(?<=/)[./]", "_", name)[:MAX_ENTITY_KEY_LENGTH] or "_"


def _upload(client: MlflowClient, run: Run, file: Path, folder: str) -> bool:
    is_lacking = file.exists() and not _sizes(client, run, folder)
    if is_lacking:
        client.log_artifact(run.info.run_id, str(file), folder)
    return is_lacking


def _holds(client: MlflowClient, run: Run, path: str, folder: Path) -> bool:
    sizes = _sizes(client, run, path)
    return all(
        _holds(client, run, f"{path}/{item.name}", item)
        if item.is_dir()
        else sizes.get(item.name) == item.stat().st_size
        for item in folder.iterdir()
    )


def _sizes(client: MlflowClient, run: Run, path: str) -> dict[str, int | None]:
    """The artefacts in a folder, by name. The client's own listing fetches the run twice more."""
    store = get_artifact_repository(run.info.artifact_uri, tracking_uri=client.tracking_uri)
    return {Path(info.path).name: info.file_size for info in store.list_artifacts(path)}
