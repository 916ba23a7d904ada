"""A trained model with the code that loads it: what an export and a model version both hold."""

import ast
import hashlib
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from prespec.errors import PrespecError
from prespec.registry.formats import ModelInfo, Record
from prespec.running.closure import import_closure

TEXT_CLASSES = {
    "language-model": "prespec.lab.models.text:LanguageModel",
    "autoencoder": "prespec.lab.models.text:TextAutoencoder",
}


@dataclass(frozen=True)
class ModelCode:
    files: dict[str, Path]  # today's sources, by their path under code/
    hashes: dict[str, str]  # by module
    libraries: frozenset[str]

    def write(self, folder: Path) -> None:
        for name, source in self.files.items():
            _copy(source, folder / name)

    def changed_since(self, record: Record) -> list[str]:
        """The modules that differ from those that the run imported."""
        then = record.code.files if record.code else {}
        return [name for name, now in self.hashes.items() if then.get(name, now) != now]

    def requirements(self, record: Record) -> list[str]:
        """The libraries that it imports, at the run's versions, less any build suffix (+cpu)."""
        names = {name for top in self.libraries for name in _distributions().get(top, [])}
        versions = {name: record.libraries.get(name) or metadata.version(name) for name in names}
        return sorted(f"{name}=={version.partition('+')[0]}" for name, version in versions.items())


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


def copy_run_files(record: Record, names: Iterable[str], source: Path, folder: Path) -> None:
    """Copy files of a run, and check each copy against the hash in its record."""
    for name in names:
        _copy(source / name, folder / name)
        with (folder / name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != record.files[name].sha256:
                raise PrespecError(
                    f"{source / name} is not the file that {record.label} recorded: its hash "
                    "differs. Delete it and run the arm again."
                )


def _only_marks_package(file: Path) -> bool:
    """Python imports a folder without an `__init__.py`, so one with no code can stay behind."""
    if file.name != "__init__.py":
        return False
    module = ast.parse(file.read_bytes())
    return len(module.body) == (ast.get_docstring(module) is not None)


def _relative_path(module: str, file: Path) -> str:
    return module.replace(".", "/") + ("/__init__.py" if file.name == "__init__.py" else ".py")


def _copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)


_distributions = cache(metadata.packages_distributions)
