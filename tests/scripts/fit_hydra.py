"""A script that knows nothing of prespec: Hydra's arguments, folder and log."""

import json
import logging
from pathlib import Path

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig

DEFAULTS = {"optim": {"lr": 1.0}, "sizes": [1], "note": "", "bias": True, "cap": 1, "seed": 0}
ConfigStore.instance().store(name="defaults", node=DEFAULTS)


@hydra.main(config_name="defaults", version_base=None)
def main(cfg):
    loss = 4.0
    for epoch in range(1, 4):
        loss *= 1 - cfg.optim.lr
        logging.info("epoch %d, loss %s", epoch, loss)
    given = json.dumps([list(cfg.sizes), cfg.note, cfg.bias, cfg.cap, cfg.seed])
    Path(HydraConfig.get().runtime.output_dir, "given.json").write_text(
        f'{{"given": {json.dumps("x" + given)}}}'
    )


main()
