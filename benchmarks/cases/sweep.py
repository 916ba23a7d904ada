"""24 runs of a 100-step torch model, against Hydra's multirun. Use the wall clock."""

from functools import partial

from cases import _sweep

RUNS = 24
UNIT, TARGET, ROUNDS = "runs", 2.0, 3
ours, PEERS = partial(_sweep.ours, RUNS), _sweep.peers(RUNS)
