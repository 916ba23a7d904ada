"""The `mamba` case at a shape whose sizes are not multiples of 16."""

from functools import partial

from cases import mamba
from cases._steps import ODD

ours = partial(mamba.ours, ODD)
UNIT, TARGET, TUNED, FLOPS = "tokens", 2.0, True, mamba.flops(ODD)
PEERS = {name: partial(set_up, ODD) for name, set_up in mamba.PEERS.items()}
