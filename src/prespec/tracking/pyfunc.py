"""The script that MLflow keeps as a model version, and runs to load it.

It must import nothing of prespec's at the top: saving a version runs it, in a process that has no
torch, and loading one runs it where only the model's own code exists.
"""

import math
import pkgutil
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel


class TextModel(PythonModel):
    """One row out for each text in."""

    def load_context(self, context: Any) -> None:
        self.task = context.model_config["task"]
        self.model = pkgutil.resolve_name(context.model_config["class"])(context.artifacts["model"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        texts = model_input.iloc[:, 0]
        if texts.isna().any():
            raise MlflowException.invalid_parameter_value("expected texts, but found a null")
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
