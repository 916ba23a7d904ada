"""The kit that studies use. It never imports mlflow or dvc."""
