"""report.html: the result with its figures made interactive, in one file that needs no network."""

import json
import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from prespec.cards.dossier import Dossier
from prespec.cards.drawing import svg
from prespec.cards.old_figures import Drawn
from prespec.cards.rendering import html
from prespec.cards.text import BREAK, anchor

_HEADING = re.compile(r"<h2>([^<]*)</h2>")


def report(dossier: Dossier, opening: str, figures: list[Drawn], rest: str) -> str:
    """`opening` and `rest` are the Markdown that goes above and below the figures."""
    renderer = MarkdownIt().enable("table").disable(["image", "html_block"])
    renderer.add_render_rule("html_inline", _only_line_breaks)

    def rendered(source: str) -> Markup:
        page = renderer.render(source)
        return Markup(_HEADING.sub(lambda m: f'<h2 id="{anchor(m[1])}">{m[1]}</h2>', page))

    def panel(each: svg.Panel, title: str) -> Markup:
        return Markup(svg.document(each.body, svg.WIDTH, each.height, title))

    return html(
        "report",
        title=dossier.plan.title,
        opening=rendered(opening),
        figures=[figure for figure in figures if not figure.is_empty],
        below=rendered(rest),
        rendered=rendered,
        panel=panel,
        as_json=json.dumps,
    )


def _only_line_breaks(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return BREAK if tokens[index].content == BREAK else escape(tokens[index].content)
