"""Checkpoints: one safetensors file each, renamed into place and checked against its hash."""

import json
import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from prespec.errors import PrespecError

VERSION = 1
KEPT = 2  # the newest, and one to fall back on


def fingerprint(tensors: dict[str, Tensor], text: str) -> str:
    hasher = xxhash.xxh3_64(text.encode())
    for name, tensor in sorted(tensors.items()):
        hasher.update(name.encode())
        hasher.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return hasher.hexdigest()


@dataclass(frozen=True)
class Checkpoints:
    """The checkpoints of one training. Another `identity` neither sees nor touches them."""

    folder: Path
    identity: str
    model: nn.Module
    optimizers: dict[str, torch.optim.Optimizer]

    def save(self, step: int, state: dict[str, Any]) -> None:
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for owner, optimizer in self.optimizers.items():
            for index, moments in optimizer.state_dict()["state"].items():
                tensors |= {f"{owner}/{index}/{name}": value for name, value in moments.items()}
        # Copies, because safetensors refuses tensors that share memory.
        tensors = {k: v.detach().to("cpu", copy=True).contiguous() for k, v in tensors.items()}
        text = json.dumps(state)
        path = self.folder / f"{self.identity}-{step:010d}.safetensors"
        partial = self.folder / f"{self.identity}.partial"
        try:
            notes = {"version": str(VERSION), "state": text, "hash": fingerprint(tensors, text)}
            save_file(tensors, partial, notes)
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        except (OSError, SafetensorError) as error:
            partial.unlink(missing_ok=True)
            raise PrespecError(
                f"cannot write the checkpoint {path}: {error}. Earlier ones are intact: "
                "make room and run the same command again."
            ) from error
        # One from a later step was passed over as damaged, and must not push out a sound one.
        for old in [other for other in self._newest_first() if other <= path][KEPT:]:
            old.unlink()

    def restore(self) -> dict[str, Any] | None:
        """Load the newest sound checkpoint and return its state. None means start afresh."""
        for path in self._newest_first():
            try:
                tensors, text = _read(path)
            except (OSError, SafetensorError, ValueError) as error:
                warnings.warn(f"{path} is damaged ({error}); going back before it.", stacklevel=1)
                continue
            weights: dict[str, Tensor] = {}
            states: dict[str, dict[int, dict[str, Tensor]]] = {name: {} for name in self.optimizers}
            for key, value in tensors.items():
                owner, _, name = key.partition("/")
                if owner == "model":
                    weights[name] = value
                else:
                    index, _, name = name.partition("/")
                    moments = states[owner].setdefault(int(index), {})
                    moments[name] = value.clone()  # off the mapped file
            self.model.load_state_dict(weights)
            for owner, optimizer in self.optimizers.items():
                optimizer.load_state_dict(optimizer.state_dict() | {"state": states[owner]})
            return json.loads(text)
        return None

    def _newest_first(self) -> list[Path]:
        return sorted(self.folder.glob(f"{self.identity}-*.safetensors"), reverse=True)


def _read(path: Path) -> tuple[dict[str, Tensor], str]:
    with safe_open(path, "pt") as file:
        notes, names = file.metadata() or {}, file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
    if (version := int(notes.get("version", 1))) > VERSION:
        raise PrespecError(
            f"{path} is a checkpoint of format {version}, and this prespec reads up to "
            f"{VERSION}. Upgrade prespec."
        )
    if notes.get("hash") != fingerprint(tensors, notes.get("state", "")):
        raise ValueError("its contents do not match their hash")
    return tensors, notes["state"]
