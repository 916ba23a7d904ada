"""report.html in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright
from shown_study import AS_TEXT

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, shown, tmp_path):
    """The report, alone in a folder. Any error, dialog or request fails the test that caused it."""
    report = tmp_path / "report.html"
    shutil.copy(shown.root / "cards/warmup/default/report.html", report)
    page, faults, requests = browser.new_page(), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert faults == []
    assert requests == [report.as_uri()]


def attributes(page, selector, name):
    return [each.get_attribute(name) for each in page.locator(selector).all()]


def test_the_slider_moves_the_points_of_both_maps_and_back(page):
    points = "#figure-words g[data-point=mass]"
    last = attributes(page, points, "transform")
    page.locator("#figure-words input").press("Home")
    first = attributes(page, points, "transform")
    assert page.locator("#figure-words output").inner_text() == "layer 0"
    assert len(first) == 2
    assert first[0] != last[0]
    assert first[1] != last[1]
    page.locator("#figure-words input").press("End")
    assert attributes(page, points, "transform") == last


def test_a_click_on_a_word_picks_it_in_both_maps_and_a_second_lets_it_go(page):
    word = page.locator("button[data-point=duty]")
    word.click()
    assert attributes(page, ".picked", "data-point") == ["duty", "duty"]
    assert page.locator("#figure-words .dimmed").count() == 6
    word.click()
    assert page.locator(".picked, .dimmed").count() == 0


def test_the_legend_picks_a_series_and_a_mark_gives_its_value(page):
    page.locator("#figure-loss button[data-series=long]").click()
    assert attributes(page, "#figure-loss .dimmed", "data-series") == ["cold", "short"]
    page.locator("#figure-loss g[data-series=long] path:has(title)").first.click()
    assert page.locator("#figure-loss .readout").inner_text().startswith("long at ")


def test_picking_a_line_shows_its_own_chance_band(page):
    own = page.locator("#figure-depth g[data-series=long] .own-chance").first
    assert not own.is_visible()
    page.locator("#figure-depth button[data-series=long]").click()
    assert own.is_visible()
    assert not page.locator("#figure-depth .chance").first.is_visible()


def test_text_stays_text(page):
    assert page.title() == page.locator("h1").inner_text() == AS_TEXT
    assert page.locator("script").count() == 1
    assert AS_TEXT in page.locator("#figure-samples td").all_inner_texts()
    assert "<script>alert(2)</script>" in page.locator("main").inner_text()


def test_it_fits_a_phone_with_legible_charts(page):
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#figure-loss .panels text").first.bounding_box()["height"] >= 10


def test_series_differ_in_shape_as_well_as_colour(page):
    shapes = attributes(page, "#figure-loss button path:last-child", "d")
    assert len(set(shapes)) == len(shapes) == 3
