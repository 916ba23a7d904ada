"""A sparse autoencoder of one layer's states: f = relu(W_e x + b_e) and x' = W_d f + b_d.

The loss is the mean of (x' - x)² over entries plus `penalty` times the mean of f. Inputs are not
scaled and decoder norms are free. Shapes: N inputs, d width, F = expansion * d features.
"""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from prespec.errors import BadInput
from prespec.lab.models.linear import product, weight_gradient
from prespec.lab.settings import Settings

ALIVE_SHARE = 0.01  # a feature is alive if it is positive on more than this share of inputs


class SparseSettings(Settings):
    section = "config.sparse"

    expansion: PositiveInt = 16
    penalty: NonNegativeFloat = 1e-3
    lr: PositiveFloat = 1e-3
    epochs: PositiveInt = 5
    batch: PositiveInt = 256


@dataclass(frozen=True)
class Sparsity:
    features: int
    alive: int
    active: float  # the mean number of positive features an input
    variance_explained: float  # 1 is a perfect copy, 0 is no better than the mean input


class SparseAutoencoder(nn.Module):
    def __init__(self, width: int, features: int) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.Linear(width, features), nn.Linear(features, width)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The features [N, F] and the error of the copy [N, d]. Autograd cannot follow it."""
        f = product(x, self.encoder.weight, self.encoder.bias).relu_()
        return f, product(f, self.decoder.weight, self.decoder.bias).sub_(x)

    def set_gradients(self, x: Tensor, penalty: float) -> None:
        f, error = self(x)
        d_copy = error.mul_(2 / error.numel())
        push = torch.full_like(self.encoder.bias, penalty / f.numel())
        d_f = torch.ops.aten.threshold_backward(product(d_copy, self.decoder.weight.T, push), f, 0)
        for layer, d_out, given in ((self.encoder, d_f, x), (self.decoder, d_copy, f)):
            layer.weight.grad = weight_gradient(d_out, given).contiguous()
            layer.bias.grad = d_out.sum(0)


@torch.no_grad()
def fit(inputs: Tensor, settings: SparseSettings, seed: int = 0) -> SparseAutoencoder:
    """Train with Adam on inputs [N, d], on their device. The global generator is left as it was."""
    if inputs.ndim != 2 or len(inputs) < 2 or not inputs.isfinite().all():
        raise BadInput(
            f"an autoencoder needs at least 2 finite inputs [N, d], found {list(inputs.shape)} "
            f"with {int((~inputs.isfinite()).sum())} numbers that are not finite."
        )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        width = inputs.shape[1]
        autoencoder = SparseAutoencoder(width, settings.expansion * width).to(inputs)
        optimizer = torch.optim.Adam(autoencoder.parameters(), settings.lr, fused=True)
        for _ in range(settings.epochs):
            for batch in inputs[torch.randperm(len(inputs))].split(settings.batch):
                autoencoder.set_gradients(batch, settings.penalty)
                optimizer.step()
    return autoencoder


@torch.no_grad()
def measure(autoencoder: SparseAutoencoder, inputs: Tensor) -> Sparsity:
    firings, squared_error = torch.zeros_like(autoencoder.encoder.bias), 0.0
    for batch in inputs.split(256):
        f, error = autoencoder(batch)
        firings += f.sign_().sum(0)
        squared_error += error.square().sum().item()
    variance = (inputs - inputs.mean(0)).square().sum()
    return Sparsity(
        features=len(firings),
        alive=int((firings > ALIVE_SHARE * len(inputs)).sum()),
        active=firings.double().sum().item() / len(inputs),
        variance_explained=float(1 - squared_error / variance),
    )
