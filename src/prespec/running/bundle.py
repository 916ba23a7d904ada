"""A trained model with the code that loads it: what an export and a model version both hold."""

import ast
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from prespec.errors import PrespecError
from prespec.registry.formats import ModelInfo, Record
from prespec.running.closure import import_closure
from prespec.running.provenance import library_versions

TEXT_CLASSES = {
    "language-model": "prespec.lab.models.text:LanguageModel",
    "autoencoder": "prespec.lab.models.text:TextAutoencoder",
}


@dataclass(frozen=True)
class ModelCode:
    files: dict[str, Path]  # today's sources, by their path under code/
    hashes: dict[str, str]  # by module
    libraries: frozenset[str]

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


def model_code(model: ModelInfo, root: Path) -> ModelCode:
    """The import closure of the model and of its text class, without files that do nothing."""
    text = [TEXT_CLASSES[model.task].partition(":")[0]] if model.task in TEXT_CLASSES else []
    closure = import_closure([*text, *model.modules], [root])
    for module in model.modules:
        if module not in closure.files and module.partition(".")[0] not in closure.libraries:
            raise PrespecError(
                f"the model needs the module {module!r}, which is no longer in the workspace. "
                "Restore it from git."
            )
    needed = {name: file for name, file in closure.files.items() if not _only_marks_package(file)}
    return ModelCode(
        files={_relative_path(name, file): file for name, file in needed.items()},
        hashes={name: closure.hashes[name] for name in needed},
        libraries=closure.libraries,
    )


def copy_files(files: Mapping[str, Path], folder: Path) -> None:
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)


def _only_marks_package(file: Path) -> bool:
    """Python imports a folder without an `__init__.py`, so one with no code can stay behind."""
    if file.name != "__init__.py":
        return False
    module = ast.parse(file.read_bytes())
    return len(module.body) == (ast.get_docstring(module) is not None)


def _relative_path(module: str, file: Path) -> str:
    return module.replace(".", "/") + ("/__init__.py" if file.name == "__init__.py" else ".py")
