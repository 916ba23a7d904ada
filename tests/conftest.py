import os
import sys
from pathlib import Path

import pytest

# Tests start `prespec`, `mlflow` and `dvc` by name, as a user does in an active environment.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1"}
os.environ.pop("MLFLOW_TRACKING_URI", None)
# Tests of the charts unset this; the many others that write cards need no pictures.
os.environ.setdefault("PRESPEC_DRAW_LATER", "1")
# Test files run side by side, and threads that outnumber the cores slow them all.
for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(params=["MKL", "oneDNN"])
def products(request, monkeypatch):
    """Each of the libraries for matrix products, whichever this processor would be given."""
    monkeypatch.setattr("prespec.lab.models.linear.USE_ONEDNN", request.param == "oneDNN")


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """The bytes of a new MLflow store, which takes seconds to create."""
    from prespec.layout import DATABASE
    from prespec.tracking.database import open_store

    root = tmp_path_factory.mktemp("store")
    open_store(root, print)
    return (root / DATABASE).read_bytes()
