"""cards/ follows the registry byte for byte, and a user's own files there are safe."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from warmup_registry import STUDY

from prespec.cards.folder import card_drift, refresh_cards, write_cards
from prespec.errors import BadInput, PrespecError

HEAVY = ("torch", "mlflow", "dvc", "numpy", "warmup")


def contents(root):
    files = (path for path in (root / "cards").rglob("*") if path.is_file())
    return {path.relative_to(root): path.read_bytes() for path in files}


def modules_after_writing(root, **environment):
    program = (
        "import sys; from prespec.cards.folder import write_cards;"
        "from prespec.plan.workspace import Workspace;"
        "write_cards(Workspace.find()); print(*sys.modules)"
    )
    options = {"cwd": root, "env": os.environ | environment, "text": True}
    return set(subprocess.check_output([sys.executable, "-c", program], **options).split())


@pytest.fixture
def written(warmup):
    warmup.run_all()
    write_cards(warmup.workspace)
    return warmup


def test_a_clone_elsewhere_rebuilds_the_same_bytes_without_any_heavy_import(shown, tmp_path):
    shutil.copytree(shown.root / "registry", tmp_path / "registry")
    modules = modules_after_writing(tmp_path, TZ="Asia/Tokyo", LC_ALL="C", PYTHONHASHSEED="7")
    assert contents(tmp_path) == contents(shown.root)
    assert "jinja2" in modules
    assert not modules & set(HEAVY)


def test_finding_nothing_to_do_renders_nothing(written):
    assert "jinja2" not in modules_after_writing(written.root)
    assert write_cards(written.workspace) == []


def test_an_edited_or_missing_card_is_drift_and_is_written_again(written):
    before, cards = contents(written.root), written.root / "cards/warmup/default"
    result = cards / "RESULT.md"
    result.write_bytes(result.read_bytes().replace(b"0.125", b"0.025"))
    (cards / "cold.md").unlink()
    for command in (["cards", "--check"], ["verify"]):
        checked = written.cli(*command)
        assert checked.exit_code == 1
        assert "RESULT.md differs" in checked.output
        assert "cold.md is missing" in checked.output
    assert written.cli("cards").exit_code == written.cli("verify").exit_code == 0
    assert contents(written.root) == before


def test_verify_names_a_deleted_record_that_a_card_cites(written):
    record = written.history.counted("long", 1)
    written.delete(record)
    checked = written.cli("verify")
    assert checked.exit_code == 1
    assert f"{record.path}, which is missing" in checked.output


def test_an_edited_record_is_not_hidden_by_the_last_refresh(written):
    path = written.folder / written.history.counted("long", 1).path
    path.write_text(path.read_text().replace("2.3", "1.3"))
    with pytest.raises(PrespecError, match="was edited"):
        write_cards(written.workspace)


def test_new_prose_reaches_the_result_with_no_amendment(written):
    written.file.write_text(STUDY + 'interpretation: "It fell to ${long.loss | .2f}."\n')
    assert "cards/warmup/default/RESULT.md" in write_cards(written.workspace)
    assert "It fell to [2.10](" in (written.root / "cards/warmup/default/RESULT.md").read_text()


def test_left_over_cards_go_but_a_users_files_and_copies_stay(written):
    cards = written.root / "cards/warmup/default"
    (cards / "notes.md").write_text("mine")
    shutil.copy(cards / "RESULT.md", cards / "draft.md")
    assert card_drift(written.workspace) == []
    shutil.rmtree(written.root / "registry/warmup")
    assert any("RESULT.md is left over" in line for line in card_drift(written.workspace))
    write_cards(written.workspace)
    assert {path.name for path in contents(written.root)} == {"notes.md", "draft.md"}


def test_a_users_file_in_a_cards_place_is_kept_before_it_is_replaced(warmup, caplog):
    (warmup.root / "cards").mkdir()
    (warmup.root / "cards/README.md").write_text("mine")
    warmup.freeze()
    write_cards(warmup.workspace)
    (kept,) = (warmup.root / ".prespec/replaced").iterdir()
    assert kept.read_text() == "mine"
    assert kept.name in caplog.text


def test_a_broken_study_does_not_stop_another_studys_cards(written, caplog):
    other = written.root / "registry/other/study.yaml"
    other.parent.mkdir()
    other.write_text(STUDY)
    assert written.cli("freeze", "other").exit_code == 0
    other.write_text("title: [")
    written.run("cold", 0, 3.0)
    assert "cards/warmup/default/RESULT.md" in write_cards(written.workspace, "warmup")
    assert "other" in caplog.text
    refresh_cards(written.workspace, "other")
    with pytest.raises(BadInput, match="registry/other/study.yaml"):
        write_cards(written.workspace)


def test_writers_that_overlap_leave_the_cards_of_all_their_runs(warmup):
    warmup.freeze()

    def run_and_write(slot):
        warmup.run(*slot)
        write_cards(warmup.workspace, "warmup")

    with ThreadPoolExecutor(9) as pool:
        list(pool.map(run_and_write, warmup.plan.slots))
    assert card_drift(warmup.workspace) == []
