"""Blocks as HTML."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from html import escape, unescape
from importlib.resources import files
from xml.etree import ElementTree

from prespec.cards import blocks as b
from prespec.cards.blocks import Block, Text

SHORT_CELL = 24  # characters: a cell this short stays on one line
LONG_CELL = 20  # the least room, in characters, that a longer one wraps into
PAGE_WIDTH = 62  # in rem, as in site.css
WIDTHS = (20, 28, 36, 44, 52, PAGE_WIDTH, 999)  # that a table may need
REM_A_CHARACTER, REM_A_COLUMN = 0.52, 1.2
_AS_A_LIST = """{
  &, tbody, tr { display: block; }
  thead, td:empty { display: none; }
  tr { padding: .5rem 0; border-top: 1px solid var(--rule); }
  td { display: flex; gap: 1rem; justify-content: space-between; padding: .1rem 0; border: 0; }
  td::before { content: attr(data-label); color: var(--muted); text-align: left; }
  td:has(> div) { flex-direction: column; gap: 0; text-align: left; }
  td > span { text-align: right; }
}"""


@dataclass(frozen=True)
class Renderer:
    address: Callable[[str], str]
    """Where a link's target lies from this page, or "" if it cannot be reached."""
    charts: Mapping[str, str]
    """The markup of each live chart, by the path of its picture."""
    prefix: str = ""
    """Of the ids, which must differ between the pages of one file."""

    def render(self, blocks: Iterable[Block]) -> str:
        return "\n".join(map(self.block, blocks))

    def block(self, block: Block) -> str:
        match block:
            case b.Heading(words, level):
                name = escape(self.prefix + b.anchor(words))
                return f'<h{level} id="{name}">{self.inline(words)}</h{level}>'
            case b.Paragraph():
                return f"<p>{self.inline(block.words)}</p>"
            case b.Flags():
                items = self.block(b.Bullets(block.items))
                return f'<aside class="flags"><strong>Flags</strong>{items}</aside>'
            case b.Navigation():
                live = (self.inline(each) for each in block.items if not self.is_dead(each))
                return f"<nav>{''.join(f'<span>{each}</span>' for each in live)}</nav>"
            case b.Bullets():
                tag = "ol" if block.numbered else "ul"
                items = "".join(f"<li>{self.inline(item)}</li>" for item in block.items)
                return f"<{tag}>{items}</{tag}>"
            case b.Quote():
                return f"<blockquote>{self.inline(block.words)}</blockquote>"
            case b.Listing():
                return f"<pre><code>{escape(b.printable(block.source).strip())}</code></pre>"
            case b.Equation():
                return f'<div class="equation" tabindex="0">{_math(block.tex)}</div>'
            case b.Picture(key=""):  # an author's own image, which the file would have to fetch
                return self.block(b.Paragraph(b.AuthorsLink(block.title or "Image", block.path)))
            case b.Picture():
                name, label = escape(f"{self.prefix}figure-{block.key}"), self.inline(block.title)
                return (
                    f'<figure id="{name}" aria-label="{label}">{self.charts[block.path]}</figure>'
                )
        return self.table(block)

    def table(self, table: b.Table) -> str:
        """With too little room a table becomes a list of its rows, so cells carry their heading."""
        labels = [escape(b.single_spaced(b.plain(each))) for each in table.header]
        sides = [' class="r"' if side == "r" else "" for side in table.align]

        def cell(column: int, words: Text) -> str:
            inner = self.inline(words)
            is_short = _width(words) <= SHORT_CELL
            inner = inner and (f"<span>{inner}</span>" if is_short else f"<div>{inner}</div>")
            return f'<td{sides[column]} data-label="{labels[column]}">{inner}</td>'

        heads = zip(sides, table.header, strict=True)
        head = "".join(f'<th scope="col"{side}>{self.inline(words)}</th>' for side, words in heads)
        body = "\n".join(
            f"<tr>{''.join(cell(*each) for each in enumerate(row))}</tr>" for row in table.rows
        )
        return (
            f'<div class="table {_room(table)}"><table><thead><tr>{head}</tr></thead>\n'
            f"<tbody>{body}</tbody></table></div>"
        )

    def inline(self, words: Text) -> str:
        match words:
            case str():
                return escape(b.single_spaced(words))
            case b.Code():
                return f"<code>{self.inline(words.text)}</code>"
            case b.Math():
                return _math(words.tex)
            case b.Bold():
                return f"<strong>{self.inline(words.words)}</strong>"
            case b.Italic():
                return f"<em>{self.inline(words.words)}</em>"
            case b.Link() if self.is_dead(words):
                return self.inline(words.words)
            case b.Link():
                return f'<a href="{escape(self.href(words))}">{self.inline(words.words)}</a>'
            case b.Lines():
                return "<br>".join(map(self.inline, words.lines))
        return "".join(map(self.inline, words))

    def href(self, link: b.Link) -> str:
        return link.target if isinstance(link, b.AuthorsLink) else self.address(link.target)

    def is_dead(self, words: Text) -> bool:
        return isinstance(words, b.Link) and not self.href(words)


def style() -> str:
    narrow = (f"@container (width < {w}rem) {{ .needs-{w} table {_AS_A_LIST} }}\n" for w in WIDTHS)
    return files("prespec.cards").joinpath("site.css").read_text("utf-8") + "".join(narrow)


def _room(table: b.Table) -> str:
    """Classes for the width that a table needs, so that no number is cut or scrolled away."""
    needed, fit = _needs(table, _width), ""
    if needed > PAGE_WIDTH:  # then short cells wrap too
        needed, fit = _needs(table, _longest_word), " tight"
    return f"needs-{next((width for width in WIDTHS if needed <= width), WIDTHS[-1])}{fit}"


def _needs(table: b.Table, short_width: Callable[[Text], int]) -> float:
    needed = 0.0
    for heading, *cells in zip(table.header, *table.rows, strict=True):
        widths = [LONG_CELL if _width(cell) > SHORT_CELL else short_width(cell) for cell in cells]
        needed += max([_longest_word(heading), *widths]) * REM_A_CHARACTER + REM_A_COLUMN
    return needed


def _width(words: Text) -> int:
    return max(map(_width, words.lines)) if isinstance(words, b.Lines) else len(b.plain(words))


def _longest_word(words: Text) -> int:
    return max(map(len, b.plain(words).split(" ")))


def _math(tex: str) -> str:
    """MathML, or the source where that is not LaTeX."""
    from latex2mathml.converter import convert_to_element

    source = b.single_spaced(tex).strip()
    try:
        root = convert_to_element(source)
    except Exception:  # its errors share no base class
        return f"<code>{escape(source)}</code>"
    for element in root.iter():  # it leaves references in text, and `\href` would add a link
        element.text = element.text and unescape(element.text)
        element.attrib.pop("href", None)
    return f'<span title="{escape(source)}">{ElementTree.tostring(root, "unicode")}</span>'
