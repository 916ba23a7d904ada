"""A training step of GPT-2 with a vocabulary of 4,096, against Hugging Face's GPT-2."""

from cases._steps import next_token_loss, our_step, plain_step, random_blocks

from prespec.lab.models.gpt import GPT

VOCAB, WIDTH, LAYERS, HEADS, BLOCK, BATCH = 4096, 128, 4, 4, 128, 16


def flops(vocab):
    """A token's products, forward and backward: the layers, the readout and attention."""
    return 6 * (12 * LAYERS * WIDTH**2 + vocab * WIDTH) + 12 * LAYERS * WIDTH * BLOCK


def ours(vocab=VOCAB):
    model = GPT(vocab, context=BLOCK, width=WIDTH, layers=LAYERS, heads=HEADS)
    return our_step(model, random_blocks(vocab, BATCH, BLOCK), BATCH * BLOCK)


def hugging_face(vocab=VOCAB):
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(
        vocab_size=vocab,
        n_positions=BLOCK,
        n_embd=WIDTH,
        n_layer=LAYERS,
        n_head=HEADS,
        resid_pdrop=0.0,
        embd_pdrop=0.0,
        attn_pdrop=0.0,
        use_cache=False,
        bos_token_id=0,
        eos_token_id=0,
    )
    model, blocks = GPT2LMHeadModel(config), random_blocks(vocab, BATCH, BLOCK)
    return plain_step(
        model, lambda: next_token_loss(model(blocks[:, :-1]).logits, blocks), BATCH * BLOCK
    )


UNIT, TARGET, TUNED, FLOPS = "tokens", 2.0, True, flops(VOCAB)
PEERS = {"Hugging Face GPT-2": hugging_face}
