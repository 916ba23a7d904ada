"""cards/ follows the registry byte for byte, and a user's own files there are safe."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from warmup_registry import STUDY

from prespec.cards import marks
from prespec.cards.figures import drawing
from prespec.cards.folder import Drift, card_drift, refresh_cards, write_cards
from prespec.errors import BadInput, PrespecError
from prespec.plan.workspace import Workspace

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


def test_a_clone_elsewhere_rebuilds_the_same_bytes_without_any_heavy_import(
    shown, tmp_path, monkeypatch
):
    monkeypatch.delenv("PRESPEC_DRAW_LATER", raising=False)
    shutil.copytree(shown.root / "registry", tmp_path / "registry")
    modules = modules_after_writing(tmp_path, TZ="Asia/Tokyo", LC_ALL="C", PYTHONHASHSEED="7")
    assert contents(tmp_path) == contents(shown.root)
    assert "markdown_it" in modules
    assert not modules & set(HEAVY)


def test_finding_nothing_to_do_renders_nothing(written):
    assert "markdown_it" not in modules_after_writing(written.root)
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


def test_a_check_names_a_deleted_record_that_a_card_cites(written):
    record = written.history.counted("long", 1)
    written.delete(record)
    checked = written.cli("cards", "--check")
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
    assert card_drift(written.workspace) == Drift()
    shutil.rmtree(written.root / "registry/warmup")
    assert any("RESULT.md is left over" in line for line in card_drift(written.workspace).faults)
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

    def run_and_write(run):
        warmup.run(*run)
        write_cards(warmup.workspace, "warmup")

    with ThreadPoolExecutor(9) as pool:
        list(pool.map(run_and_write, warmup.plan.runs))
    assert card_drift(warmup.workspace) == Drift()


def as_written_by(registry, version):
    """Cards in another layout, with that version's marks. The first release's have no checksum."""
    cards = registry.root / "cards"
    for name in ("index.html", "warmup/default/RUNS.md"):
        (cards / name).unlink()
    shutil.copy(cards / "warmup/default/cold.md", cards / "warmup/default/gone.md")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(marks, "version", lambda: version or "0")
        for path, content in contents(registry.root).items():
            body = content.decode().rpartition("<!-- cards/")[0].replace("Verdict", "Outcome")
            text = marks.marked(path.relative_to("cards").as_posix(), body)
            old = text if version else re.sub(r" \(0, checksum \w+\)", "", text)
            (registry.root / path).write_text(old, "utf-8")


@pytest.mark.parametrize("version", [None, "0.0.9"])
def test_after_an_upgrade_cards_are_out_of_date_and_not_tampered_with(written, version):
    fresh = contents(written.root)
    as_written_by(written, version)
    verified = written.cli("verify")
    assert verified.exit_code == 0
    assert "out of date" in verified.output
    assert "Run `prespec cards`" in verified.output
    assert written.cli("cards", "--check").exit_code == 1
    written.cli("cards")
    assert contents(written.root) == fresh
    assert "out of date" not in written.cli("verify").output


@pytest.mark.parametrize("name", ["RESULT.md", "report.html", "figures/headline.svg"])
def test_an_edit_to_another_versions_card_still_fails(written, name):
    as_written_by(written, "0.0.9")
    card = written.root / "cards/warmup/default" / name
    card.write_bytes(card.read_bytes().replace(b"e", b"E", 1))
    verified = written.cli("verify")
    assert verified.exit_code == 1
    assert f"{name} differs from the registry: it was edited" in verified.output


def test_an_edit_with_a_fresh_checksum_still_fails(written):
    path = "warmup/default/RESULT.md"
    card = written.root / "cards" / path
    body = marks.unmarked(path, card.read_text("utf-8")).body
    card.write_text(marks.marked(path, body.replace("0.125", "0.025")), "utf-8")
    assert card_drift(written.workspace).faults == [f"cards/{path} differs from the registry"]


def test_a_deleted_record_is_missed_even_by_another_versions_cards(written):
    runs = (written.root / "cards/warmup/default/RUNS.md").read_text("utf-8")
    (written.root / "cards/warmup/default/long.md").write_text(runs, "utf-8")
    as_written_by(written, None)
    record = written.history.counted("long", 1)
    written.delete(record)
    assert f"{record.path}, which is missing" in card_drift(written.workspace).faults[0]


def test_a_checkout_with_windows_line_endings_has_not_drifted(written, tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    (written.root / "registry/.gitattributes").write_text("*.json -text\n")
    git = ["git", "-c", "user.name=n", "-c", "user.email=n@example.org", "-c", "core.autocrlf=true"]
    for command in (
        ["init"],
        ["add", "cards", "registry"],
        [
            "commit",
            "-m.",
        ],
        ["clone", ".", clone],
    ):
        subprocess.run([*git, *command], cwd=written.root, check=True, capture_output=True)
    assert all(b"\r\n" in content for content in contents(clone).values())
    assert card_drift(Workspace(clone)) == Drift()
    assert write_cards(Workspace(clone)) == []


def test_another_drawing_library_is_no_drift_and_redraws_nothing(written, monkeypatch):
    monkeypatch.setattr(drawing, "themed_svg", lambda _: "<svg/>")
    monkeypatch.setattr(drawing, "library", lambda: "// newer")
    shutil.rmtree(written.root / ".prespec/cards")
    assert card_drift(written.workspace) == Drift()
    assert write_cards(written.workspace) == []


def test_a_run_redraws_only_the_figures_that_it_changed(warmup):
    figures = "{a: {kind: bars, y: loss, arms: cold}, b: {kind: bars, y: loss, arms: long}}"
    warmup.file.write_text(f"{STUDY}card: {{figures: {figures}}}\n")
    warmup.run_all({"cold": [3.0, 3.2], "long": [2.0]})
    write_cards(warmup.workspace)
    warmup.run("long", 1)
    drawn = [path for path in write_cards(warmup.workspace) if path.endswith(".svg")]
    assert drawn == ["cards/warmup/default/figures/b.svg"]
