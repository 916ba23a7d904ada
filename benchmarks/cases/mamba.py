"""A training step of Mamba, against mambapy's parallel scan and Hugging Face's Mamba."""

from cases._steps import next_token_loss, our_step, plain_step, random_blocks
from torch import nn

from prespec.lab.models.mamba.model import Mamba

VOCAB, WIDTH, LAYERS, STATES, BLOCK, BATCH = 4096, 128, 4, 16, 128, 16


def ours():
    model = Mamba(VOCAB, context=BLOCK, width=WIDTH, layers=LAYERS, states=STATES)
    return our_step(model, random_blocks(VOCAB, BATCH, BLOCK), BATCH * BLOCK)


def _peer_step(model, logits):
    blocks = random_blocks(VOCAB, BATCH, BLOCK)
    return plain_step(model, lambda: next_token_loss(logits(blocks[:, :-1]), blocks), BATCH * BLOCK)


def mambapy():
    from mambapy.mamba import Mamba, MambaConfig, RMSNorm

    embedding, readout = nn.Embedding(VOCAB, WIDTH), nn.Linear(WIDTH, VOCAB, bias=False)
    embedding.weight = readout.weight
    blocks = Mamba(MambaConfig(d_model=WIDTH, n_layers=LAYERS, d_state=STATES, pscan=True))
    model = nn.Sequential(embedding, blocks, RMSNorm(WIDTH), readout)
    return _peer_step(model, model)


def hugging_face():
    """With its mambapy option, which is several times faster than its default loop."""
    from transformers import MambaConfig, MambaForCausalLM

    config = MambaConfig(
        vocab_size=VOCAB,
        hidden_size=WIDTH,
        num_hidden_layers=LAYERS,
        state_size=STATES,
        use_cache=False,
        use_mambapy=True,
    )
    model = MambaForCausalLM(config)
    return _peer_step(model, lambda tokens: model(tokens).logits)


# A channel's products: three projections of the width, the step's two, and those of b and c.
FLOPS = 6 * (LAYERS * 2 * WIDTH * (3 * WIDTH + 2 * WIDTH // 16 + 2 * STATES) + VOCAB * WIDTH)
UNIT, TARGET, TUNED = "tokens", 12.0, True
PEERS = {"mambapy": mambapy, "Hugging Face Mamba": hugging_face}
