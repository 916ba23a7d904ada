"""Every file that `prespec paper` writes, by its path within the folder."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from string import Template

from prespec.cards import blocks, site
from prespec.cards.blocks import Block, Table, Text
from prespec.cards.figures import drawing
from prespec.cards.figures.chart import WIDTH, Chart
from prespec.cards.figures.study import Figure, study_figures
from prespec.cards.pages.plan import plan_page
from prespec.cards.paper import latex, prose, tables
from prespec.cards.paper.numbers import Number, arm_key, numbers
from prespec.cards.paper.results import Numbers, Tabled, results
from prespec.cards.paper.text import inline
from prespec.cards.prose import run_together
from prespec.cards.sections import arms, gaps, gates, predictions, searches, verdict
from prespec.cards.typography import in_sentence
from prespec.cards.view import StudyView

MAIN = "main.tex"
COLUMN, PAGE = 234, 486  # widths in points: 3.25 and 6.75 inches
TALLEST_COLUMN = 800  # in pixels; a taller chart has its panels two abreast, across the page
_BANNER = "% Written by `prespec paper`. Run it again rather than edit this file."


@dataclass(frozen=True)
class Drawn:
    """A file of a library's bytes. Checks compare what it was drawn from."""

    description: str
    draw: Callable[[], bytes]


Files = dict[str, str | Drawn]


def manuscript(view: StudyView) -> Files:
    found, figures = numbers(view), study_figures(view)
    written: Files = {
        "numbers.csv": _numbers_csv(found),
        "preregistration.tex": f"{_BANNER}\n{latex.render(plan_page(view))}\n",
    }
    floats, captions, notes = [], {}, prose.notes(view)
    for each in [*results(view, found), *_card_tables(view, figures)]:
        is_long, stem = tables.is_long(each.table), f"tables/{each.name}"
        written[f"{stem}.tex"] = f"{_BANNER}\n{tables.latex(each.table, notes, is_long)}\n"
        written[f"{stem}.csv"] = tables.csv_text(each.rows)
        captions[stem] = each.caption
        floats.append(rf"\prespec{'long' if is_long else ''}table{{{each.name}}}")
    for figure in figures:
        if figure.chart:
            stem = f"figures/{figure.key}"
            description, points = _described(figure.chart, prose.stamp(view))
            for suffix, draw in (("pdf", drawing.pdf), ("png", drawing.png)):
                written[f"{stem}.{suffix}"] = Drawn(description, partial(draw, description, points))
            captions[stem] = _caption(view, figure)
            floats.append(rf"\prespecfigure{{{figure.key}}}")
    if view.anonymous:
        page = site.report(view)
        written["report.html"] = Drawn(page.description, lambda: page.text().encode())
    macros = _numbers_tex(view, found, captions)
    return written | {"numbers.tex": macros, MAIN: _main(view, found, floats)}


def _numbers_tex(view: StudyView, found: Numbers, captions: dict[str, Text]) -> str:
    """Words that hold figures are macros too, so that a main.tex of the user's stays current."""

    def marked(tex: str, is_flagged: object) -> str:
        return rf"\prespecflagged{{{tex}}}" if is_flagged else tex

    texts = {key: inline(words) for key, words in prose.sentences(view).items()}
    answer = inline(run_together(verdict.answer(view)))
    texts["answer"] = marked(answer, answer and view.flags)
    texts |= {f"caption/{stem}": inline(words) for stem, words in captions.items()}
    for key, each in found.items():
        is_known = each.value is not None
        texts[key] = marked(inline(each.shown), each.flags) if is_known else r"\prespecunresolved"
    return "\n".join(
        [
            _BANNER,
            files("prespec.cards.paper").joinpath("macros.tex").read_text("utf-8"),
            rf"\def\prespecstudy{{{view.plan.study}/{view.plan.scale}}}",
            *(rf"\prespecdefine{{{key}}}{{{text}}}" for key, text in texts.items()),
            "",
        ]
    )


def _numbers_csv(found: Numbers) -> str:
    """At full precision."""

    def row(each: Number) -> list[str]:
        status = "unresolved" if each.value is None else "flagged" if each.flags else "clean"
        return [each.key, each.exact, status, " ".join(each.flags)]

    return tables.csv_text([["key", "value", "status", "flags"], *map(row, found.values())])


def _card_tables(view: StudyView, figures: list[Figure]) -> Iterator[Tabled]:
    """The other tables, as the cards have them. A card's words around one join its caption."""
    sections: dict[str, tuple[Text, Iterable[Block]]] = {
        "searches": ("What each search chose.", searches.winners(view)),
        "ablations": ("Ablations.", gaps.ablations(view)),
        "study": ("Results about the whole study.", arms.study_results(view)),
        "pairs": ("Results about pairs of arms.", arms.pair_results(view)),
        "predictions": (("Predictions. ", verdict.score(view)), predictions.predictions(view)),
        "post-hoc": ("Post hoc claims, which are not scored.", predictions.predictions(view, True)),
        "forecasts": ("Forecasts.", predictions.forecasts(view)),
        "gates": ("Gates.", gates.gates(view)),
    }
    for each in figures:
        if kept := each.table:
            align = "".join("r" if is_numeric else "l" for is_numeric in kept.numeric)
            listing = blocks.table(kept.header, kept.rows, align)
            sections[f"rows-{each.key}"] = (_caption(view, each), listing)
    for name, (caption, section) in sections.items():
        found = list(section)
        words = [block.words for block in found if isinstance(block, blocks.Paragraph)]
        if table := next((block for block in found if isinstance(block, Table)), None):
            rows = tables.csv_rows(table, [flag.text for flag in view.flags])
            yield Tabled(name, blocks.sentences(caption, *words), table, rows)


def _caption(view: StudyView, figure: Figure) -> Text:
    title = figure.title if figure.title.endswith((".", "?", "!")) else f"{figure.title}."
    stop = f"Shown at {figure.chart.stops[-1]}." if figure.chart and figure.chart.stops else ""
    return blocks.sentences(blocks.Bold(title), view.inline(figure.note), figure.guide, stop)


def _described(chart: Chart, stamp: list[str]) -> tuple[str, float]:
    """The chart's description for print, and its width there."""
    is_tall = sum((panel.height or WIDTH) + 60 for panel in chart.panels) > TALLEST_COLUMN
    columns = 2 if is_tall and len(chart.panels) > 1 else 1
    width = WIDTH if chart.panels[0].height is None else WIDTH - 30
    return json.dumps(chart.spec(columns, width, stamp)), PAGE if columns == 2 else COLUMN


def _main(view: StudyView, found: Numbers, floats: list[str]) -> str:
    result = view.plan.results[0]
    keys = {key for key, each in found.items() if each.value is not None}
    quoted = []
    for arm in list(view.plan.arms)[: blocks.LONGEST_LIST]:
        key = arm_key(arm, result)
        interval = rf" \prespec{{{key}/interval}}" if f"{key}/interval" in keys else ""
        quoted.append(rf"\prespec{{{key}}}{interval} for {inline(arm)}")
    pages = ["\n".join(floats[start : start + 8]) for start in range(0, len(floats), 8)]
    template = files("prespec.cards.paper").joinpath(MAIN).read_text("utf-8")
    return Template(template).substitute(
        title=inline(view.plan.title),
        question=inline(view.plan.question),
        result=inline(in_sentence(view.label(result))),
        values=",\n".join(quoted),
        floats="\n\n\\clearpage\n".join(pages),
    )
