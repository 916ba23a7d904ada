"""The `card:` section of a study file: how its evidence is shown. None of it is frozen.

A figure draws tidy rows. They come from the runs' curves, from their results (one row a run), or
from a table that the runs or the compare entry kept with `ctx.table`. Rows of a run gain the
columns `arm` and `seed`, and any config key of their arm that the figure names. Rows that fall on
the same point are averaged.

Fields described as prose are Markdown in which `${expression | format}` is filled from the
verdict. Every other string is plain text.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
FileStem = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
Cell = bool | int | float | str


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class _Figure(_Section):
    title: str = ""
    """The heading. By default, the figure's key."""
    note: str = ""
    """Prose: how to read the figure, in plain words."""
    arms: Names = []
    """The arms or groups to show. By default, all."""
    where: dict[str, Cell | list[Cell]] = {}
    """Keep rows whose column has this value, or one of these. `first` and `last` stand for the
    least and the greatest value within each run, as in `{step: last, layer: last}`."""
    on_model_cards: bool = False
    """Also show the figure on the card of each arm that it covers."""


class _Chart(_Figure):
    x_label: str = ""
    """The horizontal axis's label. By default, the column's label or name."""
    y_label: str = ""
    """The vertical axis's label. By default, the column's label or name."""
    panels: str = ""
    """A column with one panel for each of its values, such as `arm` or `measure`."""


class _Plot(_Chart):
    y: Names = Field(min_length=1)
    """The column or columns to plot. The column `measure` then says which one a value is from."""
    series: Names = []
    """The columns that tell one colour from another. By default, whichever of `arm` and `measure`
    is not already on an axis or in `panels`."""
    marks: dict[str, float | str] = {}
    """Reference lines: a label, and a number or an expression such as `mean(arms.floor)`."""
    log_y: bool = False
    """Use a logarithmic axis for the values."""


class Curves(_Plot):
    """Curves logged with `ctx.log`, against the step, shaded over the range of the seeds."""

    kind: Literal["curves"]


class Lines(_Plot):
    """Results, or columns of a table, against a column or a config key."""

    kind: Literal["lines"]
    table: str = ""
    """The name given to `ctx.table`. By default, the runs' results."""
    x: str
    """The column or config key on the horizontal axis. Text keeps its order of appearance."""
    chance: Names = Field([], max_length=2)
    """The column of the chance level, or the two columns of its band. Each line has its own."""
    log_x: bool = False
    """Use a logarithmic horizontal axis."""


class Bars(_Plot):
    """One bar for each category, with a dot for each seed."""

    kind: Literal["bars"]
    table: str = ""
    """The name given to `ctx.table`. By default, the runs' results."""
    x: str = "arm"
    """The column or config key of the categories. `measure` gives one for each column in `y`."""


class Heatmap(_Chart):
    """A grid of cells coloured by a value, on one colour scale for all panels."""

    kind: Literal["heatmap"]
    table: str = ""
    """The name given to `ctx.table`. By default, the runs' results."""
    x: str
    """The column or config key across."""
    y: str
    """The column or config key up."""
    value: str
    """The column that sets the colour."""


class Map(_Chart):
    """Labelled points from each arm's first seed. The report adds a slider and a list to click."""

    kind: Literal["map"]
    table: str
    """The name given to `ctx.table`."""
    x: str = "x"
    """The column of the first coordinate."""
    y: str = "y"
    """The column of the second coordinate."""
    label: str = "label"
    """The column that names a point."""
    group: str = ""
    """The column that sets a point's colour and shape."""
    slider: str = ""
    """The column that the slider moves through. Markdown cards show its last value."""


class Table(_Figure):
    """Rows as they were kept, such as samples of text, from each arm's first seed."""

    kind: Literal["table"]
    table: str
    """The name given to `ctx.table`."""
    columns: Names = []
    """The columns to show. By default, all."""
    rows: int = Field(8, ge=1, le=200)
    """The most rows to show of each arm."""


Figure = Annotated[Curves | Lines | Bars | Heatmap | Map | Table, Field(discriminator="kind")]


class Column(_Section):
    """How a result is printed. A bare string is its label."""

    label: str = ""
    """By default, the result's name."""
    digits: int | None = Field(None, ge=0, le=12)
    """Decimal places. By default, four significant figures."""


class ModelCard(_Section):
    """The prose on the card of each arm that trained a model."""

    summary: str = ""
    """Prose: what the models are. By default, the study's question."""
    intended_use: str = ""
    """Prose: what the models are for, and what they are not for."""
    data: str = ""
    """Prose: the training and validation data, with their source."""
    dataset: str = ""
    """The data's short name, for the front matter. By default, the pool's name."""
    split: str = ""
    """The split that the metrics were measured on. By default, `validation` for a pool."""
    equation: str = ""
    """LaTeX without dollar signs, shown at the top of the first of `sections`."""
    sections: dict[str, str] = {}
    """Further sections: a heading and its prose."""
    caveats: list[str] = []
    """Prose, an item each. The study's `limits` follow them."""
    license: str = ""
    """The weights' licence, as a Hugging Face identifier such as `apache-2.0`."""
    language: Names = []
    """ISO 639 codes of the data's languages."""
    tags: Names = []
    """Tags for a model hub."""


class Presentation(_Section):
    """What the cards of one study show beyond the verdict."""

    headline: str = ""
    """Prose: the finding in a sentence or two. It opens the result and the index of studies."""
    columns: dict[
        str, Annotated[Column, BeforeValidator(lambda v: {"label": v} if isinstance(v, str) else v)]
    ] = {}
    """The results in the table of arms, in order. By default, the declared numeric results."""
    labels: dict[str, str] = {}
    """Words for other results, curves and table columns, wherever they are printed."""
    terms: dict[str, str] = {}
    """The study's own words, each with its meaning in prose. Every card lists them before it uses
    them."""
    beside: str = ""
    """Another scale, such as `published`, whose figures are set beside this one's."""
    floors: dict[str, str] = {}
    """Baselines for the headline result: a label, and an expression such as `mean(arms.floor)`."""
    perplexity: bool = False
    """The headline result is a perplexity, so its gaps are also given in nats."""
    budget: str = ""
    """The result that counts what a run consumed, such as `tokens`. The cards state from the
    records whether it is equal in every run."""
    figures: dict[FileStem, Figure] = {}
    """Figures by file name, in order. By default, the headline result and the declared curves."""
    sections: dict[str, str] = {}
    """Further sections of the result: a heading and its prose."""
    limits: list[str] = []
    """Prose, an item each: what this study at this scale cannot tell."""
    citation: str = ""
    """The work that the study follows, as BibTeX or plain text. Printed as it stands."""
    model: ModelCard = ModelCard()
    """The prose of the model cards."""
