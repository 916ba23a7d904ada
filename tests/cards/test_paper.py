"""`prespec paper`: its files say what the records say, compile, and never pass a flag over."""

import csv
import json
import re
import shutil
import subprocess
import unicodedata

import pytest
from grid_study import grid_study
from scipy import stats
from warmup_registry import LOSSES, WarmupRegistry

from prespec.cards.blocks import Math
from prespec.cards.figures import drawing
from prespec.cards.paper.tables import csv_text
from prespec.cards.paper.text import inline
from prespec.registry.formats import Code

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="no TeX Live or Poppler"
)
ODD = r"a_b 5% R&D \input{x} $y é ñ ą #1 ~^ <i>|--"
ODD_STUDY = (
    """\
title: @
question: @
entry: warmup:run
config: {warmup_steps: 0, note: @}
factor: [warmup_steps]
arms:
  cold: {about: @}
  short_1: {warmup_steps: 10, about: "=HYPERLINK(1) 中 α"}
  long-2: {warmup_steps: 50}
seeds: [0, 1, 2]
results: [loss, tokens]
gates:
  G_1: {says: @, check: arm.loss < 3}
predictions:
  P_1: {p: 0.7, says: "=1+1", claim: long_2.loss < cold.loss, author: Ada Quill}
  P2: {p: 0.6, says: @, claim: long_2.loss < short_1.loss}
pilots: [@]
card:
  columns: {loss: {label: @, digits: 2}}
  citation: Quill and Ink, Warm Starts
  figures:
    final_loss: {kind: bars, y: loss, title: @, note: 'It is $\\alpha^2$, not $\\input{x}$.'}
"""
).replace("@", json.dumps(ODD, ensure_ascii=False))


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """Finished, with `cold` flagged by a gate."""
    registry = WarmupRegistry(tmp_path_factory.mktemp("odd"), ODD_STUDY)
    code = Code(digest="c" * 64, commit="d00d" * 10)
    for arm, losses in zip(registry.plan.arms, LOSSES.values(), strict=True):
        for seed, loss in enumerate(losses):
            registry.run(arm, seed, loss, code=code)
    assert registry.cli("paper", "warmup", "paper").exit_code == 0
    return registry


@pytest.fixture
def paper(warmup):
    warmup.run_all()
    assert warmup.cli("paper", "warmup", "paper").exit_code == 0
    return warmup.root / "paper"


