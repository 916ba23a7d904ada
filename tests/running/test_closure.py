"""A run's code digest covers what its entry can import, and nothing else."""

import subprocess
import sys

import pytest

from prespec.errors import BadInput
from prespec.running.code.closure import entry_closure
from prespec.running.provenance import library_versions

FILES = {
    "train.py": "import json, numpy\nfrom kit import blocks\ndef run():\n    import lazy\n",
    "kit/__init__.py": "",
    "kit/blocks.py": "try:\n    from . import sibling\nexcept OSError:\n    from .spare import x\n",
    "kit/sibling.py": "from sklearn.svm import SVC\n",
    "kit/spare.py": "x = 1\n",
    "kit/unused.py": "",
    "lazy.py": "",
    "plugin.py": "",
}


@pytest.fixture
def root(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("name", FILES)
def test_only_an_edit_to_an_imported_or_named_module_changes_the_digest(root, name):
    config = {"model": [{"type": "plugin:Net"}], "optimiser": "torch.optim:AdamW", "at": "a:b"}
    before = entry_closure("train:run", config, [root]).digest
    (root / name).write_text(FILES[name] + "# edited\n")
    is_same = entry_closure("train:run", config, [root]).digest == before
    assert is_same == (name == "kit/unused.py")


def test_libraries_are_named_by_version_and_not_followed(root):
    closure = entry_closure("train:run", {}, [root])
    assert set(library_versions(closure.libraries)) == {
        "python",
        "prespec",
        "numpy",
        "scikit-learn",
    }
    assert all(file.is_relative_to(root) for file in closure.files.values())


def test_it_finds_what_python_really_imports_and_the_worker_is_light(root):
    show = "import sys, prespec.running.worker, prespec.lab.data.stream; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", show], text=True).split())
    closure = entry_closure("prespec.running.worker:main", ["prespec.lab.data.stream:Stream"], [])
    assert {name for name in loaded if name.startswith("prespec")} <= set(closure.files)
    assert not {"mlflow", "dvc", "torch"} & loaded


def test_a_missing_entry_is_named(root):
    with pytest.raises(BadInput, match="no module 'trian'"):
        entry_closure("trian:run", {}, [root])
