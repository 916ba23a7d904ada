"""A card's blocks as LaTeX."""

from collections.abc import Iterable

from prespec.cards import blocks as b
from prespec.cards.blocks import Block
from prespec.cards.paper import tables
from prespec.cards.paper.text import inline, is_plain_maths

_HEADINGS = {1: "section", 2: "subsection*"}


def render(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks)))


def _block(block: Block) -> str:
    match block:
        case b.Heading():
            return rf"\{_HEADINGS.get(block.level, 'subsubsection*')}{{{inline(block.words)}}}"
        case b.Navigation():
            return ""
        case b.Bullets():
            items = "\n".join(rf"\item {inline(item)}" for item in block.items)
            return _within("enumerate" if block.numbered else "itemize", f"\\raggedright\n{items}")
        case b.Quote():
            return _within("quote", inline(block.words))
        case b.Listing():
            lines = (inline(b.Code(line)) + r"\par" for line in block.source.splitlines())
            return _within("flushleft", "\n".join(lines))
        case b.Equation():
            return rf"\[{block.tex}\]" if is_plain_maths(block.tex) else inline(b.Code(block.tex))
        case b.Table() if tables.is_long(block):
            return tables.latex(block, may_break=True)
        case b.Table():
            return _within("center", tables.latex(block))
        case b.Paragraph():
            return inline(block.words)
    return ""  # pictures have files of their own


def _within(environment: str, body: str) -> str:
    return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"
