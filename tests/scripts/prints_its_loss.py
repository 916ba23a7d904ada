"""Fits a line by stochastic gradient descent, and knows nothing of prespec."""

import argparse
import random

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--seed", type=int)
arguments = parser.parse_args()

random.seed(arguments.seed)
slope = 0.0
for step in range(1, 201):
    x = random.gauss(0, 1)
    slope -= arguments.lr * x * (slope * x - 2 * x - random.gauss(0, 1))
    if step % 20 == 0:
        print(f"step {step}: val loss {1 + (slope - 2) ** 2:.4f}")
