"""A run's code digest covers what its entry can import, and nothing else."""

import subprocess
import sys
from pathlib import Path

import pytest

from prespec.errors import BadInput
from prespec.running.code.closure import command_closure, entry_closure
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


SCRIPTS = {
    "train.v2.py": "import profile, json\n",
    "profile.py": "",
    "a/train.py": "import utils, profile\n",
    "a/utils.py": "",
    "b/train.py": "import utils\n",
    "b/utils.py": "",
    "configs/fast.yaml": "",
    "other/fast.yaml": "",
    "configs/slow.yaml": "",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_command_covers_odd_names_shared_names_and_its_arms_file(tmp_path, name):
    for each, text in SCRIPTS.items():
        (tmp_path / each).parent.mkdir(exist_ok=True)
        (tmp_path / each).write_text(text)
    command = ["python", "train.v2.py", "a/train.py", "b/train.py", "--c=configs/{arm}.yaml"]
    arguments = [*command, "other/fast.yaml"], [tmp_path], {"arm": "fast"}
    before = command_closure(*arguments).digest
    (tmp_path / name).write_text(SCRIPTS[name] + "# edited\n")
    assert (command_closure(*arguments).digest == before) == (name == "configs/slow.yaml")


def test_prespec_is_a_library_but_for_a_lab_in_the_workspace(root):
    (root / "train.py").write_text("import prespec.lab.settings, prespec.context\nrun = 1")
    assert list(entry_closure("train:run", {}, [root]).code) == ["train"]
    inside = entry_closure("train:run", {}, [root, Path(__file__).parents[2]])
    assert list(inside.code) == ["prespec.lab", "prespec.lab.settings", "train"]
