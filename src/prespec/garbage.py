"""How often prespec's own processes look for garbage. A run's process keeps Python's setting."""

import gc

NEW_OBJECTS = 100_000  # at Python's 700, records and MLflow's rows are walked again and again


def collect_seldom() -> None:
    gc.set_threshold(NEW_OBJECTS)
