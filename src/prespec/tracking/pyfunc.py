"""The script that MLflow keeps as a model version, and runs to load it.

It must import nothing of prespec's at the top: saving a version runs it, in a process that has no
torch, and loading one runs it where only the model's own code exists.
"""

import math
import pkgutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel


class OwnCode:
    """A version's code/, kept apart from an installed prespec and from other versions' code."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._packages = str(folder), {path.stem for path in folder.iterdir()}
        self._modules: dict[str, ModuleType] = {}
        self._lock = threading.RLock()
        # MLflow has put it first, where it would hide the installed packages of the same names.
        sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder.resolve()]

    @contextmanager
    def in_force(self) -> Iterator[None]:
        with self._lock:
            others = self._swap(self._modules)
            sys.path.insert(0, self._folder)
            try:
                yield
            finally:
                sys.path.remove(self._folder)
                self._modules = self._swap(others)

    def _swap(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._packages]
        removed = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(modules)
        return removed


class TextModel(PythonModel):
    """One row out for each text in."""

    def load_context(self, context: Any) -> None:
        self.task, folder = context.model_config["task"], context.artifacts["model"]
        self.code = OwnCode(Path(folder).parents[1] / "code")
        with self.code.in_force():
            self.model = pkgutil.resolve_name(context.model_config["class"])(folder)

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        texts = model_input.iloc[:, 0]
        if texts.isna().any():
            raise MlflowException.invalid_parameter_value("expected texts, but found a null")
        with self.code.in_force():
            return self._answer(texts, params)

    def _answer(self, texts: pd.Series, params: Any) -> pd.DataFrame:
        if self.task == "autoencoder":
            return pd.DataFrame([self._autoencode(text) for text in texts])
        try:
            rows = [self._score_and_continue(text, **params) for text in texts]
        except ValueError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return pd.DataFrame(rows).replace({math.nan: None})  # JSON has no NaN

    def _score_and_continue(self, text: str, **params: Any) -> dict[str, Any]:
        continuation = self.model.continue_text(text, **params)
        return self.model.score(text)._asdict() | {"continuation": continuation}

    def _autoencode(self, text: str) -> dict[str, Any]:
        codes = self.model.encode(text).tolist()
        return {"codes": codes, "reconstruction": self.model.reconstruct(text)}


set_model(TextModel())
