"""Refuses to run in a copy of the workspace that DVC or MLflow has made for the moment."""

import os
import re
from pathlib import Path
from tempfile import gettempdir

from prespec.errors import BadInput

DVC_COPY = re.compile(r"/\.dvc/tmp/exps/")
MKDTEMP_NAME = re.compile(r"tmp\w{8}")


def refuse_temporary(root: Path) -> None:
    """A run that leaves no record has still been seen, and its retry would pass for the first."""
    if DVC_COPY.search(f"{root}/"):
        raise BadInput(
            "`dvc exp run --temp` and `--queue` work in a copy that DVC deletes, and the records "
            "would go with it. Type `dvc exp run` or `dvc repro`; `jobs` in params.yaml sets how "
            "many runs go at a time"
        )
    if "MLFLOW_RUN_ID" in os.environ and any(map(_is_mlflows_clone, (root, *root.parents))):
        raise BadInput(
            "`mlflow run URL` works in a temporary folder, and the record would be left there. "
            "Type `git clone URL study && cd study`, and then `mlflow run . -P arm=ARM`"
        )


def _is_mlflows_clone(folder: Path) -> bool:
    """MLflow fetches one commit into a new repository in a folder from `mkdtemp`."""
    is_made = folder.parent == Path(gettempdir()).resolve() and MKDTEMP_NAME.fullmatch(folder.name)
    return bool(is_made) and all((folder / ".git" / n).exists() for n in ("FETCH_HEAD", "shallow"))
