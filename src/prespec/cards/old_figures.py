"""A study's figures: each declaration, given its rows from the counted runs and drawn."""

from dataclasses import dataclass
from typing import Any

from prespec.cards import charts, text
from prespec.cards.dossier import Dossier
from prespec.cards.drawing import plots
from prespec.cards.drawing.axes import numeric_axis
from prespec.cards.drawing.svg import COLOURS, Chart, sheet
from prespec.cards.rows import Row, first_seed, grouped, is_plottable, matching, name_of, require
from prespec.cards.text import Markdown
from prespec.errors import BadInput, unknown
from prespec.plan.claims import STUDY
from prespec.plan.presentation import Bars, Curves, Figure, Heatmap, Lines, Map, Table

MOST_DEFAULT_BARS, MOST_DEFAULT_CURVES = 40, 4
LONGEST_SAMPLE = 600


@dataclass(frozen=True)
class Drawn:
    key: str
    title: str
    note: Markdown
    chart: Chart | None = None
    table: Markdown = Markdown("")
    declared: Figure | None = None

    @property
    def path(self) -> str:
        return f"figures/{self.key}.svg"

    @property
    def is_empty(self) -> bool:
        return not (self.chart or self.table)


def draw_figures(dossier: Dossier) -> list[Drawn]:
    declared = dossier.card.figures or _defaults(dossier)
    return [_drawn(dossier, key, figure) for key, figure in declared.items()] + _gaps(dossier)


def figures_of_arm(dossier: Dossier, arm: str, figures: list[Drawn]) -> list[Drawn]:
    """Those for an arm's card. One that keeps the arms apart is cut down to this arm's part."""
    found = []
    for each in figures:
        figure = each.declared
        if figure and figure.on_model_cards and arm in _arms(dossier, figure):
            if isinstance(figure, Table | Heatmap | Map) or figure.panels == "arm":
                alone = figure.model_copy(update={"arms": [arm], "title": each.title})
                each = _drawn(dossier, f"{each.key}.{arm}", alone)
            found.append(each)
    return [each for each in found if not each.is_empty]


def sheets(figures: list[Drawn]) -> dict[str, str]:
    """The SVG files of figures, by path."""
    return {each.path: sheet(each.chart, each.title) for each in figures if each.chart}


def _defaults(dossier: Dossier) -> dict[str, Figure]:
    """Nobody asked for these, so they show fewer arms rather than fail or blur."""
    headline, arms = dossier.plan.results[0], list(dossier.plan.arms)

    def common(title: str, most: int) -> dict[str, Any]:
        note = f"The first {most} arms of {len(arms):,}." if len(arms) > most else ""
        return {"title": title, "arms": arms[:most], "note": note}

    by_arm = common(f"{dossier.label(headline)} by arm", MOST_DEFAULT_BARS)
    figures: dict[str, Figure] = {"headline": Bars(kind="bars", y=[headline], **by_arm)}
    firsts = [run for arm in arms for run in dossier.history.runs(arm)[:1]]
    logged = dict.fromkeys(name for run in firsts for name in dossier.evidence(run).curves)
    for i, name in enumerate((dossier.plan.curves or list(logged))[:MOST_DEFAULT_CURVES], 1):
        by_step = common(f"{dossier.label(name)} by step", len(COLOURS))
        figures[f"curve_{i}"] = Curves(kind="curves", y=[name], on_model_cards=True, **by_step)
    return figures


def _drawn(dossier: Dossier, key: str, figure: Figure) -> Drawn:
    style = charts.Style(list(dossier.plan.arms), dossier.labels)
    marks = _marks(dossier, key, figure) if isinstance(figure, Curves | Lines | Bars) else {}
    chart, table = None, Markdown("")
    try:
        rows = matching(_rows(dossier, figure, _arms(dossier, figure)), figure.where)
        match figure:
            case Curves() | Lines():
                chart = charts.lines(figure, rows, style, marks)
            case Bars():
                chart = charts.bars(figure, rows, style, marks)
            case Heatmap():
                chart = charts.heatmap(figure, rows, style)
            case Map():
                chart = charts.concept_map(figure, rows, style)
            case Table():
                table = _table(dossier, figure, rows)
    except BadInput as error:
        raise dossier.fault(f"figures.{key}", error) from None
    return Drawn(key, figure.title or key, dossier.prose(figure.note), chart, table, figure)


