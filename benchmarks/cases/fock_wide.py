"""The `fock` case at width 128 and block 128, with the published inner widths."""

from functools import partial

from cases import fock

SETTINGS = {"width": 128, "context": 128}

UNIT, TARGET, TUNED, FLOPS = "tokens", 2.0, True, fock.flops(SETTINGS)
ours = partial(fock.ours, SETTINGS)
PEERS = {"plain autograd": partial(fock.reference, SETTINGS)}
