"""One run of one arm. Replace the body of `run` with your own training."""

from typing import Any

import numpy as np

from prespec.context import Context

BATCH, FEATURES = 32, 20


def run(config: dict[str, Any], ctx: Context) -> None:
    random = np.random.default_rng(ctx.seed)
    scales = np.geomspace(1, 0.05, FEATURES)  # uneven scales make plain descent slow
    truth = random.normal(size=FEATURES)
    weights, velocity = np.zeros(FEATURES), np.zeros(FEATURES)
    examples = 0
    for step in range(1, config["steps"] + 1):
        inputs = random.normal(size=(BATCH, FEATURES)) * scales
        gradient = inputs.T @ (inputs @ (weights - truth)) / BATCH
        velocity = config["momentum"] * velocity - config["lr"] * gradient
        weights += velocity
        examples += len(inputs)
        loss = np.sum((scales * (weights - truth)) ** 2)
        ctx.log(step, loss=loss)  # a curve, in MLflow and on the cards
    np.save(ctx.dir / "weights.npy", weights)  # files left in ctx.dir are hashed into the record
    ctx.result(loss=loss, examples=examples)  # what claims read
