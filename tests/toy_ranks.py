"""A workspace whose study trains the toy model on the shared trainer, and can be held mid-run."""

import shutil
from pathlib import Path

from toy_runs import toy_workspace

# While a file `pause` exists, the run waits half-way, where it first touches `paused`.
ENTRY = """
import os, time
from pathlib import Path
from toy_training import Counting, Probe, Toy, TrainSettings, train

def run(config, ctx):
    def hold(model, step, fraction):
        while Path("pause").exists() and not ctx.stopping:
            Path("paused").touch()
            time.sleep(0.05)

    settings = TrainSettings.parse({"batch": 4, "lr": config["lr"]})
    trained = train(Toy(), Counting(), settings, ctx, [Probe(hold, [0.5])])
    if ctx.rank == 0:
        loss = trained.evaluations[-1]["val_loss"]
        ctx.result(loss=loss, ranks=int(os.environ.get("WORLD_SIZE", 1)))
"""


def trainer_workspace(root, **study):
    toy_workspace(root, **{"entry": "ranks:run", "files": []} | study)
    (root / "ranks.py").write_text(ENTRY)
    shutil.copy(Path(__file__).with_name("toy_training.py"), root)
    return root
