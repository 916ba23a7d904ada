"""The shipped studies' charts in a real browser. What a reader reads is what the records hold.

Marks are found as a reader finds them, by the colour on a series' button and by where they lie.
"""

import re
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from playwright.sync_api import expect, sync_playwright

from prespec.cards.figures import drawing, viewer
from prespec.cards.figures.files import Page
from prespec.cards.figures.study import FOREST, study_figures
from prespec.cards.site import POLICY
from prespec.cards.view import load_view
from prespec.plan.workspace import Workspace

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH")
WORKSPACE = Workspace(Path(__file__).parents[3])
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


class Reader:
    """One of a study's charts, alone on a page."""

    def __init__(self, page, view):
        self.page, self.view = page, view
        self.settle()

    def settle(self):
        expect(self.page.locator(".chart.is-live:not([aria-busy])")).to_be_attached(timeout=60_000)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def pick(self, name):
        self.button(name).click()
        self.settle()

    def marks(self, name, kind="symbol", panel=0):
        colour = self.button(name).locator("path").get_attribute("fill")
        painted = f'[{"fill" if kind == "symbol" else "stroke"}="{colour}"]'
        return self.page.locator(f'.mark-{kind}[class*="concat_{panel}_"] > {painted}').all()

    def centre(self, mark):
        return mark.evaluate(
            """mark => { mark.scrollIntoView({block: "center"});
            const {x, y, width, height} = mark.getBoundingClientRect();
            return [x + width / 2, y + height / 2] }"""
        )

    def click(self, mark):
        self.page.mouse.click(*self.centre(mark))
        self.settle()
        return self.says

    def press(self, key):
        self.page.keyboard.press(key)
        self.settle()
        return self.says

    @property
    def says(self):
        return self.page.locator("[role=status]").inner_text()

    def rows(self, arm, table):
        runs = [*self.view.history.runs(arm), *self.view.history.about_study()]
        rows = (row for run in runs for row in self.view.evidence(run).tables.get(table, []))
        return [row for row in rows if row.get("arm", arm) == arm]

    def curve(self, arm, name, step):
        runs = self.view.history.runs(arm)
        return fmean(dict(self.view.evidence(run).curves[name])[step] for run in runs)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def read(browser, tmp_path, monkeypatch):
    """Any error, dialog or request fails the test that caused it."""
    monkeypatch.delenv(drawing.SWITCH, raising=False)
    pages, faults = [], []

    def opened(study, key, **screen):
        view = load_view(WORKSPACE, study, "laptop")
        chart = next(each.chart for each in study_figures(view) if each.key == key)
        file = tmp_path / "chart.html"
        head = (
            '<!doctype html><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
            f"<style>{viewer.style()}</style>"
        )
        file.write_text(Page(head + viewer.markup(chart) + viewer.script([chart])).text(), "utf-8")
        pages.append(page := browser.new_page(**screen))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda asked: asked.url == file.as_uri() or faults.append(asked))
        page.goto(file.as_uri())
        return Reader(page, view)

    yield opened
    for page in pages:
        page.close()
    assert faults == []


def figure(pattern, words):
    found = re.search(pattern.replace("#", r"([−\d.,]+)"), words)
    assert found, words
    return float(found[1].replace("−", "-").replace(",", ""))


def near(value):
    return pytest.approx(value, rel=1e-3)


def test_a_picked_arms_marks_give_that_arms_values(read):
    reader = read("ladder", "loss")
    for arm in ("attention", "none-norc", "none-live"):  # three of the eight that lie together
        reader.pick(arm)
        marks = reader.marks(arm, panel=2)
        steps = [step for step, _ in reader.view.evidence(reader.view.runs[0]).curves["val_loss"]]
        assert len(marks) == len(steps) == 8
        for mark, step in zip(marks, steps, strict=True):
            says = reader.click(mark)
            assert f" · {arm} · Step {step}: " in says
            assert figure(r"\d: #", says) == near(reader.curve(arm, "val_loss", step))
        reader.pick(arm)


def test_close_curves_come_apart_in_the_close_up_and_further_by_zooming(read):
    reader = read("ladder", "loss")

    def apart(panel):
        ends = (reader.marks(arm, panel=panel)[-1].bounding_box() for arm in ("none", "none-live"))
        return abs(next(ends)["y"] - next(ends)["y"])

    assert apart(2) < 12 < 50 < apart(3)
    reader.pick("none")
    reader.pick("none-live")
    reader.page.get_by_role("slider").first.press("End")
    reader.settle()
    assert apart(2) > 120


