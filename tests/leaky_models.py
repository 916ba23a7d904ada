"""Small language models with the two historical leaks, each of which can be mended."""

import torch
from torch import nn


def running_mean(h):
    return h.cumsum(1) / torch.arange(1, h.shape[1] + 1)[:, None]


class Honest(nn.Module):
    def __init__(self, vocab_size=13):
        super().__init__()
        self.embedding, self.readout = nn.Embedding(vocab_size, 8), nn.Linear(8, vocab_size)

    def mix(self, h):
        return h + running_mean(h)

    def forward(self, tokens):
        return self.readout(self.mix(self.embedding(tokens)))


class SummedPotential(Honest):
    """Every mask is causal, but the force at t differentiates the potentials of later tokens."""

    def __init__(self, vocab_size=13, leaky=True):
        super().__init__(vocab_size)
        self.leaky = leaky

    @torch.enable_grad()
    def mix(self, h):
        h = h.detach().requires_grad_()
        context = running_mean(h if self.leaky else h.detach())
        potential = -(-(h - context).square().mean(-1)).exp().sum()
        return h - torch.autograd.grad(potential, h)[0]


class WindowBank(Honest):
    """One bank for the whole window sets the next layer's queries, behind a gate and a ramp."""

    def __init__(self, vocab_size=13, leaky=True):
        super().__init__(vocab_size)
        self.leaky = leaky
        self.gate = nn.Parameter(torch.zeros(()))
        self.register_buffer("passes", torch.zeros(()))

    def open_paths(self):
        self.passes.fill_(4000)

    def mix(self, h):
        ramp = (self.passes / 4000).clamp(max=1)
        self.passes += self.training
        bank = running_mean(h)
        query = bank[:, -1:] if self.leaky else bank
        weight = (query * h).mean(-1, keepdim=True).exp()
        read = (weight * h).cumsum(1) / weight.cumsum(1)
        return h + bank + self.gate.tanh() * ramp * read
