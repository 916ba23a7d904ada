"""The HTML pages in a real browser: their links, and what they show on each kind of screen."""

import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright
from shown_study import AS_TEXT

from prespec.cards import html
from prespec.cards.blocks import table

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH")
PAGES = ["RESULT", "PREREG", "DETAILS", "RUNS", "long"]
CUT = "all => all.filter(t => t.scrollWidth > t.clientWidth).map(t => t.innerText)"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def tab(browser):
    """Any error or dialog fails the test that caused it."""
    tab, faults = browser.new_page(), []
    for event in ("console", "pageerror", "dialog", "requestfailed"):
        tab.on(event, lambda fault: faults.append(fault))
    yield tab
    tab.close()
    assert faults == []


@pytest.fixture
def report(tab, shown, tmp_path):
    """The report, alone in a folder. It may ask for nothing else."""
    alone, requests = tmp_path / "report.html", []
    shutil.copy(shown.root / "cards/warmup/default/report.html", alone)
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(alone.as_uri())
    yield tab
    assert requests == [alone.as_uri()]


@pytest.fixture
def hosted(shown):
    """The address of cards/ alone on a static host."""
    handler = partial(SimpleHTTPRequestHandler, directory=shown.root / "cards")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def in_view(tab):
    return tab.locator("article:visible")


def follow(tab, words):
    in_view(tab).get_by_role("link", name=words, exact=True).first.click()


def test_a_deciding_number_leads_to_its_runs_and_on_to_each_record(report, shown):
    claim = in_view(report).locator("tr", has_text="long.loss < cold.loss")
    claim.get_by_role("link", name="2.1", exact=True).click()
    expect(report.locator(":target")).to_have_text("Runs of long")
    rows = report.locator(":target + .table tbody tr")
    runs = shown.history.runs("long")
    assert [row.locator("td").all_inner_texts()[:3] for row in rows.all()] == [
        [run.id[:8], str(run.seed), f"{run.results['loss']:.2f}"] for run in runs
    ]
    follow(report, runs[1].id[:8])
    expect(report.locator(":target")).to_be_in_viewport()
    entry = report.locator(":target + ul").inner_text()
    assert "loss 2.3, tokens 100" in entry.replace("tiny 1e-5, ", "")
    assert runs[1].path in entry
    report.go_back()
    report.go_back()
    expect(in_view(report).locator("h1")).to_have_text(AS_TEXT)


def test_a_report_sent_alone_shows_its_plan_its_arms_and_their_figures(report, shown):
    follow(report, "Plan")
    expect(in_view(report)).to_contain_text(f"lock {shown.history.lock.digest[:12]}")
    follow(report, "long")
    expect(in_view(report).locator("h1")).to_have_text("warmup: long")
    expect(in_view(report)).to_contain_text("2.10 ±0.17")
    expect(in_view(report).locator("math")).to_have_text("a<b")
    in_view(report).locator("figure").scroll_into_view_if_needed()
    expect(in_view(report).locator(".chart-plot svg")).to_be_visible(timeout=60_000)


def test_every_link_within_a_report_has_its_place_and_none_leads_to_markdown(report):
    links = set(report.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))"))
    ids = report.eval_on_selector_all("[id]", "all => all.map(each => '#' + each.id)")
    assert len(ids) == len(set(ids))
    assert links - set(ids) == {"../../index.html", "pixel.png"}  # the second is the author's own


def test_the_site_works_from_a_file_and_from_a_host(tab, shown, hosted):
    for front in (hosted, (shown.root / "cards/index.html").as_uri()):
        tab.goto(front)
        expect(in_view(tab)).to_contain_text("Mean Brier score 0.090")
        follow(tab, "Runs")
        expect(in_view(tab).locator("h1")).to_have_text(f"Runs: {AS_TEXT}")
        follow(tab, "All studies")
        expect(in_view(tab).locator("h1")).to_have_text("Studies")


def test_the_keyboard_reaches_the_plan(report):
    report.keyboard.press("Tab")
    expect(report.locator(":focus")).to_have_text("Plan")
    report.keyboard.press("Enter")
    expect(in_view(report).locator("h1")).to_contain_text("Pre-registration")
    report.keyboard.press("Tab")
    expect(in_view(report).locator(":focus")).to_have_text("Result")


def test_text_stays_text(report):
    assert report.title() == in_view(report).locator("h1").inner_text() == AS_TEXT
    assert report.locator("main script").count() == 0
    assert AS_TEXT in report.locator("td").all_text_contents()
    assert "<script>alert(2)</script>" in in_view(report).inner_text()


@pytest.mark.parametrize("width", [360, 768])
def test_no_table_is_cut_on_a_small_screen(report, width):
    report.set_viewport_size({"width": width, "height": 740})
    for name in PAGES:
        report.evaluate("name => location.hash = name", name)
        assert report.evaluate("document.documentElement.scrollWidth") <= width
        assert in_view(report).locator(".table").evaluate_all(CUT) == []


@pytest.mark.parametrize("width", [360, 700, 1280])
def test_a_table_of_any_width_keeps_its_numbers_whole(tab, width):
    row = ["gpt-sequenced", *["−0.018 ±0.001"] * 30]
    tables = [t for n in range(2, 31) for t in table(["Validation loss"] * n, [row[:n]], "lr")]
    tab.set_viewport_size({"width": width, "height": 740})
    tab.set_content(f"<style>{html.style()}</style>{html.Renderer(str, {}).render(tables)}")
    assert tab.locator(".table").evaluate_all(CUT) == []


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_page_follows_the_readers_theme(report, scheme, is_dark):
    report.emulate_media(color_scheme=scheme)
    red = "name => +getComputedStyle(document.body)[name].match(/\\d+/)[0]"
    paper, ink = (report.evaluate(red, name) for name in ("backgroundColor", "color"))
    assert (paper < 40 and ink > 200) if is_dark else (paper > 200 and ink < 40)
