"""Greedy reconstruction of 256 lines, against an nn.Transformer that reruns the whole prefix.

An untrained model does not know when to stop, so both are made to stop at each line's own length,
as a trained one about does. The peer takes batches of 64, in which its activations fit the cache.
"""

import torch
from cases import _padded_autoencoder as shape

from prespec.lab.probes.reconstruction import encode

BATCHES = shape.batches(4)


def ours():
    model, lines = shape.our_model().eval(), [line for batch in BATCHES for line in batch]
    limits = [len(line) for line in lines]
    model.embedding.weight.data[model.boundary] = 0  # so that it never ends a line itself

    def reconstruct():
        outputs = model.decode(encode(model, lines), limits)
        assert sum(map(len, outputs)) == sum(limits), "lines ended early: not equal work"
        return len(outputs)

    return reconstruct


def uncached_transformer():
    model = shape.PaddedAutoencoder().eval()

    @torch.no_grad()
    def reconstruct():
        for lines in BATCHES:
            z = model.encode(shape.padded(lines))
            tokens = torch.full((len(lines), 1), shape.BOUNDARY)
            for _ in range(max(map(len, lines))):
                newest = model.readout(model.states(z, tokens)[:, -1]).argmax(-1, keepdim=True)
                tokens = torch.cat([tokens, newest], 1)
        return sum(map(len, BATCHES))

    return reconstruct


UNIT, TARGET, TUNED = "sentences", 15.0, True
PEERS = {"uncached nn.Transformer": uncached_transformer}
