import hashlib
import shutil

import pytest
from warmup_registry import WarmupRegistry

from prespec.plan.keys import RunKey
from prespec.registry import store


@pytest.fixture
def registry(tmp_path):
    registry = WarmupRegistry(tmp_path)
    registry.first = registry.run("cold", 0, 3.25, curves={"loss": [(0, 7.5)]})
    return registry


def caught(registry, cause):
    result = registry.cli("verify")
    return result.exit_code == 1 and cause in result.stderr


def rewrite(path, old, new, rename=False):
    content = path.read_bytes()
    assert old in content
    content = content.replace(old, new)
    path.write_bytes(content)
    if rename:
        path.rename(path.with_stem(path.stem[:-16] + hashlib.sha256(content).hexdigest()[:16]))


def test_an_untouched_registry_verifies_without_its_code(registry):
    assert registry.cli("cards").exit_code == 0
    assert registry.cli("verify").exit_code == 0


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [("locks", b"0.7", b"0.9"), ("runs", b"3.25", b"1.25"), ("evidence", b"7.5", b"1.5")],
)
def test_an_edited_file_is_caught(registry, kind, old, new):
    (path,) = (registry.folder / kind).iterdir()
    rewrite(path, old, new)
    assert caught(registry, f"{kind}/{path.name} was edited")


def test_score_refuses_an_edited_record(registry):
    rewrite(registry.folder / registry.first.path, b"3.25", b"1.25")
    assert registry.cli("score", "warmup").exit_code == 1


def test_a_lock_edited_and_renamed_is_caught(registry):
    rewrite(registry.folder / registry.history.lock.path, b"0.7", b"0.9", rename=True)
    assert caught(registry, "does not give its digest")


def test_missing_evidence_is_caught(registry):
    shutil.rmtree(registry.folder / "evidence")
    assert caught(registry, "is missing")


def test_a_deleted_record_that_a_replication_or_an_amendment_cites_is_caught(registry):
    repeat = registry.run("cold", 0)
    lock = registry.amend(supersede=["cold"])
    registry.delete(registry.first)
    for citing in (repeat, lock):
        assert caught(registry, f"{citing.path} cites run {registry.first.id}, which is missing")


def test_a_deleted_record_that_a_card_cites_is_caught(registry):
    registry.cli("cards")
    registry.delete(registry.first)
    assert caught(registry, registry.first.id)


def test_an_edited_card_is_caught(registry):
    registry.cli("cards")
    rewrite(registry.root / "cards/warmup/default/PREREG.md", b"0.7", b"0.9")
    assert caught(registry, "PREREG.md")


def test_a_run_that_cites_no_lock_is_caught(registry):
    shutil.rmtree(registry.folder / "locks")
    assert caught(registry, "cites no lock")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"config": {"lr": 1}}, "config other than its lock's"),
        ({"key": RunKey("arm", "cold", 9)}, "has seed 9"),
        ({"key": RunKey("arm", "hot", 0)}, "does not plan"),
        ({"results": {"loss": 1}}, "complete but lacks tokens"),
    ],
)
def test_a_record_at_odds_with_its_lock_is_caught(registry, change, cause):
    store.write_record(registry.folder, registry.first.model_copy(update=change))
    assert caught(registry, cause)


def test_a_newer_format_is_refused_by_name(registry):
    path = registry.folder / registry.first.path
    rewrite(path, b'"format": 2', b'"format": 3, "new": 0', rename=True)
    assert caught(registry, "upgrade prespec")


def test_plans_frozen_apart_are_caught_until_an_amendment_joins_them(registry, tmp_path_factory):
    theirs = WarmupRegistry(tmp_path_factory.mktemp("theirs"))
    theirs.edit("p: 0.4", "p: 0.5")
    theirs.freeze()
    shutil.copytree(theirs.folder, registry.folder, dirs_exist_ok=True)
    assert caught(registry, "frozen apart")
    assert registry.cli("amend", "warmup", "--reason", "Merged.").exit_code == 0
    assert registry.cli("verify").exit_code == 0
