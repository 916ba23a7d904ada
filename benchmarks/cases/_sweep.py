"""A sweep of short runs, from the command until all are in MLflow, under prespec and under Hydra.

Both train the same model in a new folder whose MLflow store exists already. Hydra's job sends its
parameters and points in one `log_batch`.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

STEPS = 100
RATES = [0.001, 0.003, 0.01, 0.03]
MODEL = f"""
import torch

def train(lr, seed):
    torch.manual_seed(seed)
    x = torch.randn(256, 16)
    y = x[:, :1].sin()
    model = torch.nn.Sequential(torch.nn.Linear(16, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))
    optimiser = torch.optim.Adam(model.parameters(), lr=lr)
    for step in range({STEPS}):
        loss = (model(x) - y).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield step, loss.item()
"""
ENTRY = """
from model import train

def run(config, ctx):
    for step, loss in train(config["lr"], ctx.seed):
        ctx.log(step, loss=loss)
    ctx.result(loss=loss)
"""
HYDRA_JOB = """
import time
import hydra
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from model import train

@hydra.main(version_base=None)
def main(config):
    client = MlflowClient("sqlite:///mlflow.db")
    run = client.create_run("0").info.run_id
    points = train(config.lr, config.seed)
    metrics = [Metric("loss", loss, int(time.time() * 1000), step) for step, loss in points]
    client.log_batch(run, metrics, [Param(key, str(value)) for key, value in config.items()])
    client.set_terminated(run)

if __name__ == "__main__":
    main()
"""


def ours(runs):
    arms = ", ".join(f"lr{n}: {{lr: {rate}}}" for n, rate in enumerate(RATES))
    study = (
        "title: A sweep\nentry: entry:run\nconfig: {lr: 0}\nfactor: [lr]\nresults: [loss]\n"
        f"arms: {{{arms}}}\nseeds: {list(range(runs // len(RATES)))}\n"
    )
    files = {"entry.py": ENTRY, "registry/sweep/study.yaml": study}
    return _sweep(runs, files, ["-m", "prespec", "run", "sweep"])


def hydra(runs, *options):
    import hydra_plugins.hydra_joblib_launcher  # noqa: F401  (so that its absence is named)

    grid = [f"+lr={','.join(map(str, RATES))}", f"+seed=range({runs // len(RATES)})"]
    return _sweep(runs, {"job.py": HYDRA_JOB}, ["job.py", "--multirun", *options, *grid])


def peers(runs):
    return {
        "Hydra": lambda: hydra(runs),
        "Hydra with joblib": lambda: hydra(runs, "hydra/launcher=joblib"),
    }


def _sweep(runs, files, arguments):
    _python(Path(), "-m", "prespec", "init", "new")
    for name, text in (files | {"model.py": MODEL}).items():
        Path("new", name).parent.mkdir(exist_ok=True)
        Path("new", name).write_text(text)
    shutil.copytree("new", "unused")

    def work():
        Path("new").rename(mkdtemp(dir="."))  # each turn starts afresh, at the path the store knows
        _python(shutil.copytree("unused", "new"), *arguments)
        with closing(sqlite3.connect("new/mlflow.db")) as store:
            (points,) = store.execute("SELECT count(*) FROM metrics WHERE key = 'loss'").fetchone()
        if points != runs * STEPS:
            raise RuntimeError(f"MLflow has {points} of {runs * STEPS} points")
        return runs

    return work


def _python(folder, *arguments):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
