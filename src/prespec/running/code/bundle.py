"""The code that loads a trained model: what an export and a model version hold beside its files."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from prespec.kit import TEXT_TASKS
from prespec.plan.workspace import Workspace
from prespec.registry.formats import ModelInfo, Record
from prespec.registry.history import History
from prespec.running.code.checkout import find_commit
from prespec.running.code.closure import import_closure
from prespec.running.planned import Run
from prespec.running.provenance import library_versions


@dataclass(frozen=True)
class ModelCode:
    files: dict[str, Path]  # sources, by their path under code/
    hashes: dict[str, str]  # by module
    libraries: frozenset[str]
    lost: list[str]  # the model's modules that were not found

    def changed_since(self, record: Record) -> list[str]:
        """The modules that differ from those that the run imported."""
        then = record.code.files if record.code else {}
        return [name for name, now in self.hashes.items() if then.get(name, now) != now]

    def requirements(self, record: Record) -> list[str]:
        """The libraries that it imports, at the run's versions, less any build suffix (+cpu)."""
        return [
            f"{name}=={record.libraries.get(name, installed).partition('+')[0]}"
            for name, installed in library_versions(self.libraries).items()
            if name not in ("python", "prespec")
        ]


def model_code(model: ModelInfo, *roots: Path) -> ModelCode:
    """The import closure of the model and of its text class.

    Every `__init__.py` comes too: a folder without one would yield to an installed package.
    """
    task = TEXT_TASKS.get(model.task)
    text = [task.text_class.partition(":")[0]] if task else []
    closure = import_closure([*text, *model.modules] or ["prespec"], roots)
    ours = [module for module in model.modules if module.split(".")[0] not in closure.libraries]
    return ModelCode(
        files={_relative_path(name, file): file for name, file in closure.files.items()},
        hashes=closure.hashes,
        libraries=closure.libraries,
        lost=[module for module in ours if module not in closure.files],
    )


def recorded_code(
    workspace: Workspace, history: History, record: Record, model: ModelInfo
) -> ModelCode:
    """Today's code if the run used the same; otherwise that of its commit, if git has it."""
    code = model_code(model, workspace.root)
    if not (record.code and (code.lost or code.changed_since(record))):
        return code
    run = Run(workspace, history.plan, record.lock, record.key, record.data)
    then = find_commit(run, record.code, history.folder / record.path)
    return model_code(model, *then.import_roots) if then else code


def copy_files(files: Mapping[str, Path], folder: Path) -> None:
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)


def _relative_path(module: str, file: Path) -> str:
    return module.replace(".", "/") + ("/__init__.py" if file.name == "__init__.py" else ".py")
