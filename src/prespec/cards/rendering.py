"""The templates' environment, in which every value is escaped unless it is marked as safe."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from prespec.cards import text
from prespec.cards.sections import arms, design, gaps, provenance, scores

PRINTERS = "code counted duration fenced in_sentence item joined link listed names number"
_FENCE_OR_GAP = re.compile(r"^(`{3,})[^`\n]*\n.*?\n\1$|\n{3,}", re.S | re.M)


@cache
def _environment(is_markdown: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("prespec.cards"),
        undefined=StrictUndefined,
        autoescape=not is_markdown,
        finalize=text.escaped if is_markdown else None,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {name: getattr(text, name) for name in PRINTERS.split()}
    environment.filters.update(when=provenance.when, settings=design.settings)
    environment.filters.update(
        verbatim=text.Markdown
    )  # for checked names, and what is already escaped
    environment.globals.update(
        arms=arms, design=design, gaps=gaps, provenance=provenance, scores=scores
    )
    return environment


def markdown(template: str, /, **values: Any) -> text.Markdown:
    written = _environment(True).get_template(f"{template}.md.j2").render(values)
    return text.Markdown(_FENCE_OR_GAP.sub(lambda m: m[0] if m[1] else "\n\n", written).strip())


def html(template: str, /, **values: Any) -> str:
    return _environment(False).get_template(f"{template}.html.j2").render(values)
