"""A script that knows nothing of prespec: TensorBoard's events and an offline W&B run."""

import argparse

import wandb
from tensorboardX import SummaryWriter

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--seed", type=int)
args = parser.parse_args()

with wandb.init(mode="offline", config=vars(args)) as run, SummaryWriter() as board:
    for step in range(1, 151):
        run.log({"val/loss": args.lr / step, "lr": 0}, step=step)
        board.add_scalar("train/loss", args.lr * step, step)
    run.summary["best"] = 7
    board.add_text("note", "no scalar")
