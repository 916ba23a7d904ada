"""The parts of running a script: its output, its files, its MLflow store and its parameters."""
