"""A script that knows nothing of prespec: Lightning, logging to its own folders."""

import argparse

import lightning
import torch
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--seed", type=int)
args = parser.parse_args()


class Line(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.slope = torch.nn.Parameter(torch.zeros(()))

    def training_step(self, x):
        loss = (self.slope - 1).square()
        self.log("train/loss", loss)
        return loss

    def validation_step(self, x):
        self.log("val/loss", (self.slope - 1).square(), batch_size=1)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), args.lr)


data = torch.utils.data.DataLoader(torch.ones(2))
loggers = [CSVLogger("."), TensorBoardLogger("board")]
lightning.Trainer(max_epochs=3, logger=loggers, log_every_n_steps=1).fit(Line(), data, data)
