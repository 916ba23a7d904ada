"""The script that MLflow keeps as a model version, and runs to load it.

It must import nothing of prespec's at the top: saving a version runs it, in a process that has no
torch, and loading one runs it where only the model's own code exists.
"""

import pkgutil
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel


class TextModel(PythonModel):
    """One row out for each text in."""

    def load_context(self, context: Any) -> None:
        self.task = context.model_config["task"]
        self.model = pkgutil.resolve_name(context.model_config["class"])(context.artifacts["model"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        row = self._autoencode if self.task == "autoencoder" else self._score_and_continue
        return pd.DataFrame([row(text, **params or {}) for text in model_input.iloc[:, 0]])

    def _score_and_continue(self, text: str, **params: Any) -> dict[str, Any]:
        continuation = self.model.continue_text(text, **params)
        return self.model.score(text)._asdict() | {"continuation": continuation}

    def _autoencode(self, text: str) -> dict[str, Any]:
        codes = self.model.encode(text).tolist()
        return {"codes": codes, "reconstruction": self.model.reconstruct(text)}


set_model(TextModel())
