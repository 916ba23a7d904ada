"""Training steps of the sentence autoencoder on mixed lengths, against a padded nn.Transformer.

Each step has new lengths, so nobody gains from kernels or buffers kept for one shape.
"""

from itertools import cycle

from cases import _padded_autoencoder as shape
from cases._steps import our_step, plain_step

from prespec.lab.training.denoising import reconstruction_nats

BATCHES = 200


class Reconstruct:
    """The denoising task's loss, on the next batch each time."""

    def __init__(self):
        self.batches = cycle(shape.batches(BATCHES))

    def loss(self, model, _):
        lines = next(self.batches)
        return reconstruction_nats(model, lines, lines), None


def counting_tokens(step):
    tokens = cycle([sum(map(len, lines)) for lines in shape.batches(BATCHES)])
    return lambda: step() and next(tokens)


def ours():
    return counting_tokens(our_step(shape.our_model(), None, 26 * shape.BATCH, Reconstruct()))


def padded_transformer():
    model, batches = shape.PaddedAutoencoder(), cycle(shape.batches(BATCHES))
    return counting_tokens(plain_step(model, lambda: model.loss(next(batches)), 1))


LAYER_WEIGHTS = 4 * shape.WIDTH**2 + 3 * shape.WIDTH * shape.GATED_HIDDEN
FLOPS = 6 * (2 * shape.LAYERS * LAYER_WEIGHTS + shape.VOCAB * shape.WIDTH)  # without attention
UNIT, TARGET, TUNED = "tokens", 3.0, True
PEERS = {"padded nn.Transformer": padded_transformer}
