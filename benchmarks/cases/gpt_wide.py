"""The `gpt` case with GPT-2's own vocabulary, where the readout is nearly all of the work."""

from functools import partial

from cases import gpt
from cases._steps import Shape

WIDE = Shape(vocab=50_257)

ours = partial(gpt.ours, WIDE)
UNIT, TARGET, TUNED, FLOPS = "tokens", 2.4, True, gpt.flops(WIDE)
PEERS = {name: partial(set_up, WIDE) for name, set_up in gpt.PEERS.items()}
