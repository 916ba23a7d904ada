"""240 runs of a 100-step torch model, against Hydra's multirun. Use the wall clock."""

from functools import partial

from cases import _sweep

RUNS = 240
UNIT, TARGET, ROUNDS, LONG = "runs", 2.0, 1, True
ours, PEERS = partial(_sweep.ours, RUNS), _sweep.peers(RUNS)
