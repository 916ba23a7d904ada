"""The `gpt` case with GPT-2's own vocabulary, where the readout is nearly all of the work."""

from functools import partial

from cases import gpt

VOCAB = 50_257

ours = partial(gpt.ours, VOCAB)
UNIT, TARGET, TUNED, FLOPS = "tokens", 2.4, True, gpt.flops(VOCAB)
PEERS = {name: partial(set_up, VOCAB) for name, set_up in gpt.PEERS.items()}