def test_two_picked_series_both_stay_and_each_has_its_own_chance_level(read):
    reader = read("curriculum-path", "f1_by_length")
    reader.pick("long2short")
    reader.pick("random_a")
    assert not reader.marks("short2long")
    heights = {}
    for arm in ("long2short", "random_a"):
        last = reader.rows(arm, "by_length")[-1]
        says = reader.click(reader.marks(arm)[-1])
        assert figure(r"\d: #", says) == near(last["f1"])
        assert figure("chance #", says) == near(last["wrong_z_f1"])
        chance, _ = reader.marks(arm, "line")
        heights[arm] = float(chance.get_attribute("d").rpartition(",")[2])
    assert heights["long2short"] > heights["random_a"] + 20  # lower on the screen


def test_a_click_on_a_maps_word_or_dot_picks_that_word_in_both_maps(read):
    reader = read("geometry", "gpt_map")
    page, pressed = reader.page, reader.page.locator("[name=word][aria-pressed=true]")
    words = page.locator('.mark-text[class*="concat_1_layer_0"] > text').all_text_contents()
    assert "tariff" in words
    for word in words[:: len(words) // 4] + ["tariff"]:
        label = page.locator('.mark-text[class*="concat_1_"] > text').get_by_text(word, exact=True)
        says = reader.click(label.last)
        assert pressed.all_inner_texts() == [word]
        assert page.locator('text[font-weight="bold"]').get_by_text(word, exact=True).count() == 4
        kept = [row for row in reader.rows("gpt-shuffled", "map") if row["word"] == word]
        top = max(row["layer"] for row in kept)
        assert figure(r"at \(#, ", says) == near(next(r["x"] for r in kept if r["layer"] == top))
        reader.pick(word)
    dot = page.locator('.mark-symbol[class*="concat_0_"] > path').first
    before = dot.get_attribute("transform")
    assert f" · {reader.rows('gpt-sequenced', 'map')[0]['word']} at " in reader.click(dot)
    page.get_by_role("slider").press("Home")
    reader.settle()
    assert page.locator("output").inner_text() == "Layer 0"
    assert dot.get_attribute("transform") != before


def test_the_keyboard_reaches_every_value(read):
    reader = read("curriculum-path", "f1_by_length")
    reader.press("Tab")
    reader.press("Space")  # picks the first arm
    for _ in reader.view.plan.arms:
        reader.page.keyboard.press("Tab")
    rows = reader.rows(next(iter(reader.view.plan.arms)), "by_length")
    assert [figure(r"\d: #", reader.press("ArrowRight")) for _ in rows] == near(
        [r["f1"] for r in rows]
    )
    assert reader.press("Escape") == ""


def test_a_gaps_interval_is_read_from_the_forest_plot(read):
    reader = read("ladder", FOREST)
    small = [each for each in reader.view.gaps if abs(each.difference.change) < 20]
    lines = reader.page.locator('.mark-rule[class*="concat_1_"] > [stroke="#0072b2"]').all()
    for line, each in zip(lines, small, strict=True):
        says = reader.click(line)
        assert f"{each.gap.start} → {each.gap.end}: " in says
        assert figure(r"\(# to", says) == pytest.approx(each.corrected.interval[0], rel=0.01)
        assert line.bounding_box()["width"] > 30


def test_on_a_dark_phone_a_chart_fits_is_legible_and_answers_a_tap(read):
    reader = read("ladder", "ladder", color_scheme="dark", **PHONE)
    name = reader.page.locator(".chart-plot text").get_by_text("none-live", exact=True).last
    assert reader.page.evaluate("document.documentElement.scrollWidth") <= 360
    assert name.bounding_box()["height"] >= 11
    assert name.evaluate("text => getComputedStyle(text).fill") == "rgb(230, 237, 243)"
    reader.page.touchscreen.tap(*reader.centre(reader.marks("none-live", "rule")[0]))
    assert figure("none-live · #", reader.says) == near(reader.view.read("none-live", "ppl").value)


def test_a_heat_maps_cell_gives_its_value(read):
    reader = read("curriculum-path", "f1_over_training")
    arm = next(iter(reader.view.plan.arms))
    says = reader.click(reader.page.locator('.mark-rect[class*="concat_0_"] > path').last)
    assert says.startswith(arm)
    assert figure(r"\d: #", says) == near(reader.rows(arm, "over_training")[-1]["f1"])
