"""A study's figures: those that its card declares or that it gets by default, described."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from prespec.cards.figures import defaults, designs
from prespec.cards.figures.bars import bars
from prespec.cards.figures.chart import Chart
from prespec.cards.figures.heatmap import heatmap
from prespec.cards.figures.lines import lines
from prespec.cards.figures.maps import concept_map
from prespec.cards.figures.rows import Row, first_seed, grouped, is_plottable, name_of
from prespec.cards.figures.series import Plot, Style, sentences
from prespec.cards.figures.sources import Source, arms_of, source
from prespec.cards.figures.verdicts import claims_and_gaps
from prespec.cards.view import StudyView
from prespec.errors import BadInput
from prespec.plan import presentation
from prespec.plan.presentation import Bars, Curves, Heatmap, Lines, Map, Table
from prespec.wording import listed

FOREST = "claims-and-gaps"  # a declared figure's key has no hyphen
LONGEST_SAMPLE, MOST_SAMPLES = 600, 2000
THINNED = "The registry keeps a summary of these rows; the whole is among each run's files."


@dataclass(frozen=True)
class Listing:
    """Rows as plain text."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    note: str = ""  # the author's prose, with its figures not yet filled in
    guide: str = ""  # plain text: how to read the marks
    chart: Chart | None = None
    table: Listing | None = None
    declared: presentation.Figure | None = None

    @property
    def path(self) -> str:
        return f"figures/{self.key}.svg"

    @property
    def is_empty(self) -> bool:
        return not (self.chart or self.table)


def study_figures(view: StudyView) -> list[Figure]:
    """A declared figure with no rows is among them, so that a card can name it."""
    declared = [_described(view, key, each) for key, each in view.card.figures.items()]
    figures = declared or [
        *_by_default(view, defaults.of_results(view)),
        *_numbered("dose", designs.doses(view)),
        *_by_default(view, defaults.of_curves(view)),
    ]
    added = list(_numbered("search", designs.searches(view)))
    if chart := claims_and_gaps(view):
        added.insert(0, Figure(FOREST, "Claims and gaps against noise", "", chart.guide, chart))
    return figures + added


def _by_default(view: StudyView, chosen: dict[str, presentation.Figure]) -> Iterator[Figure]:
    """A study too large for one of them does without it."""
    for key, each in chosen.items():
        with suppress(BadInput):
            yield _described(view, key, each)


def _numbered(name: str, charts: Iterable[tuple[str, Chart]]) -> Iterator[Figure]:
    for i, (title, chart) in enumerate(charts, 1):
        yield Figure(f"{name}-{i}", title, "", chart.guide, chart)


def lead_figure(figures: list[Figure]) -> Figure | None:
    """The one for a card's first screen."""
    return next((each for each in figures if each.chart), None)


def arm_figures(view: StudyView, arm: str, figures: list[Figure]) -> list[Figure]:
    """Those for an arm's card. One that keeps the arms apart is cut down to this arm's part."""
    found = []
    for each in figures:
        declared = each.declared
        if not (declared and declared.on_model_cards and arm in arms_of(view.plan, declared)):
            continue
        if isinstance(declared, Table | Heatmap | Map) or declared.panels == "arm":
            alone = declared.model_copy(update={"arms": [arm]})
            each = replace(_described(view, each.key, alone), key=f"{each.key}.{arm}")
        found.append(each)
    return [each for each in found if not each.is_empty]


def _described(view: StudyView, key: str, declared: presentation.Figure) -> Figure:
    figure = Figure(key, declared.title or key, declared.note, declared=declared)
    marks = _marks(view, key, declared) if isinstance(declared, Curves | Lines | Bars) else {}
    try:
        found = source(view, declared)
        style = Style(list(view.plan.arms), view.labels, found.settings)
        if isinstance(declared, Table):
            table = _listing(declared, found.rows, style)
            return replace(figure, table=table, guide=sentences(found.is_thinned and THINNED))
        chart = _chart(declared, found.rows, style, marks)
    except BadInput as error:
        raise view.fault(f"figures.{key}", error) from None
    if not chart:
        return figure
    guide = sentences(chart.guide, _absent(declared, found), found.is_thinned and THINNED)
    return replace(figure, chart=chart, guide=guide)


def _chart(
    declared: Plot | Heatmap | Map, rows: list[Row], style: Style, marks: dict[str, float]
) -> Chart | None:
    match declared:
        case Curves() | Lines():
            return lines(declared, rows, style, marks)
        case Bars():
            return bars(declared, rows, style, marks)
        case Heatmap():
            return heatmap(declared, rows, style)
    return concept_map(declared, rows, style)


def _marks(view: StudyView, key: str, declared: Plot) -> dict[str, float]:
    values = {
        label: view.evaluated(at, f"figures.{key}.marks").value if isinstance(at, str) else at
        for label, at in declared.marks.items()
    }
    for label, value in values.items():
        if isinstance(value, str | list | bool):
            raise view.fault(f"figures.{key}.marks", f"{label!r} is not one number")
    return {label: value for label, value in values.items() if is_plottable(value)}


def _absent(declared: presentation.Figure, found: Source) -> str:
    """Names what a figure asks for and cannot show, so that nothing drops out unseen."""
    if not isinstance(declared, Curves | Lines | Bars):
        return ""
    lacking = [y for y in declared.y if not any(is_plottable(row.get(y)) for row in found.rows)]
    return f"No run has a number for {listed(lacking)}." if lacking else ""


def _listing(declared: Table, rows: list[Row], style: Style) -> Listing | None:
    by_arm = grouped(first_seed(rows), ["arm"]).values()
    shown = [row for of_arm in by_arm for row in of_arm[: declared.rows]][:MOST_SAMPLES]
    columns = declared.columns or list({c: None for row in shown for c in row if c != "seed"})
    numeric = [all(is_plottable(row.get(column, 0)) for row in shown) for column in columns]
    cells = [[_clipped(row.get(column, "")) for column in columns] for row in shown]
    return Listing([style.label(column) for column in columns], cells, numeric) if cells else None


def _clipped(cell: object) -> str:
    sample = "missing" if cell is None else name_of(cell)
    return sample if len(sample) <= LONGEST_SAMPLE else sample[:LONGEST_SAMPLE] + "…"
