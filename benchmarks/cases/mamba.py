"""A training step of Mamba, against mambapy's parallel scan and Hugging Face's Mamba."""

from cases._steps import USUAL, next_token_loss, our_step, plain_step
from torch import nn

from prespec.lab.models.mamba.model import Mamba

STATES = 16


def flops(s):
    """A channel's products: three projections of the width, the step's two, and b's and c's."""
    channel = 3 * s.width + 2 * s.width // 16 + 2 * STATES
    return 6 * (s.layers * 2 * s.width * channel + s.vocab * s.width)


def ours(s=USUAL):
    model = Mamba(s.vocab, context=s.block, width=s.width, layers=s.layers, states=STATES)
    return our_step(model, s.blocks(), s.tokens)


def _peer_step(model, logits, s):
    blocks = s.blocks()
    return plain_step(model, lambda: next_token_loss(logits(blocks[:, :-1]), blocks), s.tokens)


def mambapy(s=USUAL):
    from mambapy.mamba import Mamba, MambaConfig, RMSNorm

    embedding, readout = nn.Embedding(s.vocab, s.width), nn.Linear(s.width, s.vocab, bias=False)
    embedding.weight = readout.weight
    blocks = Mamba(MambaConfig(d_model=s.width, n_layers=s.layers, d_state=STATES, pscan=True))
    model = nn.Sequential(embedding, blocks, RMSNorm(s.width), readout)
    return _peer_step(model, model, s)


def hugging_face(s=USUAL):
    """With its mambapy option, which is several times faster than its default loop."""
    from transformers import MambaConfig, MambaForCausalLM

    config = MambaConfig(
        vocab_size=s.vocab,
        hidden_size=s.width,
        num_hidden_layers=s.layers,
        state_size=STATES,
        use_cache=False,
        use_mambapy=True,
    )
    model = MambaForCausalLM(config)
    return _peer_step(model, lambda tokens: model(tokens).logits, s)


UNIT, TARGET, TUNED, FLOPS = "tokens", 12.0, True, flops(USUAL)
PEERS = {"mambapy": mambapy, "Hugging Face Mamba": hugging_face}
