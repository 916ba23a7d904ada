"""The optimisers of the trainer: AdamW, and beside it Muon for the hidden matrices."""

from typing import Any

import torch
from torch import Tensor, nn

from prespec.errors import BadInput
from prespec.lab.training.settings import TrainSettings

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5
ADAMW_RMS = 0.2  # of a typical update, which Muon's are scaled to, so that one rate serves both


def optimizers(model: nn.Module, settings: TrainSettings) -> dict[str, torch.optim.Optimizer]:
    """By the name under which checkpoints keep each one's state."""
    hidden = _hidden_matrices(model) if settings.optimizer == "muon" else {}
    rest = [p for p in model.parameters() if p.requires_grad and p not in hidden]
    groups = [
        {"params": [p for p in rest if p.ndim >= 2], "weight_decay": settings.weight_decay},
        {"params": [p for p in rest if p.ndim < 2], "weight_decay": 0.0},
    ]
    adamw = torch.optim.AdamW(groups, betas=settings.betas, fused=True)
    if not hidden:
        return {"optimizer": adamw}
    muon = Muon([*hidden], settings.lr, settings.betas[0], settings.weight_decay)
    return {"optimizer": adamw, "muon": muon}


def _hidden_matrices(model: Any) -> dict[Tensor, None]:
    """The weights of the linear layers, in order, without the readout: by default the last."""
    weights = [layer.weight for layer in model.modules() if isinstance(layer, nn.Linear)]
    readout = model.readout_weights()[:1] if hasattr(model, "readout_weights") else weights[-1:]
    hidden = {w: None for w in weights if w.requires_grad and not any(w is r for r in readout)}
    if not hidden:
        raise BadInput(
            f"config.train.optimizer: muon trains the weights of hidden `nn.Linear` layers, and "
            f"{type(model).__name__} has none. Use adamw."
        )
    return hidden


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, with each matrix's update made nearly orthogonal.

    It is `torch.optim.Muon` with `match_rms_adamw`, but in float32: torch's works in bfloat16,
    which many processors can only emulate.
    """

    def __init__(self, matrices: list[Tensor], lr: float, momentum: float, decay: float) -> None:
        shapes = dict.fromkeys(matrix.shape for matrix in matrices)
        alike = [{"params": [m for m in matrices if m.shape == shape]} for shape in shapes]
        super().__init__(alike, {"lr": lr, "momentum": momentum, "weight_decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices, lr = [m for m in group["params"] if m.grad is not None], group["lr"]
            if not matrices:
                continue
            pushes = torch.stack([self._push(matrix, group["momentum"]) for matrix in matrices])
            scale = ADAMW_RMS * max(matrices[0].shape) ** 0.5
            for matrix, update in zip(matrices, _orthogonalised(pushes), strict=True):
                matrix.mul_(1 - lr * group["weight_decay"]).sub_(update, alpha=lr * scale)

    def _push(self, matrix: Any, momentum: float) -> Tensor:
        state = self.state[matrix]
        if not state:
            state["momentum"] = torch.zeros_like(matrix)
        return matrix.grad.lerp(state["momentum"].lerp_(matrix.grad, 1 - momentum), momentum)


def _orthogonalised(x: Tensor) -> Tensor:
    """Matrices [n, rows, columns] with the same singular vectors, and singular values near 1."""
    if x.shape[1] > x.shape[2]:
        return _orthogonalised(x.mT).mT
    a, b, c = NEWTON_SCHULZ
    x = x / torch.linalg.matrix_norm(x, keepdim=True).clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