def table(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def numbers(folder):
    return {row["key"]: row for row in table(folder / "numbers.csv")}


def compiled(folder, name="main"):
    """The log, and the PDF's text without its spacing."""
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
    log = subprocess.run(command, cwd=folder, capture_output=True).stdout.decode("latin-1")
    assert "Output written" in log, log[-1500:]
    return log, text_of(folder / f"{name}.pdf")


def text_of(pdf):
    return squeezed(subprocess.check_output(["pdftotext", "-raw", pdf, "-"]).decode())


def squeezed(text):
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


def test_the_numbers_are_the_records_with_an_independent_interval(paper):
    found = numbers(paper)
    assert float(found["long.loss"]["value"]) == pytest.approx(2.1)
    assert float(found["gap/cold/long.loss"]["value"]) == pytest.approx(-1)
    reference = stats.ttest_rel(LOSSES["long"], LOSSES["cold"])
    corrected = json.loads(found["gap/cold/long.loss/interval"]["value"])
    assert corrected == pytest.approx(list(reference.confidence_interval(1 - 0.05 / 2)))
    claimed = json.loads(found["prediction/P1/1/interval"]["value"])
    assert claimed == pytest.approx(list(reference.confidence_interval(0.95)))
    assert {row["status"] for key, row in found.items() if "loss" in key} == {"clean"}
    assert [float(row["loss"]) for row in table(paper / "tables/arms.csv")] == pytest.approx(
        [3.1, 2.6, 2.1]
    )
    assert float(table(paper / "tables/gaps.csv")[1]["low"]) == corrected[0]


@needs_tex
def test_main_compiles_and_prints_users_text_as_written(odd):
    log, text = compiled(odd.root / "paper")
    assert "Overfull" not in log
    assert text.count(squeezed(r"a_b 5% R&D \input{x} $y é ñ")) >= 6
    assert squeezed("#1 ~^ <i>|--") in text
    assert squeezed(r"It is α2, not \input{x}.") in text
    assert squeezed("=HYPERLINK(1) [U+4E2D] α") in text
    assert squeezed("2.10 [1.67, 2.53] for long-2") in text


@needs_tex
def test_a_figure_is_a_column_wide_with_its_fonts_embedded(odd):
    pdf = odd.root / "paper/figures/final_loss.pdf"
    assert "Page size:       234 x" in subprocess.check_output(["pdfinfo", pdf], text=True)
    fonts = subprocess.check_output(["pdffonts", pdf], text=True).splitlines()[2:]
    assert fonts and all(line.split()[-5] == "yes" for line in fonts)
    assert pdf.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


@needs_tex
def test_a_flagged_figure_is_marked_in_every_file_that_holds_it(odd):
    folder, flag = odd.root / "paper", "failed for cold"
    log, text = compiled(folder)
    assert "A flagged figure is quoted" in log
    assert "is3.10†" in text and "2.10†" not in text
    assert r"\prespecdefine{answer}{\prespecflagged{" in (folder / "numbers.tex").read_text()
    statuses = {key: row["status"] for key, row in numbers(folder).items()}
    for key in ("cold.loss", "gap/cold/long_2.loss/low", "prediction/P_1", "brier"):
        assert statuses[key] == "flagged"
    assert statuses["long_2.loss"] == statuses["prediction/P2"] == "clean"
    assert [flag in row["flags"] for row in table(folder / "tables/arms.csv")] == [
        True,
        False,
        False,
    ]
    assert all(flag in file.read_text() for file in folder.glob("tables/*"))
    assert all("Flagged" in text_of(file) for file in folder.glob("figures/*.pdf"))


@needs_tex
def test_an_unresolved_figure_says_so_and_an_unknown_key_stops_latex(warmup):
    warmup.run("cold", 0)
    warmup.cli("paper", "warmup", "paper")
    folder, source = (
        warmup.root / "paper",
        r"\documentclass{article}\input{numbers}\begin{document}",
    )
    (folder / "a.tex").write_text(
        source + r"$x=\prespec{cold.loss}$, \prespec{prediction/P1}\end{document}"
    )
    log, text = compiled(folder, "a")
    assert text.startswith("x=[unresolved],[unresolved]")
    assert "An unresolved figure is quoted" in log
    (folder / "b.tex").write_text(source + r"\prespec{cold.los}\end{document}")
    with pytest.raises(AssertionError, match="has no figure `cold.los'"):
        compiled(folder, "b")


@needs_tex
def test_two_studies_share_a_two_column_paper(tmp_path, odd):
    grid = grid_study(tmp_path / "grid")
    assert grid.cli("paper", "warmup", str(tmp_path / "one")).exit_code == 0
    other = (odd.root / "paper/numbers.tex").read_text().replace("warmup/default", "odd/default")
    (tmp_path / "other.tex").write_text(other)
    (tmp_path / "both.tex").write_text(
        r"\documentclass[twocolumn]{article}\input{other}\input{one/numbers}\begin{document}"
        r"\section{At \prespec[odd/default]{long_2.loss}}\prespec{effect/width/16/256};"
        r"\begin{table}\input{one/tables/effects}\end{table}\end{document}"
    )
    log, text = compiled(tmp_path, "both")
    effect = grid.value("at(width=256).loss - at(width=16).loss")
    assert "At2.10" in text and f"−{-effect:.4f};" in text
    assert "Overfull" not in log


def test_a_spreadsheet_reads_numbers_as_numbers_and_runs_no_formula(odd):
    assert csv_text([["=1+1", "+x", "-x", "@a", "\t=b", "−1,234.5", "-1e-05"]]) == (
        "'=1+1,'+x,'-x,'@a,'=b,-1234.5,-1e-05\n"
    )
    first, second = (
        list(row.values())[1] for row in table(odd.root / "paper/tables/predictions.csv")
    )
    assert first.startswith("'=1+1") and second.startswith(ODD)


@pytest.mark.parametrize("tex", [r"\input{x}", "a % b", "{a", "}a{", "a_b_c", "a^", r"\left( a"])
def test_maths_that_would_not_compile_is_printed_as_text(tex):
    assert inline(Math(tex)).startswith(r"\texttt")


def test_check_fails_on_a_new_result_an_edit_or_a_loss_and_draws_nothing(
    warmup, paper, monkeypatch
):
    def drift():
        with monkeypatch.context() as patch:
            patch.delattr(drawing, "svg")
            checked = warmup.cli("paper", "warmup", "paper", "--check")
        return checked.exit_code, checked.output

    assert drift()[0] == 0
    assert "Changed 0 files" in warmup.cli("paper", "warmup", "paper").output
    edited = (paper / "numbers.tex").read_text().replace("{2.1}", "{1.1}")
    (paper / "numbers.tex").write_text(edited)
    (paper / "figures/headline.png").unlink()
    status, said = drift()
    assert (
        status == 1 and "numbers.tex has been edited" in said and "headline.png is missing" in said
    )
    warmup.cli("paper", "warmup", "paper")
    assert drift()[0] == 0
    assert [f.read_text() for f in warmup.root.glob(".prespec/replaced/*numbers.tex")] == [edited]
    warmup.edit("seeds: [0, 1, 2]", "seeds: [0, 1, 2, 3]")
    warmup.amend()
    warmup.run("long", 3, 2.9)
    status, said = drift()
    assert status == 1 and "headline.pdf is out of date" in said


def test_the_users_files_are_never_overwritten(warmup):
    warmup.run_all()
    folder = warmup.root / "paper"
    (folder / "tables").mkdir(parents=True)
    for name in ("main.tex", "tables/arms.tex"):
        (folder / name).write_text("mine")
    refused = warmup.cli("paper", "warmup", "paper")
    assert refused.exit_code == 2 and "arms.tex exists" in refused.output
    assert not (folder / "numbers.tex").exists()
    (folder / "tables/arms.tex").rename(folder / "tables/own.tex")
    assert "main.tex is yours" in warmup.cli("paper", "warmup", "paper").output
    assert (folder / "main.tex").read_text() == (folder / "tables/own.tex").read_text() == "mine"
    assert warmup.cli("paper", "warmup", "paper", "--check").exit_code == 0


def test_an_anonymous_folder_names_nobody_and_keeps_the_flags(odd, monkeypatch):
    monkeypatch.delenv(drawing.SWITCH, raising=False)
    named = (odd.root / "paper/preregistration.tex").read_text()
    assert "Quill" in named
    shutil.copytree(
        odd.root / "paper", odd.root / "review", ignore=shutil.ignore_patterns("main.[alp]*")
    )
    assert odd.cli("paper", "warmup", "review", "--anonymous").exit_code == 0
    for file in (odd.root / "review").rglob("*.*"):
        assert not re.search(rb"Quill|d00dd00d|" + re.escape(bytes(odd.root)), file.read_bytes()), (
            file
        )
    report = (odd.root / "review/report.html").read_text()
    assert "failed for cold" in report and "vegaEmbed" in report
    assert odd.cli("paper", "warmup", "review", "--check").exit_code == 0
    assert odd.cli("paper", "warmup", "paper", "--check", "--anonymous").exit_code == 1
