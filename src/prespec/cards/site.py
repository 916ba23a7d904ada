"""Every file under cards/. Each page is written as Markdown, and again within an HTML file.

One report.html holds all the pages of a scale, so that it can be sent alone.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape

from prespec.cards import html, markdown
from prespec.cards.blocks import Block, Heading, single_spaced
from prespec.cards.figures import files, viewer
from prespec.cards.figures.chart import Chart
from prespec.cards.figures.study import Figure, arm_figures, study_figures
from prespec.cards.pages.arm import arm_page, described_run, exported_details
from prespec.cards.pages.details import details_page
from prespec.cards.pages.index import Entry, index_charts, index_page
from prespec.cards.pages.loading import Export
from prespec.cards.pages.metadata import front_matter
from prespec.cards.pages.plan import plan_page
from prespec.cards.pages.result import result_page
from prespec.cards.pages.runs import runs_page
from prespec.cards.view import DETAILS, PLAN, REPORT, RESULT, RUNS, StudyView, arm_file, load_view
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_CARD = re.compile(r"((?:[\w.-]+/)*)([\w.-]+)\.md(?:#(.*))?")


@dataclass(frozen=True)
class Written:
    """A file of our own text alone."""

    source: str

    def text(self) -> str:
        return self.source

    def matches(self, found: str) -> bool:
        return found.rstrip() == self.source.rstrip()


File = Written | files.Picture | files.Page
Pages = dict[str, list[Block]]  # by the name of their Markdown file


def scale_files(view: StudyView) -> dict[str, File]:
    """By path within cards/STUDY/SCALE/."""
    pages, charts = _pages(view)
    texts = {name: markdown.render(blocks) for name, blocks in pages.items()}
    for arm in view.plan.arms:
        texts[arm_file(arm)] = _with_metadata(view, described_run(view, arm), texts[arm_file(arm)])
    return {
        **{name: Written(text) for name, text in texts.items()},
        **{path: files.Picture(chart) for path, chart in charts.items()},
        REPORT: _site(pages, charts),
    }


def report(view: StudyView) -> files.Page:
    return _site(*_pages(view))


def index_files(entries: list[Entry]) -> dict[str, File]:
    """By path within cards/."""
    charts = index_charts(entries)
    blocks = list(index_page(entries, charts))
    return {
        "README.md": Written(markdown.render(blocks)),
        "index.html": _site({"README.md": blocks}, charts),
        **{path: files.Picture(chart) for path, chart in charts.items()},
    }


def exported_card(
    workspace: Workspace, study: str, scale: str, run: Record, export: Export
) -> dict[str, bytes]:
    """The card of one run's weights, with its figures. It links to nothing outside itself."""
    view = load_view(workspace, study, scale, linked=False)
    figures = arm_figures(view, run.arm, study_figures(view))
    card = markdown.render(arm_page(view, run.arm, run, figures, export))
    texts = {
        "README.md": _with_metadata(view, run, card) + "\n",
        DETAILS: markdown.render(exported_details(view, run.arm, run, export)) + "\n",
        **{path: files.Picture(chart).text() for path, chart in _charts(figures).items()},
    }
    return {path: text.encode() for path, text in texts.items()}


def _pages(view: StudyView) -> tuple[Pages, dict[str, Chart]]:
    figures = study_figures(view)
    charts = _charts(figures)
    pages = {
        RESULT: list(result_page(view, figures)),
        PLAN: list(plan_page(view)),
        DETAILS: list(details_page(view, figures)),
        RUNS: list(runs_page(view)),
    }
    for arm in view.plan.arms:
        own = arm_figures(view, arm, figures)
        pages[arm_file(arm)] = list(arm_page(view, arm, described_run(view, arm), own))
        charts |= _charts(own)
    return pages, charts


def _charts(figures: Iterable[Figure]) -> dict[str, Chart]:
    return {figure.path: figure.chart for figure in figures if figure.chart}


def _with_metadata(view: StudyView, run: Record | None, card: str) -> str:
    return f"{front_matter(view, run, run.model)}\n\n{card}" if run and run.model else card


def _site(pages: Pages, charts: Mapping[str, Chart]) -> files.Page:
    """One HTML file that shows one of its pages at a time, as the address's fragment chooses."""
    markup = {path: viewer.markup(chart) for path, chart in charts.items()}
    articles = []
    for name, blocks in pages.items():
        page = name.removesuffix(".md")
        body = html.Renderer(_address, markup, f"{page}:").render(blocks)
        articles.append(f'<article id="{page}">\n{body}\n</article>')
    title = next(b.words for blocks in pages.values() for b in blocks if isinstance(b, Heading))
    lines = [
        "<!doctype html>",
        '<html lang="en">',
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<link rel="icon" href="data:,">',
        f"<title>{escape(single_spaced(title))}</title>",
        f"<style>\n{html.style()}{viewer.style()}</style>",
        "<main>",
        *articles,
        "</main>",
        viewer.script(charts.values()),
        "</html>",
    ]
    return files.Page("\n".join(lines))


def _address(target: str) -> str:
    """Where a link that was written for the Markdown pages leads among the HTML ones.

    Nowhere for a file of the registry, since a host may serve cards/ alone, or for the report.
    """
    if not (card := _CARD.fullmatch(target)):
        return ""
    folder, page, heading = card.groups()
    if page == "README":
        return f"{folder}index.html"
    fragment = f"{page}:{heading}" if heading else page
    return f"{folder}{REPORT}#{fragment}" if folder else f"#{fragment}"
