"""Fitting one layer's sparse autoencoder, as `geometry` does, against the usual autograd loop."""

import torch
import torch.nn.functional as F
from torch import nn

from prespec.lab.probes.sparse import SparseSettings, fit

INPUTS, WIDTH, SETTINGS = 4096, 64, SparseSettings()
FEATURES = SETTINGS.expansion * WIDTH


def ours():
    inputs = torch.randn(INPUTS, WIDTH)
    return lambda: fit(inputs, SETTINGS) and INPUTS * SETTINGS.epochs


def autograd():
    inputs = torch.randn(INPUTS, WIDTH)

    def work():
        encoder, decoder = layers = nn.ModuleList(
            [nn.Linear(WIDTH, FEATURES), nn.Linear(FEATURES, WIDTH)]
        )
        optimizer = torch.optim.Adam(layers.parameters(), SETTINGS.lr, fused=True)
        for _ in range(SETTINGS.epochs):
            for x in inputs[torch.randperm(INPUTS)].split(SETTINGS.batch):
                f = encoder(x).relu()
                (F.mse_loss(decoder(f), x) + SETTINGS.penalty * f.mean()).backward()
                optimizer.step()
                optimizer.zero_grad()
        return INPUTS * SETTINGS.epochs

    return work


UNIT, TARGET, TUNED, FLOPS = "inputs", 2.0, True, 10 * WIDTH * FEATURES
PEERS = {"plain autograd": autograd}
