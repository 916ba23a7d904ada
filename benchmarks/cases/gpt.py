"""A training step of GPT-2 with a vocabulary of 4,096, against Hugging Face's GPT-2."""

from cases._steps import USUAL, next_token_loss, our_step, plain_step

from prespec.lab.models.gpt import GPT

HEADS = 4


def flops(s):
    """A token's products, forward and backward: the layers, the readout and attention."""
    return 6 * (12 * s.layers * s.width**2 + s.vocab * s.width) + 12 * s.layers * s.width * s.block


def ours(s=USUAL):
    model = GPT(s.vocab, context=s.block, width=s.width, layers=s.layers, heads=HEADS)
    return our_step(model, s.blocks(), s.tokens)


def hugging_face(s=USUAL):
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(
        vocab_size=s.vocab,
        n_positions=s.block,
        n_embd=s.width,
        n_layer=s.layers,
        n_head=HEADS,
        resid_pdrop=0.0,
        embd_pdrop=0.0,
        attn_pdrop=0.0,
        use_cache=False,
        bos_token_id=0,
        eos_token_id=0,
    )
    model, blocks = GPT2LMHeadModel(config), s.blocks()
    return plain_step(
        model, lambda: next_token_loss(model(blocks[:, :-1]).logits, blocks), s.tokens
    )


UNIT, TARGET, TUNED, FLOPS = "tokens", 2.0, True, flops(USUAL)
PEERS = {"Hugging Face GPT-2": hugging_face}
