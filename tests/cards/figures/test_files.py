"""Pictures and pages are checked without the drawing library, and drawn only when they change."""

import os
import subprocess
import sys

import pytest
import vl_convert

from prespec.cards.figures import drawing, viewer
from prespec.cards.figures.files import Page, Picture
from prespec.cards.figures.skill import brier
from prespec.cards.folder import write_cards


@pytest.fixture(autouse=True)
def drawn_now(monkeypatch):
    monkeypatch.delenv(drawing.SWITCH, raising=False)


def picture(score):
    return Picture(brier({"new": {"study": score}}))


def test_a_picture_matches_its_description_whichever_library_drew_it(monkeypatch):
    ours = picture(0.1).text()
    monkeypatch.setattr(drawing, "svg", lambda _: "<svg>another version</svg>")
    theirs = picture(0.1).text()
    assert ours != theirs
    assert picture(0.1).matches(ours) and picture(0.1).matches(theirs.replace("\n", "\r\n"))
    assert not picture(0.2).matches(ours)
    assert not picture(0.1).matches(ours.replace("0.100", "0.001"))


def test_a_page_matches_whichever_library_it_holds_but_not_an_edit(monkeypatch):
    page = Page(f"<p>0.1</p>{viewer.script([picture(0.1).chart])}")
    monkeypatch.setattr(drawing, "library", lambda: "/* some version */")
    written = page.text()
    assert "some version" in written and page.matches(written)
    assert not page.matches(written.replace("some version", "edited"))
    assert not page.matches(written.replace("<p>0.1", "<p>0.2"))


def test_only_changed_charts_are_drawn_again_and_checks_draw_none(warmup, monkeypatch):
    for arm in ("cold", "long"):
        warmup.run(arm, 0, curves={"loss": [(0, 2.0), (1, 1.0)]})
    write_cards(warmup.workspace)
    warmup.run("short", 0, 1.5)
    pictures = [path for path in write_cards(warmup.workspace) if "/figures/" in path]
    assert sorted(path.rpartition("/")[2] for path in pictures) == ["dose.svg", "headline.svg"]
    drawing.svg.cache_clear()
    monkeypatch.delattr(vl_convert, "vegalite_to_svg")
    assert warmup.cli("cards", "--check").exit_code == 0


def test_under_a_limit_on_address_space_cards_are_written_and_drawn_later(warmup):
    warmup.run_all()
    command = f"ulimit -v 8000000; {sys.executable} -m prespec cards"
    done = subprocess.run(
        ["sh", "-c", command], cwd=warmup.root, capture_output=True, text=True, env=os.environ
    )
    headline = warmup.root / "cards/warmup/default/figures/headline.svg"
    assert (done.returncode, done.stderr.count("ulimit -v")) == (0, 1)
    assert "Not drawn yet" in headline.read_text()
    assert warmup.cli("cards", "--check").exit_code == 0
    write_cards(warmup.workspace)
    assert ">3.100<" in headline.read_text()
