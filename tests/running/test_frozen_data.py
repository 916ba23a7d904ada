"""A frozen study keeps its pool, whatever becomes of the corpus, the recipe's name or prespec."""

import json
import shutil

import pytest
from corpora import documents, write

from prespec.errors import BadInput, PrespecError
from prespec.lab.data.pool import Pool, build_pool
from prespec.plan.workspace import Workspace
from prespec.registry.history import load_history
from prespec.running import data
from prespec.running.amending import amend
from prespec.running.data import build_data, data_changes, data_paths
from prespec.running.freezing import freeze

RECIPE = {"corpus": "text", "validation": 0.2, "vocab_size": 300}
STUDY = {
    "title": "T",
    "entry": "e:run",
    "config": {"pool": "p", "stream": "s"},
    "streams": {"s": {"block": 8}},
    "arms": {"a": {}},
    "results": ["loss"],
}


@pytest.fixture
def workspace(tmp_path):
    write(tmp_path / "text", documents())
    (tmp_path / "params.yaml").write_text(json.dumps({"pools": {"p": RECIPE}}))
    for study in ("old", "new"):
        (tmp_path / "registry" / study).mkdir(parents=True)
        (tmp_path / "registry" / study / "study.yaml").write_text(json.dumps(STUDY))
    return Workspace(tmp_path)


def frozen(workspace, study):
    return freeze(workspace, workspace.study(study).plan, print)[0]


def read_by(workspace, lock):
    """The digest of the pool that a run would be given."""
    assert build_data(workspace, lock.plan) == lock.data
    return Pool(data_paths(workspace, lock.plan, "a")["pool"]).digest


def test_two_studies_keep_two_versions_of_one_pool(workspace):
    old = frozen(workspace, "old")
    assert data_changes(workspace, old.plan) == []
    write(workspace.root / "text", documents(seed=1))
    (said,) = data_changes(workspace, old.plan)
    assert "The corpus of pool p changed" in said and "--new-data" in said
    assert read_by(workspace, old) == old.data["pools/p"]
    new = frozen(workspace, "new")
    assert read_by(workspace, new) == new.data["pools/p"] != old.data["pools/p"]
    assert read_by(workspace, old) == old.data["pools/p"]
    assert data_changes(workspace, old.plan) == [said] and not data_changes(workspace, new.plan)


def test_a_pool_that_is_gone_is_rebuilt_or_refused_until_new_data_is_adopted(workspace):
    lock = frozen(workspace, "old")
    shutil.rmtree(workspace.root / "data")
    assert read_by(workspace, lock) == lock.data["pools/p"]
    shutil.rmtree(workspace.root / "data")
    write(workspace.root / "text", documents(seed=1))
    with pytest.raises(BadInput, match="(?s)since its corpus.*dvc pull.*amend old .*--new-data"):
        build_data(workspace, lock.plan)
    amend(workspace, lock.plan, "a better corpus", print, new_data=True)
    amended = load_history(workspace, "old", "default").lock
    assert read_by(workspace, amended) == amended.data["pools/p"] != lock.data["pools/p"]


def test_a_study_frozen_when_all_text_was_cleaned_keeps_its_cleaned_pool(workspace, monkeypatch):
    root, place = workspace.root, workspace.root / "data/pools/p"
    manifest = build_pool(RECIPE | {"clean": "prose"}, place, root)
    recipe = {k: v for k, v in manifest["recipe"].items() if k != "clean"}
    (place / "manifest.json").write_text(json.dumps(manifest | {"format": 1, "recipe": recipe}))
    kept = shutil.copytree(place, root / "kept")
    lock = frozen(workspace, "old")
    assert lock.data["pools/p"] != manifest["digest"]  # a new study gets the text as it is
    shutil.rmtree(root / "data")
    shutil.copytree(kept, place)
    lock = lock.model_copy(update={"format": 1, "data": {"pools/p": manifest["digest"]}})
    monkeypatch.setattr(data, "_lock", lambda *_: lock)
    for _ in ("as it was built", "and once it is gone"):
        assert build_data(workspace, lock.plan, streams=False) == lock.data
        assert Pool(data_paths(workspace, lock.plan, "a")["pool"]).is_prose
        assert data_changes(workspace, lock.plan) == []
        shutil.rmtree(root / "data")


def test_a_pool_from_a_newer_prespec_is_refused_and_left(workspace):
    lock, manifest = frozen(workspace, "old"), workspace.root / "data/pools/p/manifest.json"
    manifest.write_text(manifest.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(PrespecError, match="format 3, newer than 2; upgrade prespec"):
        build_data(workspace, lock.plan)
    assert '"format": 3' in manifest.read_text()
