"""Counted models in the MLflow Model Registry: a name for each arm, a version for each seed."""

import re
import tempfile
import warnings
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient, pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature

from prespec.kit import TEXT_TASKS
from prespec.layout import CARDS, MUTEXES
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import load_history
from prespec.running.code.bundle import ModelCode, copy_files, recorded_code
from prespec.running.files import find_files
from prespec.tracking.mirror import Experiment

SCRIPT = Path(__file__).with_name("pyfunc.py")
MODEL_FILES = {"config.json", "model.safetensors", "tokenizer.json"}
VALIDATION = "validation.safetensors"
SHORT_DESCRIPTION = 5000  # characters: all that a store other than SQLite keeps
RELATIVE_LINK = re.compile(
    r"(?<!\\)(?P<image>!)?\[(?P<words>(?:\\.|[^][\\])*)\]\((?!https?:)[^)]*\)"
)


def model_name(study: str, scale: str, arm: str) -> str:
    return f"{study}.{scale}.{arm}"


def register(experiment: Experiment, record: Record, run_id: str) -> None:
    """Give an arm's model a version, unless it or the run that it replicates has one.

    A replication stands in until the counted run's files arrive.
    """
    if not (record.model and record.model.task in TEXT_TASKS and set(record.files) >= MODEL_FILES):
        return
    client, workspace = experiment.client, experiment.workspace
    history = load_history(workspace, experiment.study, experiment.scale)
    counted, role = history.original(record), history.role(record)
    folder = find_files(workspace, history, record)
    if not (folder and counted and role in ("counted", "replication")):
        return
    files = {name: folder / name for name in (*MODEL_FILES, VALIDATION) if name in record.files}
    name, scale = model_name(experiment.study, experiment.scale, record.arm), history.folder
    lock = history.lock_of(record)
    tags = {
        "prespec.seed": str(record.seed),
        "prespec.weights": role,
        "prespec.weights_sha256": record.files["model.safetensors"].sha256,
        "prespec.counted_run": counted.id,
        "prespec.record": (scale / record.path).relative_to(workspace.root).as_posix(),
        "prespec.lock": (scale / lock.path).relative_to(workspace.root).as_posix(),
        "prespec.lock_digest": lock.digest,
    }
    with FileLock(workspace.root / MUTEXES / f"model.{name}"):
        version = _existing(client, name, tags)
        if version is None:
            code = recorded_code(workspace, history, record, record.model)
            if code.lost:
                return  # nothing could load it
            tags["prespec.code"] = "changed" if code.changed_since(record) else "as recorded"
            with tempfile.TemporaryDirectory() as scratch:
                copy_files(files, Path(scratch, "model"))
                saved = _save(record, record.model.task, code, Path(scratch))
                version = _add_version(client, name, run_id, saved, tags)
        client.set_registered_model_alias(name, f"seed-{record.seed}", version.version)


def describe(client: MlflowClient, workspace: Workspace, study: str, scale: str) -> None:
    """Make each arm's card, as it stands in cards/, the description of its registered model."""
    for card in sorted((workspace.root / CARDS / study / scale).glob("*.md")):
        name = model_name(study, scale, card.stem)
        for model in _named(client, name):
            whole = card.relative_to(workspace.root).as_posix()
            text = f"*With its figures and links, this card is `{whole}`.*\n\n{_standalone(card)}"
            if model.description != text:
                try:
                    client.update_registered_model(name, text)
                except MlflowException:
                    client.update_registered_model(name, text[:SHORT_DESCRIPTION])


def _standalone(card: Path) -> str:
    """Without the front matter, and without the links to files that MLflow cannot follow."""
    text = card.read_text(encoding="utf-8")
    body = text.partition("\n---\n")[2].lstrip() if text.startswith("---\n") else text
    return RELATIVE_LINK.sub(lambda link: "" if link["image"] else link["words"], body)


def _named(client: MlflowClient, name: str) -> list[RegisteredModel]:
    return client.search_registered_models(f'name = "{name}"')


def _existing(client: MlflowClient, name: str, tags: dict[str, str]) -> ModelVersion | None:
    same_run = f"name = '{name}' AND tags.`prespec.counted_run` = '{tags['prespec.counted_run']}'"
    versions = client.search_model_versions(same_run, order_by=["version_number DESC"])
    key, is_stand_in = "prespec.weights_sha256", tags["prespec.weights"] == "replication"
    return next((v for v in versions if is_stand_in or v.tags[key] == tags[key]), None)


def _save(record: Record, task: str, code: ModelCode, scratch: Path) -> Path:
    """Write an MLflow model. Given a signature and requirements, MLflow does not load it."""
    copy_files(code.files, scratch / "code")
    with warnings.catch_warnings(action="ignore"):  # advice on type hints and input examples
        pyfunc.save_model(
            scratch / "saved",
            python_model=SCRIPT,
            artifacts={"model": str(scratch / "model")},
            code_paths=[str(path) for path in (scratch / "code").iterdir()],
            model_config={"task": task, "class": TEXT_TASKS[task].text_class},
            signature=ModelSignature.from_dict(TEXT_TASKS[task].signature),
            input_example=["We will meet this challenge."],
            pip_requirements=code.requirements(record),
        )
    return scratch / "saved"


def _add_version(
    client: MlflowClient, name: str, run_id: str, saved: Path, tags: dict[str, str]
) -> ModelVersion:
    experiment_id = client.get_run(run_id).info.experiment_id
    logged = client.create_logged_model(experiment_id, name.rpartition(".")[2], run_id, tags)
    description = Model.load(saved)
    description.run_id, description.model_id = run_id, logged.model_id
    description.save(saved / "MLmodel")
    client.log_model_artifacts(logged.model_id, str(saved))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    if not _named(client, name):
        client.create_registered_model(name)
    whose = "the counted run" if tags["prespec.weights"] == "counted" else "a replication"
    return client.create_model_version(
        name,
        logged.artifact_location,
        run_id,
        tags,
        description=(
            f"Seed {tags['prespec.seed']}, with the weights of {whose}. "
            f"Record: `{tags['prespec.record']}`. Lock: `{tags['prespec.lock']}`."
        ),
        model_id=logged.model_id,
    )
