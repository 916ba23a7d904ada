"""Load a trained model from the folder of a run or an export. No pickle is read."""

import json
import pkgutil
from pathlib import Path

import safetensors.torch
from torch import nn

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
VALIDATION = "validation.safetensors"


def load_model(folder: str | Path) -> nn.Module:
    """The model in evaluation mode. This imports the class that `config.json` names."""
    config = json.loads(Path(folder, CONFIG).read_text(encoding="utf-8"))
    model = pkgutil.resolve_name(config["class"])(**config["settings"])
    safetensors.torch.load_model(model, Path(folder, WEIGHTS))
    return model.eval()
