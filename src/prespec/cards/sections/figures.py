"""Figures with their headings and captions."""

from collections.abc import Iterable

from prespec.cards.blocks import Blocks, Bold, Heading, Picture, paragraph, table
from prespec.cards.figures.study import Figure, lead_figure
from prespec.cards.view import REPORT, StudyView

MOST_FIGURES = 4  # that a result shows after its first, besides those that judge the claims
MOST_ROWS = 12  # of a listing that a result shows


def by_place(figures: list[Figure]) -> tuple[Figure | None, list[Figure], list[Figure]]:
    """The one that opens a result, the others that it shows, and those left to the details."""
    lead = lead_figure(figures)
    others = [each for each in figures if each is not lead and not each.is_empty]
    short = [each for each in others if not each.table or len(each.table.rows) <= MOST_ROWS]
    declared = [each.key for each in short if each.declared][:MOST_FIGURES]
    shown = [each.key for each in short if each.key in declared or not each.declared]
    return lead, [f for f in others if f.key in shown], [f for f in others if f.key not in shown]


def shown(view: StudyView, figures: Iterable[Figure]) -> Blocks:
    for figure in figures:
        if not figure.is_empty:
            yield Heading(figure.title, 3)
            yield from captioned(view, figure)


def captioned(view: StudyView, figure: Figure, titled: bool = False) -> Blocks:
    if figure.table:
        align = "".join("r" if is_numeric else "l" for is_numeric in figure.table.numeric)
        yield from table(figure.table.header, figure.table.rows, align)
    else:
        yield Picture(figure.key, figure.title, figure.path)
    stops = figure.chart.stops if figure.chart else []
    slider = (
        (f"Shown at {stops[-1]}; ", view.link("the report", REPORT), " has a slider.")
        if stops
        else ""
    )
    title = Bold(figure.title if figure.title[-1:] in "?!." else f"{figure.title}.")
    yield from paragraph(title if titled else "", view.inline(figure.note), figure.guide, slider)


def empty(figures: Iterable[Figure]) -> Blocks:
    if titles := [figure.title for figure in figures if figure.is_empty]:
        yield from paragraph(f"The records at this scale hold nothing for: {'; '.join(titles)}.")
