"""A script that knows nothing of prespec: scikit-learn with MLflow's autologging."""

import argparse

import mlflow
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

parser = argparse.ArgumentParser()
parser.add_argument("--depth", type=int)
parser.add_argument("--seed", type=int)
args = parser.parse_args()

mlflow.set_experiment("wine")
mlflow.sklearn.autolog(log_models=False)
x, held_x, y, held_y = train_test_split(*load_wine(return_X_y=True), random_state=args.seed)
with mlflow.start_run():
    tree = DecisionTreeClassifier(max_depth=args.depth, random_state=args.seed).fit(x, y)
    mlflow.log_metric("held-out/accuracy", tree.score(held_x, held_y))
    for step, value in [(0, 2.0), (1, float("inf")), (2, 0.5), (None, 0.25)]:
        mlflow.log_metric("late", value, step=step)
    with mlflow.start_run(nested=True):
        mlflow.log_metric("held-out/accuracy", -1)
for value in (1, 77):
    with mlflow.start_run():
        mlflow.log_metric("twice", value)
