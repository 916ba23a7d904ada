import json
import shutil
import sys
from pathlib import Path

import pytest
import torch

import prespec
from prespec.context import Context
from prespec.lab.models.gpt import GPT
from prespec.lab.models.loading import load_model
from prespec.lab.training.saving import save_model

SIZES = {"context": 4, "width": 4, "layers": 1, "heads": 1}


@pytest.fixture
def folder(tmp_path):
    ctx = Context(tmp_path)
    save_model(GPT(5, **SIZES), SIZES, 5, ctx, task="language-model")
    return ctx.dir


def describe(folder, **changes):
    path = folder / "config.json"
    config = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: value for key, value in config.items() if value is not None}))


@pytest.mark.parametrize(
    "name",
    ["os:mkdir", "pathlib:Path", "noisy:Model", "noisy", "absent.inner:Model", "noisy/../x:Model"]
    + ["prespec.lab.models.gpt:math.floor"],
)
def test_what_is_no_model_class_is_neither_imported_nor_called(folder, monkeypatch, name):
    trace = folder / "trace"
    (folder / "noisy.py").write_text(f"import os; os.mkdir({str(trace)!r})")
    monkeypatch.syspath_prepend(folder)
    describe(folder, **{"class": name, "settings": {"path": str(trace)}})
    with pytest.raises(ValueError, match="expected a subclass of torch.nn.Module"):
        load_model(folder)
    assert not trace.exists()


def test_a_model_class_of_the_users_own_is_imported(folder, monkeypatch):
    (folder / "own_kit").mkdir()
    source = "from prespec.lab.models.gpt import GPT\nclass Mine(GPT): pass"
    (folder / "own_kit/nets.py").write_text(source)
    monkeypatch.syspath_prepend(folder)
    describe(folder, **{"class": "own_kit.nets:Mine"})
    assert type(load_model(folder)).__name__ == "Mine"


def test_a_model_with_no_version_loads_and_a_newer_one_is_refused_by_name(folder):
    tokens = torch.tensor([[1, 2, 3]])
    expected = load_model(folder)(tokens)
    describe(folder, version=None)
    assert torch.equal(load_model(folder)(tokens), expected)
    describe(folder, version=2)
    with pytest.raises(ValueError, match="config.json is a model of format 2"):
        load_model(folder)


def test_an_imported_prespec_does_not_stand_in_for_an_exports_other_code(folder, monkeypatch):
    for name in ("__init__.py", "lab/models/gpt.py"):
        (copy := folder / "code/prespec" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(prespec.__file__).parent / name, copy)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [str(folder / "code"), *sys.path])
        assert isinstance(load_model(folder), GPT)  # the same code
        copy.write_text(copy.read_text().replace("F.gelu", "F.relu"))
        with pytest.raises(ValueError, match="already imported .*gpt.py would not run"):
            load_model(folder)
    assert isinstance(load_model(folder), GPT)  # its code was not asked for