def _marks(dossier: Dossier, key: str, figure: Curves | Lines | Bars) -> dict[str, float]:
    values = {
        label: dossier.evaluated(at, f"figures.{key}.marks").value if isinstance(at, str) else at
        for label, at in figure.marks.items()
    }
    return {label: value for label, value in values.items() if is_plottable(value)}


def _arms(dossier: Dossier, figure: Figure) -> list[str]:
    plan = dossier.plan
    members = {arm: [arm] for arm in plan.arms} | plan.groups
    for name in figure.arms:
        if name not in members:
            raise BadInput(unknown("arm or group", name, members))
    return list(dict.fromkeys(a for name in figure.arms for a in members[name]) or plan.arms)


def _rows(dossier: Dossier, figure: Figure, arms: list[str]) -> list[Row]:
    runs = [run for arm in arms for run in dossier.history.runs(arm)]
    if isinstance(figure, Curves):
        return [
            {"arm": run.subject, "seed": run.seed, "step": step, name: value}
            for run in runs
            for name in figure.y
            for step, value in dossier.evidence(run).curves.get(name, [])
        ]
    if not figure.table:
        return [{**run.results, "arm": run.subject, "seed": run.seed} for run in runs]
    rows: list[Row] = []
    for run in [*runs, *dossier.history.about_study()]:
        own = {} if run.subject == STUDY else {"arm": run.subject, "seed": run.seed}
        rows += [own | row for row in dossier.evidence(run).tables.get(figure.table, [])]
    require(rows, _columns(figure))
    left_out = [arm for arm in dossier.plan.arms if arm not in arms]
    return [row for row in rows if row.get("arm") not in left_out]


def _columns(figure: Figure) -> list[str]:
    """The columns of its table that a figure names."""
    fields = (
        "x",
        "y",
        "value",
        "label",
        "group",
        "slider",
        "panels",
        "series",
        "chance",
        "columns",
    )
    named = [getattr(figure, field, []) for field in fields]
    names = [name for each in named for name in (each if isinstance(each, list) else [each])]
    return [name for name in names if name != "measure"]


def _table(dossier: Dossier, figure: Table, rows: list[Row]) -> Markdown:
    by_arm = grouped(first_seed(rows), ["arm"]).values()
    shown = [row for of_arm in by_arm for row in of_arm[: figure.rows]]
    columns = figure.columns or list({c: None for row in shown for c in row if c != "seed"})
    right = "".join("r" if all(is_plottable(r.get(c, 0)) for r in shown) else "l" for c in columns)
    cells = [[_clipped(name_of(row.get(column, ""))) for column in columns] for row in shown]
    return text.table([dossier.label(column) for column in columns], cells, right)


def _clipped(sample: str) -> str:
    return sample if len(sample) <= LONGEST_SAMPLE else sample[:LONGEST_SAMPLE] + "…"


def _gaps(dossier: Dossier) -> list[Drawn]:
    """The gaps in the headline result that have an interval."""
    headline, points = dossier.plan.results[0], list[plots.Point]()
    for each in dossier.gaps:
        change, interval = each.difference.change, each.difference.interval
        if each.gap.result == headline and change is not None and interval:
            name = f"{each.gap.start} → {each.gap.end}"
            points.append(plots.Point(len(points), change, interval, name))
    ends = [end for point in points for end in point.spread]
    if not 2 <= len(points) <= MOST_DEFAULT_BARS or not all(map(is_plottable, ends)):
        return []
    across = numeric_axis([0, *ends], f"Change in {text.in_sentence(dossier.label(headline))}")
    note = Markdown(
        "Each line is a 95% interval over seeds. A hollow dot marks one that includes zero: "
        "that gap is within seed noise."
    )
    chart = Chart([plots.intervals(across, points)])
    return [Drawn("gap-intervals", "Gaps against seed noise", note, chart)]
