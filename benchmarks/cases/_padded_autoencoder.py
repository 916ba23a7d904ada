"""The autoencoder as it is usually written, on a padded `nn.Transformer`, and lines to feed it."""

import warnings

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from prespec.lab.models.autoencoder import Autoencoder

VOCAB, WIDTH, LAYERS, HEADS, CONTEXT, BATCH = 4096, 128, 2, 4, 64, 64
HIDDEN = 4 * WIDTH
GATED_HIDDEN = 344  # three matrices of this width hold as many weights as two of HIDDEN
BOUNDARY, PAD = VOCAB, VOCAB + 1


def batches(count):
    """Random lines with log-normal lengths of 4 to 64 tokens, 26 on average."""
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(3.15, 0.55, (count, BATCH)).round().clip(4, CONTEXT).astype(int)
    return [[rng.integers(VOCAB, size=n).tolist() for n in batch] for batch in lengths]


def our_model():
    torch.manual_seed(0)
    return Autoencoder(VOCAB, WIDTH, LAYERS, HEADS, GATED_HIDDEN, WIDTH, CONTEXT)


def padded(lines):
    return pad_sequence([torch.tensor(line) for line in lines], True, PAD)


class PaddedAutoencoder(nn.Module):
    def __init__(self):
        super().__init__()
        warnings.filterwarnings("ignore", "enable_nested_tensor")  # pre-norm layers cannot use it
        self.embedding = nn.Embedding(VOCAB + 2, WIDTH)
        self.position = nn.Embedding(CONTEXT + 1, WIDTH)
        self.transformer = nn.Transformer(
            WIDTH, HEADS, LAYERS, LAYERS, HIDDEN, dropout=0.0, batch_first=True, norm_first=True
        )
        self.to_code = nn.Linear(WIDTH, WIDTH)
        self.readout = nn.Linear(WIDTH, VOCAB + 1, bias=False)

    def embed(self, tokens):
        return self.embedding(tokens) + self.position.weight[: tokens.shape[1]]

    def encode(self, tokens):
        real = tokens != PAD
        states = self.transformer.encoder(self.embed(tokens), src_key_padding_mask=~real)
        return self.to_code((states * real[..., None]).sum(1) / real.sum(1, keepdim=True))

    def states(self, z, tokens):
        causal = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1])
        return self.transformer.decoder(self.embed(tokens), z[:, None], causal, tgt_is_causal=True)

    def loss(self, lines):
        """Only real tokens reach the readout, which is faster than `ignore_index`."""
        targets = padded([[*line, BOUNDARY] for line in lines])
        states = self.states(self.encode(padded(lines)), padded([[BOUNDARY, *x] for x in lines]))
        return F.cross_entropy(self.readout(states[targets != PAD]), targets[targets != PAD])
