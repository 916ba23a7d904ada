"""A Markdown card as a reader sees it."""

import re
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from prespec.cards.site import scale_files
from prespec.cards.view import load_view


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.rows, self.headings, self.text = set(), [], [], [], ""
        self._into = None
        source = re.sub(r"\A---\n.*?\n---\n", "", source, flags=re.S)
        self.feed(MarkdownIt().enable("table").render(source))
        self.words = len(re.split("[ \n]+", self.text))
        self.text = " ".join(self.text.split())
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th", "h2", "h3"):
            self._into = self.rows[-1] if tag[0] == "t" else self.headings
            self._into.append("")
        elif tag == "br":
            self.handle_data(" ")
        elif tag == "img":
            self.text += " [figure] "

    def handle_endtag(self, tag):
        if tag in ("td", "th", "h2", "h3"):
            self._into = None

    def handle_data(self, data):
        self.text += data
        if self._into is not None:
            self._into[-1] += data

    def row(self, first):
        return next(row for row in self.rows if row[0].startswith(first))

    def section(self, heading, following):
        return self.text.rpartition(heading)[2].partition(following)[0]


def page(registry, name="RESULT.md", scale="default"):
    """Rendered from the registry, with no figure drawn."""
    return Page(scale_files(load_view(registry.workspace, "warmup", scale))[name].text())
