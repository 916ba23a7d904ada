"""The `fock` case at a shape whose sizes are not multiples of 16."""

from functools import partial

from cases import fock
from cases._steps import ODD

SETTINGS = fock.LAPTOP | {"width": ODD.width, "context": ODD.block, "layers": ODD.layers}

UNIT, TARGET, TUNED, FLOPS = "tokens", 2.0, True, fock.flops(SETTINGS)
ours = partial(fock.ours, SETTINGS)
PEERS = {"plain autograd": partial(fock.reference, SETTINGS)}
