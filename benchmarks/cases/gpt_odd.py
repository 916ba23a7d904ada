"""The `gpt` case at a shape whose sizes are not multiples of 16."""

from functools import partial

from cases import gpt
from cases._steps import ODD

ours = partial(gpt.ours, ODD)
UNIT, TARGET, TUNED, FLOPS = "tokens", 2.0, True, gpt.flops(ODD)
PEERS = {name: partial(set_up, ODD) for name, set_up in gpt.PEERS.items()}
