"""Logs to MLflow in all the ways that can put one value in another's place."""

import argparse

import mlflow

parser = argparse.ArgumentParser()
parser.add_argument("--augment", type=bool)  # any text but "" is True
parser.add_argument("--seed", type=int)
args = parser.parse_args()

with mlflow.start_run():
    mlflow.log_params(vars(args) | {"api_key": "not-for-the-record"})
    mlflow.log_text("weights", "model.txt")
    for step in range(1, 61):
        mlflow.log_metrics({"loss": step}, step=step, synchronous=False)
    mlflow.flush_async_logging()
    for value in (3, 2, 2, 1):
        mlflow.log_metric("stepless", value)
    for epoch in (0.25, 0.5, 0.75):
        mlflow.log_metric("fractional", epoch, step=epoch)
    mlflow.log_metrics({"val/acc": 0.9, "val_acc": 0.1, "точность": 0.8, "потери": 5, "again": 1})
mlflow.log_metric("again", 2)
