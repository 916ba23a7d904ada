"""The toy encoder: one untrained residual self-attention layer, then a mean over positions.

Shapes: N lines, n positions, V tokens, d width, H heads.
"""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import softmax

from prespec.lab.settings import Settings
from prespec.studies.pooling.measures import Encode


class States(Settings):
    type: Literal["static", "scaled", "attention"]
    decay: float = 0  # the symmetric part of attention's bias, lambda
    mu: float = 0  # the antisymmetric part


class Encoder(Settings):
    type: Literal["toy"]
    vocabulary: int = Field(ge=1)
    width: int = Field(ge=1)
    heads: int = Field(ge=1)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"heads must divide the width {self.width}, found {self.heads}")
        return self


def scale_by_position(states: np.ndarray) -> np.ndarray:
    """The positive control: a factor that rises from 1 to 2 along the line."""
    return states * np.linspace(1, 2, states.shape[1])[:, None]


def relative_bias(n: int, decay: float, mu: float) -> np.ndarray:
    delta = np.arange(n) - np.arange(n)[:, None]  # j - i
    return -decay * abs(delta) + mu * np.sign(delta)


def draw_weights(encoder: Encoder, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Embeddings [V, d], and the query, key, value and output matrices [4, d, d]."""
    rng, d = np.random.default_rng([seed, 0]), encoder.width
    return rng.normal(0, d**-0.5, (encoder.vocabulary, d)), rng.normal(0, d**-0.5, (4, d, d))


def build(encoder: Encoder, states: States, seed: int) -> Encode:
    embeddings, (w_q, w_k, w_v, w_o) = draw_weights(encoder, seed)
    per_head = (encoder.vocabulary, encoder.heads, -1)
    q, k, v = ((embeddings @ w).reshape(per_head) for w in (w_q, w_k, w_v))
    content = np.einsum("ahc,bhc->abh", q, k) / np.sqrt(q.shape[-1])  # [V, V, H]

    def encode(lines: np.ndarray) -> np.ndarray:
        h = embeddings[lines]  # [N, n, d]
        if states.type == "scaled":
            h = scale_by_position(h)
        elif states.type == "attention":
            bias = relative_bias(lines.shape[1], states.decay, states.mu)
            logits = content[lines[:, :, None], lines[:, None, :]].transpose(0, 3, 1, 2)
            attention = softmax(logits + bias, axis=-1)  # [N, H, n, n]
            mixed = (attention @ v[lines].swapaxes(1, 2)).swapaxes(1, 2)  # [N, n, H, d/H]
            h = h + (mixed.reshape(-1, encoder.width) @ w_o).reshape(h.shape)
        return h.mean(axis=1)

    return encode
